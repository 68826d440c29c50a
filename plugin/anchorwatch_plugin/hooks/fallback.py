"""What the hook does when no server answers: start one, or else leave word in the spool.

Only the standard library is needed here, so that it still works when a broken installation is the trouble.
"""

import contextlib
import fcntl
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from anchorwatch.store import durable
from anchorwatch.store.spare import TOLD, spare_folder, write_problem
from anchorwatch_plugin.hooks import spool

START_SECONDS = 15
# After a wait in vain, hooks do not wait again for this long, unless a server shows that it is well.
DOWN_SECONDS = 60
_SERVER = "anchorwatch_plugin.transports.hooks.server"
_LOG_LIMIT = 1 << 20


def recover(run_folder: bytes, request: dict[str, Any], error: Exception, ask: Callable[[], bytes]) -> bytes:
    """`ask` sends the request to a server again."""
    folder = Path(os.fsdecode(run_folder))
    if problem := write_problem(folder):
        return _without_a_store(folder.parent, request, problem)
    durable.make_folder(folder)
    folder.chmod(0o700)
    if isinstance(error, TimeoutError) and _end_server(folder, only_if_stopped=True):
        spool.add(folder, request, "The hook server was frozen, and has been replaced", retried=True)
        error = ConnectionRefusedError()
    if isinstance(error, EOFError):
        reason = str(error)
        _end_server(folder, only_if_stopped=True)
    elif _is_down(folder):
        reason = "the hook server could not be reached"
    else:
        try:
            if isinstance(error, TimeoutError):
                raise error
            return _ask_new_server(folder, ask)
        except EOFError as failure:
            reason = str(failure)
        except OSError as failure:
            reason = "the hook server could not be reached"
            (folder / "down").touch(0o600)
            if isinstance(failure, TimeoutError) and failure is not error:  # It has had a minute to recover.
                _end_server(folder, only_if_stopped=False)
    spool.add(folder, request, reason, _last_of_stdin())
    if not server_is_running(folder):
        _start_server(folder)  # Even one that cannot listen moves the spool into the session's record.
    return b""


def _without_a_store(home: Path, request: dict[str, Any], problem: str) -> bytes:
    """Leave word outside it, send the alert, and tell the host's user: at once, then at each prompt and stop."""
    spare = spare_folder(home, make=True)
    is_news = not (spare and (spare / TOLD).exists())
    if spare:
        with contextlib.suppress(OSError):
            spool.add_to_stretch(spare, request, problem)
    if spare and is_news:
        _start("anchorwatch.monitor.alerts.stoppage", problem, cwd=spare, home=home, log=subprocess.DEVNULL)
    if is_news or spool.event_name(request) in ("SessionStart", "UserPromptSubmit", "Stop"):
        return json.dumps({"systemMessage": f"anchorwatch is not recording: {problem}."}).encode()
    return b""


def _end_server(folder: Path, *, only_if_stopped: bool) -> bool:
    """Kill this store's server, which no longer answers. Its open calls are then settled from the disk."""
    import psutil

    from anchorwatch.workspace.process_scope import kill_together

    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError, SystemError):  # The last is from macOS.
            is_ours = process.cmdline()[-1:] == [_SERVER] and os.path.samefile(process.cwd(), folder)
            if is_ours and (process.status() == psutil.STATUS_STOPPED or not only_if_stopped):
                kill_together([process])
                return True
    return False


def server_is_running(folder: Path) -> bool:
    try:
        with (folder / "lock").open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def _last_of_stdin() -> bytes:
    """The end of an oversized payload, where the call's id stands. Reading it all spares the host a broken pipe."""
    rest = b""
    while more := sys.stdin.buffer.read(1 << 20):
        rest = (rest + more)[-spool.EDGE :]
    return rest


def _is_down(folder: Path) -> bool:
    with contextlib.suppress(FileNotFoundError):
        if 0 <= time.time() - (folder / "down").stat().st_mtime < DOWN_SECONDS:
            return True
        (folder / "down").unlink()
    return False


def _ask_new_server(folder: Path, ask: Callable[[], bytes]) -> bytes:
    give_up = time.monotonic() + START_SECONDS
    server = None
    while True:
        try:
            return ask()
        except (ConnectionError, FileNotFoundError):
            if time.monotonic() > give_up or (server and server.poll()):
                raise
        # A server that lost the race for the lock ends with status 0.
        if (server is None or server.poll() == 0) and not server_is_running(folder):
            server = _start_server(folder)
        time.sleep(0.01)


def _start_server(folder: Path) -> subprocess.Popen[bytes]:
    with open(folder / "server.log", "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as log:
        if log.tell() > _LOG_LIMIT:
            log.truncate(0)
        return _start(_SERVER, cwd=folder, home=folder.parent, log=log.fileno())


def _start(module: str, *arguments: str, cwd: Path, home: Path, log: int) -> subprocess.Popen[bytes]:
    # PYTHONPATH and the like are meant for the user's project.
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    if env.get("ANCHORWATCH_HOME"):
        env["ANCHORWATCH_HOME"] = str(home)
    command = [sys.executable, "-P", "-m", module, *arguments]
    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
    return subprocess.Popen(command, cwd=cwd, env=env, start_new_session=True, **streams)
