"""A file's changes taken in stretches, so that reading them costs the same however often it was edited."""

from collections.abc import Iterator
from typing import NamedTuple

from anchorwatch.model.records import Change, FileState, GitWork
from anchorwatch.store import codec
from anchorwatch.store.index import Index
from anchorwatch.store.index_writer import path_key

_END, _PAGE = 2**62, 200


class Edit(NamedTuple):
    position: int
    """Its place among all of the session's changes, in the order in which they were recorded."""
    seq: int
    anchor: int
    own: bool
    """False if it is known to be someone else's. The session's restores are its own."""
    change: Change


class Stretch(NamedTuple):
    """Changes to one file that follow each other, and are either all the session's own or one of someone else's."""

    before: FileState
    after: FileState
    own: bool
    first_anchor: int
    last_anchor: int
    by_git: bool = False
    twin: str = ""


class TimelineChanges:
    def __init__(self, index: Index) -> None:
        self._query = index.query

    def position_after(self, seq: int) -> int:
        """The position of the first change that a later row recorded."""
        since = "anchor >= ifnull((SELECT anchor FROM rows WHERE seq = ?1), 0) AND seq > ?1"
        found = self._query(f"SELECT id FROM changes WHERE {since} ORDER BY anchor, id LIMIT 1", (seq,))
        return int(found[0][0]) if found else _END

    def stretches(self, path: str, start: int = 0) -> list[Stretch]:
        """The file's changes from that position on, oldest first."""
        key, found = path_key(path), []
        foreign = self._edits(
            "INDEXED BY foreign_changes WHERE path = ? AND NOT own AND id >= ? ORDER BY id", key, start
        )
        between = "WHERE path = ? AND id >= ? AND id < ? ORDER BY id"
        for other in (*foreign, None):
            stop = other.position if other else _END
            if first := self._edits(f"{between} LIMIT 1", key, start, stop):
                found.append(_stretch(first[0], self._edits(f"{between} DESC LIMIT 1", key, start, stop)[0]))
            if other:
                found.append(_stretch(other, other))
            start = stop + 1
        return found

    def of_file(self, path: str, start: int = 0, *, newest_first: bool = False) -> Iterator[Edit]:
        """Each change to the file from that position on. They are read as they are needed."""
        stop = _END
        sql = f"WHERE path = ? AND id >= ? AND id < ? ORDER BY id {'DESC' if newest_first else 'ASC'} LIMIT {_PAGE}"
        while page := self._edits(sql, path_key(path), start, stop):
            yield from page
            start, stop = (start, page[-1].position) if newest_first else (page[-1].position + 1, stop)

    def paths_ending(self, name: str) -> list[str]:
        """The recorded paths that end so, as a file's does in each work tree."""
        found = self._query("SELECT path FROM files WHERE substr(path, -length(?1)) = ?1", (path_key(name),))
        return [key.decode("utf-8", "surrogatepass") for (key,) in found]

    def has_own(self, path: str) -> bool:
        return bool(self._query("SELECT 1 FROM changes WHERE path = ? AND own LIMIT 1", (path_key(path),)))

    def git_work(self, start: int = 0) -> list[tuple[int, int, GitWork]]:
        """With its row's `seq` and its anchor, from that position on."""
        earlier = "SELECT seq FROM changes WHERE id < ? ORDER BY id DESC LIMIT 1"
        sql = f"SELECT seq, anchor, body FROM git_work WHERE seq > ifnull(({earlier}), 0)"
        return [(seq, anchor, codec.loads(body, GitWork)) for seq, anchor, body in self._query(sql, (start,))]

    def all(self) -> list[Edit]:
        return self._edits("ORDER BY id")

    def _edits(self, clauses: str, *values: object) -> list[Edit]:
        found = self._query(f"SELECT id, seq, anchor, own, body FROM changes {clauses}", values)
        return [
            Edit(place, seq, anchor, bool(own), codec.loads(body, Change)) for place, seq, anchor, own, body in found
        ]


def _stretch(first: Edit, last: Edit) -> Stretch:
    return Stretch(
        before=first.change.before,
        after=last.change.after,
        own=first.own,
        first_anchor=first.anchor,
        last_anchor=last.anchor,
        by_git=first.change.by_git,
        twin=first.change.twin or last.change.twin,
    )
