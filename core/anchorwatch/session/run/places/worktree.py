"""Working in a worktree of the night's own. Its branch gets one commit for each verified item, and no other."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from anchorwatch.ledger import Ledger, PlanItem
from anchorwatch.ledger.planning.importing import ticked
from anchorwatch.ledger.rounds.records import CheckResult
from anchorwatch.ledger.verifying.judging import some
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session.run.context import Context
from anchorwatch.session.run.course import checks_up_to
from anchorwatch.session.run.nights import Lane, Night
from anchorwatch.session.run.places import worktrees
from anchorwatch.session.run.places.lane_git import LaneGit, Snapshot
from anchorwatch.session.run.places.operators_git import NO_UPKEEP
from anchorwatch.session.run.places.own_changes import IGNORED
from anchorwatch.session.run.places.place import Delivered, Refused, commit_message, require_passes
from anchorwatch.session.run.places.proving import prove
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_command import GitFailed
from anchorwatch.workspace.paths import is_inside

_RESOLVE = "Resolve the conflict markers in {}, so that both sides' work stands."


class Worktree:
    """A `Place`."""

    def __init__(self, context: Context, number: int, say: Callable[[str], None]) -> None:
        self._context, self._night, self._say = context, context.night, say
        self._number, self._lane = number, context.night.lanes[number]

    @cached_property
    def _git(self) -> LaneGit:
        return LaneGit(self._night, worktrees.top_of(self._night, self._lane))

    def pick_up(self, item: PlanItem) -> None:
        night, lane, attempts = self._night, self._lane, self._night.items[item.id]
        worktrees.make_ready(self._context.store, night, lane)
        if branch := keep_strays(night, lane):
            self._say(f"What lay in the worktree belongs to no item, and is kept on the branch {branch}.")
        self._move_to(night.tip)
        if attempts.shelf and (shelf := self._git.find(f"refs/heads/{attempts.shelf}")) not in ("", attempts.shelved):
            # The operator has worked on it.
            fork = self._git.text("merge-base", shelf, night.tip)
            attempts.parked, attempts.shelved = self._git.keep(self._git.tree_of(shelf), fork, item.text), shelf
        if attempts.parked:
            conflicts = self._git.lay_over("cherry-pick", "--no-commit", attempts.parked)
        elif attempts.merges:
            conflicts = self._git.lay_over("merge", "--no-commit", "--no-ff", "--no-squash", attempts.merges)
        else:
            conflicts = []
        if conflicts:
            attempts.conflicts = list(dict.fromkeys((*attempts.conflicts, *conflicts)))
            attempts.awaits_round = False
            attempts.news = f"Other work has changed the same lines. {_RESOLVE.format(some(conflicts, 50))}"

    def checking(self) -> contextlib.AbstractContextManager[None]:
        return worktrees.noting_products(self._night, self._lane)

    def deliver(self, item: PlanItem, log: SessionLog, passed: Sequence[str]) -> Delivered:
        night, lane, attempts = self._night, self._lane, self._night.items[item.id]
        if unresolved := self._git.with_markers(attempts.conflicts):
            raise Refused(f"there are still conflict markers in {some(unresolved)}")
        is_merged, own_message = lane.base != night.tip, self._agents_message()
        if is_merged:
            self._catch_up(item)
        with self._ticking(item):
            snapshot = self._snapshot(log)
            commit = self._commit(item, snapshot, own_message)
            try:
                self._prove(item, commit or night.tip, snapshot, is_merged)
            except BaseException:
                self._git.reset_to(lane.base, keeping_files=True)
                raise
        with self._context.mutex:
            lane.kept, night.dependencies_from = self._git.snapshot(night.tip).tree, self._number
        return Delivered(commit, snapshot.left_out)

    def settle(self) -> None:
        branch, tip = f"refs/heads/{self._night.branch}", self._night.tip
        self._git.quietly("update-ref", "-m", "anchorwatch: verified", branch, tip)
        self._move_to(tip)

    def shelve(self, item: PlanItem) -> None:
        attempts = self._night.items[item.id]
        if not worktrees.is_there(self._night, self._lane):
            return
        self._park(item)
        if attempts.parked:
            attempts.shelf, attempts.shelved = f"{self._night.branch}-shelf-{item.id}", attempts.parked
            self._git.quietly("update-ref", f"refs/heads/{attempts.shelf}", attempts.parked)
        self._leave()

    def failures(self) -> list[CheckResult]:
        night, context = self._night, self._context
        checks, worked_in = checks_up_to(night, context.plan.read()), night.lanes[night.dependencies_from].workspace
        results = prove(context.store, night, night.tip, checks, worked_in=worked_in, cancel=context.halt)
        return [result for result in results if result.outcome != "passed"]

    def _park(self, item: PlanItem) -> None:
        lane, log = self._lane, self._context.store.find(self._lane.session)
        tree = self._snapshot(log).tree
        is_changed = tree != self._git.tree_of(lane.base)
        kept = self._git.keep(tree, lane.base, f"Not verified: {item.text}") if is_changed else ""
        self._night.items[item.id].parked, lane.kept = kept, tree

    def _leave(self) -> None:
        """The record comes first: once the files have changed, they must not pass for the item's work."""
        self._lane.item, self._lane.is_clearing = "", False
        self._context.save()
        self._move_to(self._night.tip)

    def _catch_up(self, item: PlanItem) -> None:
        """Put the item's work on top of what other lanes have delivered."""
        attempts = self._night.items[item.id]
        self._park(item)
        self._leave()
        self.pick_up(item)
        self._lane.item = item.id
        self._context.save()
        if not attempts.awaits_round:
            reason = f"it conflicts with work that was verified meanwhile, in {some(attempts.conflicts)}"
            raise Refused(reason, is_its_doing=False)

    def _move_to(self, commit: str) -> None:
        self._git.reset_to(commit)
        self._lane.base = commit
        log, head = self._context.store.find(self._lane.session), Repository(self._lane.workspace).head()
        if log and head != log.summary().head:  # It is no news to the agent.
            log.record(EventKind.NOTICE, f"The verified work stands at {commit[:8]}", head=head)

    def _snapshot(self, log: SessionLog | None) -> Snapshot:
        authored = self._authored(log)
        tree, left_out = self._git.snapshot(self._lane.base, authored)
        present = {path for path in authored if os.path.lexists(self._git.folder / path)}
        missing = present - left_out.keys() - self._git.blobs(tree).keys() if present else ()
        return Snapshot(tree, left_out | dict.fromkeys(sorted(missing), IGNORED))

    def _authored(self, log: SessionLog | None) -> set[str]:
        """From the repository's top."""
        inside = Path(self._lane.workspace).relative_to(self._git.folder)
        lineage = Ledger(log).lineage() if log else []
        files = (file for each in lineage if each.summary() for file in each.timeline.files(authored_only=True))
        return {(inside / file.path).as_posix() for file in files if is_inside(file.path)}

    @contextlib.contextmanager
    def _ticking(self, item: PlanItem) -> Iterator[None]:
        file = self._git.folder / self._night.plan_file
        if not (self._night.plan_file and file.is_file() and file.resolve() == file):
            yield
            return
        content = file.read_bytes()
        file.write_bytes(ticked(content, item.key))
        try:
            yield
        except BaseException:
            file.write_bytes(content)
            raise

    def _agents_message(self) -> str:
        own = self._git.commits("--no-merges", "--max-count=1", "HEAD", f"^{self._lane.base}")
        return self._git.text("log", "--max-count=1", "--no-show-signature", "--format=%B", *own) if own else ""

    def _commit(self, item: PlanItem, snapshot: Snapshot, own_message: str) -> str:
        """With the operator's hooks. If they refuse our message, the agent's own is tried."""
        git, base, merges = self._git, self._lane.base, self._night.items[item.id].merges
        if snapshot.tree == git.tree_of(base) and not merges:
            return ""
        refusal = None
        for message in filter(None, (commit_message(item), own_message)):
            git.reset_to(base, keeping_files=True)
            if merges:
                git.path_of("MERGE_HEAD").write_text(f"{merges}\n")
            try:
                git.run(*NO_UPKEEP, "commit", "--quiet", "--cleanup=whitespace", "--file=-", stdin=os.fsencode(message))
            except GitFailed as error:
                refusal = error
                continue
            if strays := [path for path in git.added(base) if git.why_left_out(path, git.blobs(snapshot.tree))]:
                git.reset_to(base, keeping_files=True)
                raise Refused(f"a commit hook added {some(strays)} to the commit")
            return git.find("HEAD")
        git.reset_to(base, keeping_files=True)
        raise Refused(f"{refusal}. If only the message is at fault, commit the work yourself with one that is accepted")

    def _prove(self, item: PlanItem, commit: str, snapshot: Snapshot, is_merged: bool) -> None:
        night, context = self._night, self._context
        checks, worked_in = checks_up_to(night, context.plan.read(), item), self._lane.workspace
        hand_made = [path for path in snapshot.left_out if not os.path.lexists(self._git.operators / path)]
        results = prove(
            context.store, night, commit, checks, worked_in=worked_in, hand_made=hand_made, cancel=context.halt
        )
        where = "merged with the work that was verified meanwhile" if is_merged else "on a fresh checkout"
        lacking = some([f"{path} ({why})" for path, why in snapshot.left_out.items()])
        require_passes(results, where, f". A commit does not hold {lacking}" if lacking else "")


def keep_strays(night: Night, lane: Lane) -> str:
    """Put what lies in an idle worktree on a branch, which is returned. Empty if git has it already."""
    git = LaneGit(night, worktrees.top_of(night, lane))
    tree = git.snapshot(lane.base).tree
    if tree in (lane.kept, git.tree_of(lane.base), git.tree_of(night.tip)):
        return ""
    names = (f"{night.branch}-unsaved-{number}" for number in itertools.count(1))
    branch = next(name for name in names if not git.find(f"refs/heads/{name}"))
    commit = git.keep(tree, lane.base, "Not verified: what lay in the worktree")
    git.quietly("update-ref", f"refs/heads/{branch}", commit)
    lane.kept = tree
    return branch
