"""Hashes by size, times, inode and mode, so that the next session's first look reads only what changed."""

import contextlib
import threading
from collections.abc import Iterable
from pathlib import Path

import msgspec
import zstandard

from anchorwatch.model.records import FileState
from anchorwatch.store import durable
from anchorwatch.store.contents import Contents
from anchorwatch.store.index_writer import path_key
from anchorwatch.workspace.fingerprint import DISTRUSTED
from anchorwatch.workspace.tree import Seen

_Entries = list[tuple[bytes, int, FileState]]


def entries(path: Path) -> dict[str, Seen] | None:
    """None if the cache is missing or damaged."""
    try:
        listed = msgspec.msgpack.decode(zstandard.decompress(path.read_bytes()), type=_Entries)
    except (OSError, zstandard.ZstdError, msgspec.DecodeError, MemoryError):
        return None
    return {key.decode("utf-8", "surrogatepass"): Seen(signature, state) for key, signature, state in listed}


def save(path: Path, files: Iterable[tuple[str, Seen]]) -> None:
    listed = [(path_key(name), seen.signature, seen.state) for name, seen in files]
    packed = zstandard.ZstdCompressor(level=1, write_checksum=True).compress(msgspec.msgpack.encode(listed))
    with contextlib.suppress(OSError):
        durable.write_file(path, packed, sync=False)


class FingerprintCache:
    """The cache as one observer uses it."""

    def __init__(self, path: Path | None, contents: Contents) -> None:
        """With no path, nothing is stored."""
        self._path, self._contents = path, contents
        self._earlier: dict[str, Seen] = {}
        self._first_look: dict[str, Seen] = {}
        """Kept until its copies are made. The tree will not do: it may hold a command's changes that no record has."""
        self._saving = threading.Lock()

    def load(self) -> None:
        self._earlier = (self._path and entries(self._path)) or {}

    def remember_first_look(self, files: Iterable[tuple[str, Seen]]) -> None:
        self._first_look = dict(files)

    def note_copy(self, path: str, assumed: FileState, real: FileState) -> None:
        if (seen := self._first_look.get(path)) and seen.state == assumed:
            self._first_look[path] = Seen(seen.signature, real)

    def save_first_look(self) -> None:
        """With the copies made so far, so that they can be found after a crash."""
        with self._saving:
            if files := self._first_look.copy():
                self.save(files.items())

    def copies_are_done(self) -> None:
        self.save_first_look()
        self._first_look, self._earlier = {}, {}

    def recall(self, path: str, signature: int) -> FileState | None:
        """The file's state, if it has not changed and its content is still stored."""
        if (seen := self._unchanged(path, signature)) is None:
            return None
        return seen.state if self._contents.has(seen.state.hash) else None

    def save(self, files: Iterable[tuple[str, Seen]]) -> None:
        """Where a file is not copied yet, an earlier session's copy of it stays on record."""
        if self._path:
            save(self._path, ((path, self._best(path, seen)) for path, seen in files) if self._earlier else files)

    def _best(self, path: str, seen: Seen) -> Seen:
        earlier = self._unchanged(path, seen.signature)
        return earlier if earlier and not earlier.state.awaits_copy and seen.state.awaits_copy else seen

    def _unchanged(self, path: str, signature: int) -> Seen | None:
        seen = self._earlier.get(path)
        return seen if seen and seen.signature == signature != DISTRUSTED else None
