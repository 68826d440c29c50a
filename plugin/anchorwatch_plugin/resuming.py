"""Starting a session's host again, in the way that it was started before."""

import contextlib
import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass, replace
from typing import Any

from anchorwatch.analysis.secrets import MASK
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.launch import record_of
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.recovery import adoption
from anchorwatch.session.nights import is_driving
from anchorwatch.session.opening import record_failed_resume
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch_plugin.hosts.contract import Launch
from anchorwatch_plugin.hosts.registry import integration

CARRY_ON = "Carry on with the task. The brief from anchorwatch says what landed and what is left."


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


def plan_resume(log: SessionLog, *, fresh: bool = False, prompt: str | None = None) -> Resumption:
    """How the session would be carried on. Changes nothing, and raises if it cannot be adopted."""
    adoption.require_adoptable(log)
    if is_driving(log.summary().night):
        raise BadRequest(f"`anchorwatch run` is at work on session {log.id}. Nothing was changed. Stop that first.")
    info, host, note = log.info, integration(log.info.host), ""
    if host and not fresh and not host.can_resume(info):
        fresh, note = True, f"{info.host} no longer has its own log of this session, so a fresh one continues it."
    launch = host.launch(info, prompt or CARRY_ON, fresh) if host else _recorded_launch(info, prompt or CARRY_ON, fresh)
    adopt = f"`anchorwatch adopt {shlex.quote(log.id)}`"
    if launch is None:
        problem = f"Session {log.id} recorded no command to start its host. Run {adopt}, then start it yourself."
        return Resumption(None, fresh, note, problem)
    if log.store.home != Store().home:
        launch = replace(launch, env={**launch.env, "ANCHORWATCH_HOME": str(log.store.home)})
    return Resumption(launch, fresh, note, _problem(log, launch, adopt))


def start(resumption: Resumption, **options: Any) -> "subprocess.Popen[Any]":
    """Start the host, after `adoption.adopt`. The options are `subprocess.Popen`'s."""
    launch = _launchable(resumption)
    command = [_program(launch) or launch.command[0], *launch.command[1:]]
    return subprocess.Popen(command, cwd=launch.cwd, env={**os.environ, **launch.env}, **options)


def resume(log: SessionLog, resumption: Resumption, **options: Any) -> int:
    """Adopt the session, run its host on this terminal, and return the host's exit code."""
    _launchable(resumption)
    adoption.adopt(log)
    host = start(resumption, **options)
    while host.returncode is None:
        with contextlib.suppress(KeyboardInterrupt):  # The host gets it too, and may take it as "stop this turn".
            host.wait()
    code = int(host.returncode if host.returncode >= 0 else 128 - host.returncode)
    if not was_taken_up(log):
        record_failed_resume(log, code)
    return code


def was_taken_up(log: SessionLog) -> bool:
    """Whether a host has carried the session on since it was adopted."""
    return not adoption.is_adopted(log) or adoption.successor_of(log) is not None


def _launchable(resumption: Resumption) -> Launch:
    if resumption.problem or resumption.launch is None:
        raise BadRequest(f"{resumption.problem} Nothing was changed.")
    return resumption.launch


def _recorded_launch(info: SessionInfo, prompt: str, fresh: bool) -> Launch | None:
    if not (command := record_of(info).command):
        return None
    env = {"ANCHORWATCH_RESUME": info.id, "ANCHORWATCH_FRESH": str(int(fresh)), "ANCHORWATCH_PROMPT": prompt}
    return Launch(command, info.workspace, env)


def _problem(log: SessionLog, launch: Launch, adopt: str) -> str:
    if _program(launch) is None:
        return f"{launch.command[0]} was not found. Install it or put it on PATH; or run {adopt}, then the command."
    if any(MASK in word for word in launch.command):
        return f"The recorded command held a secret, which was not kept. Run {adopt}, then the command, filled in."
    if not log.store.is_enabled(log.workspace):
        return "anchorwatch is turned off here, so the agent would get no brief. Unset ANCHORWATCH_OFF and `enabled`."
    return ""


def _program(launch: Launch) -> str | None:
    name = launch.command[0]
    found = shutil.which(os.path.join(launch.cwd, name) if os.path.dirname(name) else name)
    return found and os.path.abspath(found)
