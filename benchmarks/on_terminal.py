"""A Textual program in its own process on a pseudo-terminal, timed by what it really writes there."""

import contextlib
import os
import pty
import re
import subprocess
import sys
import termios
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

_ESCAPES = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]")
_QUIET_SECONDS = 0.25


def _plain(output: bytes) -> str:
    return _ESCAPES.sub(b"", output).decode(errors="replace")


class Terminal:
    def __init__(self, process: psutil.Process, descriptor: int) -> None:
        self.process, self._descriptor = process, descriptor
        self._written: list[tuple[float, bytes]] = []
        self._arrival = threading.Condition()

    def listen(self) -> None:
        with contextlib.suppress(OSError):  # The program has ended.
            while chunk := os.read(self._descriptor, 1 << 16):
                with self._arrival:
                    self._written.append((time.perf_counter(), chunk))
                    self._arrival.notify()

    def shown_at(self, pattern: str) -> float:
        """When the output since the last `settle` came to hold this."""
        output, read, give_up = b"", 0, time.monotonic() + 60
        while True:
            with self._arrival:
                self._arrival.wait_for(lambda: len(self._written) > read, give_up - time.monotonic())  # noqa: B023
                assert len(self._written) > read, f"{pattern!r} never came after:\n{_plain(output)[-8000:]}"
                at, chunk = self._written[read]
            output, read = output + chunk, read + 1
            if re.search(pattern, _plain(output)):
                return at

    def settle(self) -> None:
        """Wait until nothing more is drawn, and forget what was."""
        with self._arrival:
            while self._arrival.wait(_QUIET_SECONDS):
                pass
            self._written.clear()

    def press(self, keys: str) -> None:
        os.write(self._descriptor, keys.encode())

    def paste(self, text: str) -> None:
        self.press(f"\x1b[200~{text}\x1b[201~")

    def ms_from(self, act: Callable[[], object], pattern: str) -> float:
        self.settle()
        start = time.perf_counter()
        act()
        return (self.shown_at(pattern) - start) * 1000

    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def peak_mb(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def watches(self) -> int:
        count = 0
        for entry in Path(f"/proc/{self.process.pid}/fdinfo").iterdir():
            with contextlib.suppress(FileNotFoundError):
                count += entry.read_text().count("inotify wd:")
        return count


@contextlib.contextmanager
def on_terminal(program: str, *arguments: object) -> Iterator[Terminal]:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (48, 160))
    environment = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor", "COLUMNS": "160", "LINES": "48"}
    command = [sys.executable, "-P", "-c", program, *map(str, arguments)]
    with subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment, start_new_session=True
    ) as child:
        os.close(theirs)
        terminal = Terminal(psutil.Process(child.pid), ours)
        listener = threading.Thread(target=terminal.listen)
        listener.start()
        try:
            yield terminal
        finally:
            child.kill()
            listener.join()
            os.close(ours)
