"""Questions about a session's past, answered from its index at a cost that does not grow with its length."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from anchorwatch.model.evidence import Run
from anchorwatch.model.records import Anchor, Change, FileState, Process, Verdict
from anchorwatch.model.summary import Summary
from anchorwatch.model.text import one_line
from anchorwatch.model.timeline_events import Event
from anchorwatch.store import codec
from anchorwatch.store.index import Index, Progress
from anchorwatch.store.index_writer import path_key
from anchorwatch.store.row_filter import RowFilter, sql_condition
from anchorwatch.store.timeline_changes import TimelineChanges
from anchorwatch.store.timeline_search import TimelineSearch

_PAGE = 500
_ALL = RowFilter()


class Row(NamedTuple):
    """One line of the timeline. Its text is already on one line and safe to print."""

    seq: int
    """From 1, without holes. Not stable across a rebuild of the index: the anchor number is."""
    kind: str
    """`anchor`, `panic`, or the kind of an event."""
    at: int
    anchor: int
    """For an event, the latest anchor before it."""
    tool: str
    text: str
    note: str
    """The most serious finding, in words."""
    verdict: Verdict | None
    panic: bool
    agent: str | None
    exit_code: int | None
    """Only when it is not zero."""
    changed: int
    acknowledged: bool
    findings: str
    """Their kinds, most serious first, separated by spaces."""
    damage: str
    role: str = ""
    """`read` for an action that only read and has nothing to report, `wrapper` for one that other calls run under."""
    runs: tuple[Run, ...] = ()


class FileRecord(NamedTuple):
    """What the session last recorded about a file that it saw change."""

    path: str
    state: FileState
    first: FileState
    """Before the first recorded change."""
    authored: bool
    anchor: int
    own_anchor: int
    """The latest action that changed the file itself; 0 if none did."""
    changes: int


class RecordedChange(NamedTuple):
    seq: int
    anchor: int
    change: Change


class RecordedRun(NamedTuple):
    seq: int
    anchor: int
    run: Run


class Timeline:
    """Call `summary` first: it brings the index up to date, and the other methods read it as it stands."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self.search = TimelineSearch(index)
        self.changes = TimelineChanges(index)

    def summary(self, progress: Progress | None = None) -> Summary:
        return self._index.refresh(progress).summary

    def discard_index(self) -> None:
        """The next `summary` rebuilds it from the files."""
        self._index.discard()

    def rows(self, wanted: RowFilter = _ALL, *, limit: int = -1, newest_first: bool = False) -> list[Row]:
        where, values = sql_condition(wanted)
        return self._rows(where, *values, limit=limit, newest_first=newest_first)

    def anchor(self, number: int) -> Anchor | None:
        found = self._index.query("SELECT folder FROM rows WHERE kind = 'anchor' AND anchor = ?", (number,))
        return self._index.tree.read(number, codec.loads(found[0][0], str)) if found else None

    def anchors(self, after: int = 0) -> Iterator[Anchor]:
        sql = f"SELECT anchor, folder FROM rows WHERE kind = 'anchor' AND anchor > ? ORDER BY anchor LIMIT {_PAGE}"
        while page := self._index.query(sql, (after,)):
            yield from (self._index.tree.read(number, codec.loads(folder, str)) for number, folder in page)
            after = page[-1][0]

    def event(self, seq: int) -> Event | None:
        found = self._index.query("SELECT event FROM rows WHERE seq = ? AND event IS NOT NULL", (seq,))
        return codec.loads(found[0][0], Event) if found else None

    def events(self, *kinds: str, after_seq: int = 0, last: int = -1) -> list[Event]:
        """Events of these kinds, or of all, oldest first; with `last`, only that many of the latest."""
        which = f"kind IN ({', '.join('?' * len(kinds))})" if kinds else "event IS NOT NULL"
        source = "rows INDEXED BY rows_by_kind" if kinds else "rows"
        sql = f"SELECT event FROM {source} WHERE {which} AND seq > ? ORDER BY seq DESC LIMIT {last:d}"
        return [codec.loads(body, Event) for (body,) in reversed(self._index.query(sql, (*map(str, kinds), after_seq)))]

    def placed_events(self, kind: str) -> list[tuple[int, Event]]:
        """Each event of this kind with its row's `seq`, oldest first."""
        sql = "SELECT seq, event FROM rows INDEXED BY rows_by_kind WHERE kind = ? ORDER BY seq"
        return [(seq, codec.loads(body, Event)) for seq, body in self._index.query(sql, (str(kind),))]

    def anchor_before(self, number: int) -> int:
        """The number of the latest anchor below this one, or 0."""
        sql = "SELECT max(anchor) FROM rows WHERE kind = 'anchor' AND anchor < ?"
        return self._index.query(sql, (number,))[0][0] or 0

    def missing_anchors(self) -> list[range]:
        """Each run of numbers that has no folder."""
        sql = "SELECT anchor, lag(anchor, 1, 0) OVER (ORDER BY anchor) AS previous FROM rows WHERE kind = 'anchor'"
        found = self._index.query(f"SELECT * FROM ({sql}) WHERE anchor > previous + 1")
        return [range(previous + 1, number) for number, previous in found]

    def agent_extents(self) -> dict[str, range]:
        """For each subagent, the rows from its first to its last."""
        sql = "SELECT agent, min(seq), max(seq) FROM rows WHERE agent IS NOT NULL GROUP BY agent"
        return {agent: range(first, last + 1) for agent, first, last in self._index.query(sql)}

    def count_anchors(self, seqs: range, agent: str | None) -> tuple[int, int]:
        """How many of these rows are anchors, and how many of those diverged. No `agent` counts everyone's."""
        sql = (
            "SELECT count(*), total(verdict = 'DIVERGED') FROM rows"
            " WHERE seq >= ?1 AND seq < ?2 AND +kind = 'anchor' AND (?3 IS NULL OR agent = ?3)"
        )
        [(anchors, diverged)] = self._index.query(sql, (seqs.start, seqs.stop, agent))
        return anchors, int(diverged)

    def has_event_after(self, kind: str, anchor: int) -> bool:
        """Whether an event of this kind lies between that anchor and the next."""
        return bool(self._index.query("SELECT 1 FROM rows WHERE kind = ? AND anchor = ?", (str(kind), anchor)))

    def mismatches(self) -> list[Row]:
        return self._rows("verdict = 'DIVERGED' AND findings LIKE '%mismatch%'")

    def gaps(self, from_anchor: int = 0) -> list[int]:
        """The anchors during which something could not be seen."""
        has_gap = "verdict IN ('UNCHECKED', 'DIVERGED') AND findings LIKE '%gap%'"
        sql = f"SELECT anchor FROM rows WHERE {has_gap} AND anchor >= ?"
        return sorted(number for (number,) in self._index.query(sql, (from_anchor,)))

    def losses(self, limit: int = -1) -> list[Row]:
        """The actions that lost or gutted someone's work, newest first."""
        is_loss = "findings LIKE '%lost-work%' OR findings LIKE '%gutted%'"
        return self._rows(f"verdict = 'DIVERGED' AND ({is_loss})", limit=limit, newest_first=True)

    def possible_losses(self) -> list[Row]:
        """Those in which someone else may have been the cause."""
        return self._rows("verdict = 'UNCHECKED' AND findings LIKE '%ambiguous%'")

    def prompt_before(self, seq: int) -> Event | None:
        """The latest prompt before that row."""
        source = "rows INDEXED BY rows_by_kind WHERE kind = 'prompt' AND seq < ?"
        found = self._index.query(f"SELECT max(seq) FROM {source}", (seq,))[0][0]
        return self.event(found) if found else None

    def open_divergences(self, limit: int = -1) -> list[Row]:
        """The divergences that the operator has not acknowledged, newest first."""
        return self._rows("verdict = 'DIVERGED' AND NOT acknowledged", limit=limit, newest_first=True)

    def damaged(self) -> list[Row]:
        return self._rows("damage != ''")

    def file(self, path: str) -> FileRecord | None:
        return next(iter(self._files("path = ?", path_key(path))), None)

    def files(self, *, authored_only: bool = False, limit: int = -1) -> list[FileRecord]:
        """Authored files first, then the most recently changed."""
        return self._files(f"authored >= ? ORDER BY authored DESC, anchor DESC LIMIT {limit:d}", authored_only)

    def count_authored(self) -> int:
        return int(self._index.query("SELECT count(*) FROM files WHERE authored = 1")[0][0])

    def paths(self) -> list[str]:
        """Every changed file's path, in the order of `files`."""
        return self._paths("SELECT path FROM files ORDER BY authored DESC, anchor DESC")

    def diverged_paths(self) -> set[str]:
        """The files that a DIVERGED anchor changed."""
        join = "rows JOIN changes ON changes.anchor = rows.anchor AND changes.seq = rows.seq"
        return set(self._paths(f"SELECT DISTINCT path FROM {join} WHERE verdict = 'DIVERGED'"))

    def hashes(self) -> set[str]:
        """The content on either side of every recorded change, and what was kept of lost commits."""
        before = "SELECT json_extract(body, '$.before.hash') FROM changes"
        sql = f"SELECT hash FROM changes UNION {before} UNION SELECT hash FROM git_packs"
        return {digest for (digest,) in self._index.query(sql)}

    def secret_hashes(self) -> set[str]:
        """Those of them that are secret-like."""
        is_secret = "json_extract(body, ?1 || '.withheld') = 'secret'"
        sql = f"SELECT json_extract(body, ?1 || '.hash') FROM changes WHERE {is_secret}"
        return {digest for side in ("$.before", "$.after") for (digest,) in self._index.query(sql, (side,))}

    def changes_of(self, row: Row, limit: int = -1) -> list[Change]:
        return [each.change for each in self._changes(f"anchor = ? AND seq = ? LIMIT {limit:d}", row.anchor, row.seq)]

    def history(self, path: str, last: int = -1) -> list[RecordedChange]:
        """The changes to one file, oldest first."""
        return self._changes(f"path = ? ORDER BY id DESC LIMIT {last:d}", path_key(path))[::-1]

    def changes_after(self, anchor: int) -> list[RecordedChange]:
        """Every change recorded by a later anchor, or by an event after one."""
        return self._changes("anchor > ? ORDER BY anchor, id", anchor)

    def latest_changes(self, limit: int) -> list[RecordedChange]:
        """Newest first."""
        return sorted(self._changes(f"1 ORDER BY id DESC LIMIT {limit:d}"), key=lambda each: -each.seq)

    def runs(self, subject: str, *, first: int | None = None, last: int = -1) -> list[RecordedRun]:
        """The runs of tests, say, oldest first: all of them, or that many from one end."""
        order, limit = ("DESC", last) if first is None else ("ASC", first)
        sql = (
            f"SELECT seq, anchor, body FROM runs WHERE subject = ? ORDER BY seq {order}, rowid {order} LIMIT {limit:d}"
        )
        found = self._index.query(sql, (one_line(subject),))
        runs = [RecordedRun(seq, anchor, codec.loads(body, Run)) for seq, anchor, body in found]
        return runs[::-1] if first is None else runs

    def processes(self, last: int = -1) -> list[tuple[int, Process]]:
        """Each process that was ever left running, with the anchor that left it, oldest first."""
        found = self._index.query(f"SELECT anchor, body FROM processes ORDER BY rowid DESC LIMIT {last:d}")
        return [(anchor, codec.loads(body, Process)) for anchor, body in reversed(found)]

    def _rows(self, where: str, *values: Any, limit: int = -1, newest_first: bool = False) -> list[Row]:
        order = "DESC" if newest_first else "ASC"
        sql = f"SELECT {', '.join(Row._fields)} FROM rows WHERE {where} ORDER BY seq {order} LIMIT {limit:d}"
        return [_row(columns) for columns in self._index.query(sql, values)]

    def _paths(self, sql: str) -> list[str]:
        return [key.decode("utf-8", "surrogatepass") for (key,) in self._index.query(sql)]

    def _files(self, where: str, *values: Any) -> list[FileRecord]:
        return [
            FileRecord(
                path.decode("utf-8", "surrogatepass"),
                codec.loads(state, FileState),
                codec.loads(first, FileState),
                bool(authored),
                *numbers,
            )
            for path, state, first, authored, *numbers in self._index.query(
                f"SELECT * FROM files WHERE {where}", values
            )
        ]

    def _changes(self, where: str, *values: Any) -> list[RecordedChange]:
        found = self._index.query(f"SELECT seq, anchor, body FROM changes WHERE {where}", values)
        return [RecordedChange(seq, anchor, codec.loads(body, Change)) for seq, anchor, body in found]


def _row(columns: tuple[Any, ...]) -> Row:
    row, runs = Row._make(columns), columns[Row._fields.index("runs")]
    return row._replace(
        verdict=row.verdict and Verdict(row.verdict),
        panic=bool(row.panic),
        acknowledged=bool(row.acknowledged),
        runs=tuple(codec.loads(runs, list[Run])) if runs else (),
    )
