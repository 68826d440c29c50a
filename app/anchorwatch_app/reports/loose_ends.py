"""What stands between a session and "done". `check` fails on it, and a report opens with it."""

from typing import Literal

from msgspec import Struct

from anchorwatch.ledger import Ledger
from anchorwatch.ledger.claims.contradictions import contradictions
from anchorwatch.ledger.verifying.review import open_flags
from anchorwatch.model.progress import REVIEWED
from anchorwatch.model.text import plural
from anchorwatch.session.adoption import left_processes
from anchorwatch.store.sessions import SessionLog


class LooseEnd(Struct, frozen=True, omit_defaults=True):
    kind: Literal[
        "divergences", "open-anchors", "contradicted-claims", "flagged-tests", "unverified-changes", "open-items"
    ]
    session: str
    message: str
    items: list[int] | list[str]
    """Anchors, claims, flags, paths, or plan items."""
    round: int | None = None
    """The round whose flags they are."""


def loose_ends(log: SessionLog) -> list[LooseEnd]:
    """What is unfinished here and in the sessions that this one continues. Raises if the plan cannot be read."""
    ledger, found = Ledger(log), []
    for each in ledger.lineage():
        summary = each.summary()
        where = "" if each is log else f" in the earlier session {each.id}"
        if numbers := sorted(row.anchor for row in each.timeline.open_divergences()):
            message = plural(len(numbers), "unacknowledged divergence") + where
            found.append(LooseEnd("divergences", each.id, message, numbers))
        if summary.open:  # What they changed is not on record, so it could not show up as unverified.
            message = f"{plural(len(summary.open), 'action')} with no verdict{where}"
            found.append(LooseEnd("open-anchors", each.id, message, summary.open))
    if claims := [str(each) for each in contradictions(log) if each.is_open]:
        message = f"{plural(len(claims), 'claim')} contradicted by the record"
        found.append(LooseEnd("contradicted-claims", log.id, message, claims))
    flags = open_flags(log)
    for number in sorted(set(flags.values())):
        keys = [key for key in flags if flags[key] == number]
        message = f"{plural(len(keys), 'change')} to the tests, flagged in round {number} and not accepted"
        found.append(LooseEnd("flagged-tests", log.id, message, keys, round=number))
    if paths := sorted(ledger.unverified_paths()):
        message = f"{plural(len(paths), 'changed file')} that no verified round covers"
        found.append(LooseEnd("unverified-changes", log.id, message, paths))
    if items := [item.label for item, by in ledger.plan.status_for(log.summary()) if by is None]:
        found.append(LooseEnd("open-items", log.id, plural(len(items), "open plan item"), items))
    return found


def caveats(log: SessionLog) -> list[str]:
    """What weakens the evidence, though nothing that the operator does now could mend it or has to."""
    ledger = Ledger(log)
    summaries, state = [each.summary() for each in ledger.lineage()], ledger.state()
    counts = {
        ("action is UNCHECKED", "actions are UNCHECKED"): sum(each.unchecked for each in summaries),
        ("record is damaged", "records are damaged"): sum(each.damaged for each in summaries),
        (
            "verified round rests on files that have changed since",
            "verified rounds rest on files that have changed since",
        ): len(state.stale_rounds),
        (f"round was only {REVIEWED}", f"rounds were only {REVIEWED}"): ledger.tally().reviewed,
    }
    notes = [plural(count, *words) for words, count in counts.items() if count]
    if not state.verified_rounds:
        notes.append("no claim has been verified")
    notes += [f"still running: {process}" for process in left_processes(log)]
    return [*notes, *state.warnings]
