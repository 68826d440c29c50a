"""The SQLite cache over a session's files. Deleting it loses nothing."""

import contextlib
import os
import shutil
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from anchorwatch.model.event_data import GapData
from anchorwatch.model.timeline_events import Event, EventKind
from anchorwatch.store import codec, durable
from anchorwatch.store.anchor_tree import AnchorTree
from anchorwatch.store.index_writer import SCHEMA, SCHEMA_VERSION, IndexState, IndexWriter
from anchorwatch.store.locks import Guard

Progress = Callable[[int, int], None]
CONVERSATION = "conversation.jsonl"
_FILE = "index.sqlite"
_BUSY_SECONDS = 1  # SQLite's own locks are held for a moment, unless their holder is stopped.


def _unshared() -> contextlib.AbstractContextManager[bool]:
    return contextlib.nullcontext(True)


class Index:
    """`folder` None keeps the cache in memory.

    `guard` tries for the lock that writers of these files hold, and says whether it has it. A reader that has not
    catches up in a private copy, and goes back to the shared cache once the lock is free.
    """

    def __init__(
        self, folder: Path | None, tree: AnchorTree, logs: Sequence[Path] = (), guard: Guard = _unshared
    ) -> None:
        self.tree = tree
        self._folder, self._logs, self._guard = folder, logs, guard
        self._shared_folder: Path | None = None
        """Where to go back to, while the private copy is in use."""
        self._mutex = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None

    def refresh(self, progress: Progress | None = None) -> IndexState:
        """Catch up with the files. When nothing is new this costs a few stats, at any length of session."""
        with contextlib.suppress(sqlite3.DatabaseError, ValueError), self._mutex:
            is_readable = self._shared_folder is None and self._is_attached()
            if is_readable and self._is_current(state := IndexState.load(self._open())):
                return state
        with self._for_catching_up():
            try:
                return self._catch_up(progress)
            except (sqlite3.DatabaseError, ValueError):
                self.discard()
            try:
                return self._catch_up(progress)
            except (sqlite3.DatabaseError, OSError):  # A full or read-only store can still be read.
                self.close()
                self._folder = None
                return self._catch_up(progress)

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with contextlib.suppress(sqlite3.DatabaseError), self._mutex:
            if self._connection is not None or self._is_attached():
                return self._open().execute(sql, parameters).fetchall()
        with self._for_catching_up():
            self.refresh()
            try:
                return self._open().execute(sql, parameters).fetchall()
            except sqlite3.DatabaseError:
                self.discard()
                self.refresh()
                return self._open().execute(sql, parameters).fetchall()

    def update(self, change: Callable[[IndexWriter], None]) -> IndexState:
        """Add what the caller has just written, under the guard and after a refresh, without reading it back."""
        try:
            with self._mutex:
                self._leave_private_copy()  # Another thread may have taken one, and read the new record into it.
                with self._writer() as writer:
                    change(writer)
                    writer.state.stamp = self.tree.stamp()
            return writer.state
        except (sqlite3.DatabaseError, ValueError):
            self.discard()
            return self.refresh()

    def discard(self) -> None:
        with self._mutex:
            self.close()
            if self._folder:
                shutil.rmtree(self._folder, ignore_errors=True)

    def close(self) -> None:
        with self._mutex:
            if self._connection is not None:
                self._connection.close()
            self._connection = None

    @contextlib.contextmanager
    def _for_catching_up(self) -> Iterator[None]:
        with self._guard() as has_lock, self._mutex:
            if has_lock:
                self._leave_private_copy()
            elif self._folder:
                self._take_private_copy()
            yield

    def _leave_private_copy(self) -> None:
        if self._shared_folder:
            self.close()
            self._folder, self._shared_folder = self._shared_folder, None

    def _take_private_copy(self) -> None:
        copy = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        has_copy = False
        with contextlib.suppress(sqlite3.DatabaseError):
            if self._is_attached():
                shared = self._open()
                shared.execute("BEGIN")
                shared.execute("SELECT * FROM state").fetchall()  # Or `backup` could wait for a lock for ever.
                shared.backup(copy)
                has_copy = True
        self.close()
        self._folder, self._shared_folder, self._inode = None, self._folder, None
        if has_copy:
            self._connection = copy
        else:
            copy.close()

    def _file_inode(self) -> int | None:
        try:
            return os.stat(os.path.join(self._folder, _FILE)).st_ino if self._folder else None
        except OSError:
            return None

    def _is_attached(self) -> bool:
        """Whether there is a cache to read. Making one needs the guard."""
        inode = self._file_inode()
        if inode != self._inode:
            self.close()
        return self._connection is not None or inode is not None

    def _open(self) -> sqlite3.Connection:
        if self._connection is None:
            fresh = self._file_inode() is None
            target: str | Path = ":memory:"
            if self._folder:
                target = self._folder / _FILE
                if fresh:
                    self.discard()  # A write-ahead log left behind belongs to another database.
                    try:
                        durable.make_folder(self._folder, sync=False)
                        target.touch(0o600)
                    except OSError as error:
                        raise sqlite3.OperationalError(str(error)) from error
            self._connection = sqlite3.connect(
                target, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._inode = self._file_inode()
            self._connection.executescript("PRAGMA synchronous=NORMAL; PRAGMA cache_size=-512;")
            if fresh:
                self._connection.executescript(SCHEMA)
            if self._connection.execute("PRAGMA user_version").fetchone()[0] != SCHEMA_VERSION:
                self.close()
                raise sqlite3.DatabaseError("the index has another layout")
        return self._connection

    @contextlib.contextmanager
    def _writer(self) -> Iterator[IndexWriter]:
        connection = self._open()
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            writer = IndexWriter(connection)
            yield writer
            writer.save()

    def _is_current(self, state: IndexState) -> bool:
        return (
            state.stamp == self.tree.stamp()
            and all(state.offsets.get(log.name, 0) == durable.size_of(log) for log in self._logs)
            and not any(self.tree.has_verdict(name) for _, name in self._open_folders(state))
        )

    def _open_folders(self, state: IndexState) -> list[tuple[int, str]]:
        sql = "SELECT anchor, folder FROM rows WHERE kind = 'anchor' AND anchor = ?"
        found = [row for number in state.summary.open for row in self._open().execute(sql, (number,))]
        return [(number, codec.loads(folder, str)) for number, folder in found]

    def _catch_up(self, progress: Progress | None) -> IndexState:
        self._is_attached()
        with self._writer() as writer:
            state = writer.state
            for number, name in self._open_folders(state):
                writer.update_anchor(self.tree.read(number, name))
            events = sorted(self._new_events(state), key=lambda event: (event.after, event.order), reverse=True)
            stamp = self.tree.stamp()
            folders = self.tree.folders() if stamp != state.stamp else []
            folders = [each for each in folders if each[0] > state.summary.last_anchor]
            for done, (number, name) in enumerate(folders):
                while events and events[-1].after < number:
                    writer.add_event(events.pop())
                if number > state.summary.last_anchor:
                    writer.add_anchor(self.tree.read(number, name))
                if progress and done % 500 == 0:
                    progress(done, len(folders))
            while events:
                writer.add_event(events.pop())
            state.stamp = stamp
        return state

    def _new_events(self, state: IndexState) -> Iterator[Event]:
        for log in self._logs:
            start, size = state.offsets.get(log.name, 0), durable.size_of(log)
            if size < start:
                raise ValueError(f"{log.name} has shrunk")
            previous = Event(EventKind.GAP, state.summary.last_at, state.summary.last_anchor)
            for offset, line in codec.read_lines(log, Event, start):
                if isinstance(line, Event):
                    previous = line
                    yield line
                elif log.name == CONVERSATION:  # It is not synced, and holds no evidence, so this is no gap.
                    text = f"{log.name}: the line before byte {offset} cannot be read"
                    yield Event(EventKind.NOTICE, previous.ts, previous.after, previous.order, text)
                else:
                    text = f"{log.name}: the line before byte {offset} is damaged ({line})"
                    yield Event(
                        EventKind.GAP,
                        previous.ts,
                        previous.after,
                        previous.order,
                        text,
                        data=msgspec.to_builtins(GapData(damaged=True)),
                    )
            state.offsets[log.name] = size
