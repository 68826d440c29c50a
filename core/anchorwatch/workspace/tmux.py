"""The tmux pane that a host runs in: going to it, and typing into it."""

import contextlib
import os
import subprocess
import time
import uuid
from typing import NamedTuple

import psutil

from anchorwatch.model.errors import BadRequest
from anchorwatch.model.platform import variables_of
from anchorwatch.model.records import Process
from anchorwatch.model.text import one_line, printable
from anchorwatch.workspace.processes import is_alive

_TIMEOUT_SECONDS = 5
# A host takes an Enter that comes with pasted text for a part of it.
_BEFORE_ENTER_SECONDS = 0.4


class Pane(NamedTuple):
    socket: str
    id: str
    pid: int
    """The host's."""


def pane_of(host: Process | None) -> Pane | None:
    """By the host's environment. It runs nothing."""
    if host and is_alive(host):
        with contextlib.suppress(psutil.Error, OSError, KeyError, ValueError):
            env = variables_of(psutil.Process(host.pid))
            socket, server, _ = env["TMUX"].rsplit(",", 2)
            if psutil.Process(os.getsid(host.pid)).ppid() == int(server):  # Otherwise it has left the pane.
                return Pane(socket, env["TMUX_PANE"], host.pid)
    return None


def is_inside(pane: Pane) -> bool:
    """Whether this process runs under the same tmux server."""
    return os.environ.get("TMUX", "").rsplit(",", 2)[0] == pane.socket


def switch_to(pane: Pane) -> None:
    """From another pane of the same server."""
    _tmux(pane, "select-window", "-t", pane.id, ";", "select-pane", "-t", pane.id)
    if _tmux(pane, "list-clients"):
        _tmux(pane, "switch-client", "-t", pane.id)  # It may be in another of the server's sessions.


def attach(pane: Pane) -> int:
    """On this terminal, until the person detaches."""
    command = ["tmux", "-S", pane.socket, "select-window", "-t", pane.id, ";", "select-pane", "-t", pane.id]
    env = {name: value for name, value in os.environ.items() if name != "TMUX"}
    return subprocess.call([*command, ";", "attach-session", "-t", pane.id], env=env)


def takes_keys(pane: Pane) -> bool:
    """Whether the host itself would read what is typed. A shell that got it would run it."""
    import termios  # Windows has none, and no tmux.

    with contextlib.suppress(OSError, ValueError, BadRequest, termios.error, subprocess.SubprocessError):
        terminal = _tmux(pane, "display-message", "-p", "-t", pane.id, "#{pane_tty}").strip()
        asked = ["ps", "-o", "pgid=", "-o", "tpgid=", "-o", "tty=", "-p", str(pane.pid)]
        group, in_front, own = subprocess.check_output(asked, timeout=_TIMEOUT_SECONDS, text=True).split()
        if terminal != f"/dev/{own}":
            return False
        descriptor = os.open(terminal, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            return group == in_front and not termios.tcgetattr(descriptor)[3] & termios.ICANON
        finally:
            os.close(descriptor)
    return False


def submit(pane: Pane, text: str) -> None:
    """As if it were pasted, and Enter pressed."""
    _paste(pane, printable(text), "-p")
    time.sleep(_BEFORE_ENTER_SECONDS)
    if takes_keys(pane):
        _paste(pane, "\r")  # Unlike a key, this reaches the host while the pane is scrolled back.


def _paste(pane: Pane, text: str, *options: str) -> None:
    name = f"anchorwatch-{uuid.uuid4().hex}"
    _tmux(
        pane, "load-buffer", "-b", name, "-", ";", "paste-buffer", "-d", *options, "-b", name, "-t", pane.id, stdin=text
    )


def _tmux(pane: Pane, *arguments: str, stdin: str = "") -> str:
    command = ["tmux", "-S", pane.socket, *arguments]
    try:
        done = subprocess.run(command, input=stdin.encode(), capture_output=True, timeout=_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise BadRequest("tmux does not answer.") from error
    if done.returncode:
        raise BadRequest(f"tmux says: {one_line(done.stderr.decode(errors='replace'))}")
    return done.stdout.decode(errors="replace")
