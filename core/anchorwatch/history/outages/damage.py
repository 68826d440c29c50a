"""Finding damaged records without reading a whole session."""

from anchorwatch.history.outages.report import Damage
from anchorwatch.model.summary import Summary
from anchorwatch.model.text import one_line
from anchorwatch.store.index import Progress
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.sessions import SessionLog

# A crash damages what was written last. Older damage shows when its anchor is opened or the index is rebuilt.
RECHECKED_ANCHORS = 200


def recheck_latest(log: SessionLog, progress: Progress | None = None) -> Summary:
    """The summary, from a rebuilt index if the latest anchors are no longer what the index remembers."""
    summary = log.summary(progress)
    if _index_agrees(log, summary):
        return summary
    with log.lock_if_free() as is_free:
        if is_free and not _index_agrees(log, log.summary()):  # Or a running session had just closed an anchor.
            log.timeline.discard_index()
        return log.summary(progress)


def damaged_records(log: SessionLog, summary: Summary) -> tuple[Damage, ...]:
    found = [Damage(row.anchor, row.damage) for row in log.timeline.damaged()]
    if summary.anchors < summary.last_anchor:
        for missing in log.timeline.missing_anchors():
            more = f", as are those up to #{missing[-1]}" if len(missing) > 1 else ""
            found.append(Damage(missing.start, f"its folder is missing{more}"))
    return tuple(sorted(found, key=lambda each: each.anchor))


def _index_agrees(log: SessionLog, summary: Summary) -> bool:
    after = summary.last_anchor - RECHECKED_ANCHORS
    rows = log.timeline.rows(RowFilter(kind="anchor", after_anchor=after))
    on_disk = [(each.number, each.verdict, one_line(each.damage, 400)) for each in log.timeline.anchors(after)]
    return on_disk == [(row.anchor, row.verdict, row.damage) for row in rows]
