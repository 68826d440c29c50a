"""The short-lived programs that we start for our own use, such as git.

Where the agent's loop and our recorder share a process, only this tells them from what the agent's commands start.
"""

import subprocess
import threading
from collections.abc import Mapping, Sequence

_starting = threading.Lock()
_running: set[int] = set()


def run_helper(
    command: Sequence[str],
    stdin: bytes = b"",
    timeout: float | None = None,
    environment: Mapping[str, str] | None = None,
    is_sheltered: bool = False,
) -> subprocess.CompletedProcess[bytes]:
    """As `subprocess.run` with its output captured."""
    pipe = subprocess.PIPE
    with _starting:
        process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, start_new_session=is_sheltered
        )
        _running.add(process.pid)
    try:
        with process:
            try:
                output, errors = process.communicate(stdin, timeout)
            except BaseException:
                process.kill()
                raise
    finally:
        _running.discard(process.pid)
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


def helper_pids() -> set[int]:
    with _starting:
        return set(_running)
