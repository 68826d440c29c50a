"""What stands between a session and "done". `check` fails on it, and a report opens with it."""

from typing import Literal

from msgspec import Struct

from anchorwatch.facade.ledger import Ledger
from anchorwatch.facade.sessions import SessionLog
from anchorwatch.model.text import plural


class LooseEnd(Struct, frozen=True):
    kind: Literal["divergences", "open-anchors", "unverified-changes", "open-items"]
    session: str
    message: str
    items: list[int] | list[str]
    """Anchors, paths, or plan items."""


def loose_ends(log: SessionLog) -> list[LooseEnd]:
    """Those of the sessions that it continues count too. A plan that cannot be read raises: it may hold anything."""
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
    if paths := sorted(ledger.unverified_paths()):
        message = f"{plural(len(paths), 'changed file')} that no verified round covers"
        found.append(LooseEnd("unverified-changes", log.id, message, paths))
    if items := [item.label for item in ledger.plan.remaining()]:
        found.append(LooseEnd("open-items", log.id, plural(len(items), "open plan item"), items))
    return found


def caveats(log: SessionLog) -> list[str]:
    """What weakens the evidence, though nothing that the operator does now could mend it or has to."""
    ledger = Ledger(log)
    summaries, state = [each.summary() for each in ledger.lineage()], ledger.state()
    counts = {
        ("anchor is UNCHECKED", "anchors are UNCHECKED"): sum(each.unchecked for each in summaries),
        ("record is damaged", "records are damaged"): sum(each.damaged for each in summaries),
        (
            "verified round rests on files that have changed since",
            "verified rounds rest on files that have changed since",
        ): len(state.stale_rounds),
    }
    notes = [plural(count, *words) for words, count in counts.items() if count]
    if not state.verified_rounds:
        notes.append("no claim has been verified")
    return [*notes, *state.warnings]
