"""A lock that holds across threads and processes, and that a killed holder cannot leave behind.

A holder that is stopped keeps it for as long as it stays so. Every wait therefore has an end, and names the holder.
"""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path

from anchorwatch.model.clock import Deadline
from anchorwatch.model.errors import StoreError
from anchorwatch.store import durable

LONGEST_WAIT_SECONDS = 60
READER_SECONDS = 0.05
"""Long enough for a writer to finish one record, which spares the reader some work."""
_POLL_SECONDS = 0.002
_SILENT_SECONDS = 0.25
_PID_WIDTH = 11

Guard = Callable[[], contextlib.AbstractContextManager[object]]
"""A way to take the lock that the writers of some files hold."""


class Busy(StoreError):
    """Someone else holds the lock."""


class Patience:
    """How long some piece of work may wait for locks, in all. The limit is asked for only once it has to wait."""

    def __init__(self, limit: Callable[[], float]) -> None:
        self.limit, self.waited = limit, 0.0


_patience: ContextVar[Patience | None] = ContextVar("patience", default=None)
_listeners: list[Callable[[str], object]] = []


@contextlib.contextmanager
def waiting_within(patience: Patience | None) -> Iterator[None]:
    """For this thread. With None, each wait has only its own timeout."""
    token = _patience.set(patience)
    try:
        yield
    finally:
        _patience.reset(token)


def present_patience() -> Patience | None:
    return _patience.get()


def announce_waits(tell: Callable[[str], object]) -> None:
    """From now on, `tell` hears of each wait that a person would notice."""
    _listeners[:] = [tell]


class Lock:
    """Re-entrant for the thread that holds it."""

    def __init__(self, path: Path, what: str = "") -> None:
        """`what` it guards, for the operator."""
        self._path, self._what = path, what or str(path)
        self._threads, self._is_held = threading.RLock(), False

    @contextlib.contextmanager
    def held(self, timeout: float = LONGEST_WAIT_SECONDS) -> Iterator[None]:
        """Raises Busy."""
        deadline = Deadline(timeout)
        self._acquire(lambda: self._threads.acquire(blocking=False), deadline)
        try:
            if self._is_held:
                yield
            else:
                with self._file_locked(deadline):
                    yield
        finally:
            self._threads.release()

    @contextlib.contextmanager
    def _file_locked(self, deadline: Deadline) -> Iterator[None]:
        # It is slow to import, and most readers take no lock. Its FileLock would cost a fifth of an anchor.
        from filelock import lock_descriptor, unlock_descriptor

        descriptor = self._open()
        try:
            self._acquire(lambda: lock_descriptor(descriptor, blocking=False), deadline)
            self._is_held = True
            try:
                _sign(descriptor)
                yield
            finally:
                self._is_held = False
                unlock_descriptor(descriptor)
        finally:
            os.close(descriptor)

    def _acquire(self, attempt: Callable[[], bool], deadline: Deadline) -> None:
        if attempt():
            return
        patience, began = _patience.get(), time.monotonic()
        if patience:
            deadline = Deadline(min(deadline.remaining, patience.limit() - patience.waited))
        silence, listeners = Deadline(_SILENT_SECONDS), list(_listeners)
        try:
            while not attempt():
                if deadline.passed:
                    raise Busy(f"{self._holding()} Nothing was changed; try again.")
                while listeners and silence.passed:
                    listeners.pop()(f"{self._holding()} Waiting for up to {deadline.remaining:.0f} seconds.")
                time.sleep(_POLL_SECONDS)
        finally:
            if patience:
                patience.waited += time.monotonic() - began

    def _open(self) -> int:
        try:
            return os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
        except FileNotFoundError:
            durable.make_folder(self._path.parent)
            return os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)

    def _holding(self) -> str:
        return f"The lock on {self._what} is held by {_holder(self._path)}."


def _sign(descriptor: int) -> None:
    """Leave our pid in the file. It begins at the second byte, since Windows lets no one else read the locked first."""
    signature = f" {os.getpid():<{_PID_WIDTH}}".encode()
    with contextlib.suppress(OSError):  # A full disk costs only the name in a message.
        if os.read(descriptor, len(signature)) != signature:
            os.lseek(descriptor, 0, os.SEEK_SET)
            os.write(descriptor, signature)


def _holder(path: Path) -> str:
    import psutil

    try:
        with open(path, "rb", buffering=0) as stream:
            stream.seek(1)
            process = psutil.Process(int(stream.read(_PID_WIDTH)))
        holder = f"pid {process.pid} ({process.name()})"
        if process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
            return f"{holder}, which is stopped: `kill -CONT {process.pid}` lets it go on"
        return holder
    except (OSError, ValueError, psutil.Error):
        return "another process"
