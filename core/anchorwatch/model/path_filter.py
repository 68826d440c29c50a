"""A Bloom filter of file names, small enough for a session's summary. It is written in hexadecimal."""

import posixpath
import zlib
from collections.abc import Iterable

_BITS = 1024


def with_paths(known: str, paths: Iterable[str]) -> str:
    bits = int(known or "0", 16)
    for path in paths:
        bits |= _bits_of(path)
    return f"{bits:x}" if bits else ""


def may_hold(known: str | None, path: str) -> bool:
    return known is None or int(known or "0", 16) & _bits_of(path) == _bits_of(path)


def _bits_of(path: str) -> int:
    """By the name alone, which is the same in every work tree."""
    digest = zlib.crc32(posixpath.basename(path).encode("utf-8", "surrogatepass"))
    return 1 << digest % _BITS | 1 << (digest >> 16) % _BITS
