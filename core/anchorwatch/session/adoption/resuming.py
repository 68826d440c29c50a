"""Starting a session's host again, in the way that it was started before."""

import contextlib
import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from anchorwatch.history.outages.lineage import is_adopted, successor_of
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.event_data import NoticeData
from anchorwatch.model.launch import record_of
from anchorwatch.model.secrets import MASK
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session.adoption.adopting import adopt, require_adoptable
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.workspace.processes import is_driving

CARRY_ON = "Carry on with the task. The brief from anchorwatch says what landed and what is left."


@dataclass(frozen=True)
class Launch:
    command: tuple[str, ...]
    cwd: str
    env: dict[str, str] = field(default_factory=dict)
    """Added to the terminal's environment. Never a secret."""


class Resumable(Protocol):
    """What resuming needs of a host."""

    def can_resume(self, info: SessionInfo) -> bool:
        """Whether the host still has its own log of the session."""

    def launch(self, info: SessionInfo, prompt: str, fresh: bool) -> Launch:
        """The command that carries on the session, or with `fresh` starts a new one in the same way."""


@dataclass(frozen=True)
class Resumption:
    launch: Launch | None
    """None if the session recorded no way to start its host."""
    fresh: bool
    """A new session continues the old one."""
    note: str = ""
    problem: str = ""
    """Why it cannot be launched from here, and what to do."""

    @property
    def line(self) -> str:
        """The command, for a POSIX shell."""
        if self.launch is None:
            return ""
        env = [f"{name}={shlex.quote(value)}" for name, value in self.launch.env.items()]
        return " ".join(["cd", shlex.quote(self.launch.cwd), "&&", *env, shlex.join(self.launch.command)])


def plan_resume(
    log: SessionLog, host: Resumable | None, *, fresh: bool = False, prompt: str | None = None
) -> Resumption:
    """How the session would be carried on. Changes nothing, and raises if it cannot be adopted.

    With no `host`, the command that the session recorded is used.
    """
    require_adoptable(log)
    if (night := log.summary().night) and is_driving(night):
        raise BadRequest(f"`anchorwatch run` is at work on session {log.id}. Nothing was changed. Stop that first.")
    info, note = log.info, ""
    if host and not fresh and not host.can_resume(info):
        fresh, note = True, f"{info.host} no longer has its own log of this session, so a fresh one continues it."
    launch = host.launch(info, prompt or CARRY_ON, fresh) if host else _recorded_launch(info, prompt or CARRY_ON, fresh)
    adopting = f"`anchorwatch adopt {shlex.quote(log.id)}`"
    if launch is None:
        problem = f"Session {log.id} recorded no command to start its host. Run {adopting}, then start it yourself."
        return Resumption(None, fresh, note, problem)
    if log.store.home != Store().home:
        launch = replace(launch, env={**launch.env, "ANCHORWATCH_HOME": str(log.store.home)})
    return Resumption(launch, fresh, note, _problem(log, launch, adopting))


def start(resumption: Resumption, **options: Any) -> "subprocess.Popen[Any]":
    """Start the host, after `adopt`. The options are `subprocess.Popen`'s."""
    launch = _launchable(resumption)
    command = [_program(launch) or launch.command[0], *launch.command[1:]]
    return subprocess.Popen(command, cwd=launch.cwd, env={**os.environ, **launch.env}, **options)


def resume(log: SessionLog, resumption: Resumption, **options: Any) -> int:
    """Adopt the session, run its host on this terminal, and return the host's exit code."""
    _launchable(resumption)
    adopt(log)
    host = start(resumption, **options)
    while host.returncode is None:
        with contextlib.suppress(KeyboardInterrupt):  # The host gets it too, and may take it as "stop this turn".
            host.wait()
    code = int(host.returncode if host.returncode >= 0 else 128 - host.returncode)
    if not was_taken_up(log):
        text = f"Resuming failed: the host exited with code {code} and never took the session up"
        log.record(EventKind.NOTICE, text, data=NoticeData(resume_failed=True))
    return code


def was_taken_up(log: SessionLog) -> bool:
    """Whether a host has carried the session on since it was adopted."""
    return not is_adopted(log) or successor_of(log) is not None


def _launchable(resumption: Resumption) -> Launch:
    if resumption.problem or resumption.launch is None:
        raise BadRequest(f"{resumption.problem} Nothing was changed.")
    return resumption.launch


def _recorded_launch(info: SessionInfo, prompt: str, fresh: bool) -> Launch | None:
    if not (command := record_of(info).command):
        return None
    env = {"ANCHORWATCH_RESUME": info.id, "ANCHORWATCH_FRESH": str(int(fresh)), "ANCHORWATCH_PROMPT": prompt}
    return Launch(command, info.workspace, env)


def _problem(log: SessionLog, launch: Launch, adopting: str) -> str:
    if _program(launch) is None:
        return f"{launch.command[0]} was not found. Install it or put it on PATH; or run {adopting}, then the command."
    if any(MASK in word for word in launch.command):
        return f"The recorded command held a secret, which was not kept. Run {adopting}, then the command, filled in."
    if not log.store.is_enabled(log.workspace):
        return "anchorwatch is turned off here, so the agent would get no brief. Unset ANCHORWATCH_OFF and `enabled`."
    return ""


def _program(launch: Launch) -> str | None:
    name = launch.command[0]
    found = shutil.which(os.path.join(launch.cwd, name) if os.path.dirname(name) else name)
    return found and os.path.abspath(found)
