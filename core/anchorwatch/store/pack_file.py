"""A pack: many named values in one file that never changes.

Values are compressed a block at a time, each block with a checksum, and the table of blocks stands at both ends. So one
damaged byte costs one block at most.
"""

import contextlib
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeVar

import msgspec
import zstandard

from anchorwatch.model.inputs import LARGEST_RECORD, open_input
from anchorwatch.store import durable
from anchorwatch.store.codec import Damaged

_LENGTH_BYTES = 4
_Table = list[tuple[list[bytes], int]]
T = TypeVar("T")


class Block(NamedTuple):
    names: list[bytes]
    frame: bytes

    @classmethod
    def of(cls, values: Mapping[bytes, bytes]) -> "Block":
        return cls(list(values), compress(list(values.values())))

    def values(self) -> dict[bytes, bytes]:
        """Raises Damaged."""
        return dict(zip(self.names, expand(self.frame, list[bytes]), strict=True))


def compress(value: object) -> bytes:
    return zstandard.ZstdCompressor(level=6, write_checksum=True).compress(msgspec.msgpack.encode(value))


def expand(frame: bytes, kind: type[T]) -> T:
    try:
        # As a stream, since a damaged header may declare any size.
        stream = zstandard.ZstdDecompressor().decompressobj()
        content = stream.decompress(frame)
        if not stream.eof or stream.unused_data:
            raise Damaged("it has the wrong length")
        return msgspec.msgpack.decode(content, type=kind)
    except (zstandard.ZstdError, msgspec.DecodeError) as error:
        raise Damaged("it does not match its checksum") from error


def write_pack(path: Path, blocks: Sequence[Block]) -> None:
    durable.write_file(path, pack_bytes(blocks))


def pack_bytes(blocks: Sequence[Block]) -> bytes:
    table = compress([(block.names, len(block.frame)) for block in blocks])
    length = len(table).to_bytes(_LENGTH_BYTES)
    return b"".join([length, table, *(block.frame for block in blocks), table, length])


class PackFile:
    """Raises OSError, or Damaged if both tables are."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with open_input(path) as stream:
            start, self.table = _read_table(stream, at_end=False) or _read_table(stream, at_end=True) or (0, [])
        if not start:
            raise Damaged(f"both tables of {path.name} are damaged")
        self._offsets = list(itertools.accumulate((length for _, length in self.table), initial=start))
        self.places = {name: place for place, (names, _) in enumerate(self.table) for name in names}
        self._latest: tuple[int, dict[bytes, bytes]] = (-1, {})

    def get(self, name: bytes) -> bytes:
        """Raises KeyError, Damaged or OSError."""
        place, latest = self.places[name], self._latest
        if latest[0] != place:
            latest = self._latest = place, self._block(place).values()
        return latest[1][name]

    def blocks(self) -> Iterator[Block]:
        return map(self._block, range(len(self.table)))

    def damage(self) -> list[str]:
        """Reads all of it."""
        with open_input(self.path) as stream:
            found = ["a spare table" for at_end in (False, True) if _read_table(stream, at_end) is None]
        for block in self.blocks():
            try:
                block.values()
            except Damaged:
                found.append(f"a block of {len(block.names)} entries")
        return found

    def _block(self, place: int) -> Block:
        names, length = self.table[place]
        with open_input(self.path) as stream:
            stream.seek(self._offsets[place])
            return Block(names, stream.read(length))


def _read_table(stream: BinaryIO, at_end: bool) -> tuple[int, _Table] | None:
    """With the offset of the first block."""
    size = os.fstat(stream.fileno()).st_size
    stream.seek(max(0, size - _LENGTH_BYTES) if at_end else 0)
    length = int.from_bytes(stream.read(_LENGTH_BYTES))
    with contextlib.suppress(Damaged):
        if (start := _LENGTH_BYTES + length) <= min(size, LARGEST_RECORD):
            stream.seek(size - start if at_end else _LENGTH_BYTES)
            return start, expand(stream.read(length), _Table)
    return None
