"""Showing on the terminal that a command is still at work, whenever it has printed nothing for a second."""

import contextlib
import io
import itertools
import os
import sys
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_PATIENCE_SECONDS, _FRAME_SECONDS = 1.0, 0.1
_ERASE = b"\r\x1b[K"


class _Spinner:
    def __init__(self) -> None:
        self.lock, self.is_over = threading.RLock(), threading.Event()
        self._began = self._last_output = time.monotonic()
        self._is_shown, self._is_line_free = False, True

    def make_way(self, *, ends_line: bool) -> None:
        """A line that is not ended is a question or a progress bar, and must stay."""
        with self.lock:
            if self._is_shown:
                os.write(2, _ERASE)
            self._last_output, self._is_shown, self._is_line_free = time.monotonic(), False, ends_line

    def spin(self) -> None:
        for frame in itertools.cycle("|/-\\"):
            if self.is_over.wait(_FRAME_SECONDS):
                return
            with self.lock, contextlib.suppress(OSError):
                now = time.monotonic()
                if self._is_line_free and now - self._last_output >= _PATIENCE_SECONDS and not self.is_over.is_set():
                    os.write(2, _ERASE + f"{frame} Working, {now - self._began:.0f} s".encode())
                    self._is_shown = True


_spinner = _Spinner()


class _Watched(io.FileIO):
    def write(self, content: "ReadableBuffer", /) -> int:
        with _spinner.lock:
            _spinner.make_way(ends_line=bytes(content).endswith(b"\n"))
            if not self.isatty():  # A pager may have the terminal from now on.
                _spinner.is_over.set()
            return super().write(content)


def _watched(stream: TextIO) -> TextIO:
    buffer = io.BufferedWriter(_Watched(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=stream.isatty())


def note_answer() -> None:
    """The person's Enter has ended the line."""
    _spinner.make_way(ends_line=True)


@contextlib.contextmanager
def showing_waits() -> Iterator[None]:
    if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        sys.stdout, sys.stderr = _watched(sys.stdout), _watched(sys.stderr)
        threading.Thread(target=_spinner.spin, daemon=True).start()
    try:
        yield
    finally:
        _spinner.is_over.set()
        _spinner.make_way(ends_line=True)
