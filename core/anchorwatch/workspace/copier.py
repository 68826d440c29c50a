"""Fingerprinting a file and keeping a copy of it, within the store's limits."""

import errno
import os
import stat
import threading
import time
from collections.abc import Callable
from enum import Enum
from typing import BinaryIO

from blake3 import blake3
from msgspec.structs import replace

from anchorwatch.model.records import FileState
from anchorwatch.model.settings.schema import StoreSettings
from anchorwatch.store.contents import content_hash
from anchorwatch.store.sessions import Store
from anchorwatch.store.space import MEGABYTE, Meter, free_space
from anchorwatch.workspace.fingerprint import LARGEST_READ, is_stand_in, read_file, stand_in, state_of
from anchorwatch.workspace.holds import Hold, hold

_FREE_SPACE_SECONDS = 0.25
_LARGEST_SECRET = 100_000
_SECRETS_REMEMBERED = 1000


class Priority(Enum):
    """The share of the quota that each may fill, so that what matters more finds room. In the order of copying."""

    UNSAVED = 1.0
    IGNORED = 0.7
    OUTPUT = 0.6
    COMMITTED = 0.5


class Copier:
    def __init__(self, store: Store, workspace: str, limits: Callable[[], StoreSettings] | None = None) -> None:
        self.workspace, self.home = workspace, store.home
        self.contents = store.contents(workspace)
        self._meter = Meter(store.home)
        self._limits = limits or (lambda: store.settings(workspace).store)
        self._free, self._free_measured = 0, -_FREE_SPACE_SECONDS
        self._secrets: dict[str, bytes] = {}
        self._secrets_lock = threading.Lock()

    @property
    def largest(self) -> float:
        return self._limits().max_file_mb * MEGABYTE

    def capture(self, path: str, priority: Priority = Priority.UNSAVED) -> FileState:
        """The file as it is now, with its content stored unless the state says why not."""
        read_whole = min(self.largest, LARGEST_READ)
        state, content = read_file(self.workspace, path, read_whole, read_whole)
        if not is_stand_in(state):
            return self.kept(state, content, priority)
        absolute = os.path.join(self.workspace, path)
        try:
            state = self.take_held(path, hold(absolute, os.lstat(absolute), self.home), priority)
        except OSError:
            return read_file(self.workspace, path)[0]
        return replace(read_file(self.workspace, path)[0], withheld=state.withheld) if is_stand_in(state) else state

    def take_in(self, path: str, content: bytes, mode: int, priority: Priority = Priority.UNSAVED) -> FileState:
        """The same for a content that the file held earlier."""
        return self.kept(state_of(path, content, mode), content, priority, encrypted=_is_gits(path))

    def take_held(
        self, path: str, held: Hold, priority: Priority = Priority.UNSAVED, stop: threading.Event | None = None
    ) -> FileState:
        """The same for a file that is held. Where that fails, the state is a stand-in that says why."""
        status = held.status
        if status.st_size > self.largest:
            return stand_in(status, "too-large")
        try:
            with held.reading() as stream:
                if stat.S_ISLNK(status.st_mode):
                    target = stream.read()
                    return self.kept(FileState(content_hash(target), size=len(target), link=True), target)
                if status.st_size > LARGEST_READ and self._limits().pack:
                    state = self._take_large(path, stream, status, priority, stop)
                else:
                    state = self.take_in(path, stream.read(status.st_size), stat.S_IMODE(status.st_mode), priority)
        except OSError as error:
            return stand_in(status, "no-space" if error.errno == errno.ENOSPC else "not-yet")
        return state if held.is_intact else stand_in(status, "not-yet")

    def kept(
        self, state: FileState, content: bytes | None, priority: Priority = Priority.UNSAVED, *, encrypted: bool = False
    ) -> FileState:
        """Store what was read. Returns the state, which says so if there was no room."""
        if content is None:
            return state
        if state.withheld == "secret":
            if not (self._limits().keep_secrets and self.keep(content, state.hash, priority, encrypted=True)):
                self._remember_secret(state.hash, content)
            return state
        return (
            state
            if self.keep(content, state.hash, priority, encrypted=encrypted)
            else replace(state, withheld="no-space")
        )

    def content(self, state: FileState) -> bytes | None:
        """What a captured file held, for comparing. None if it is large, or was not kept."""
        if not state.exists:
            return b""
        if state.size > LARGEST_READ:
            return None
        secret = self._secrets.get(state.hash)
        return self.contents.get(state.hash) if secret is None else secret

    def keep(
        self, content: bytes, digest: str, priority: Priority = Priority.UNSAVED, *, encrypted: bool = False
    ) -> bool:
        try:
            if self.contents.has(digest) and (not encrypted or self.contents.is_encrypted(digest)):
                return True
            if len(content) >= self.room(priority):
                return False
            in_chunks = self._limits().pack and not encrypted
            self._count(self.contents.put(content, digest, in_chunks=in_chunks, encrypted=encrypted))
        except OSError:
            return False
        return True

    def room(self, priority: Priority) -> float:
        if time.monotonic() - self._free_measured >= _FREE_SPACE_SECONDS:
            self._free, self._free_measured = free_space(self.home), time.monotonic()
        limits, used = self._limits(), self._meter.read()
        room = min(self._free - limits.min_free_mb * MEGABYTE, limits.quota_mb * MEGABYTE * priority.value - used)
        # For anything but unsaved work, the store never grows larger than what it leaves free.
        return room if priority is Priority.UNSAVED else min(room, (self._free - used) / 2)

    def _take_large(
        self, path: str, stream: BinaryIO, status: os.stat_result, priority: Priority, stop: threading.Event | None
    ) -> FileState:
        """In chunks, so that a later version costs only what changed."""
        from pyfastcdc import FastCDC  # Few sessions need it.

        if status.st_blocks * 512 >= self.room(priority):
            return stand_in(status, "no-space")
        whole, chunks, withheld = blake3(), [], ""
        for chunk in FastCDC(MEGABYTE, max_size=4 * MEGABYTE).cut_stream(stream):
            if stop and stop.is_set():
                return stand_in(status, "not-yet")
            state = state_of(path, piece := bytes(chunk.data))
            withheld = withheld or state.withheld
            if withheld and not self._limits().keep_secrets:
                return stand_in(status, withheld)
            if not self.contents.has(state.hash):
                if len(piece) >= self.room(priority):
                    return stand_in(status, "no-space")
                # Encrypting is quicker than searching for a secret.
                self._count(self.contents.put(piece, state.hash, encrypted=True))
            whole.update(piece)
            chunks.append(state.hash)
        digest = f"blake3:{whole.hexdigest()}"
        self._count(self.contents.put_chunk_list(digest, chunks))
        return FileState(digest, stat.S_IMODE(status.st_mode), status.st_size, withheld=withheld)

    def _count(self, taken: int) -> None:
        self._free -= taken
        self._meter.add(taken)

    def _remember_secret(self, digest: str, content: bytes) -> None:
        """One that is not stored can still be compared, while this process runs."""
        with self._secrets_lock:
            if len(content) <= _LARGEST_SECRET:
                self._secrets[digest] = content
            if len(self._secrets) > _SECRETS_REMEMBERED:
                del self._secrets[next(iter(self._secrets))]


def _is_gits(path: str) -> bool:
    """We cannot see whether git's own data holds a secret."""
    return "/.git/" in f"/{path}"
