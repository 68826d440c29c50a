"""Running `find`, `grep` or `ls` to learn which names a command would be given."""

import contextlib
import os
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from anchorwatch.shell.parsing import Command
from anchorwatch.shell.programs.disk import Disk

LONGEST_LISTING = 16 * 1024 * 1024


class Answer(NamedTuple):
    output: bytes
    has_failed: bool


def ask(command: Command, arguments: Sequence[str], disk: Disk, given: bytes = b"") -> Answer | None:
    """The system's own program of that name, in the command's folder. The caller sees to it that it writes nothing."""
    if command.cwd is None:
        return None
    environment = {"PATH": os.defpath, "LC_ALL": "C.UTF-8"}
    with tempfile.TemporaryFile() as stdin, contextlib.suppress(OSError, ValueError):
        stdin.write(given)
        stdin.seek(0)
        streams: dict[str, Any] = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([command.name, *arguments], cwd=command.cwd, env=environment, **streams) as process:
            alarm = threading.Timer(min(disk.deadline.remaining, threading.TIMEOUT_MAX), process.kill)
            alarm.start()
            listed: bytes = process.stdout.read(LONGEST_LISTING) if process.stdout else b""
            if len(listed) == LONGEST_LISTING:
                process.kill()
            has_failed = process.wait() > 0
            alarm.cancel()
        disk.is_whole &= len(listed) < LONGEST_LISTING and not disk.deadline.passed
        return Answer(listed, has_failed)
    return None
