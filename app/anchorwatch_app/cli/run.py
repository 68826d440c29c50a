"""`anchorwatch run`"""

import contextlib
import os
import re
import shlex
import signal
import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from anchorwatch.model.errors import AnchorwatchError, BadRequest
from anchorwatch.monitor.runs import TurnAssessor
from anchorwatch.session.run.continuing import WRONG_USAGE, start_detached
from anchorwatch.session.run.nights import Night
from anchorwatch.session.run.preparing import Prepared, Request
from anchorwatch.session.run.runner import MOST_JOBS, Runner
from anchorwatch.session.run.toolchain import environment_with
from anchorwatch.store.sessions import Store
from anchorwatch_app.cli.flags import Json, Switch, Yes
from anchorwatch_app.cli.output import confirm, print_json, say
from anchorwatch_app.cli.run_progress import conclude, describe, showing_progress
from anchorwatch_app.stopping import STOP_SIGNALS, handling, unwinding_when_stopped
from anchorwatch_plugin.hosts.registry import all_hosts

_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_DURATION = re.compile(r"(\d+(?:\.\d+)?)([dhms])")


def run(
    task: str = "",
    /,
    *,
    plan: Path | None = None,
    continue_: Annotated[str, Parameter(name="--continue")] = "",
    check: Annotated[list[str] | None, Parameter(negative="")] = None,
    host: str = "",
    for_: Annotated[str, Parameter(name="--for")] = "",
    max_turns: int | None = None,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    max_restarts: int | None = None,
    commit: Switch = False,
    worktree: Switch = False,
    setup: str = "",
    jobs: int | None = None,
    protect: Literal["off", "ask", "deny"] | None = None,
    workspace: Annotated[str, Parameter(alias="-w")] = ".",
    detach: Switch = False,
    json: Json = False,
    yes: Yes = False,
    host_word: Annotated[list[str] | None, Parameter(show=False, negative="", allow_leading_hyphen=True)] = None,
) -> int:
    """Keep an agent on a task until it is verified, through crashes, usage limits and false claims of "done".

    Words after `--` go to the host. Exits 0 if everything is verified, 1 if not, and 2 if nothing could be started.

    Parameters
    ----------
    task
        What to do. Default: the open items of this workspace's plan.
    plan
        A plan to work through: Markdown, ralph's prd.json or Task Master's tasks.json.
    continue_
        Take over this session, or carry on its run with the same limits.
    check
        A command that must pass for each item, and at the end. It can be given more than once.
    host
        Needed only if anchorwatch is installed in more than one.
    for_
        The most time to take from now, such as 90m or 8h. Default: 8h.
    max_turns
        The most turns to give the agent.
    max_tokens
        The most tokens to use, in and out, cached ones included.
    max_cost
        The most US dollars to spend.
    max_restarts
        The most restarts after a crash or a hang. Default: 20.
    commit
        Commit the agent's changes on your own branch, after each verified item.
    worktree
        Work in a new git worktree, and commit each verified item on its branch. `anchorwatch land` takes them.
    setup
        A command that prepares each fresh checkout, such as `npm ci`.
    jobs
        Work on this many items side by side, each in a worktree.
    protect
        The protection mode for this run. Default: your setting, or else deny.
    workspace
        The project's folder.
    detach
        Go on in the background, so that the terminal can be closed.
    """
    store = Store()
    try:
        if jobs is not None and not 1 <= jobs <= MOST_JOBS:
            raise BadRequest(f"--jobs takes a number from 1 to {MOST_JOBS}. Nothing was started.")
        limits = {"turns": max_turns, "tokens": max_tokens, "cost": max_cost, "restarts": max_restarts}
        request = Request(
            workspace=workspace,
            task=task,
            plan_file=plan,
            session=continue_,
            checks=check or (),
            host=host,
            words=host_word or (),
            limits=_given({**limits, "seconds": _seconds(for_) if for_ else None}),
            commits=commit,
            worktree=worktree,
            setup=setup,
            jobs=jobs,
            protect=protect or "",
        )
        prepared = Prepared(store, request, all_hosts())
        os.environ.update(environment_with(prepared.night.toolchain))  # For the host, the checks and git's hooks.
        describe(prepared, stderr=json)
        if not confirm("Start?", yes):
            say("Nothing was started.", stderr=json)
            return 1
        with showing_progress(store, night := prepared.night, stderr=json) as progress:
            with unwinding_when_stopped():
                prepared.begin(progress)
            if detach:
                return _detach(store, night, prepared.words, json)
            runner = Runner(store, night, prepared.host, prepared.words, TurnAssessor(), progress)
            with handling((signal.SIGINT, *STOP_SIGNALS), lambda *_: runner.stop()):
                result = runner.run()
    except (AnchorwatchError, OSError) as error:
        say(f"anchorwatch: {error}", stderr=True)
        return WRONG_USAGE
    with contextlib.suppress(OSError):  # The terminal may be gone.
        conclude(store, night, result, as_json=json)
    return int(result.outcome != "verified")


def with_host_words(arguments: list[str]) -> list[str]:
    """The command line, with what follows `--` turned into options, so that none of it is taken for the task."""
    if "--" not in arguments:
        return arguments
    at = arguments.index("--")
    return [*arguments[:at], *(f"--host-word={word}" for word in arguments[at + 1 :])]


def _seconds(text: str) -> float:
    if _DURATION.sub("", text).strip():
        raise BadRequest(f"--for takes a time such as 45m, 8h or 1h30m, and not {text!r}.")
    return sum(float(number) * _UNITS[unit] for number, unit in _DURATION.findall(text))


def _given(limits: dict[str, float | None]) -> dict[str, float]:
    given = {name: value for name, value in limits.items() if value is not None}
    for name, value in given.items():
        if not 0 <= value < 1e12 or (value == 0 and name != "restarts"):
            raise BadRequest(f"The limit on {name} must be a number above 0. Nothing was started.")
    return given


def _detach(store: Store, night: Night, words: list[str], as_json: bool) -> int:
    """Returns once the run has a session, so that a run which cannot start says so here."""
    started = start_detached(store, night, words)
    pid, output, session, exit_code = started
    if session is None:
        print(started.last_words(), file=sys.stderr)
        return exit_code or 0
    if as_json:
        print_json({"session": session, "pid": pid, "log": os.fspath(output), "branch": night.branch or None})
    else:
        say(f"Running in the background, as pid {pid}. Its progress is in {output}")
        say(f"  anchorwatch {shlex.quote(session)}         to watch it")
        say(f"  anchorwatch stop {shlex.quote(session)}    to stop it")
    return 0
