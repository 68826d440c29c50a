"""File contents by BLAKE3, compressed, shared by the sessions of a workspace."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import zstandard
from blake3 import blake3

from anchorwatch.store import durable

_HASH = re.compile(r"blake3:([0-9a-f]{2})([0-9a-f]{62})")


def content_hash(content: bytes) -> str:
    return f"blake3:{blake3(content).hexdigest()}"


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
        """Store the content, unsynced, and return the bytes that this took. Call `secure` before referring to it."""
        path = self.path(digest)
        if path is None or self.has(digest):
            return 0
        packed = zstandard.compress(content, 3)
        durable.make_folder(path.parent)
        durable.write_file(path, packed, sync=False)
        return len(packed)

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
