"""A lock that holds across threads and processes, and that a killed holder cannot leave behind."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path

import filelock

from anchorwatch.model.errors import StoreError


class Lock:
    """Re-entrant for the thread that holds it."""

    def __init__(self, path: Path) -> None:
        self._threads = threading.RLock()
        self._file = filelock.FileLock(path, mode=0o600, thread_local=False)

    @contextlib.contextmanager
    def held(self, timeout: float = 60) -> Iterator[None]:
        busy = f"{self._file.lock_file} is held by another writer. Nothing was changed; try again."
        if not self._threads.acquire(timeout=timeout):
            raise StoreError(busy)
        try:
            try:
                self._file.acquire(timeout=timeout, poll_interval=0.002)
            except filelock.Timeout as error:
                raise StoreError(busy) from error
            try:
                yield
            finally:
                self._file.release()
        finally:
            self._threads.release()
