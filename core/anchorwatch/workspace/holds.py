"""Keeping hold of a file that there is no time or need to copy yet, so that deleting it loses nothing.

A small file is read into memory, and any other is cloned where the file system can. Those two outlast an overwrite as
well. Otherwise the file is held open, or when descriptors run short, by a link in the store.
"""

import contextlib
import functools
import io
import os
import shutil
import stat
import sys
import threading
import uuid
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

import psutil

from anchorwatch.store import durable
from anchorwatch.workspace.fingerprint import LARGEST_READ, OPEN_FLAGS

SMALL = 16 * 1024
_FIRST_DESCRIPTOR = 1024
"""`select` cannot take a higher one, so the low ones are left to whatever else runs in this process."""


class _Budget:
    def __init__(self, limit: Callable[[], int]) -> None:
        self._limit, self._used, self._lock = limit, 0, threading.RLock()

    def take(self, amount: int) -> bool:
        with self._lock:
            fits = self._used + amount <= self._limit()
            self._used += amount if fits else 0
            return fits

    def give_back(self, amount: int) -> None:
        with self._lock:
            self._used -= amount


@functools.cache
def _spare_descriptors() -> int:
    if sys.platform == "win32":  # An open file cannot be deleted there, which would fail the agent's command.
        return 0
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (100_000, 10_240):
        with contextlib.suppress(ValueError, OSError):
            allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))
            return max(0, allowed - _FIRST_DESCRIPTOR) * 3 // 4
    return 0


_memory, _descriptors = _Budget(lambda: 128 * 1024 * 1024), _Budget(_spare_descriptors)
_cannot_clone: set[int] = set()
"""The devices on which it has failed. Only a large file is worth another try."""


class Hold:
    """The file as it was when this was made. It lets go when it is no longer referred to."""

    __slots__ = ("__weakref__", "_content", "_descriptor", "_link", "is_frozen", "status")

    def __init__(self, status: os.stat_result) -> None:
        self.status, self.is_frozen = status, False
        """Frozen: it outlasts an overwrite too."""
        self._content: bytes | None = None
        self._descriptor: int | None = None
        self._link = ""

    def __del__(self) -> None:
        if self._content is not None:
            _memory.give_back(self.status.st_size)
        if self._descriptor is not None:
            os.close(self._descriptor)
            _descriptors.give_back(1)

    @property
    def is_intact(self) -> bool:
        """Ask this after reading."""
        if self.is_frozen:
            return True
        try:
            now = os.stat(self._link if self._descriptor is None else self._descriptor)
        except OSError:
            return False
        return (now.st_size, now.st_mtime_ns) == (self.status.st_size, self.status.st_mtime_ns)

    @contextlib.contextmanager
    def reading(self) -> Iterator[BinaryIO]:
        """Raises OSError if nothing could be held."""
        if self._content is not None:
            yield io.BytesIO(self._content)
        elif self._descriptor is not None:
            yield io.BufferedReader(_SharedReader(self._descriptor))
        else:
            with open(self._link, "rb") as stream:
                yield stream

    def _read(self, path: str) -> bool:
        if not _memory.take(self.status.st_size):
            return False
        self._content = b""
        if stat.S_ISLNK(self.status.st_mode):
            self._content = os.fsencode(os.readlink(path))
        else:
            with open(os.open(path, OPEN_FLAGS), "rb", buffering=0) as stream:
                self._content = stream.read()
        self.is_frozen = True
        return True

    def _open(self, path: str) -> bool:
        if sys.platform == "win32" or not _descriptors.take(1):
            return False
        import fcntl

        try:
            with open(os.open(path, OPEN_FLAGS), "rb", buffering=0) as stream:
                self._descriptor = fcntl.fcntl(stream, fcntl.F_DUPFD_CLOEXEC, _FIRST_DESCRIPTOR)
        except OSError:
            _descriptors.give_back(1)
            raise
        return True

    def _clone(self, path: str, folder: Path) -> bool:
        from reflink_copy import reflink

        clone = folder / uuid.uuid4().hex
        try:
            reflink(path, str(clone))
            self.is_frozen = self._open(str(clone))
        except OSError:
            if os.access(path, os.R_OK):
                _cannot_clone.add(self.status.st_dev)
            return False
        finally:
            clone.unlink(missing_ok=True)
        return self.is_frozen

    def _link_into(self, path: str, folder: Path) -> None:
        os.link(path, link := f"{folder}/{uuid.uuid4().hex}", follow_symlinks=False)
        self._link = link
        weakref.finalize(self, Path(link).unlink, missing_ok=True)


class _SharedReader(io.RawIOBase):
    """It has a position of its own, so several threads can read one descriptor."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._position = descriptor, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "memoryview") -> int:  # type: ignore[override]
        count = os.preadv(self._descriptor, [buffer], self._position)
        self._position += count
        return count


def scratch_folder(home: Path) -> Path:
    """This process's own, on the store's file system. What dead processes left beside it is cleared away."""
    folder = home / "cache" / "held" / str(os.getpid())
    if not folder.is_dir():
        durable.make_folder(folder, sync=False)
        for other in folder.parent.iterdir():
            if other.name.isdigit() and not psutil.pid_exists(int(other.name)):
                shutil.rmtree(other, ignore_errors=True)
    return folder


def hold(path: str, status: os.stat_result, home: Path, *, in_memory_to: int = SMALL, may_link: bool = True) -> Hold:
    """Hold the file or link at this absolute path as well as can be done. It never raises."""
    held = Hold(status)
    is_link = stat.S_ISLNK(status.st_mode)
    with contextlib.suppress(OSError):
        if not (is_link or stat.S_ISREG(status.st_mode)):
            return held
        if (is_link or status.st_size <= in_memory_to) and held._read(path):
            return held
        may_clone = status.st_size > LARGEST_READ or status.st_dev not in _cannot_clone
        if may_clone and held._clone(path, scratch_folder(home)):
            return held
        if not held._open(path) and may_link:
            held._link_into(path, scratch_folder(home))
    return held
