"""The processes that a session left running, and stopping those that the operator confirmed."""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence

import psutil

from anchorwatch.history.outages.outage import past_outages
from anchorwatch.history.outages.report import LeftProcess
from anchorwatch.model.clock import Deadline
from anchorwatch.model.event_data import StopData
from anchorwatch.model.platform import time_started, words_of
from anchorwatch.model.records import Anchor, Process
from anchorwatch.model.text import one_line
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.processes import identify, is_alive

# How long after its anchor a command may have started. Process start times are only good to about a second.
_START_WINDOW_SECONDS = (-2, 60)


def left_processes(log: SessionLog) -> list[LeftProcess]:
    """Those still running, with their descendants, from this session and the ones that it continues."""
    found: dict[int, LeftProcess] = {}
    for source in filter(None, [*map(log.store.find, log.info.earlier), log]):
        for number, recorded in _recorded(source):
            if recorded.pid in found or not is_alive(recorded):
                continue
            anchor = source.timeline.anchor(number)
            action = one_line(f"{anchor.tool} {anchor.intent.summary}") if anchor and anchor.intent else ""
            for pid in (recorded.pid, *_descendants(recorded.pid)):
                if pid not in found and (left := _described(pid, number, action)):
                    found[pid] = left
    found.pop(os.getpid(), None)
    return list(found.values())


def stop_processes(log: SessionLog, processes: Sequence[LeftProcess], grace: float = 5) -> list[LeftProcess]:
    """Ask exactly these to end, and kill those that outlast `grace` seconds. Returns the ones that we ended."""
    signalled = [each for each in processes if _signal(each.identity, kill=False)]
    for each in _outlasting(signalled, grace):
        _signal(each.identity, kill=True)
    survivors = _outlasting(signalled, grace + 1)
    stopped = [each for each in signalled if each not in survivors]
    if stopped:
        listed = "; ".join(map(str, stopped))
        data = StopData(tuple(each.pid for each in stopped), tuple(map(str, stopped)))
        log.record(EventKind.STOPPED, f"Stopped {listed}", tell=f"The operator stopped {listed}.", data=data)
    return stopped


def _recorded(log: SessionLog) -> Iterator[tuple[int, Process]]:
    summary = log.summary()
    yield from log.timeline.processes()
    for outage in past_outages(log):
        yield from outage.processes
    if not is_alive(log.info.owner):
        for anchor in filter(None, map(log.timeline.anchor, summary.open)):
            yield from ((anchor.number, process) for process in _still_executing(log.workspace, anchor))


def _still_executing(workspace: str, anchor: Anchor) -> Iterator[Process]:
    """A command that outlived its host was never recorded, so it is known by its words, place and start time."""
    if not (anchor.intent and anchor.pre and (command := " ".join(anchor.intent.command.split()))):
        return
    earliest, latest = (anchor.pre.at / 1000 + offset for offset in _START_WINDOW_SECONDS)
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(pid)
            if (
                earliest <= time_started(process) <= latest
                and os.path.join(process.cwd(), "").startswith(os.path.join(workspace, ""))
                and f" {command} " in f" {' '.join(' '.join(words_of(process)).split())} "
                and (found := identify(pid))
            ):
                yield found


def _descendants(pid: int) -> list[int]:
    try:
        return [child.pid for child in psutil.Process(pid).children(recursive=True)]
    except psutil.Error:
        return []


def _described(pid: int, anchor: int, action: str) -> LeftProcess | None:
    try:
        memory = psutil.Process(pid).memory_info().rss
    except psutil.Error:
        memory = 0
    now = identify(pid, describe=True)
    return LeftProcess(pid, now.started, now.boot, now.command, now.ports, memory, anchor, action) if now else None


def _signal(process: Process, *, kill: bool) -> bool:
    try:
        handle = psutil.Process(process.pid)
        if not is_alive(process):  # The pid may have passed to a stranger since the operator saw the list.
            return False
        (handle.kill if kill else handle.terminate)()
    except psutil.Error:
        return False
    return True


def _outlasting(processes: Sequence[LeftProcess], seconds: float) -> list[LeftProcess]:
    deadline = Deadline(seconds)
    while (alive := [each for each in processes if is_alive(each.identity)]) and not deadline.passed:
        time.sleep(0.02)
    return alive
