"""`anchorwatch verify`"""

import dataclasses
import signal
import sys
import threading
from typing import Annotated

import msgspec
from cyclopts import Parameter

from anchorwatch.ledger import Claim, Ledger, Round
from anchorwatch.ledger.verifying import review
from anchorwatch.model.errors import BadRequest
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch_app.cli.flags import Json, Session, Yes
from anchorwatch_app.cli.output import confirm, print_json, say
from anchorwatch_app.cli.printer import print_page
from anchorwatch_app.stopping import STOP_SIGNALS, handling
from anchorwatch_app.verifying import verify_by_hand
from anchorwatch_app.views.extent import WHOLE
from anchorwatch_app.views.rounds import round_card


def verify(
    session: Session = "",
    claim: Annotated[str | None, Parameter(help="What is done. Default: the session's unverified claim.")] = None,
    *,
    acceptance: Annotated[str, Parameter(help="What has to be true for the claim to hold.")] = "",
    evidence_hint: Annotated[str, Parameter(help="Where the verifier should look.")] = "",
    note: str = "",
    item: Annotated[str | None, Parameter(help="The plan item that the claim completes.")] = None,
    again: Annotated[int | None, Parameter(help="Verify this round's claim again.")] = None,
    accept_tests: Annotated[int | None, Parameter(help="Accept this round's flagged tests, and run nothing.")] = None,
    yes: Yes = False,
    json: Json = False,
) -> int:
    """Verify a claim by hand. Exits 0 only if the round is progress."""
    log = Store().session(session)
    book = Ledger(log)
    if [claim if claim is not None else item, again, accept_tests].count(None) < 2:
        raise BadRequest("Give only one of a claim, --again and --accept-tests. Nothing was verified.")
    if accept_tests is not None:
        flags = [flag.key for flag in book.round(accept_tests).flagged_tests if not flag.accepted]
        if flags and not confirm("\n".join((*flags, "Accept these changes to the tests?")), yes):
            say("Nothing was accepted.", stderr=True)
            return 1
        entry = review.accept_tests(log, accept_tests)
    else:
        stated = Claim(_default_claim(book, item) if claim is None and again is None else claim or "")
        stated = dataclasses.replace(stated, acceptance=acceptance, evidence_hint=evidence_hint, note=note, item=item)
        entry = _verify_until_stopped(log, stated if again is None else review.claim_of(book.round(again)))
    if json:
        print_json(msgspec.to_builtins(entry) | {"progress": entry.progress})
    else:
        print_page([round_card(entry, None, WHOLE)])
    return 0 if entry.progress else 1


def _default_claim(book: Ledger, item: str | None) -> str:
    if item is not None:
        return book.plan.find(item).text
    if unverified := book.unverified_claim():
        return unverified.text
    raise BadRequest(f"Session {book.log.id} has no unverified claim. Say what is done, or give --item or --again.")


def _verify_until_stopped(log: SessionLog, claim: Claim) -> Round:
    if sys.stderr.isatty():
        say("Verifying in this terminal's environment. Ctrl-C cancels.", "dim", stderr=True)
    cancel = threading.Event()
    with handling((signal.SIGINT, *STOP_SIGNALS), lambda *_: cancel.set()):
        return verify_by_hand(log, claim, cancel)
