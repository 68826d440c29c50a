"""`anchorwatch ledger`"""

from collections.abc import Iterable
from typing import Annotated

import msgspec
from cyclopts import Parameter

from anchorwatch.ledger import Ledger, LedgerState, Round, makes_good, read_run
from anchorwatch.ledger.claims.contradictions import Contradiction, contradictions, latest_claims
from anchorwatch.ledger.verifying.judging import some
from anchorwatch.ledger.verifying.review import changes_of
from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.text import one_line, plural
from anchorwatch.store.diffs import diff_of
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.cli.flags import Json, session_ids
from anchorwatch_app.cli.following import open_source
from anchorwatch_app.cli.output import print_json, say, say_diff


def ledger(
    session: Annotated[
        str, Parameter(help="A session's id or prefix, or the folder of a dsh-longhorizon run.", completer=session_ids)
    ],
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
        _overview(own_ledger, state, rounds, shown, said)
    else:
        for entry in shown:
            _whole_round(own_ledger, entry, rounds)


def say_round(entry: Round) -> None:
    _heading(entry)
    _list("Claim", entry.claim.splitlines(), bullet="")
    say(f"Status: {entry.verdict}\nIntegrity: {entry.integrity}\nContract audit: {entry.contract}")
    _list("Plan item", [f"[{entry.item}] {entry.item_text}"] if entry.item else [], bullet="")
    _list("Acceptance", entry.acceptance.splitlines(), bullet="")
    _list("Note", entry.note.splitlines(), bullet="")
    _list("Why it is not progress", entry.reasons)
    _list("Missing", entry.missing)
    _list("Evidence", entry.evidence)
    _list("Task state", entry.task_state.splitlines(), bullet="")
    _list("Checks", [check.described for check in entry.checks])
    for check in entry.checks:
        _list(f"Output of `{check.command}`", check.output.splitlines() if check.outcome != "passed" else [], bullet="")
    _list("Flagged tests", [flag.key + " (accepted)" * flag.accepted for flag in entry.flagged_tests])
    _list("Changed during the audit", map(one_line, entry.changed_paths))
    _list("Changed during the audit, and excused", map(one_line, entry.excused_paths))
    _list("Evidence gaps", entry.evidence_gaps)
    _list("Remarks", entry.remarks)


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
) -> None:
    stale, verified = own_ledger.stale() if own_ledger else {}, [entry for entry in rounds if entry.progress]
    counts = f"{len(state.verified_rounds)} verified, {len(state.rejected_rounds)} rejected"
    say(
        f"{one_line(own_ledger.log.id if own_ledger else state.run_id)}: {plural(state.rounds, 'round')}, {counts}",
        "bold",
    )
    for entry in shown:
        _heading(entry, f"  {one_line(entry.claim)}")
        notes = [one_line(reason, 400) for reason in entry.reasons]
        notes += [f"missing: {one_line(each)}" for each in entry.missing[:3] if not entry.progress]
        if entry.round in stale:
            notes.append(f"stale, changed since: {some(stale[entry.round])}")
        if entry.progress and not entry.checks and own_ledger:
            notes.append("no tests run")
        notes += [f"`{one_line(check.command, 80)}`: {check.tally}" for check in entry.checks if check.counts]
        notes += [f"flagged: {one_line(flag.key, 900)}" for flag in entry.flagged_tests if not flag.accepted]
        notes += [f"evidence gap: {one_line(gap)}" for gap in entry.evidence_gaps[:3]]
        for note in (*notes, *_made_good(entry, verified)):
            say(f"    {note}")
    for each in said:
        say(f"CONTRADICTED  {each.claim.text}", "red" if each.is_open else "dim")
        where = f" (anchor {each.claim.anchor})" if each.claim.anchor else ""
        say(f"    {each.claim.reason}{where}" + ("" if each.is_open else "\n    no longer open"))
    for running in own_ledger.running() if own_ledger else ():
        elapsed = max(0, now_ms() - running.started) // 1000
        say(
            f"Round {running.round} RUNNING  {one_line(running.claim)}\n    {running.stage}, {elapsed} s so far", "cyan"
        )
    if own_ledger and (claim := own_ledger.unverified_claim()):
        say(f"UNVERIFIED  {one_line(claim.text)}\n    changed: {some(own_ledger.unverified_paths())}", "yellow")
    closing = [each for each in latest_claims(own_ledger.log) if each.evidence != "contradicted"] if own_ledger else []
    _list("The last message's claims", [f"{each.evidence}: {each.text} ({each.reason})" for each in closing])
    _list("Task state", state.task_state.splitlines(), bullet="")
    _list("What is left", state.open_items)
    _list("Warnings", state.warnings)
    if shown:
        say("--round N shows a round's evidence, check output and report.", "dim")


def _whole_round(own_ledger: Ledger | None, entry: Round, rounds: list[Round]) -> None:
    say_round(entry)
    _list("Later", _made_good(entry, rounds))
    if own_ledger is None:
        return
    _list("Changed since", map(one_line, own_ledger.stale().get(entry.round, [])))
    if 0 < entry.first_anchor <= entry.last_anchor:
        say(f"Anchors {entry.first_anchor} to {entry.last_anchor} of session {entry.session}")
    _list("The verifier's report", own_ledger.report(entry).splitlines(), bullet="")
    for change in changes_of(own_ledger.log, entry):
        say(f"Since the last verified round: {one_line(change.path)}", "bold")
        say_diff(diff_of(own_ledger.log.contents, change, max_lines=200))


def _made_good(entry: Round, rounds: list[Round]) -> list[str]:
    later = None if entry.progress else next((each for each in rounds if makes_good(each, entry)), None)
    return [f"made good by round {later.round}"] if later else []


def _heading(entry: Round, rest: str = "") -> None:
    word = "VERIFIED" if entry.progress else "INTERRUPTED" if entry.interrupted else "REJECTED"
    say(f"Round {entry.round} {word}{rest}", "green" if entry.progress else "red")


def _list(title: str, items: Iterable[str], bullet: str = "- ") -> None:
    if lines := [f"  {bullet}{item}" for item in items]:
        say(f"{one_line(title)}:", "bold")
        say("\n".join(lines))
