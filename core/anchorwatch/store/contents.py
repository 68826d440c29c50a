"""File contents by BLAKE3, compressed, shared by the sessions of a workspace."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import zstandard
from blake3 import blake3

from anchorwatch.store import durable

_HASH = re.compile(r"blake3:([0-9a-f]{2})([0-9a-f]{62})")
BLOCK = 4096


def content_hash(content: bytes) -> str:
    return f"blake3:{blake3(content).hexdigest()}"


def on_disk(size: int) -> int:
    """A small file takes a whole block, and most source files are small."""
    return -(-size // BLOCK) * BLOCK


class Copy(NamedTuple):
    used_ns: int
    digest: str
    """Empty for a temporary file."""
    size: int
    path: str


class Contents:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, digest: str) -> Path | None:
        match = _HASH.fullmatch(digest)
        return self.folder / match[1] / match[2] if match else None

    def has(self, digest: str) -> bool:
        """Whether the content is stored. Asking marks it as in use, so that `gc` drops it last."""
        path = self.path(digest)
        if path is None:
            return False
        try:
            os.utime(path)
            return path.stat().st_size > 0  # A power cut can leave an unsynced copy empty.
        except OSError:
            return False

    def put(self, content: bytes, digest: str) -> int:
        """Store the content anew, unsynced, and return the bytes that this took. `secure` it before referring to it."""
        path = self.path(digest)
        if path is None:
            return 0
        packed = zstandard.compress(content, 3)
        durable.make_folder(path.parent)
        durable.write_file(path, packed, sync=False)
        return on_disk(len(packed))

    def secure(self, digests: Iterable[str]) -> None:
        """Sync these contents. A first look stores far more than any record will refer to, so it syncs none."""
        paths = {path for digest in digests if (path := self.path(digest)) and path.exists()}
        for path in (*paths, *{path.parent for path in paths}):
            durable.sync_path(path)

    def get(self, digest: str) -> bytes | None:
        """The content, or None if it was never stored, was dropped or is damaged."""
        path = self.path(digest)
        if path is None:
            return None
        try:
            content = zstandard.decompress(path.read_bytes())
        except (OSError, zstandard.ZstdError, MemoryError):
            return None
        return content if content_hash(content) == digest else None

    def copies(self) -> Iterator[Copy]:
        for folder, _, names in os.walk(self.folder):
            for name in names:
                path, digest = os.path.join(folder, name), f"blake3:{os.path.basename(folder)}{name}"
                with contextlib.suppress(FileNotFoundError):
                    status = os.lstat(path)
                    known = digest if _HASH.fullmatch(digest) else ""
                    yield Copy(status.st_mtime_ns, known, on_disk(status.st_size), path)


def drop(copy: Copy) -> bool:
    """Delete the copy, unless it was asked for since it was listed. This needs no lock.

    It is moved aside before its time is checked, so a writer either marked it in time or finds it gone and stores it.
    """
    folder, name = os.path.split(copy.path)
    aside = os.path.join(folder, durable.TEMPORARY_PREFIX + name) if copy.digest else copy.path
    try:
        os.replace(copy.path, aside)
        if os.lstat(aside).st_mtime_ns != copy.used_ns:
            os.replace(aside, copy.path)
            return False
        os.unlink(aside)
    except FileNotFoundError:
        return False
    return True
