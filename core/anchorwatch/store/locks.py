"""A lock that holds across threads and processes, and that a killed holder cannot leave behind."""

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from anchorwatch.model.clock import Deadline
from anchorwatch.model.errors import StoreError
from anchorwatch.store import durable

_POLL_SECONDS = 0.002


class Lock:
    """Re-entrant for the thread that holds it."""

    def __init__(self, path: Path) -> None:
        self._path, self._threads, self._is_held = path, threading.RLock(), False

    @contextlib.contextmanager
    def held(self, timeout: float = 60) -> Iterator[None]:
        if not self._threads.acquire(timeout=timeout):
            raise self._busy()
        try:
            if self._is_held:
                yield
            else:
                with self._file_locked(Deadline(timeout)):
                    yield
        finally:
            self._threads.release()

    @contextlib.contextmanager
    def _file_locked(self, deadline: Deadline) -> Iterator[None]:
        # It is slow to import, and most readers take no lock. Its FileLock would cost a fifth of an anchor.
        from filelock import lock_descriptor, unlock_descriptor

        descriptor = self._open()
        try:
            while not lock_descriptor(descriptor, blocking=False):
                if deadline.passed:
                    raise self._busy()
                time.sleep(_POLL_SECONDS)
            self._is_held = True
            try:
                yield
            finally:
                self._is_held = False
                unlock_descriptor(descriptor)
        finally:
            os.close(descriptor)

    def _open(self) -> int:
        try:
            return os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
        except FileNotFoundError:
            durable.make_folder(self._path.parent)
            return os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)

    def _busy(self) -> StoreError:
        return StoreError(f"{self._path} is held by another writer. Nothing was changed; try again.")
