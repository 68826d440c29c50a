"""Before a night starts: choosing its host, its items and its limits. Nothing is written until `begin`."""

import contextlib
import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from anchorwatch.ledger import Plan, PlanItem
from anchorwatch.ledger.planning.check_settings import require_sound_settings
from anchorwatch.ledger.planning.importing import read_plan_file
from anchorwatch.ledger.planning.plan import Contents
from anchorwatch.model.errors import AnchorwatchError, BadRequest
from anchorwatch.model.secrets import MASK, mask
from anchorwatch.model.text import one_line
from anchorwatch.model.usage import Usage
from anchorwatch.session.run import discarding, nights
from anchorwatch.session.run.continuing import continued
from anchorwatch.session.run.contract import Headless
from anchorwatch.session.run.guarding import host_environment
from anchorwatch.session.run.nights import Attempts, Lane, Night
from anchorwatch.session.run.places import bringing, worktrees
from anchorwatch.session.run.places.operators_git import Git
from anchorwatch.session.run.toolchain import toolchain_in
from anchorwatch.session.run.trying import try_checks
from anchorwatch.store.projects import latest, of_project
from anchorwatch.store.sessions import Store
from anchorwatch.store.spending import priced
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_command import GitFailed
from anchorwatch.workspace.paths import is_too_broad

_LONGEST_ITEM = 1900
_ANY_PLANS_NAME = r"(?:implementation |fix |project |ralph )*(?:plan|tasks?|to-?do)(?: list)?\b(?: for)?\W*"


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
    setup: str = ""
    jobs: int | None = None
    protect: str = ""


class Prepared:
    """Raises BadRequest if the night cannot be run as asked."""

    def __init__(self, store: Store, request: Request, hosts: Mapping[str, Headless]) -> None:
        self.store, self._request = store, request
        if request.session and (request.worktree or request.task or request.plan_file):
            raise BadRequest(
                "--continue carries on the same work in the same place: leave out the task, plan and worktree."
            )
        workspace = os.path.realpath(request.workspace)
        self.night = night = (
            continued(store, request.session, request.limits, hosts)
            if request.session
            else Night(host=request.host or _usual_host(store, workspace, hosts), workspace=workspace)
        )
        if (found := hosts.get(night.host)) is None:
            raise BadRequest(f"`run` drives {', '.join(hosts)}, and not {one_line(night.host)!r}.")
        self.host, self.words = found, list(request.words or night.words)
        self._is_new = not store.run_dir(night.id).exists()
        night.toolchain = night.toolchain or toolchain_in(os.environ)
        self._take_options()
        self._check_the_place()
        plan = self._new_plan() if self._is_new else nights.contents_of(store, night)
        self.plan = replace(plan, checks=tuple(dict.fromkeys((*plan.checks, *filter(str.strip, request.checks)))))
        night.items = {item.id: night.items.get(item.id, Attempts()) for item in self.plan.items}
        if night.landed and discarding.is_all_landed(night) and not discarding.folders_of(night):
            raise BadRequest("That run has nothing left to do: every item is verified and landed. Nothing was started.")
        if self._is_new and self._wants_worktree:
            worktrees.name_worktree(night, night.workspace)
        night.lanes = night.lanes or [Lane(workspace=night.workspace)]
        self._check_the_words()
        self._check_the_plugin()

    @property
    def checks(self) -> list[str]:
        own = (check for item in self.plan.items for check in self.plan.checks_for(item))
        return list(dict.fromkeys((*self.store.settings(self.night.home).verifier.checks, *own)))

    @property
    def left_behind(self) -> list[str]:
        """The operator's edited and new files, which a new worktree will not have. It does not need the plan."""
        if not self.night.origin or self.night.sessions:
            return []
        git, plan_file = Git.at_top_of(self.night.origin), self._request.plan_file
        new = git.listed("ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory")
        paths = [*Repository(self.night.origin).edited(), *new]
        return [path for path in paths if not (plan_file and git.folder / path == plan_file.resolve())]

    @property
    def done_before(self) -> list[PlanItem]:
        """The items that an earlier run has committed here, word for word. A plan that git lacks is never ticked."""
        night, texts = self.night, set[str]()
        if night.sessions or not self._request.plan_file:
            return []
        for earlier in (each for each in nights.all_nights(self.store) if each.home == night.home):
            with contextlib.suppress(AnchorwatchError):
                git = Git.at_top_of(night.home)
                for item in nights.contents_of(self.store, earlier).items:
                    commit = earlier.items.get(item.id, Attempts()).commit
                    is_planned = any(each.text == item.text for each in self.plan.items)
                    if commit and is_planned and git.find(commit) and not git.commits(commit, "^HEAD"):
                        texts.add(item.text)
        return [item for item in self.plan.items if item.text in texts]

    def begin(self, say: Callable[[str], None] = lambda _: None) -> Night:
        """Store the night, make its worktree and try its checks. If that fails, a new night leaves nothing behind."""
        night, store = self.night, self.store
        env = host_environment(store, night, night.home)
        if why_blind := self.host.why_blind(self.words, night.home, env):  # Only now: it runs the project's hooks.
            raise BadRequest(f"{why_blind} `run` does not work blind, so nothing was started.")
        with contextlib.ExitStack() as undoing:
            if self._is_new:
                undoing.callback(self._take_back)
            if night.commits and not night.brought:
                night.brought = bringing.to_bring(Git.at_top_of(night.home), has_setup=bool(night.setup))
            nights.plan_of(store, night).change(lambda _: self.plan)
            nights.save_night(store, night)
            untried = [check for check in self.checks if mask(check) not in night.tried]
            if night.origin:
                self._try_in_worktree(untried, say)
            else:
                try_checks(store, night, untried, say)
            nights.save_night(store, night)
            undoing.pop_all()
        return night

    def _try_in_worktree(self, checks: Sequence[str], say: Callable[[str], None]) -> None:
        night, lane = self.night, self.night.lanes[0]
        if is_new := not worktrees.is_there(night, lane):
            say(f"Making the worktree {worktrees.top_of(night, lane)}")
            worktrees.make_ready(self.store, night, lane)
        with worktrees.noting_products(night, lane):
            try_checks(self.store, night, checks, say)
        if is_new:
            worktrees.forget_changes(night, lane)

    def _take_back(self) -> None:
        night = self.night
        if night.origin:
            with contextlib.suppress(AnchorwatchError, OSError):
                worktrees.remove(night, night.lanes[0])
                Git.at_top_of(night.origin).quietly("update-ref", "-d", f"refs/heads/{night.branch}", night.start)
        shutil.rmtree(self.store.run_dir(night.id), ignore_errors=True)

    @property
    def _wants_worktree(self) -> bool:
        return self._request.worktree or (self.night.jobs > 1 and not self._request.session)

    def _take_options(self) -> None:
        night, request = self.night, self._request
        night.words = [mask(word) for word in self.words]
        night.limits = replace(night.limits, **request.limits)
        night.jobs, night.setup = request.jobs or night.jobs, request.setup or night.setup
        night.commits = night.commits or request.commits or self._wants_worktree
        night.protect = request.protect or night.protect
        if night.jobs > 1 and not (night.origin or self._wants_worktree):
            raise BadRequest("This run works in your own folder, where only one job can. Nothing was started.")
        if night.setup and not night.commits:
            raise BadRequest("--setup prepares each fresh checkout, so it needs --worktree or --commit.")

    def _new_plan(self) -> Contents:
        request, night = self._request, self.night
        if request.task.strip() and request.plan_file:
            raise BadRequest("Give a task or a --plan, not both.")
        if request.plan_file:
            return self._plan_from(request.plan_file)
        shared = Plan(self.store, night.workspace)
        if not request.task.strip() and (remaining := shared.remaining()):
            night.has_workspaces_items, night.task, night.title = True, "", one_line(remaining[0].text, 100)
            return Contents(items=tuple(remaining), next_id=shared.read().next_id, context=shared.read().context)
        if not (task := request.task.strip() or night.task):
            raise BadRequest(
                "There is nothing to do: give a task, or --plan FILE, or add items with `anchorwatch plan`."
            )
        night.task, night.title = mask(task), one_line(mask(task).partition("\n")[0], 100)
        return Contents(items=(PlanItem("1", one_line(night.task, _LONGEST_ITEM)),), next_id=2)

    def _plan_from(self, file: Path) -> Contents:
        night, found = self.night, read_plan_file(file)
        if not found.open:
            raise BadRequest(f"{file} holds no open item. Nothing was started.")
        plan = Contents().with_file(found)
        title = re.sub(rf"(?i)^{_ANY_PLANS_NAME}|\W+{_ANY_PLANS_NAME}$", "", found.title)
        night.title = one_line(mask(title) or plan.items[0].text, 100)
        top = Repository(night.workspace).top()
        if night.commits and top and file.resolve().is_relative_to(top):
            path = file.resolve().relative_to(top).as_posix()
            night.plan_file = path if Git(top).find(f"HEAD:{path}") else ""
        return plan

    def _check_the_place(self) -> None:
        workspace = self.night.home
        if is_too_broad(workspace) or not os.path.isdir(workspace):
            raise BadRequest(f"{workspace} is no project's folder, so nothing in it could be verified.")
        if not self.store.is_enabled(workspace):
            raise BadRequest(f"anchorwatch is turned off for {workspace}, and `run` does not work blind.")
        require_sound_settings(self.store, workspace)
        if not self.night.commits:
            return
        if Repository(workspace).top() is None:
            raise BadRequest(f"--commit, --worktree and --jobs need a git repository, and {workspace} is in none.")
        try:
            Git.at_top_of(workspace).run("var", "GIT_COMMITTER_IDENT")
        except GitFailed as error:
            raise BadRequest(f"Git could not commit here. Set user.name and user.email. ({error})") from error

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
        if problem := next((each for each in self.host.diagnose(self.store) if each.level == "problem"), None):
            raise BadRequest(f"{problem.message} `run` does not work blind. {problem.advice}")


def _usual_host(store: Store, workspace: str, hosts: Mapping[str, Headless]) -> str:
    """The only one that has the plugin, or else the one of those that last worked on this project."""
    installed = [name for name, host in hosts.items() if host.is_installed()]
    if len(installed) > 1:
        used = [each for each in of_project(store.summaries(), workspace) if each.info and each.info.host in installed]
        if used and (info := latest(used).info):
            return info.host
        options = " or ".join(f"`--host {name}`" for name in installed)
        raise BadRequest(f"anchorwatch is installed in several hosts, and none has worked here yet. Add {options}.")
    if not installed:
        raise BadRequest(
            "anchorwatch is not installed in any host, and `run` does not work blind. Run `anchorwatch install`."
        )
    return installed[0]
