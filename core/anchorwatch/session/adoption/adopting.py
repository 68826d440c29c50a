"""Taking over a session whose owner is gone. Every step can be run again after a crash."""

import contextlib
import os

from msgspec.structs import replace

from anchorwatch.history.outages import lineage
from anchorwatch.history.outages.assessing import (
    assess,
    differences,
    is_live,
    require_workspace,
)
from anchorwatch.history.outages.report import AdoptionReport
from anchorwatch.history.outages.settling import record_outage
from anchorwatch.ledger import Ledger
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.event_data import AdoptionData
from anchorwatch.model.records import Change, Head
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session.adoption.brief import store_brief
from anchorwatch.store.index import Progress
from anchorwatch.store.locks import Busy
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.copier import Copier
from anchorwatch.workspace.git import Repository


def adopt(log: SessionLog, progress: Progress | None = None) -> AdoptionReport:
    """Close the open anchors, take the disk as the new baseline, and offer the session to the next one.

    Nothing is stopped or restored. Doing it again changes nothing, unless the disk has changed again.
    """
    log.summary(progress)
    with log.lock():
        require_adoptable(log)
        report = _adopt(log, assess(log, progress))
        lineage.offer(log)
        return report


def take_over(
    log: SessionLog, *, is_new: bool, adopt: str | None, budget: int | None
) -> tuple[AdoptionReport | None, str | None]:
    """For a host that is starting `log`. The caller holds its lock, and has not written the new owner yet."""
    named = log.store.session(adopt) if adopt else None
    if named and named is not log and named.id not in log.info.earlier:
        _require_continuable(log, named)
        with named.lock():
            require_adoptable(named)
            return _continue(log, named, budget)
    if is_new and log.info.earlier and (earlier := log.store.find(log.info.earlier[-1])):
        report = assess(earlier)  # An earlier start made the link, and died before it could pass the brief on.
        return report, store_brief(earlier, report, budget)
    if not is_new:
        _require_dead(log)
        report = _adopt(log, assess(log))
        has_past = report.state != "fresh" or log.summary().request or log.info.earlier
        return report, store_brief(log, report, budget) if has_past else None
    if not log.info.run and (waiting := lineage.offered_to(log)):
        # If it cannot be had in time, it stays on offer, and this session starts without a past.
        with contextlib.suppress(Busy), waiting.lock():
            if lineage.is_adopted(waiting) and not lineage.successor_of(waiting) and not is_live(waiting.summary()):
                return _continue(log, waiting, budget)
    return None, None


def require_adoptable(log: SessionLog) -> None:
    """Raises with what to do instead, if the session is live, continued, or without its workspace."""
    require_workspace(log)
    _require_dead(log)
    if successor := lineage.successor_of(log):
        raise BadRequest(
            f"Session {log.id} has been continued by {successor.id}. Nothing was changed. Adopt or resume that one."
        )


def _require_dead(log: SessionLog) -> None:
    if is_live(log.summary()) and (owner := log.info.owner):
        raise BadRequest(
            f"Session {log.id} is live: its host still runs as pid {owner.pid}. Nothing was changed. "
            "Close that host first."
        )


def _require_continuable(log: SessionLog, earlier: SessionLog) -> None:
    if os.path.normcase(earlier.workspace) != os.path.normcase(log.workspace):
        raise BadRequest(f"Session {earlier.id} worked in {earlier.workspace}. Start there to continue it.")
    if log.summary().anchors or log.info.earlier or log.id in earlier.info.earlier:
        raise BadRequest(f"Session {log.id} has a past of its own. Use a new session to continue {earlier.id}.")


def _adopt(log: SessionLog, report: AdoptionReport) -> AdoptionReport:
    if lineage.is_adopted(log) and not (report.open or report.changed or report.head):
        return report
    record_outage(log, report)
    Ledger(log).close_interrupted()
    copier = Copier(log.store, log.workspace)
    changes = [replace(change, after=copier.capture(change.path)) for change in differences(log)]
    head = Repository(log.workspace).head() or (Head() if report.head else None)
    data = AdoptionData(report.state, report.resume_from)
    log.record(EventKind.ADOPTED, f"Adopted ({report})", changes=changes, head=head, data=data)
    return replace(report, adopted=True)


def _continue(log: SessionLog, earlier: SessionLog, budget: int | None) -> tuple[AdoptionReport, str]:
    report = _adopt(earlier, assess(earlier))
    brief = store_brief(earlier, report, budget)
    earlier.record(EventKind.ADOPTED, f"Continued by {log.id}", data=AdoptionData(successor=log.id))
    # The authored files stay authored: each is carried over as a change that changes nothing.
    records = earlier.timeline.files(authored_only=True)
    carried = [Change(each.path, each.state, each.state, authored=True, outside=True) for each in records]
    head = earlier.summary().head
    log.record(
        EventKind.ADOPTED,
        f"Continues {earlier.id}",
        changes=carried,
        head=head,
        data=AdoptionData(continues=earlier.id),
    )
    log.update_info(earlier=(*earlier.info.earlier, earlier.id))
    return replace(report, adopted=True), brief
