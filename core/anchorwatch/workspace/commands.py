"""Running a check or a verifier, and leaving none of its processes behind."""

import contextlib
import os
import subprocess
import sys
import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Literal

import psutil

from anchorwatch.model.clock import Deadline
from anchorwatch.model.platform import variables_of
from anchorwatch.workspace.process_scope import kill_together

# Inherited by every descendant, so that one which detached itself can still be told from a stranger.
_MARK = "ANCHORWATCH_COMMAND_ID"
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Finished:
    ending: Literal["exited", "timed-out", "cancelled", "overflowed"]
    exit_code: int
    output: bytes
    errors: bytes


class _Tail(threading.Thread):
    """Drains a pipe, keeping its last `limit` bytes."""

    def __init__(self, pipe: IO[bytes] | None, limit: int) -> None:
        super().__init__(daemon=True)
        self.content, self.overflowed = bytearray(), False
        self._pipe, self._limit = pipe, limit
        self.start()

    def run(self) -> None:
        if self._pipe is None:
            return
        with self._pipe:
            while chunk := self._pipe.read(65536):
                self.content += chunk
                self.overflowed |= len(self.content) > self._limit
                del self.content[: -self._limit]


def run_command(
    command: str | Sequence[str],
    *,
    cwd: str,
    env: Mapping[str, str],
    timeout: float,
    cancel: threading.Event,
    limit: int,
    prompt: bytes | None = None,
) -> Finished:
    """A string goes to the shell. Raises OSError if the command cannot start.

    With a `prompt` the output is an answer: it is kept apart from errors, and passing `limit` ends the command.
    """
    with _mark_that_ends_with_us() as mark:
        return _run(command, cwd, {**env, _MARK: mark}, Deadline(timeout), cancel, limit, prompt)


@contextlib.contextmanager
def _mark_that_ends_with_us() -> Iterator[str]:
    """A shell waits for a line from us. If we are killed it gets none, and has the marked processes ended."""
    mark = uuid.uuid4().hex
    if os.name != "posix":
        yield mark
        return
    janitor = ["/bin/sh", "-c", 'read -r line || exec "$@"', "sh", sys.executable, "-P", "-m", __name__, mark]
    nowhere = subprocess.DEVNULL
    with subprocess.Popen(
        janitor, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, cwd="/", start_new_session=True
    ) as process:
        try:
            yield mark
        finally:
            process.communicate(b"\n")


def _run(
    command: str | Sequence[str],
    cwd: str,
    env: Mapping[str, str],
    deadline: Deadline,
    cancel: threading.Event,
    limit: int,
    prompt: bytes | None,
) -> Finished:
    process = subprocess.Popen(
        command,
        shell=isinstance(command, str),
        bufsize=0,
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL if prompt is None else subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT if prompt is None else subprocess.PIPE,
    )
    root = psutil.Process(process.pid)
    family = {root}
    ending: Literal["exited", "timed-out", "cancelled", "overflowed"] = "exited"
    try:
        output, errors = _Tail(process.stdout, limit), _Tail(process.stderr, limit)
        if process.stdin and prompt is not None:
            threading.Thread(target=_feed, args=(process.stdin, prompt), daemon=True).start()
        next_census = Deadline(_POLL_SECONDS)
        while not _has_exited(process):
            if next_census.passed:
                family, next_census = _with_descendants(family), Deadline(1)
            if cancel.is_set() or deadline.passed or (prompt is not None and output.overflowed):
                ending = "cancelled" if cancel.is_set() else "timed-out"
                break
    finally:
        _end(family, _MARK, env[_MARK], since=root.create_time() - 1)
        process.wait()
    output.join(5)
    errors.join(5)
    if prompt is not None and output.overflowed:
        ending = "overflowed"
    return Finished(ending, process.returncode, bytes(output.content), bytes(errors.content))


def _has_exited(process: subprocess.Popen[bytes]) -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(_POLL_SECONDS)
    return process.returncode is not None


def _feed(pipe: IO[bytes], prompt: bytes) -> None:
    rest = memoryview(prompt)
    with contextlib.suppress(OSError), pipe:  # A command need not read its input.
        while rest:
            rest = rest[pipe.write(rest) :]


def _with_descendants(family: set[psutil.Process]) -> set[psutil.Process]:
    found: set[psutil.Process] = set()
    for member in sorted(family, key=lambda each: each.pid):
        with contextlib.suppress(psutil.Error):
            if member not in found and member.is_running() and member.status() != psutil.STATUS_ZOMBIE:
                found |= {member, *member.children(recursive=True)}
    return found


def _marked(variable: str, mark: str, since: float) -> set[psutil.Process]:
    found = set()
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.create_time() >= since and variables_of(process).get(variable) == mark:
                found.add(process)
    return found


def end_marked(variable: str, mark: str) -> None:
    """End the processes that have this value in their environment, and their descendants."""
    _end(set(), variable, mark, since=0)


def _end(family: set[psutil.Process], variable: str, mark: str, since: float) -> None:
    # A process may fork while its relatives are being ended, so look until none is left.
    give_up = Deadline(5)
    while (family := _with_descendants(family | _marked(variable, mark, since))) and not give_up.passed:
        kill_together(family)


if __name__ == "__main__":
    end_marked(_MARK, sys.argv[1])
