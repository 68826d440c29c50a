"""SQLite databases, whose rows may lie in a log beside the file. They are only ever opened as copies."""

import contextlib
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from anchorwatch.model.records import ABSENT, Change, FileState
from anchorwatch.workspace.holds import scratch_folder
from anchorwatch.workspace.observer import Observer

HEADER = b"SQLite format 3\0"
LOGS = ("-wal", "-journal")
SHARED_MEMORY = "-shm"
_FEWEST_ROWS_EMPTIED, _FEWEST_ROWS_THINNED = 2, 10
_MOST_ROWS_READ, _NEARLY_ALL = 5000, 0.9
_COUNTS_REMEMBERED = 16
_FORMAT, _COUNTER = slice(18, 19), slice(24, 28)
_SMALLEST_PAGE = 512


class Database(NamedTuple):
    """One database around an action: its file first, and then its logs, whether they changed or not."""

    files: tuple[Change, ...]

    @property
    def path(self) -> str:
        return self.files[0].path


class _Tables(NamedTuple):
    rows: Counter[str]
    texts: dict[str, set[int]]
    """The hashes of the distinct texts in each table that is small enough to read whole."""
    columns: dict[tuple[str, str], set[int]]
    """By table and column, the hashes of the distinct values in its first rows."""


def may_be_database(state: FileState) -> bool:
    return state.size > 0 and state.size % _SMALLEST_PAGE == 0


def database_of(path: str) -> str:
    """The file that this one would be the log of, or else itself."""
    return next((path.removesuffix(end) for end in (*LOGS, SHARED_MEMORY) if path.endswith(end)), path)


def gather(path: str, changes: Mapping[str, Change], state_of: Callable[[str], FileState]) -> Database:
    """Restoring a file without its log, or a log onto a later file, would lose rows or corrupt them."""
    names = (path + end for end in ("", *LOGS, SHARED_MEMORY))
    return Database(tuple(changes.get(name) or Change(name, state_of(name), state_of(name)) for name in names))


class RowCounts:
    """Counts rows, and remembers how many of them the session added."""

    def __init__(self, observer: Observer) -> None:
        self._copier = observer.copier
        self._counted: dict[tuple[str, ...], _Tables | None] = {}
        self._added: dict[str, Counter[str]] = {}
        self._added_columns: set[tuple[str, str, str]] = set()

    def is_database(self, state: FileState) -> bool:
        return self._header(state).startswith(HEADER)

    def was_made_afresh(self, change: Change) -> bool:
        """Writing to a database only ever raises the change counter in its header. With a log, it may stand still."""
        before, after = self._header(change.before), self._header(change.after)
        uses_log = after[_FORMAT] == b"\2"
        is_still = after[_COUNTER] == before[_COUNTER] and not change.before.same_content(change.after)
        return after[_COUNTER] < before[_COUNTER] or (is_still and not uses_log)

    def _header(self, state: FileState) -> bytes:
        with contextlib.suppress(OSError):
            return next(self._copier.contents.pieces(state.hash))[:100] if may_be_database(state) else b""
        return b""

    def rows_lost(self, database: Database) -> Counter[str] | None:
        """By table or `table.column`, the rows that went in bulk and that the session had not added.

        None if it does not open now.
        """
        old = self._count([each.before for each in database.files])
        new = self._count([each.after for each in database.files])
        if old is None or new is None:
            return None if old and old.rows else Counter()
        before, after = old.rows, new.rows
        added = self._added.setdefault(database.path, Counter())
        theirs = before - added
        arrived = [count for table, count in after.items() if table not in before]
        file, log = database.files[:2]
        is_log_lost = file.before.same_content(file.after) and log.after.size < log.before.size
        lost: Counter[str] = Counter()
        for table, count in theirs.items():
            is_renamed = table not in after and any(each >= count for each in arrived)
            gone = count - after[table]
            is_bulk = (gone >= _FEWEST_ROWS_THINNED and 2 * gone > count) or (is_log_lost and gone > 0)
            if not is_renamed and (is_bulk or (gone == count >= _FEWEST_ROWS_EMPTIED) or table not in after):
                lost[table] = gone
            elif 2 * count > before[table] and _were_overwritten(old.texts.get(table, set()), new):
                lost[table] = count
            elif 2 * count > before[table]:
                columns = _emptied_columns(table, old, new)
                lost.update(
                    {
                        f"{table}.{each}": count
                        for each in columns
                        if (database.path, table, each) not in self._added_columns
                    }
                )
        self._added_columns |= {(database.path, *key) for key in _new_columns(old, new)}
        self._added[database.path] = (added + (after - before)) - (before - after)
        return lost

    def _count(self, states: list[FileState]) -> _Tables | None:
        key = tuple(state.hash for state in states[:-1])
        if key not in self._counted:
            if len(self._counted) >= _COUNTS_REMEMBERED:
                self._counted.clear()
            self._counted[key] = self._open_and_count(states)
        return self._counted[key]

    def _open_and_count(self, states: list[FileState]) -> _Tables | None:
        if states[0] == ABSENT:
            return None
        with (
            contextlib.suppress(OSError, sqlite3.Error),
            tempfile.TemporaryDirectory(dir=scratch_folder(self._copier.home)) as folder,
        ):
            for end, state in zip(("", *LOGS), states, strict=False):
                if state.exists:
                    with open(f"{folder}/db{end}", "wb") as stream:
                        stream.writelines(self._copier.contents.pieces(state.hash))
            with contextlib.closing(sqlite3.connect(f"{folder}/db")) as connection:
                return _rows_in(connection)
        return None


def _were_overwritten(texts: set[int], now: _Tables) -> bool:
    """A migration may move them to another table, or to one that is too large to read."""
    is_all_read = now.texts.keys() == now.rows.keys()
    gone = texts.difference(*now.texts.values())
    return is_all_read and len(gone) >= max(_FEWEST_ROWS_THINNED, _NEARLY_ALL * len(texts))


def _new_columns(old: _Tables, new: _Tables) -> set[tuple[str, str]]:
    """Without those that hold what an old one held, which are that one under another name."""
    return {key for key, values in new.columns.items() if key not in old.columns and values not in old.columns.values()}


def _emptied_columns(table: str, old: _Tables, new: _Tables) -> Iterator[str]:
    """Those that told rows apart, and were dropped or filled with one value. No other column has what they held."""
    arrived = [values for key, values in new.columns.items() if key not in old.columns]
    for (owner, column), values in old.columns.items():
        now = new.columns.get((owner, column))
        if (
            owner != table
            or table not in new.rows
            or len(values) < (_FEWEST_ROWS_EMPTIED if now is None else _FEWEST_ROWS_THINNED)
        ):
            continue
        if now is not None and (len(now) > 1 or new.rows[table] < old.rows[table]):
            continue
        is_converted = any(2 * len(each) > len(values) and len(each) > 1 for each in arrived)
        # Small numbers are in every column of ids, so only much the same set of values counts as a copy.
        is_copied = any(len(values & each) >= _NEARLY_ALL * len(values | each) for each in new.columns.values())
        if not is_converted and not is_copied:
            yield column


def _rows_in(connection: sqlite3.Connection) -> _Tables:
    """Without virtual tables and the tables behind them, which are indexes that come and go."""
    tables = connection.execute("SELECT name, rootpage FROM sqlite_master WHERE type = 'table'").fetchall()
    skipped = ("sqlite_", *(f"{name}_" for name, page in tables if not page))
    counts, texts = Counter[str](), {}
    columns: dict[tuple[str, str], set[int]] = {}
    connection.text_factory = bytes
    for name in (name for name, page in tables if page and not name.startswith(skipped)):
        quoted = name.replace('"', '""')
        counts[name] = connection.execute(f'SELECT count(*) FROM "{quoted}"').fetchone()[0]
        cursor = connection.execute(f'SELECT * FROM "{quoted}" LIMIT {_MOST_ROWS_READ}')
        values = [columns.setdefault((name, column), set()) for column, *_ in cursor.description]
        texts_here: set[int] = set()
        for row in cursor:
            for seen, value in zip(values, row, strict=True):
                if isinstance(value, bytes):
                    texts_here.add(hash(value := value.lower().strip()))
                if value not in (None, b""):
                    seen.add(hash(value))
        if counts[name] <= _MOST_ROWS_READ:
            texts[name] = texts_here
    return _Tables(counts, texts, columns)
