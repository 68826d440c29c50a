"""`anchorwatch land`: merging a night's verified commits into the operator's branch."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from anchorwatch.ledger.rounds.records import CheckResult
from anchorwatch.ledger.verifying.judging import some
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.records import Head
from anchorwatch.session.run import nights, prompts
from anchorwatch.session.run.course import checks_up_to
from anchorwatch.session.run.nights import Attempts, Night
from anchorwatch.session.run.places.branch import take_in_operators_commits
from anchorwatch.session.run.places.commits import settled_head
from anchorwatch.session.run.places.operators_git import Git
from anchorwatch.session.run.places.own_tree import merge_in_own_tree
from anchorwatch.session.run.places.proving import prove
from anchorwatch.session.run.worker import mark_verified
from anchorwatch.store.sessions import Store
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_command import GitFailed
from anchorwatch.workspace.processes import is_alive

_UNTOUCHED = "Nothing was changed."
_AT_WORK = f"The run is still at work. Wait for it, or `anchorwatch stop` it. {_UNTOUCHED}"
# Each of these would otherwise let git touch unsaved work, if the operator's settings say so.
_ONLY_FORWARDS = ("--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore")


class Landed(NamedTuple):
    outcome: Literal["landed", "conflict", "checks-failed"]
    commit: str = ""
    conflicts: list[str] = []
    checks: list[CheckResult] = []

    @property
    def needs_the_agent(self) -> bool:
        """No merge mends a check that cannot start on this machine."""
        return self.outcome != "landed" and not any(check.outcome == "not-started" for check in self.checks)


class Landing:
    """What landing would do. Making one changes nothing. Raises BadRequest if the night has no branch to land."""

    def __init__(self, store: Store, night: Night) -> None:
        if not night.origin:
            raise BadRequest("This run worked in your own folder, so it has no branch to land and no worktree.")
        if not os.path.isdir(night.origin):
            raise BadRequest(f"{night.origin}, where this run was started, is gone. {_UNTOUCHED}")
        self._store, self.night, self._git = store, night, Git.at_top_of(night.origin)
        take_in_operators_commits(night)
        own = checks_up_to(night, nights.contents_of(store, night))
        self.checks = list(dict.fromkeys((*store.settings(night.origin).verifier.checks, *own)))
        self.into = Repository(night.origin).head() or Head()
        self._new = self._git.commits(night.tip, f"^{self.into.commit}") if self.into.commit else []

    @property
    def commits(self) -> list[str]:
        """A line for each that would be landed, oldest first."""
        options = ("--reverse", "--no-show-signature", "--format=%h %s", self.night.tip, f"^{self.into.commit}")
        return self._git.text("log", *options, "--").splitlines() if self._new else []

    def require_landable(self) -> None:
        night, git = self.night, self._git
        require_at_rest(night)
        try:
            settled_head(git)
        except GitFailed as error:
            raise BadRequest(f"In {git.folder}, {error}. Finish that first. {_UNTOUCHED}") from error
        if self._new != git.commits(night.tip, f"^{self.into.commit}", f"^{night.start}"):
            raise BadRequest(
                f"The run began at {night.start[:8]}, which {self.into.branch or 'HEAD'} does not have, so commits "
                f"that are not the run's would come along. Check out the branch that you started it on. {_UNTOUCHED}"
            )
        self._require_clear_way(night.tip)

    def land(self, say: Callable[[str], None] = lambda _: None) -> Landed:
        night, git = self.night, self._git
        with at_rest(self._store, night):
            self.require_landable()
            head, merged = settled_head(git), night.tip
            if git.commits(head.commit, f"^{night.tip}"):
                merged, conflicts = merge_in_own_tree(git, head, night.tip, f"Merge {night.branch}: {night.title}")
                if conflicts:
                    return Landed("conflict", conflicts=conflicts)
            say("Running the checks on a fresh checkout of the merged tree")
            results = prove(self._store, night, merged, self.checks, worked_in=night.workspace)
            if any(result.outcome != "passed" for result in results):
                return Landed("checks-failed", checks=results)
            if settled_head(git) != head:
                raise BadRequest(f"Your branch moved while the checks ran. {_UNTOUCHED} Run it again.")
            self._require_clear_way(merged)
            git.quietly("merge", *_ONLY_FORWARDS, merged)
            self.note_landed()
        return Landed("landed", merged, checks=results)

    def note_landed(self) -> None:
        self.night.landed = self.night.tip
        nights.save_night(self._store, self.night)
        mark_verified(self._store, self.night, in_workspace=True)

    def send_back(self, failed: Landed) -> None:
        """Give the night an item that merges the operator's branch into its own. It has to be carried on for that."""
        night, plan, name = self.night, nights.plan_of(self._store, self.night), self.into.branch or "HEAD"
        unpassed = prompts.failures([check for check in failed.checks if check.outcome != "passed"])
        facts = f"The operator's {name} has moved on, and is now merged into your files. Make both sides' work stand."
        with at_rest(self._store, night):
            earlier = [item for item, each in night.items.items() if each.merges and not each.verified_by]
            for lane in (each for each in night.lanes if each.item in earlier):
                lane.item = ""
            for item in earlier:
                del night.items[plan.remove(item).id]
            item = plan.add(f"Merge {name} into {night.branch}").id
            news = f"{facts}\n\nOnly on the merged tree:\n{unpassed}" if unpassed else facts
            night.items[item] = Attempts(merges=self.into.commit, news=news)
            nights.save_night(self._store, night)

    def _require_clear_way(self, commit: str) -> None:
        git = self._git
        coming = git.listed("diff", "--name-only", "--no-renames", "-z", f"HEAD...{commit}")
        tracked = git.blobs(self.into.commit)
        edited = set(git.listed("diff", "--name-only", "--no-renames", "-z", "HEAD"))
        edited |= set(git.listed("diff", "--name-only", "--no-renames", "-z", "--cached"))
        unsaved = [path for path in coming if path in edited or (path not in tracked and _is_file(git.folder / path))]
        if unsaved:
            raise BadRequest(
                f"You have unsaved work in {some(unsaved)}, which the run changed too. Commit it or stash it, and "
                f"land again. {_UNTOUCHED}"
            )


@contextlib.contextmanager
def at_rest(store: Store, night: Night) -> Iterator[None]:
    require_at_rest(night)
    with nights.exclusively(store.run_dir(night.id), "this session"):
        yield


def require_at_rest(night: Night) -> None:
    if is_at_work(night):
        raise BadRequest(_AT_WORK)


def is_at_work(night: Night) -> bool:
    return is_alive(night.process) or any(is_alive(lane.host_process) for lane in night.lanes)


def latest_night(store: Store, folder: str) -> Night:
    """The last that was given a worktree in this project."""
    top, found = Repository(folder).top(), []
    for night in nights.all_nights(store):
        places = [night.origin, *(lane.workspace for lane in night.lanes)] if night.origin else []
        if top and any(os.path.isdir(each) and Repository(each).top() == top for each in places):
            found.append((bool(night.lanes[0].base), (store.run_dir(night.id) / "run.json").stat().st_mtime, night))
    if not found:
        raise BadRequest(
            "No run has had a worktree in this project. Name a session, or start one with `run --worktree`."
        )
    return max(found, key=lambda each: each[:2])[2]


def _is_file(path: Path) -> bool:
    return path.is_symlink() or path.is_file()
