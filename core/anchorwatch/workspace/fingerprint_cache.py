"""Hashes by size, times, inode and mode, so that the next session's first look reads only what changed."""

import contextlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec
import zstandard

from anchorwatch.model.records import FileState
from anchorwatch.store import durable
from anchorwatch.store.contents import Contents
from anchorwatch.store.index_writer import path_key
from anchorwatch.workspace.git_blobs import is_only_in_git
from anchorwatch.workspace.tree import DISTRUSTED, Seen

_Entries = list[tuple[bytes, int, FileState]]


def entries(path: Path) -> dict[str, Seen] | None:
    """None if the cache is missing or damaged."""
    try:
        listed = msgspec.msgpack.decode(zstandard.decompress(path.read_bytes()), type=_Entries)
    except (OSError, zstandard.ZstdError, msgspec.DecodeError, MemoryError):
        return None
    return {key.decode("utf-8", "surrogatepass"): Seen(signature, state) for key, signature, state in listed}


def awaits_copies(files: Mapping[str, Seen]) -> bool:
    """Whether it was saved while committed files were still being copied."""
    return any(is_only_in_git(seen.state) and seen.signature != DISTRUSTED for seen in files.values())


def save(path: Path, files: Iterable[tuple[str, Seen]]) -> None:
    listed = [(path_key(name), seen.signature, seen.state) for name, seen in files]
    packed = zstandard.ZstdCompressor(level=1, write_checksum=True).compress(msgspec.msgpack.encode(listed))
    with contextlib.suppress(OSError):
        durable.write_file(path, packed, sync=False)


class FingerprintCache:
    """The cache as one observer uses it."""

    def __init__(self, path: Path, contents: Contents) -> None:
        self._path, self._contents = path, contents
        self._earlier: dict[str, Seen] = {}

    def load(self) -> None:
        self._earlier = entries(self._path) or {}

    def forget(self) -> None:
        self._earlier = {}

    def recall(self, path: str, signature: int) -> FileState | None:
        """The file's state, if it has not changed and its content is still stored."""
        if (seen := self._unchanged(path, signature)) is None:
            return None
        state = seen.state
        is_usable = state.withheld == "too-large" or (not state.withheld and self._contents.has(state.hash))
        return state if is_usable else None

    def save(self, files: Iterable[tuple[str, Seen]]) -> None:
        """Where a file is not copied yet, an earlier session's copy of it stays on record."""
        save(self._path, ((path, self._best(path, seen)) for path, seen in files) if self._earlier else files)

    def _best(self, path: str, seen: Seen) -> Seen:
        earlier = self._unchanged(path, seen.signature)
        return earlier if earlier and not earlier.state.withheld and is_only_in_git(seen.state) else seen

    def _unchanged(self, path: str, signature: int) -> Seen | None:
        seen = self._earlier.get(path)
        return seen if seen and seen.signature == signature != DISTRUSTED else None
