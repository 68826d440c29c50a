"""Noticing that a kill-like command ended a process which the session did not start."""

import contextlib
import fnmatch
import os
import re
import time
from collections.abc import Callable

import psutil

from anchorwatch.anchors.command_paths import literal_words
from anchorwatch.model.clock import Deadline
from anchorwatch.model.records import Finding, FindingKind, Process
from anchorwatch.workspace.processes import identify, is_alive

_KILLERS = r"kill|pkill|killall|taskkill|stop-process|kill-port"
_KILL_LIKE = re.compile(rf"(?<![\w.-])(?:{_KILLERS})(?![\w.-])(?! +-0\b)|\bfuser\b[^;|&\n]{{0,200}} -\w*k", re.I)
# Only the parts of a command that choose what to kill: a process that ends by chance is not its victim.
_ARGUMENTS = r"(?![\w.-])([^;|&\n]*)"
_BY_NUMBER = re.compile(rf"(?<![\w.-])(?:{_KILLERS}|lsof|fuser|cat|head|tail|read){_ARGUMENTS}", re.I)
_PIPED = re.compile(r"\b(?:echo|printf) ([^;|&\n]{0,500})\|(?!\|)")
_BY_NAME = re.compile(rf"(?<![\w.-])(?:pkill|killall|taskkill|stop-process|pgrep|pidof|get-process){_ARGUMENTS}", re.I)
_LISTING = re.compile(r"\b(?:ps|tasklist)\b[^;&\n]{0,1000}")
_FILTER = re.compile(rf"\b(?:[ef]?grep|findstr)(?! +-\w*v){_ARGUMENTS}")
_VARIABLE_SET = re.compile(r"\b(\w+)(?=(?:=| = | in )([^;|&\n]{0,500}))")
_OUTPUT = re.compile(r"(?:\b\d)?>+ *[^\s)`]*")
_SECONDS_TO_DIE = 0.3
_MOST_WORDS = 200


def targets_of(command: str, folder: str, is_ours: Callable[[Process], bool]) -> list[Process]:
    """The running processes, not the session's, that the command points at by pid, pid file, name or port."""
    if not _KILL_LIKE.search(command):
        return []
    command = _OUTPUT.sub(" ", command)
    by_number = _words(_BY_NUMBER.findall(command) + _PIPED.findall(command), command)
    numbers = {int(digits) for word in by_number for digits in _numbers(word, folder)}
    filters = [part for listing in _LISTING.findall(command) for part in _FILTER.findall(listing)]
    by_name = _words(_BY_NAME.findall(command) + filters, command)
    patterns = [
        _as_glob(word) for word in by_name if len(word) > 1 and not word.startswith(("-", "$")) and not word.isdigit()
    ]
    pids = set(numbers)
    if numbers and re.search("lsof|fuser|port", command, re.I):
        with contextlib.suppress(psutil.Error):
            pids |= {
                each.pid for each in psutil.net_connections() if each.pid and each.laddr and each.laddr[1] in numbers
            }
    for process in psutil.process_iter(["name", "cmdline"]) if patterns else ():
        line = " ".join([process.info["name"] or "", *(process.info["cmdline"] or ())])[:2000]
        if any(fnmatch.fnmatchcase(line, pattern) for pattern in patterns):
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


def _words(parts: list[str], command: str) -> list[str]:
    """The literal words of these parts, and of what the command gives to the variables in them."""
    used = set(re.findall(r"\$\{?(\w+)", " ".join(parts)))
    parts = parts + [value for name, value in _VARIABLE_SET.findall(command) if name in used][:_MOST_WORDS]
    words = dict.fromkeys(word for part in parts for word in literal_words(part))
    return [word for word in words if word and "\0" not in word][:_MOST_WORDS]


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
