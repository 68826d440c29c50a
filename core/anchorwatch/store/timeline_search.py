"""Finding places on a timeline: matches, divergences and landmarks. Each is given as a row's `seq`."""

import json
from typing import Any, NamedTuple

from anchorwatch.model.summary import Summary
from anchorwatch.store.index import Index
from anchorwatch.store.row_filter import IS_REJECTED, RowFilter, sql_condition

_MAP_STEPS = 400
# One hop along the index for each step of the map, however many rows lie between.
_SAMPLED = """
WITH RECURSIVE hop(seq) AS (
    SELECT -:step UNION ALL
    SELECT (SELECT min(seq) FROM rows WHERE verdict = :verdict AND acknowledged = :seen AND seq >= hop.seq + :step)
    FROM hop WHERE seq IS NOT NULL
) SELECT seq FROM hop WHERE seq > 0
"""


_SKETCHES = """
SELECT seq, kind, at, anchor, agent, role, verdict = 'DIVERGED' OR (verdict = 'UNCHECKED' AND note != ''),
    CASE WHEN kind IN ('message', 'turn-end', 'run') THEN text END,
    CASE kind
        WHEN 'anchor' THEN NULL
        WHEN 'subagent' THEN json_extract(event, '$.data.anchor')
        WHEN 'adopted' THEN json_extract(event, '$.data.state')
        WHEN 'turn-end' THEN json_extract(event, '$.data.interrupted')
        WHEN 'started' THEN instr(text, 'from session')
        WHEN 'verifying' THEN json_extract(event, '$.data.round')
        WHEN 'round' THEN json_extract(event, '$.data.round')
    END
FROM rows WHERE seq > ? AND seq <= ? ORDER BY seq
"""


class Sketch(NamedTuple):
    """As much of a row as decides where it is shown."""

    seq: int
    kind: str
    at: int
    anchor: int
    agent: str | None
    role: str
    is_trouble: int | None
    text: str | None
    detail: str | int | None
    """By its kind: the call that started a subagent, an adoption's state, a round's number, whether a turn was
    interrupted, or whether a session began as another's fork."""


class TimelineSearch:
    def __init__(self, index: Index) -> None:
        self._query = index.query

    def sketches(self, after: int, up_to: int) -> list[Sketch]:
        return list(map(Sketch._make, self._query(_SKETCHES, (after, up_to))))

    def of_kind(self, kind: str) -> list[int]:
        sql = "SELECT seq FROM rows INDEXED BY rows_by_kind WHERE kind = ? ORDER BY seq"
        return [seq for (seq,) in self._query(sql, (str(kind),))]

    def prompt_number(self, seq: int) -> int:
        """Of the latest prompt up to that row. The first is 1."""
        sql = "SELECT count(*) FROM rows INDEXED BY rows_by_kind WHERE kind = 'prompt' AND seq <= ?"
        return int(self._query(sql, (seq,))[0][0])

    def matches(self, wanted: RowFilter, start: int = 0) -> list[int]:
        where, values = sql_condition(wanted)
        sql = f"SELECT json_group_array(seq) FROM rows NOT INDEXED WHERE seq >= ? AND {where}"
        found: list[int] = json.loads(self._query(sql, (start, *values))[0][0])
        return found

    def latest_matches(self, wanted: RowFilter, limit: int) -> list[int]:
        """Oldest first. They are found from the end, so a long session answers as fast as a short one."""
        where, values = sql_condition(wanted)
        sql = f"SELECT seq FROM rows NOT INDEXED WHERE {where} ORDER BY seq DESC LIMIT {limit:d}"
        return [seq for (seq,) in reversed(self._query(sql, values))]

    def next_match(self, wanted: RowFilter, seq: int, step: int) -> int | None:
        """The next one in the direction of `step`, going round at the ends."""
        where, values = sql_condition(wanted)
        order, sides = ("ASC", (">", "<=")) if step > 0 else ("DESC", ("<", ">="))
        for side in sides:
            sql = f"SELECT seq FROM rows NOT INDEXED WHERE seq {side} ? AND {where} ORDER BY seq {order} LIMIT 1"
            if found := self._query(sql, (seq, *values)):
                return int(found[0][0])
        return None

    def next_divergence(self, seq: int, step: int) -> int | None:
        """The next one in the direction of `step`, going round at the ends."""
        nearest, beyond = ("min", ">") if step > 0 else ("max", "<")
        sql = f"SELECT {nearest}(seq) FROM rows WHERE verdict = 'DIVERGED'"
        found: int | None = self._query(f"{sql} AND seq {beyond} ?", (seq,))[0][0] or self._query(sql)[0][0]
        return found

    def last_by(self, at: int) -> int:
        """The last row that had begun by that time, or 0."""
        found = self._query("SELECT seq FROM rows WHERE at <= ? ORDER BY seq DESC LIMIT 1", (at,))
        return int(found[0][0]) if found else 0

    def anchor(self, number: int) -> int | None:
        found = self._query("SELECT seq FROM rows WHERE kind = 'anchor' AND anchor = ?", (number,))
        return int(found[0][0]) if found else None

    def event(self, kind: str, field: str, number: int) -> int | None:
        """The latest event of this kind whose `data` has that number in `field`."""
        sql = "SELECT max(seq) FROM rows INDEXED BY rows_by_kind WHERE kind = ? AND json_extract(event, ?) = ?"
        found: int | None = self._query(sql, (str(kind), f"$.data.{field}", number))[0][0]
        return found

    def landmarks(self, summary: Summary) -> list[tuple[int, str]]:
        """Where the trouble and the boundaries are, sampled finely enough for any terminal."""
        step = summary.rows // _MAP_STEPS + 1
        is_rejected = f"kind = 'contradicted' OR {IS_REJECTED}"
        is_reviewed = "json_extract(event, '$.data.reviewed')"
        landmark = f"CASE WHEN {is_rejected} THEN 'rejected' WHEN {is_reviewed} THEN 'reviewed' ELSE kind END"
        sql = f"SELECT seq, {landmark} FROM rows INDEXED BY rows_by_kind"
        found = self._query(f"{sql} WHERE kind IN ('round', 'contradicted', 'epoch', 'crashed')")
        is_all_unchecked = summary.info is not None and summary.info.is_imported
        for name, verdict, seen, count in (
            ("unchecked", "UNCHECKED", 0, 0 if is_all_unchecked else summary.unchecked),
            ("acknowledged", "DIVERGED", 1, summary.diverged - summary.unacknowledged),
            ("diverged", "DIVERGED", 0, summary.unacknowledged),
        ):
            if count:
                values: Any = {"step": step, "verdict": verdict, "seen": seen}
                found += [(seq, name) for (seq,) in self._query(_SAMPLED, values)]
        return found
