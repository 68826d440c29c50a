"""Noticing that a kill-like command ended a process which the session did not start."""

import contextlib
import fnmatch
import os
import re
import time
from collections.abc import Callable, Sequence

import psutil

from anchorwatch.model.clock import Deadline
from anchorwatch.model.platform import words_of
from anchorwatch.model.records import Finding, FindingKind, Process
from anchorwatch.shell.parsing import Command
from anchorwatch.workspace.processes import identify, is_alive

_KILLERS = {"kill", "pkill", "killall", "taskkill", "stop-process", "kill-port"}
_SELECTS_BY_NAME = {"pkill", "killall", "taskkill", "stop-process", "pgrep", "pidof", "get-process"}
_SELECTS_BY_PORT = {"lsof", "fuser", "kill-port"}
_SELECTS_BY_NUMBER = _KILLERS | _SELECTS_BY_PORT | {"cat", "head", "tail", "read", "echo", "printf", ""}
_FILTERS = {"grep", "egrep", "fgrep", "findstr"}
_PACKAGE_RUNNERS = {"npx", "bunx", "pnpx"}
_SECONDS_TO_DIE = 0.3
_MOST_WORDS = 200


def targets_of(commands: Sequence[Command], is_ours: Callable[[Process], bool]) -> list[Process]:
    """The running processes, not the session's, that the commands point at by pid, pid file, name or port."""
    # Only what chooses the target counts: a process that ends by chance is not a victim.
    choosing = [each for killer in filter(_kills, commands) for each in (killer, *killer.upstream())]
    if not choosing:
        return []
    numbers: set[int] = set()
    patterns: list[str] = []
    for command in choosing:
        inputs = [each.target for each in command.redirects if each.operator == "<"]
        words = [word for word in (*command.arguments, *inputs) if "\0" not in word][:_MOST_WORDS]
        if _program(command) in _SELECTS_BY_NUMBER:
            numbers.update(int(digits) for word in words for digits in _numbers(word, command.cwd or ""))
        if _program(command) in _SELECTS_BY_NAME or _filters_processes(command):
            names = [word for word in words if len(word) > 1 and word.known and not word.isdigit()]
            patterns += [_as_glob(name) for name in names if not name.startswith("-")]
    pids = set(numbers)
    ports = numbers if any(_program(each) in _SELECTS_BY_PORT for each in choosing) else set()
    for process in psutil.process_iter() if ports or patterns else ():
        with contextlib.suppress(psutil.Error):
            if _is_called(process, patterns) or _uses(process, ports):
                pids.add(process.pid)
    found = (identify(pid, describe=True) for pid in sorted(pids - {0, os.getpid()}))
    # A hook that carries this very command is alive now, and will be gone without being killed.
    return [each for each in found if each and not is_ours(each) and "anchorwatch_plugin" not in each.command]


def killed(targets: list[Process], deadline: Deadline) -> list[Finding]:
    patience = Deadline(min(_SECONDS_TO_DIE, deadline.remaining))
    while any(map(is_alive, targets)) and not patience.passed:
        time.sleep(0.01)
    return [
        Finding(
            FindingKind.FOREIGN_KILL, f"ended process {each.pid} ({each.command}), which this session did not start"
        )
        for each in targets
        if not is_alive(each)
    ]


def _is_called(process: psutil.Process, patterns: Sequence[str]) -> bool:
    if not patterns:
        return False
    line = process.name()
    with contextlib.suppress(psutil.AccessDenied):
        line = " ".join([line, *words_of(process)])[:2000]
    return any(fnmatch.fnmatchcase(line, pattern) for pattern in patterns)


def _uses(process: psutil.Process, ports: set[int]) -> bool:
    """Each process is asked: on a Mac, the list of all connections is for root alone."""
    return bool(ports) and any(each.laddr and each.laddr[1] in ports for each in process.net_connections())


def _program(command: Command) -> str:
    is_package = command.name in _PACKAGE_RUNNERS and command.operands()
    return command.operands()[0] if is_package else command.name.lower()


def _kills(command: Command) -> bool:
    if command.name == "fuser":
        return command.has_option("k", "--kill")
    return _program(command) in _KILLERS and command.arguments[:1] != ("-0",)


def _filters_processes(command: Command) -> bool:
    is_filter = command.name in _FILTERS and not command.has_option("v")
    return is_filter and any(each.name in ("ps", "tasklist") for each in command.upstream())


def _numbers(word: str, folder: str) -> list[str]:
    """The word as a pid or port, or the pid in the file that it names."""
    if match := re.fullmatch(r"(?:-\w+:|\w*:)?(\d{1,9})(?:/tcp)?", word, re.ASCII):
        return [match[1]]
    with contextlib.suppress(OSError, ValueError):
        if os.path.isfile(path := os.path.join(folder, word)) and os.path.getsize(path) < 16:
            with open(path, encoding="ascii") as stream:
                return re.findall(r"^\d{1,9}$", stream.read().strip())
    return []


def _as_glob(pattern: str) -> str:
    """pkill's pattern, near enough. The agent's own regular expression could take forever to match."""
    return "*" + pattern.strip("^$").replace(".*", "*").replace("\\", "") + "*"
