"""Telling a process from a later one that holds the same pid."""

import functools
import sys
from pathlib import Path

import psutil

from anchorwatch.analysis.secrets import mask
from anchorwatch.model.records import Process
from anchorwatch.model.text import one_line


@functools.cache
def _boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip() if sys.platform == "linux" else ""


def _started(process: psutil.Process) -> float:
    if sys.platform == "linux":
        # Ticks since boot. psutil's start time is wall time, which shifts whenever the clock is set.
        try:
            return float(Path(f"/proc/{process.pid}/stat").read_bytes().rpartition(b")")[2].split()[19])
        except (OSError, IndexError) as error:
            raise psutil.NoSuchProcess(process.pid) from error
    else:
        return process.create_time()


def identify(pid: int, *, describe: bool = False) -> Process | None:
    """The running process with this pid. `describe` adds its command and the ports it listens on."""
    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return None
        if not describe:
            return Process(pid, _started(process), _boot_id())
        command = one_line(mask(" ".join(process.cmdline()) or process.name()), 400)
        return Process(pid, _started(process), _boot_id(), command, listening_ports(process))
    except (psutil.Error, ValueError, OverflowError):
        return None


def is_alive(process: Process | None) -> bool:
    now = identify(process.pid) if process else None
    return process is not None and now is not None and (now.started, now.boot) == (process.started, process.boot)


def listening_ports(process: psutil.Process) -> tuple[int, ...]:
    try:
        sockets = process.net_connections("tcp")
    except psutil.Error:
        return ()
    return tuple(sorted({each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN}))
