"""Telling a process from a later one that holds the same pid."""

from typing import TYPE_CHECKING

from anchorwatch.model.platform import boot_id, process_start, words_of
from anchorwatch.model.records import Process
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line
from anchorwatch.model.timeline_events import NightState

# On Linux, asking whether a process is alive needs no psutil, which is slow to load.
if TYPE_CHECKING:
    import psutil


def identify(pid: int, *, describe: bool = False) -> Process | None:
    """The running process with this pid. `describe` adds its command and the ports it listens on."""
    if (started := process_start(pid)) is None:
        return None
    if not describe:
        return Process(pid, started, boot_id())
    import psutil

    try:
        process = psutil.Process(pid)
        command = one_line(mask(" ".join(words_of(process)) or process.name()), 400)
        return Process(pid, started, boot_id(), command, listening_ports(process))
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
