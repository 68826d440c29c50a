"""The only way to start a round, whoever asks and from whichever process."""

import threading
from collections.abc import Mapping, Sequence

from anchorwatch.ledger import Claim, Ledger, Round
from anchorwatch.ledger.rounds.records import CheckResult
from anchorwatch.ledger.verifying.verification import verify
from anchorwatch.ledger.verifying.verifiers import Verifier
from anchorwatch.model.errors import StoreError
from anchorwatch.model.secrets import mask
from anchorwatch.store.locks import waiting_within
from anchorwatch.store.sessions import SessionLog


def run_round(
    log: SessionLog,
    claim: Claim,
    *,
    verifier: Verifier | None = None,
    env: Mapping[str, str] | None = None,
    cancel: threading.Event | None = None,
) -> Round:
    """Judge the claim against the disk as it is now. With no `env`, this process's is used and the round says so."""
    try:
        with waiting_within(None):  # Whoever asks for a round has chosen to wait, and its result must not be lost.
            return verify(log, claim, verifier=verifier, env=env, cancel=cancel)
    except OSError as error:
        raise not_recorded("A verification", error) from error


def overrule(log: SessionLog, verified: Round, reason: str, checks: Sequence[CheckResult]) -> Round:
    """A round of its own for what came to light after that one, on the way to a commit."""
    ledger = Ledger(log)
    running = ledger.begin(Claim(verified.claim, item=verified.item, source="run"))
    entry = Round(
        round=running.round,
        claim=verified.claim,
        integrity="clean",
        contract="aligned",
        downgrade_reasons=(mask(reason),),
        verifier_provider="checks",
        started=running.started,
        session=log.id,
        source="run",
        item=verified.item,
        item_text=verified.item_text,
        first_anchor=verified.first_anchor,
        last_anchor=verified.last_anchor,
        checks=tuple(checks),
        flagged_tests=verified.flagged_tests,
    )
    return ledger.finish(entry)


def not_recorded(what: str, error: OSError) -> StoreError:
    return StoreError(f"{what} could not be recorded ({error}). Earlier records are safe; run `anchorwatch doctor`.")
