"""Hashes by size, times, inode and mode, so that the next session's first look reads only what changed."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

import msgspec
import zstandard

from anchorwatch.model.records import FileState
from anchorwatch.store import durable
from anchorwatch.store.contents import Contents
from anchorwatch.store.index_writer import path_key
from anchorwatch.workspace.tree import Seen

_Entries = list[tuple[bytes, int, FileState]]


def entries(path: Path) -> dict[str, Seen] | None:
    """None if the cache is missing or damaged."""
    try:
        listed = msgspec.msgpack.decode(zstandard.decompress(path.read_bytes()), type=_Entries)
    except (OSError, zstandard.ZstdError, msgspec.DecodeError, MemoryError):
        return None
    return {key.decode("utf-8", "surrogatepass"): Seen(signature, state) for key, signature, state in listed}


def load(path: Path, contents: Contents) -> dict[str, Seen]:
    """The entries whose content is still stored. The other files must be read again."""
    return {
        name: seen
        for name, seen in (entries(path) or {}).items()
        if seen.state.withheld == "too-large" or (not seen.state.withheld and contents.has(seen.state.hash))
    }


def save(path: Path, files: Iterable[tuple[str, Seen]]) -> None:
    listed = [(path_key(name), seen.signature, seen.state) for name, seen in files]
    packed = zstandard.ZstdCompressor(level=1, write_checksum=True).compress(msgspec.msgpack.encode(listed))
    with contextlib.suppress(OSError):
        durable.write_file(path, packed, sync=False)
