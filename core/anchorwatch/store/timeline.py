"""Questions about a session's past, answered from its index at a cost that does not grow with its length."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from anchorwatch.model.records import Anchor, Change, Event, FileState, Process, Verdict
from anchorwatch.model.summary import Summary
from anchorwatch.store import codec
from anchorwatch.store.index import Index, Progress
from anchorwatch.store.index_writer import path_key

_PAGE = 500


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


class Timeline:
    """Call `summary` first: it brings the index up to date, and the other methods read it as it stands."""

    def __init__(self, index: Index) -> None:
        self.index = index

    def summary(self, progress: Progress | None = None) -> Summary:
        return self.index.refresh(progress).summary

    def rows(self, where: str = "1", *values: Any, limit: int = -1, newest_first: bool = False) -> list[Row]:
        """`where` is SQL written by us, never text from outside; that goes in `values`."""
        order = "DESC" if newest_first else "ASC"
        sql = f"SELECT {', '.join(Row._fields)} FROM rows WHERE {where} ORDER BY seq {order} LIMIT {limit:d}"
        return [
            row._replace(
                verdict=row.verdict and Verdict(row.verdict), panic=bool(row.panic), acknowledged=bool(row.acknowledged)
            )
            for row in map(Row._make, self.index.query(sql, values))
        ]

    def anchor(self, number: int) -> Anchor | None:
        found = self.index.query("SELECT folder FROM rows WHERE kind = 'anchor' AND anchor = ?", (number,))
        return self.index.tree.read(number, codec.loads(found[0][0], str)) if found else None

    def anchors(self, after: int = 0) -> Iterator[Anchor]:
        sql = f"SELECT anchor, folder FROM rows WHERE kind = 'anchor' AND anchor > ? ORDER BY anchor LIMIT {_PAGE}"
        while page := self.index.query(sql, (after,)):
            yield from (self.index.tree.read(number, codec.loads(folder, str)) for number, folder in page)
            after = page[-1][0]

    def event(self, seq: int) -> Event | None:
        found = self.index.query("SELECT event FROM rows WHERE seq = ? AND event IS NOT NULL", (seq,))
        return codec.loads(found[0][0], Event) if found else None

    def events(self, *kinds: str, after_seq: int = 0, last: int = -1) -> list[Event]:
        """Events of these kinds, or of all, oldest first; with `last`, only that many of the latest."""
        which = f"kind IN ({', '.join('?' * len(kinds))})" if kinds else "event IS NOT NULL"
        source = "rows INDEXED BY rows_by_kind" if kinds else "rows"
        sql = f"SELECT event FROM {source} WHERE {which} AND seq > ? ORDER BY seq DESC LIMIT {last:d}"
        return [codec.loads(body, Event) for (body,) in reversed(self.index.query(sql, (*map(str, kinds), after_seq)))]

    def open_divergences(self, limit: int = -1) -> list[Row]:
        """Those that the operator has not acknowledged, newest first."""
        return self.rows("verdict = 'DIVERGED' AND NOT acknowledged", limit=limit, newest_first=True)

    def damaged(self) -> list[Row]:
        return self.rows("damage != ''")

    def file(self, path: str) -> FileRecord | None:
        return next(iter(self._files("path = ?", path_key(path))), None)

    def files(self, *, authored_only: bool = False, limit: int = -1) -> list[FileRecord]:
        """Authored files first, then the most recently changed."""
        return self._files(f"authored >= ? ORDER BY authored DESC, anchor DESC LIMIT {limit:d}", authored_only)

    def history(self, path: str, last: int = -1) -> list[RecordedChange]:
        """The changes to one file, oldest first."""
        return self._changes(f"path = ? ORDER BY id DESC LIMIT {last:d}", path_key(path))[::-1]

    def changes_after(self, anchor: int) -> list[RecordedChange]:
        """Every change recorded by a later anchor, or by an event after one."""
        return self._changes("anchor > ? ORDER BY anchor, id", anchor)

    def processes(self) -> list[tuple[int, Process]]:
        """Each process that was ever left running, after the anchor that left it."""
        found = self.index.query("SELECT anchor, body FROM processes ORDER BY rowid")
        return [(anchor, codec.loads(body, Process)) for anchor, body in found]

    def _files(self, where: str, *values: Any) -> list[FileRecord]:
        return [
            FileRecord(
                path.decode("utf-8", "surrogatepass"),
                codec.loads(state, FileState),
                codec.loads(first, FileState),
                bool(authored),
                *numbers,
            )
            for path, state, first, authored, *numbers in self.index.query(f"SELECT * FROM files WHERE {where}", values)
        ]

    def _changes(self, where: str, *values: Any) -> list[RecordedChange]:
        found = self.index.query(f"SELECT seq, anchor, body FROM changes WHERE {where}", values)
        return [RecordedChange(seq, anchor, codec.loads(body, Change)) for seq, anchor, body in found]
