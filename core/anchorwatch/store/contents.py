"""File contents by BLAKE3, compressed, shared by all sessions.

A content is a file of its own, or a list of chunks that are contents themselves, or a part of a pack. One that may
hold a secret is encrypted, and is never packed.
"""

import contextlib
import errno
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import zstandard
from blake3 import blake3

from anchorwatch.model.platform import sync_everything
from anchorwatch.model.secrets import holds_secret
from anchorwatch.store import durable
from anchorwatch.store.content_packs import ContentPacks, name_of
from anchorwatch.store.copies import Copy, on_disk
from anchorwatch.store.encryption import MAGIC, Cipher

_HASH = re.compile(r"blake3:([0-9a-f]{2})([0-9a-f]{62})")
_CHUNKED_FROM, _CHUNK = 256 * 1024, 32 * 1024
_HASH_BYTES = 32
_MOST_SYNCED_SINGLY = 500


def content_hash(content: bytes) -> str:
    return f"blake3:{blake3(content).hexdigest()}"


class Contents:
    def __init__(self, home: Path, folder: Path | None = None) -> None:
        """`folder` is for a workspace that has its own, as each had in format 1."""
        self.folder, self._chunk_lists = folder or home / "shared" / "contents", home / "shared" / "chunked"
        self.packs = ContentPacks(home / "shared" / "packs", home / "cache" / "packed")
        self.cipher = Cipher(home)

    def path(self, digest: str) -> Path | None:
        return Path(file) if (file := self._file(digest)) else None

    def has(self, digest: str) -> bool:
        """Whether the content is stored. Asking marks it as in use, so that `gc` drops it last."""
        path = self._file(digest)
        if path is None:
            return False
        if _mark(path):
            return True
        if _mark(self._chunk_list(digest)):
            return all(map(self.has, self.chunks_of(digest) or [""]))
        return self.packs.has(digest)

    def put(self, content: bytes, digest: str, *, in_chunks: bool = False, encrypted: bool = False) -> int:
        """Store the content anew, unsynced, and return the bytes that this took. `secure` it before referring to it.

        `in_chunks` lets a large content share whatever it has in common with others, such as its earlier versions.
        One in which a secret is found is encrypted, whatever `encrypted` says.
        """
        path = self.path(digest)
        if path is None:
            return 0
        encrypted = encrypted or holds_secret(content)
        if not in_chunks or len(content) < _CHUNKED_FROM:
            return self._put_whole(path, content, encrypted)
        from pyfastcdc import FastCDC  # Few sessions need it.

        parts = [bytes(chunk.data) for chunk in FastCDC(_CHUNK, max_size=4 * _CHUNK).cut_buf(content)]
        hashes, taken = [content_hash(part) for part in parts], 0
        for part, each in zip(parts, hashes, strict=True):
            if (not self.has(each) or (encrypted and not self.is_encrypted(each))) and (place := self.path(each)):
                taken += self._put_whole(place, part, encrypted)
        return taken + self.put_chunk_list(digest, hashes)

    def replace_with_encrypted(self, content: bytes, digest: str) -> None:
        """Synced first, since records refer to the copy that it replaces."""
        if path := self.path(digest):
            durable.make_folder(path.parent)
            durable.write_file(path, self.cipher.encrypt(zstandard.compress(content, 3)))

    def put_chunk_list(self, digest: str, chunks: Iterable[str]) -> int:
        return _write(self._chunk_list(digest), b"".join(map(name_of, chunks)))

    def discard(self, digest: str) -> None:
        """For a copy that cannot be read, so that it is stored anew."""
        if path := self.path(digest):
            path.unlink(missing_ok=True)
            self._chunk_list(digest).unlink(missing_ok=True)

    def is_encrypted(self, digest: str) -> bool:
        """Whether it is a file of its own, and encrypted."""
        with contextlib.suppress(OSError), open(self._file(digest) or "", "rb", buffering=0) as stream:
            return stream.read(len(MAGIC)) == MAGIC
        return False

    def secure(self, digests: Iterable[str]) -> None:
        """Sync these contents. A first look stores far more than any record will refer to, so it syncs none."""
        digests = list(digests)
        if len(digests) > _MOST_SYNCED_SINGLY and sync_everything():
            return
        paths = {path for digest in digests for path in self._files_of(digest)}
        # One that is gone has just been packed, and a pack is synced.
        durable.sync_paths([*paths, *{path.parent for path in paths}])

    def stored_bytes(self, digest: str, at_most: int) -> bytes | None:
        """The compressed content, if it is a file of its own and no longer than that."""
        if (path := self._file(digest)) is None:
            return None
        with contextlib.suppress(FileNotFoundError), open(path, "rb", buffering=0) as stream:
            return stream.read() if os.fstat(stream.fileno()).st_size <= at_most else None
        return None

    def get(self, digest: str) -> bytes | None:
        """The content, or None if it was never stored, was dropped or is damaged."""
        return next((content for content in self._candidates(digest) if content_hash(content) == digest), None)

    def pieces(self, digest: str) -> Iterator[bytes]:
        """The content, without holding all of a large one in memory. Raises OSError where `get` gives None."""
        whole = blake3()
        chunks = [] if os.path.exists(self._file(digest) or "") else self.chunks_of(digest)
        for chunk in chunks or [digest]:
            if (piece := self.get(chunk)) is None:
                raise OSError(errno.ENOENT, "its copy is no longer in the store")
            whole.update(piece)
            yield piece
        if f"blake3:{whole.hexdigest()}" != digest:
            raise OSError(errno.EIO, "its copy in the store is damaged")

    def chunks_of(self, digest: str) -> list[str]:
        """Empty unless it is stored in chunks."""
        try:
            names = self._chunk_list(digest).read_bytes()
        except OSError:
            return []
        return [f"blake3:{names[at : at + _HASH_BYTES].hex()}" for at in range(0, len(names), _HASH_BYTES)]

    def with_chunks(self, digests: Iterable[str]) -> set[str]:
        wanted = set(digests)
        chunked = (copy.digest for copy in self.chunk_lists() if copy.digest in wanted)
        return wanted.union(*map(self.chunks_of, chunked))

    def copies(self) -> Iterator[Copy]:
        """Those that are files in `folder`."""
        for folder, _, names in os.walk(self.folder):
            yield from _copies_in(folder, names, os.path.basename(folder))

    def chunk_lists(self) -> Iterator[Copy]:
        for folder, _, names in os.walk(self._chunk_lists):
            yield from _copies_in(folder, names, "")

    def _put_whole(self, path: Path, content: bytes, encrypted: bool) -> int:
        compressed = zstandard.compress(content, 3)
        return _write(path, self.cipher.encrypt(compressed) if encrypted else compressed)

    def _file(self, digest: str) -> str | None:
        """As text, since building a Path costs more than looking the file up."""
        match = _HASH.fullmatch(digest)
        return f"{self.folder}/{match[1]}/{match[2]}" if match else None

    def _chunk_list(self, digest: str) -> Path:
        return self._chunk_lists / digest.removeprefix("blake3:")

    def _files_of(self, digest: str) -> list[Path]:
        if (path := self.path(digest)) is None:
            return []
        if path.exists():
            return [path]
        chunks = self.chunks_of(digest)
        return [self._chunk_list(digest), *filter(None, map(self.path, chunks))] if chunks else []

    def _candidates(self, digest: str) -> Iterator[bytes]:
        if (path := self.path(digest)) is None:
            return
        with contextlib.suppress(OSError, zstandard.ZstdError, MemoryError):
            stored = path.read_bytes()
            yield zstandard.decompress(self.cipher.decrypt(stored) or b"" if stored.startswith(MAGIC) else stored)
        if chunks := self.chunks_of(digest):
            yield b"".join(self.get(chunk) or b"" for chunk in chunks)
        yield from self.packs.versions(digest)


def _mark(path: str | Path) -> bool:
    try:
        os.utime(path)
        return os.stat(path).st_size > 0  # A power cut can leave an unsynced copy empty.
    except OSError:
        return False


def _write(path: Path, content: bytes) -> int:
    try:
        durable.write_file(path, content, sync=False)
    except FileNotFoundError:
        durable.make_folder(path.parent)
        durable.write_file(path, content, sync=False)
    return on_disk(len(content))


def _copies_in(folder: str, names: Iterable[str], start: str) -> Iterator[Copy]:
    for name in names:
        path, digest = os.path.join(folder, name), f"blake3:{start}{name}"
        with contextlib.suppress(FileNotFoundError):
            status = os.lstat(path)
            yield Copy(status.st_mtime_ns, digest if _HASH.fullmatch(digest) else "", on_disk(status.st_size), path)
