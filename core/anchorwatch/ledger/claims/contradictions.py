"""The claims that the record contradicted, and which of them still need the operator."""

from collections.abc import Sequence
from typing import NamedTuple

from anchorwatch.ledger.ledger import Ledger
from anchorwatch.model.event_data import AcknowledgementData, ContradictionData, EndData
from anchorwatch.model.evidence import CheckedClaim, Subject
from anchorwatch.model.text import plural
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.sessions import SessionLog

_LATEST = 200
_MOST_TOLD = 20


class Contradiction(NamedTuple):
    id: str
    session: str
    at: int
    claim: CheckedClaim
    is_open: bool
    """No later run or change bears it out, it was not claimed again, and the operator has not acknowledged it."""
    is_imported: bool = False

    def __str__(self) -> str:
        return describe_claim(self.claim)


def contradictions(log: SessionLog) -> list[Contradiction]:
    """The latest of this session's and of those that it continues, oldest first."""
    lineage, found = Ledger(log).lineage(), []
    summaries = [each.summary() for each in lineage]
    for place, each in enumerate(lineage):
        for event in each.timeline.events(EventKind.CONTRADICTED, last=_LATEST):
            if claim := ContradictionData.of(event).claim:
                is_open = event.id in summaries[place].contradicted and not _is_settled(claim, lineage[place + 1 :])
                is_imported = each.info.imported is not None and event.after <= each.info.imported.anchors
                found.append(Contradiction(event.id, each.id, event.ts, claim, is_open, is_imported))
    return found


def latest_claims(log: SessionLog) -> list[CheckedClaim]:
    """What the last closing message claimed."""
    log.summary()
    return [claim for event in log.timeline.events(EventKind.TURN_END, last=1) for claim in EndData.of(event).claims]


def acknowledge_claims(log: SessionLog, ids: Sequence[str] | None = None) -> int:
    """Mark these contradicted claims, or all, as seen by the operator. Returns how many were still open."""
    count = 0
    for each in Ledger(log).lineage():
        with each.lock():
            if seen := [name for name in each.summary().contradicted if ids is None or name in ids]:
                text = f"Acknowledged {plural(len(seen), 'contradicted claim')}"
                each.record(EventKind.ACKNOWLEDGED, text, data=AcknowledgementData(claims=tuple(seen)))
                count += len(seen)
    return count


def describe_claim(claim: CheckedClaim) -> str:
    return f'"{claim.text}" But {claim.reason}' + (f" (action {claim.anchor})." if claim.anchor else ".")


def objection_to(claims: Sequence[CheckedClaim]) -> str | None:
    """What to tell the agent, if the record contradicts any of these, or last saw a failure where it claims a pass."""
    doubted = [claim for claim in claims if claim.evidence == "contradicted" or claim.needs_run]
    if not doubted:
        return None
    if all(claim.needs_run for claim in doubted):
        lines = ["anchorwatch: your last message claims a pass that no run has shown."]
        advice = "Run it again on the files as they are now, and tell the user what it shows."
    else:
        lines = ["anchorwatch: the record contradicts your last message."]
        advice = "Make it true and check it again, or tell the user what is really the case."
    for claim in doubted[:_MOST_TOLD]:
        lines.append(f"- {describe_claim(claim)}")
        lines += [f"  {each}" for each in (claim.run.failures[:5] if claim.run else ())]
    if rest := doubted[_MOST_TOLD:]:
        lines.append(f"- And {len(rest)} more.")
    return "\n".join([*lines, advice])


def _is_settled(claim: CheckedClaim, later: Sequence[SessionLog]) -> bool:
    subjects = {claim.subject, *([claim.run.subject, Subject.CHECKS] if claim.run else [])}
    runs = (each.run for log in later for subject in subjects for each in log.timeline.runs(subject))
    paths = (file.path for log in later for file in log.timeline.files(authored_only=True))
    return any(map(claim.is_settled_by, runs)) or any(map(claim.is_about, paths))
