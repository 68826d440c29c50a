"""What the operator does with a round: see what it changed, and accept its flagged tests."""

from msgspec.structs import replace

from anchorwatch.ledger.ledger import Ledger
from anchorwatch.ledger.rounds.records import Claim, Round
from anchorwatch.ledger.verifying.judging import HELD, some
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.event_data import AcceptanceData, RoundNumber
from anchorwatch.model.records import Change
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.sessions import SessionLog


def claim_of(entry: Round) -> Claim:
    """The claim to pass to `verify` in order to verify this round again."""
    return Claim(
        claim=entry.claim,
        acceptance=entry.acceptance,
        evidence_hint=entry.evidence_hint,
        note=entry.note,
        item=entry.item,
        source="operator",
    )


def changes_of(log: SessionLog, entry: Round) -> list[Change]:
    """One change for each file, from the verified round before this one until it began. See `diffs.diff_of`."""
    ledger = Ledger(log)
    lineage = ledger.lineage()
    ids = [each.id for each in lineage]
    previous = next((each for each in reversed(ledger.rounds()) if each.progress and each.round < entry.round), None)
    start = ids.index(previous.session) if previous and previous.session in ids else 0
    changes: dict[str, Change] = {}
    for each in lineage[start : ids.index(entry.session) + 1 if entry.session in ids else 0]:
        each.summary()
        began = {RoundNumber.of(event).round: seq for seq, event in each.timeline.placed_events(EventKind.VERIFYING)}
        is_start = previous is not None and previous.session == each.id
        for seq, _, change in each.timeline.changes_after(previous.last_anchor - 1 if previous and is_start else -1):
            if (began.get(previous.round, 0) if previous else 0) < seq < began.get(entry.round, seq + 1):
                changes[change.path] = replace(change, before=changes.get(change.path, change).before)
    return [change for _, change in sorted(changes.items()) if not change.before.same_as(change.after)]


def open_flags(log: SessionLog) -> dict[str, int]:
    """The keys of the flags that the operator has yet to accept, each with the latest round that raised it."""
    ledger = Ledger(log)
    rounds = [entry for entry in ledger.rounds() if not entry.interrupted]
    # Files are compared afresh in every round, but counts only when the same check passes again.
    flags = {flag.key: entry.round for entry in rounds[-1:] for flag in entry.flagged_tests if not flag.is_about_a_run}
    counted = {check.command: entry for entry in rounds for check in entry.checks if check.outcome == "passed"}
    for command, entry in counted.items():
        flags |= {flag.key: entry.round for flag in entry.flagged_tests if flag.is_about_a_run and flag.path == command}
    for each in ledger.lineage() if flags else ():
        each.summary()
        for event in each.timeline.events(EventKind.ACCEPTED):
            flags = {key: number for key, number in flags.items() if key not in AcceptanceData.of(event).tests}
    return flags


def accept_tests(log: SessionLog, number: int) -> Round:
    """Accept a round's flagged tests, for later rounds too. If they alone held it back, it becomes progress."""
    ledger = Ledger(log)
    with log.lock():
        entry = ledger.round(number)
        keys = [flag.key for flag in entry.flagged_tests if not flag.accepted]
        if not keys:
            raise BadRequest(f"Round {number} has no flagged tests to accept. Nothing was changed.")
        text = f"Accepted the flagged tests of round {number}: {some(keys, 3)}"
        log.record(EventKind.ACCEPTED, text, data=AcceptanceData(number, tuple(keys)))
        entry = replace(entry, flagged_tests=tuple(replace(flag, accepted=True) for flag in entry.flagged_tests))
        if entry.held and entry.integrity == "suspect":
            reasons = tuple(reason for reason in entry.downgrade_reasons if reason != HELD)
            entry = replace(entry, integrity="clean", held=False, downgrade_reasons=reasons)
        return ledger.finish(entry)
