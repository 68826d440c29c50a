"""`anchorwatch ledger`"""

from typing import Annotated

import msgspec
from cyclopts import Parameter

from anchorwatch.ledger import Ledger, LedgerState, Round, read_run
from anchorwatch.ledger.claims.contradictions import Contradiction, contradictions, latest_claims
from anchorwatch.ledger.verifying.judging import some
from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.progress import count_progress
from anchorwatch.model.text import one_line, plural
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.cli.flags import Json, session_ids
from anchorwatch_app.cli.following import open_source
from anchorwatch_app.cli.output import print_json
from anchorwatch_app.cli.printer import print_page
from anchorwatch_app.views.claims import claims_page, contradiction_card
from anchorwatch_app.views.document import Bullets, Page, Paragraph, Verbatim
from anchorwatch_app.views.extent import Extent
from anchorwatch_app.views.rounds import aftermath_of, round_outline, round_page

_ONE_ROUND = Extent(max_lines=200)


def ledger(
    session: Annotated[
        str, Parameter(help="A session's id or prefix, or the folder of a dsh-longhorizon run.", completer=session_ids)
    ] = "",
    *,
    number: Annotated[int | None, Parameter(name="--round", help="Show all about one round.")] = None,
    rejected: Annotated[bool, Parameter(negative="", help="List only rejected rounds.")] = False,
    search: Annotated[str, Parameter(help="List only rounds that mention this.")] = "",
    json: Json = False,
) -> None:
    """Show verified progress, rejected claims and what is left."""
    own_ledger, state, rounds = _read(session)
    shown = [
        entry
        for entry in rounds
        if number in (None, entry.round) and not (rejected and entry.progress) and _mentions(entry, search)
    ]
    if number is not None and not any(entry.round == number for entry in rounds):
        raise BadRequest(f"There is no finished round {number}. Leave out --round to list them.")
    said = contradictions(own_ledger.log) if own_ledger and number is None else []
    said = [each for each in said if search.casefold() in str(each).casefold()]
    if json:
        listed = [msgspec.to_builtins(entry) | {"progress": entry.progress} for entry in shown]
        print_json(
            {
                "state": state,
                "rounds": listed,
                "warnings": state.warnings,
                "running": own_ledger.running() if own_ledger else [],
                "claims": latest_claims(own_ledger.log) if own_ledger else [],
                "contradicted": [
                    msgspec.to_builtins(each.claim) | {"session": each.session, "at": each.at, "open": each.is_open}
                    for each in said
                ],
            }
        )
    elif number is None:
        print_page(_overview(own_ledger, state, rounds, shown, said))
    else:
        for entry in shown:
            print_page(round_page(entry, own_ledger, _ONE_ROUND))


def _read(name: str) -> tuple[Ledger | None, LedgerState, list[Round]]:
    """A foreign folder has no `Ledger`: it names no workspace."""
    source = open_source(name)
    if isinstance(source, SessionLog):
        own_ledger = Ledger(source)
        return own_ledger, own_ledger.state(), own_ledger.rounds()
    if source.run:
        return None, *read_run(source.run)[:2]
    warning = "A dsh-anchor tree records no claims: what is verified is unknown."
    return None, LedgerState(run_id=source.id, warnings=[warning]), []


def _mentions(entry: Round, text: str) -> bool:
    words = (entry.claim, entry.note, *entry.reasons, *entry.missing, *entry.evidence, *entry.changed_paths)
    return text.casefold() in "\n".join(words).casefold()


def _overview(
    own_ledger: Ledger | None, state: LedgerState, rounds: list[Round], shown: list[Round], said: list[Contradiction]
) -> Page:
    stale = own_ledger.stale() if own_ledger else {}
    verified = [entry for entry in rounds if entry.progress]
    name = one_line(own_ledger.log.id if own_ledger else state.run_id)
    progress = count_progress(len(state.verified_rounds), sum(entry.is_only_reviewed for entry in verified))
    counts = f"{progress}, {len(state.rejected_rounds)} rejected"
    page: Page = [Paragraph(f"{name}: {plural(state.rounds, 'round')}, {counts}", "strong")]
    for entry in shown:
        page += round_outline(entry, aftermath_of(entry, verified, stale.get(entry.round, ())))
    page += map(contradiction_card, said)
    if own_ledger:
        page += _unsettled(own_ledger)
    page += [
        Verbatim(state.task_state, "Task state"),
        Bullets("What is left", state.open_items),
        Bullets("Warnings", state.warnings, "!", "warn"),
    ]
    if shown:
        page.append(Paragraph("--round N shows a round's evidence, check output and report.", "muted"))
    return page


def _unsettled(book: Ledger) -> Page:
    """What no round has judged yet."""
    page: Page = []
    for running in book.running():
        elapsed = max(0, now_ms() - running.started) // 1000
        heading = f"Round {running.round} RUNNING  {one_line(running.claim)}"
        page.append(Paragraph(f"{heading}\n    {running.stage}, {elapsed} s so far", "info"))
    if claim := book.unverified_claim():
        changed = some(book.unverified_paths())
        page.append(Paragraph(f"UNVERIFIED  {one_line(claim.text)}\n    changed: {changed}", "warn"))
    closing = [each for each in latest_claims(book.log) if each.evidence != "contradicted"]
    return [*page, *claims_page("The last message's claims", closing)]
