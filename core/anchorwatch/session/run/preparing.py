"""Before a night starts: choosing its host, its items and its limits. Nothing is written until `begin`."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from anchorwatch.ledger import Plan
from anchorwatch.ledger.planning.check_settings import require_sound_settings
from anchorwatch.ledger.planning.importing import read_items
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.secrets import MASK, mask
from anchorwatch.model.text import one_line
from anchorwatch.model.usage import Usage
from anchorwatch.session import adoption
from anchorwatch.session.run import commits, nights
from anchorwatch.session.run.contract import Headless
from anchorwatch.session.run.nights import Attempts, Limits, Night
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.store.spending import priced
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.paths import is_too_broad
from anchorwatch.workspace.processes import is_alive

_FINAL_ITEM = "The checks pass on the finished work"
_LONGEST_ITEM = 1900


@dataclass(kw_only=True)
class Request:
    """What the operator asked for."""

    workspace: str = "."
    task: str = ""
    plan_file: Path | None = None
    session: str = ""
    """A session, or a night, to continue."""
    checks: Sequence[str] = ()
    host: str = ""
    words: Sequence[str] = ()
    limits: Mapping[str, Any] = field(default_factory=dict)
    """Only those that were given."""
    commits: bool = False
    worktree: bool = False
    protect: str = ""


class Prepared:
    """Raises BadRequest if the night cannot be run as asked."""

    def __init__(self, store: Store, request: Request, hosts: Mapping[str, Headless]) -> None:
        self._store, self._request, self._hosts = store, request, hosts
        self.check = " && ".join(f"({each})" if len(request.checks) > 1 else each for each in request.checks)
        night = self._continued() if request.session else None
        self.night = night or Night(
            host=request.host or _only_host(hosts), workspace=os.path.realpath(request.workspace)
        )
        night = self.night
        if (found := hosts.get(night.host)) is None:
            raise BadRequest(f"`run` drives {', '.join(hosts)}, and not {one_line(night.host)!r}.")
        self.host, self.words = found, list(request.words or night.words)
        night.words = [mask(word) for word in self.words]
        night.limits = replace(night.limits, **request.limits)
        night.commits, night.protect = night.commits or request.commits, request.protect or night.protect
        self.texts = self._new_items()
        self._check_the_place()
        self._check_the_words()
        self._check_the_plugin()

    @property
    def items(self) -> list[str]:
        plan = Plan(self._store, self.night.workspace)
        return [item.text for item in plan.items() if item.id in self.night.items] + self.texts

    @property
    def checks(self) -> list[str]:
        plan, configured = Plan(self._store, self.night.workspace), self._store.settings(self.night.workspace).verifier
        own = [item.check for item in plan.items() if item.id in self.night.items]
        return [check for check in dict.fromkeys([*configured.checks, *own, self.check]) if check]

    def begin(self) -> Night:
        """Make the worktree, add the items to the plan, and store the night."""
        night, store = self.night, self._store
        wanted = [(item.text, item.check) for item in Plan(store, night.workspace).items() if item.id in night.items]
        if self._request.worktree:
            night.workspace, night.items = commits.add_worktree(night.workspace, night.id), {}
        wanted += [(text, self.check) for text in self.texts]
        if self.check and any(check != self.check for _, check in wanted):
            wanted.append((_FINAL_ITEM, self.check))
        plan = Plan(store, night.workspace)
        known = [item for item in plan.items() if item.id in night.items] + plan.remaining()
        for text, check in wanted:
            same = (item for item in known if (item.text, item.check) == (one_line(mask(text), 2000), check))
            night.items.setdefault((next(same, None) or plan.add(text, check)).id, Attempts())
        nights.save_night(store, night)
        return night

    def _continued(self) -> Night:
        request, store = self._request, self._store
        if request.worktree or request.task or request.plan_file:
            raise BadRequest(
                "--continue carries on the same work in the same place: leave out the task, plan and worktree."
            )
        night = nights.load_night(store, request.session)
        if night is None:
            log = store.session(request.session)
            night = nights.load_night(store, state.id) if (state := log.summary().night) else None
            if night is None:
                return _taking_over(log, self._hosts.get(log.info.host))
        if is_alive(night.process):
            raise BadRequest("Another `anchorwatch run` is at work on this session. Nothing was started.")
        if night.sessions and not is_alive(night.host_process):
            adoption.require_adoptable(store.session(night.sessions[-1]))
        night.wait_until = 0  # The operator may have changed account. If not, the first request says so again.
        if any(each.is_set_aside for each in night.items.values()):  # Asking again is asking for another try.
            night.items = {name: replace(each, fruitless=0, is_set_aside=False) for name, each in night.items.items()}
            night.has_tried_fresh, night.set_aside_in_a_row = False, 0
        return night

    def _new_items(self) -> list[str]:
        request, night = self._request, self.night
        if request.task.strip() and request.plan_file:
            raise BadRequest("Give a task or a --plan, not both.")
        if request.plan_file:
            if not (texts := read_items(request.plan_file).open):
                raise BadRequest(f"{request.plan_file} holds no open item. Nothing was started.")
            return [one_line(text, _LONGEST_ITEM) for text in texts]
        if not night.items and not request.task.strip():
            night.items = {item.id: Attempts() for item in Plan(self._store, night.workspace).remaining()}
        if night.items:
            night.task = night.task if nights.load_night(self._store, night.id) else ""
            return []
        if not (task := request.task.strip() or night.task):
            raise BadRequest(
                "There is nothing to do: give a task, or --plan FILE, or add items with `anchorwatch plan`."
            )
        night.task = mask(task)
        return [one_line(task, _LONGEST_ITEM)]

    def _check_the_place(self) -> None:
        workspace = self.night.workspace
        if is_too_broad(workspace) or not os.path.isdir(workspace):
            raise BadRequest(f"{workspace} is no project's folder, so nothing in it could be verified.")
        if not self._store.is_enabled(workspace):
            raise BadRequest(f"anchorwatch is turned off for {workspace}, and `run` does not work blind.")
        require_sound_settings(self._store, workspace)
        if (self.night.commits or self._request.worktree) and Repository(workspace).top() is None:
            raise BadRequest(f"--commit and --worktree need a git repository, and {workspace} is in none.")

    def _check_the_words(self) -> None:
        if any(MASK in word for word in self.words):
            raise BadRequest("The host's options held a secret, which was not kept. Give them again after `--`.")
        model = self.host.model(self.words)
        if self.night.limits.cost is not None and model and priced(Usage(model=model)).cost is None:
            raise BadRequest(
                f"The price of {one_line(model)} is unknown, so --max-cost cannot be kept. Use --max-tokens."
            )

    def _check_the_plugin(self) -> None:
        if not self.host.is_installed():
            raise BadRequest(
                f"anchorwatch is not installed in {self.night.host}, and `run` does not work blind. "
                "Run `anchorwatch install`."
            )
        if problem := next((each for each in self.host.diagnose(self._store) if each.level == "problem"), None):
            raise BadRequest(f"{problem.message} `run` does not work blind. {problem.advice}")


def start_detached(store: Store, night: Night, words: Sequence[str] = ()) -> "subprocess.Popen[bytes]":
    """Carry out a night that has begun, in a process that outlives this one and its terminal."""
    command = [sys.executable, "-P", "-m", "anchorwatch_app", "run", "--continue", night.id, "--yes", "--", *words]
    env = os.environ | ({"ANCHORWATCH_HOME": str(store.home)} if store.home != Store().home else {})
    with open(progress_file(store, night), "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as output:
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        return subprocess.Popen(command, cwd=night.workspace, env=env, start_new_session=True, **streams)


def progress_file(store: Store, night: Night) -> Path:
    return nights.night_folder(store, night.id) / "run.log"


def _taking_over(log: SessionLog, host: Headless | None) -> Night:
    """A night for a session that was started by hand."""
    adoption.require_adoptable(log)
    summary = log.summary()
    words, env = host.recorded(log.info) if host else ([], {})
    prompts = log.timeline.events("prompt")
    return Night(
        host=log.info.host,
        workspace=log.workspace,
        words=words,
        env=env,
        task=prompts[0].text if prompts else "",
        limits=Limits(),
        sessions=[log.id],
        earlier_tokens=summary.spent.tokens,
        earlier_cost=summary.spent.known_cost,
    )


def _only_host(hosts: Mapping[str, Headless]) -> str:
    installed = [name for name, host in hosts.items() if host.is_installed()]
    if len(installed) > 1:
        raise BadRequest(f"anchorwatch is installed in {' and '.join(installed)}. Choose one with --host.")
    if not installed:
        raise BadRequest(
            "anchorwatch is not installed in any host, and `run` does not work blind. Run `anchorwatch install`."
        )
    return installed[0]
