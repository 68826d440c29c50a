"""Closing the anchors that a dead host left open."""

from msgspec.structs import replace

from anchorwatch.anchors.unanswered import close_from_disk
from anchorwatch.history.outages import lineage
from anchorwatch.history.outages.assessing import (
    open_anchors,
    targets_of,
)
from anchorwatch.history.outages.outage import outage_of, store_outage
from anchorwatch.history.outages.report import AdoptionReport
from anchorwatch.history.outages.unrecorded_changes import is_undeclared, unrecorded_changes, with_copies_from_git
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.sessions import SessionLog


def record_outage(log: SessionLog, report: AdoptionReport) -> None:
    """Put on record what became of the open anchors, before anything else changes the disk. Hold the lock."""
    outage, unanswered = outage_of(log, report), open_anchors(log, log.summary())
    casualties = outage.casualties or with_copies_from_git(log, unrecorded_changes(log, unanswered))
    store_outage(log, replace(outage, casualties=casualties))
    if not report.ended and not lineage.is_adopted(log):
        latest = log.timeline.events(EventKind.STARTED, EventKind.CRASHED, last=1)
        if not latest or latest[0].kind != EventKind.CRASHED:
            log.record(EventKind.CRASHED, "The host died without closing the session")
    command = next(filter(is_undeclared, reversed(unanswered)), None)
    declared = {target.path for anchor in unanswered for target in targets_of(anchor)}
    for anchor in unanswered:
        its_changes = [change for change in casualties if anchor is command and change.path not in declared]
        close_from_disk(log, anchor, "the host stopped before it answered", its_changes)
