"""What is in an archive, read from the archive itself: a command's words do not say what it really packed."""

import bz2
import contextlib
import gzip
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from typing import IO, Any

import zstandard
from blake3 import blake3

_OPENERS: dict[bytes, Callable[[str, str], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    zstandard.FRAME_HEADER: zstandard.open,
}
_UNREADABLE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zstandard.ZstdError)
_TAR_MARK = slice(257, 262)


def hashes_in(path: str, sizes: Collection[int]) -> set[str]:
    """Of the files in it that have one of these sizes. Empty if it is no archive."""
    found: set[str] = set()
    with contextlib.suppress(*_UNREADABLE, tarfile.TarError, zipfile.BadZipFile):
        for member in _members(path, sizes) if os.path.isfile(path) else ():
            found.add(_hash_of(member, max(sizes)))
    return found


def _members(path: str, sizes: Collection[int]) -> Iterator[IO[bytes]]:
    with open(path, "rb") as stream:
        start = stream.read(_TAR_MARK.stop)
    if start.startswith(b"PK\3\4"):
        with zipfile.ZipFile(path) as archive:
            yield from (archive.open(each) for each in archive.infolist() if each.file_size in sizes)
        return
    opener = next((each for mark, each in _OPENERS.items() if start.startswith(mark)), None)
    if opener:
        with opener(path, "rb") as stream:
            start = stream.read(_TAR_MARK.stop)
    if start[_TAR_MARK] == b"ustar":
        with (opener or open)(path, "rb") as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
            wanted = (each for each in tar if each.isfile() and each.size in sizes)
            yield from filter(None, map(tar.extractfile, wanted))
    elif opener:
        with opener(path, "rb") as stream:
            yield stream


def _hash_of(stream: IO[bytes], most_bytes: int) -> str:
    hasher = blake3()
    while most_bytes >= 0 and (piece := stream.read(1 << 20)):
        hasher.update(piece)
        most_bytes -= len(piece)
    return f"blake3:{hasher.hexdigest()}"
