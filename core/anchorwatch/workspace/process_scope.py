"""Which processes belong to a session, and whether they are doing anything."""

import contextlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import psutil

from anchorwatch.model.platform import variables_of, words_of
from anchorwatch.model.records import Process
from anchorwatch.workspace.processes import is_alive, listening_ports

_OUR_OWN = ("anchorwatch_plugin", "anchorwatch.monitor.alerts")
_BUSY_CPU_SHARE = 0.02
# An idle server's event loop writes a few bytes to wake itself.
_SERVER_CHATTER_BYTES_PER_SECOND = 64


@dataclass(frozen=True)
class ProcessScope:
    runner: int
    """The process that starts the session's commands. It is the owner, unless the host shares one between sessions."""
    mark: tuple[str, str] | None = None
    """A variable, and its value, by which a shared runner tells whose command a process is."""
    has_shell_per_command: bool = False
    """Then what a finished command leaves is an orphan, and whatever is still below the runner is the host's own."""

    def excludes(self, process: psutil.Process) -> bool:
        """Whether it is anchorwatch's own, or another session's. Raises psutil.Error."""
        if any(name in word for word in words_of(process) for name in _OUR_OWN):
            return True
        if self.mark is None:
            return False
        name, value = self.mark
        # macOS hides the environment of its own programs, such as the shell, but not of what they start.
        below = [] if variables_of(process) else process.children(recursive=True)
        marks = (variables_of(each).get(name) for each in (process, *below, *process.parents()))
        return next(filter(None, marks), None) != value

    def members(self, also: Iterable[Process] = (), *, recursive: bool = True) -> list[psutil.Process]:
        """The runner's descendants, and these processes with theirs."""
        found = set(_children(self.runner, recursive))
        for each in filter(is_alive, also):
            with contextlib.suppress(psutil.Error):
                found |= {psutil.Process(each.pid), *_children(each.pid, recursive)}
        members = []
        for process in found:
            with contextlib.suppress(psutil.Error):
                if process.pid != os.getpid() and not self.excludes(process):
                    members.append(process)
        return members


class Effort(NamedTuple):
    cpu_seconds: float
    written_bytes: int


def efforts(processes: Iterable[psutil.Process]) -> dict[psutil.Process, Effort]:
    """What each has done so far, its finished children included."""
    found = {}
    for process in processes:
        with contextlib.suppress(psutil.Error):
            counters = process.io_counters() if hasattr(process, "io_counters") else None
            found[process] = Effort(sum(process.cpu_times()[:4]), getattr(counters, "write_chars", 0))
    return found


def has_worked(before: dict[psutil.Process, Effort], after: dict[psutil.Process, Effort], seconds: float) -> bool:
    """Whether any of them computed or wrote something between the two readings."""
    for process, now in after.items():
        earlier = before.get(process, Effort(0, 0))
        if now.cpu_seconds - earlier.cpu_seconds > max(_BUSY_CPU_SHARE * seconds, 0.025):  # Two ticks of the clock.
            return True
        written = now.written_bytes - earlier.written_bytes
        if written > _SERVER_CHATTER_BYTES_PER_SECOND * seconds or (written > 0 and not listening_ports(process)):
            return True
    return False


def kill_together(processes: Iterable[psutil.Process]) -> None:
    """Suspend them all first, parents before children. A shell that saw its command die would run the next one."""
    by_age = []
    for process in processes:
        with contextlib.suppress(psutil.Error):
            by_age.append((process.create_time(), process.pid, process))
    ordered = [process for *_, process in sorted(by_age, key=lambda each: each[:2])]
    for process in ordered:
        with contextlib.suppress(psutil.Error):
            process.suspend()
    for process in ordered:
        with contextlib.suppress(psutil.Error):
            process.kill()


def _children(pid: int, recursive: bool) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=recursive)
    except psutil.Error:
        return []
