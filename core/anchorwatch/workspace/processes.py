"""Telling a process from a later one that holds the same pid."""

import functools
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from anchorwatch.model.records import Process
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line
from anchorwatch.model.timeline_events import NightState

# On Linux, asking whether a process is alive needs no psutil, which is slow to load.
if TYPE_CHECKING:
    import psutil


@functools.cache
def _boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip() if sys.platform == "linux" else ""


def _started(pid: int) -> float | None:
    """None if there is no such process, or it is a zombie."""
    if sys.platform == "linux":
        # Ticks since boot. psutil's start time is wall time, which shifts whenever the clock is set.
        try:
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            return None if fields[0] == b"Z" else float(fields[19])
        except (OSError, IndexError):
            return None
    else:
        import psutil

        try:
            process = psutil.Process(pid)
            return None if process.status() == psutil.STATUS_ZOMBIE else process.create_time()
        except (psutil.Error, ValueError, OverflowError):
            return None


def identify(pid: int, *, describe: bool = False) -> Process | None:
    """The running process with this pid. `describe` adds its command and the ports it listens on."""
    if (started := _started(pid)) is None:
        return None
    if not describe:
        return Process(pid, started, _boot_id())
    import psutil

    try:
        process = psutil.Process(pid)
        command = one_line(mask(" ".join(process.cmdline()) or process.name()), 400)
        return Process(pid, started, _boot_id(), command, listening_ports(process))
    except (psutil.Error, ValueError):
        return None


def is_alive(process: Process | None) -> bool:
    now = identify(process.pid) if process else None
    return process is not None and now is not None and (now.started, now.boot) == (process.started, process.boot)


def is_driving(run: NightState | None) -> bool:
    """Whether this `anchorwatch run` is still at work."""
    return run is not None and not run.outcome and is_alive(run.process)


def listening_ports(process: "psutil.Process") -> tuple[int, ...]:
    import psutil

    try:
        sockets = process.net_connections("tcp")
    except psutil.Error:
        return ()
    return tuple(sorted({each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN}))
