"""Reading the timeline from a session's index. All of this runs in workers."""

import json
import threading
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from anchorwatch.model.records import Change, EventKind, FindingKind, Verdict
from anchorwatch.model.summary import Summary
from anchorwatch.store import codec
from anchorwatch.store.timeline import Row, Timeline
from anchorwatch_app.console.widgets.line_list import Listing
from anchorwatch_app.console.widgets.query import Query, anchor_named

_FIRST_MATCHES = 200
_MAP_STEPS = 400
_IS_REJECTED = "kind = 'round' AND NOT ifnull(json_extract(event, '$.data.progress'), 0)"
# Each part has an index of its own, so no row that is in order is looked at.
_TROUBLE = f"""seq IN (
    SELECT seq FROM rows INDEXED BY rows_by_verdict WHERE verdict IN ('DIVERGED', 'UNCHECKED') UNION ALL
    SELECT seq FROM rows INDEXED BY rows_by_kind WHERE kind IN ('panic', 'crashed', 'gap') UNION ALL
    SELECT seq FROM rows INDEXED BY rows_by_kind WHERE {_IS_REJECTED} UNION ALL
    SELECT seq FROM rows INDEXED BY damaged WHERE damage != ''
)"""
_IS_ANCHOR = "seq IN (SELECT seq FROM rows INDEXED BY rows_by_kind WHERE kind = 'anchor' AND anchor = ?)"
# One hop along the index for each step of the map, however many rows lie between.
_SAMPLED = """
WITH RECURSIVE hop(seq) AS (
    SELECT -:step UNION ALL
    SELECT (SELECT min(seq) FROM rows WHERE verdict = :verdict AND acknowledged = :seen AND seq >= hop.seq + :step)
    FROM hop WHERE seq IS NOT NULL
) SELECT seq FROM hop WHERE seq > 0
"""


class Entry(NamedTuple):
    """A row, with what its line needs besides."""

    row: Row
    path: str = ""
    """The file that its finding is about, or else the first that it changed."""
    data: Mapping[str, Any] = {}
    """An event's."""


class TimelineReader:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline, self._query = timeline, timeline.index.query
        self._mutex = threading.Lock()
        self._scanned: tuple[Query, int, int, list[int]] = Query(), 0, 0, []

    def listing(self, summary: Summary, query: Query) -> Listing[Entry]:
        return Listing(self._matches(summary, query) if query else range(1, summary.rows + 1), self._entries)

    def latest_matches(self, query: Query) -> Listing[Entry]:
        """A screenful, found from the end, so that a filter answers as fast in a long session as in a short one."""
        where, values = _condition(query)
        sql = f"SELECT seq FROM rows NOT INDEXED WHERE {where} ORDER BY seq DESC LIMIT {_FIRST_MATCHES}"
        found = [seq for (seq,) in reversed(self._query(sql, values))]
        return Listing(found, self._entries, partial=len(found) == _FIRST_MATCHES)

    def match_from(self, query: Query, seq: int, step: int) -> int | None:
        """The next one in that direction, going round at the ends."""
        where, values = _condition(query)
        order, sides = ("ASC", (">", "<=")) if step > 0 else ("DESC", ("<", ">="))
        for side in sides:
            sql = f"SELECT seq FROM rows NOT INDEXED WHERE seq {side} ? AND {where} ORDER BY seq {order} LIMIT 1"
            if found := self._query(sql, (seq, *values)):
                return int(found[0][0])
        return None

    def divergence_from(self, seq: int, step: int) -> int | None:
        """The next one in that direction, going round at the ends."""
        nearest, beyond = ("min", ">") if step > 0 else ("max", "<")
        sql = f"SELECT {nearest}(seq) FROM rows WHERE verdict = 'DIVERGED'"
        found: int | None = self._query(f"{sql} AND seq {beyond} ?", (seq,))[0][0] or self._query(sql)[0][0]
        return found

    def seq_of_anchor(self, number: int) -> int | None:
        rows = self._timeline.rows("kind = 'anchor' AND anchor = ?", number)
        return rows[0].seq if rows else None

    def seq_of_event(self, kind: EventKind, field: str, number: int) -> int | None:
        sql = "SELECT max(seq) FROM rows INDEXED BY rows_by_kind WHERE kind = ? AND json_extract(event, ?) = ?"
        found: int | None = self._query(sql, (str(kind), f"$.data.{field}", number))[0][0]
        return found

    def landmarks(self, summary: Summary) -> list[tuple[int, str]]:
        """Where the trouble and the boundaries are, sampled finely enough for any terminal."""
        step = summary.rows // _MAP_STEPS + 1
        sql = f"SELECT seq, CASE WHEN {_IS_REJECTED} THEN 'rejected' ELSE kind END FROM rows INDEXED BY rows_by_kind"
        found = self._query(f"{sql} WHERE kind IN ('round', 'epoch', 'crashed')")
        for name, verdict, seen, count in (
            ("unchecked", "UNCHECKED", 0, summary.unchecked),
            ("acknowledged", "DIVERGED", 1, summary.diverged - summary.unacknowledged),
            ("diverged", "DIVERGED", 0, summary.unacknowledged),
        ):
            values: Any = {"step": step, "verdict": verdict, "seen": seen}
            found += [(seq, name) for (seq,) in self._query(_SAMPLED, values)] if count else []
        return found

    def _matches(self, summary: Summary, query: Query) -> list[int]:
        """Only rows that are new, or were still open, are scanned again for the same query."""
        with self._mutex:
            earlier, revision, start, found = self._scanned
            if earlier != query or summary.revision < revision:
                start, found = 0, []
            first_open = self.seq_of_anchor(min(summary.open)) if summary.open else None
            where, values = _condition(query)
            sql = f"SELECT json_group_array(seq) FROM rows NOT INDEXED WHERE seq >= ? AND {where}"
            new: list[int] = json.loads(self._query(sql, (start, *values))[0][0])
            found = found[: bisect_left(found, start)] + new
            self._scanned = query, summary.revision, first_open or summary.rows + 1, found
            return found

    def _entries(self, seqs: Sequence[int]) -> dict[int, Entry]:
        rows = self._timeline.rows("seq IN (SELECT value FROM json_each(?))", json.dumps(list(seqs)))
        return {row.seq: self._entry(row) for row in rows}

    def _entry(self, row: Row) -> Entry:
        if row.kind != "anchor":
            event = self._timeline.event(row.seq)
            return Entry(row, data=event.data if event else {})
        sql = "SELECT body FROM changes WHERE anchor = ? AND seq = ? LIMIT 50"
        changes = [codec.loads(body, Change) for (body,) in self._query(sql, (row.anchor, row.seq))]
        blamed = (each.path for each in changes if row.verdict is not Verdict.OK and each.path in row.note)
        if row.findings == FindingKind.OUTSIDE_CHANGE and self._was_told_before(row, changes):
            row = row._replace(note="")
        own = (each.path for each in changes if not each.outside)
        return Entry(row, max(blamed, key=len, default="") or next(own, ""))

    def _was_told_before(self, row: Row, changes: Sequence[Change]) -> bool:
        """An outside change that has a row of its own is still a finding of the next anchor."""
        sql = "SELECT 1 FROM rows WHERE kind = 'outside' AND anchor = ?"
        return not any(each.outside for each in changes) and bool(self._query(sql, (row.anchor - 1,)))


def _condition(query: Query) -> tuple[str, list[str | int]]:
    conditions = [_TROUBLE if query.trouble_only else "1"]
    values: list[str | int] = []
    for word, wanted in query.terms:
        number = anchor_named(word)
        test = "instr(search, ?)" if number is None else _IS_ANCHOR
        conditions.append(test if wanted else f"NOT {test}")
        values.append(word if number is None else number)
    return " AND ".join(conditions), values
