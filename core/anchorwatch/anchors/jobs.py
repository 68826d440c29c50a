"""Processes that the session's commands left running, and what they may have done since."""

import contextlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, field

import psutil

from anchorwatch.anchors.command_paths import CommandPaths
from anchorwatch.model.platform import words_of
from anchorwatch.model.records import Process
from anchorwatch.workspace.helpers import helper_pids
from anchorwatch.workspace.paths import record_path
from anchorwatch.workspace.process_scope import ProcessScope
from anchorwatch.workspace.processes import identify, is_alive, listening_ports

_ADOPTS_ORPHANS = {"systemd", "init", "tini", "launchd"}
# How the command line of a host's persistent shell ends. It runs every command, and is the job of none.
_RESIDENT_SHELLS = {("--norc", "-i"), ("-NoLogo", "-NoProfile")}
_PROGRAMS = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".php", ".go", ".sh", ".jar")
_MOST_PROCESSES = 50


def ancestors(pid: int) -> list[int]:
    try:
        return [parent.pid for parent in psutil.Process(pid).parents()]
    except psutil.Error:
        return []


def left_running(new_pids: set[int], scope: ProcessScope, workspace: str, orphans_only: bool) -> list[Process]:
    """The new processes that the command left: the owner's descendants, and orphans in the workspace."""
    left, owner, helpers = [], scope.runner, helper_pids()
    for pid in sorted(new_pids):
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(pid)
            words = words_of(process)
            if not words or scope.excludes(process):
                continue
            above = ancestors(pid)
            nearest = next((each for each in (pid, *above) if each in (owner, os.getpid())), None)
            if not helpers.isdisjoint((pid, *above)):
                continue
            if nearest not in (None, owner) or tuple(words[-2:]) in _RESIDENT_SHELLS:
                continue
            if nearest == owner:
                ours = not orphans_only
            else:
                adopter = next((each for each in above if each not in new_pids), 1)
                ours = adopter == 1 or psutil.Process(adopter).name() in _ADOPTS_ORPHANS
                ours = ours and os.path.join(process.cwd(), "").startswith(os.path.join(workspace, ""))
            if ours and (found := identify(pid, describe=True)):
                left.append(found)
    return left[:_MOST_PROCESSES]


@dataclass
class Job:
    call: str
    named: CommandPaths
    processes: list[Process]
    reported: bool
    """The host says that the command is still running."""
    ended: bool = False
    _activity: dict[int, float] = field(default_factory=dict)

    def mark(self) -> bool:
        """Remember how much it has done so far. False once it is over."""
        known = bool(self.processes)
        self.processes = [process for process in self.processes if is_alive(process)]
        self._activity = _activity(self._running())
        return bool(self.processes) or (self.reported and not known and not self.ended)

    def written_files(self, workspace: str) -> set[str]:
        """The files that it holds open for writing."""
        held = set()
        for process in self._running(with_children=True):
            with contextlib.suppress(psutil.Error):
                held |= {file.path for file in process.open_files() if getattr(file, "mode", "w") != "r"}
        return {record_path(workspace, path) for path in held}

    def observe(self, workspace: str) -> "JobActivity":
        running = self._running(with_children=True)
        busy = self.ended or not running or _activity(running) != self._activity
        serving = any(listening_ports(process) for process in running)
        return JobActivity(self, self.written_files(workspace), busy, serving)

    def _running(self, with_children: bool = False) -> list[psutil.Process]:
        found: dict[int, psutil.Process] = {}
        for process in filter(is_alive, self.processes):
            with contextlib.suppress(psutil.Error):
                found[process.pid] = psutil.Process(process.pid)
                if with_children:
                    found |= {child.pid: child for child in found[process.pid].children(recursive=True)}
        return list(found.values())


@dataclass(frozen=True)
class JobActivity:
    """What a job has been doing since the last look."""

    job: Job
    written: set[str]
    busy: bool
    serving: bool

    def owns(self, path: str) -> bool:
        if path in self.written:
            return True
        if self.serving:  # A server names the code that it serves, and does not write it.
            return self.busy and self.job.named.names_itself(path) and not path.endswith(_PROGRAMS)
        return self.busy and self.job.named.names(path)

    @property
    def could_have_written(self) -> bool:
        return self.busy and not self.serving


def _activity(processes: Iterable[psutil.Process]) -> dict[int, float]:
    activity: dict[int, float] = {}
    for process in processes:
        with contextlib.suppress(psutil.Error):
            counters = process.io_counters() if hasattr(process, "io_counters") else None
            # Linux adds a finished child's counts to its parent's. Deleting writes no bytes, hence the reads.
            activity[process.pid] = counters.write_count + counters.read_count if counters else sum(process.cpu_times())
    return activity
