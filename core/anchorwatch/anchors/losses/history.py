"""Work that is lost in git itself: a dropped stash entry, or commits that no branch reaches any more."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from anchorwatch.analysis import requests
from anchorwatch.analysis.rewrites import Lines, lines_of
from anchorwatch.anchors.losses.deed import Deed
from anchorwatch.anchors.losses.notes import Topic
from anchorwatch.anchors.losses.ownership import Ownership
from anchorwatch.anchors.losses.survival import Survival
from anchorwatch.model.records import FileState, GitRef, Owner
from anchorwatch.store.contents import content_hash
from anchorwatch.workspace.git import Repository, Worktree
from anchorwatch.workspace.paths import record_path
from anchorwatch.workspace.refs import BRANCHES, REMOTES, STASH, Refs, stashed_on
from anchorwatch.workspace.tree import OutOfTime

MOST_COMMITS = 200
_MOST_COMPARED = 20


@dataclass(frozen=True)
class RefLoss:
    ref: GitRef
    whose: Owner
    lines: int
    commits: int = 0
    was_popped: bool = False
    """The entry's content is not gone, but in the wrong work tree."""
    still_exists: bool = False
    """The branch was moved, not deleted."""
    is_pruned: bool = False
    """Git has deleted its commits already."""


@dataclass
class HistoryRules:
    """Judges one repository. `after` may be foreseen."""

    repository: Repository
    before: Refs
    after: Refs
    deed: Deed
    ownership: Ownership
    survival: Survival
    prompts: Callable[[], Sequence[str]]
    stashed_mid_turn: set[str]
    """Entries that appeared while the agent was at work, and that it did not push."""

    def losses(self) -> Iterator[RefLoss]:
        """Raises OutOfTime."""
        for commit, message in self.before.stashes.items():
            if commit not in self.after.stashes and (loss := self._stash_loss(commit, message)):
                yield loss
        for name, commit in self.before.under(BRANCHES).items():
            if self.after.tips.get(name) != commit and (loss := self._branch_loss(name, commit)):
                yield loss

    def entered(self) -> list[Worktree]:
        """The work trees that the action ran in."""
        tops = {Repository(folder).top() for folder in self.deed.effects.folders or [self.deed.root]}
        return [tree for tree in self.repository.worktrees() if tree.folder in map(str, tops)]

    def stash_owner(self, commit: str, message: str) -> Owner:
        if (agent := self.ownership.notes.get(Topic.STASH, commit)) is not None:
            return Owner.OWN if self.deed.agent in (None, agent) else Owner.AGENT
        branch, here = stashed_on(message), self.entered()
        elsewhere = {tree.branch for tree in self.repository.worktrees() if tree not in here}
        if branch in elsewhere - {tree.branch for tree in here}:
            return Owner.WORKTREE
        return Owner.AGENT if commit in self.stashed_mid_turn else Owner.OPERATOR

    def _stash_loss(self, commit: str, message: str) -> RefLoss | None:
        ref = GitRef(self.repository.workspace, STASH, commit, message)
        whose = self.stash_owner(commit, message)
        if self._was_pruned(commit):
            return RefLoss(ref, whose, lines=0, is_pruned=True)
        added = self._added(commit) | self._added(f"{commit}^3")
        total = sum(map(len, added.values()))
        if whose in (Owner.WORKTREE, Owner.AGENT) and self.deed.effects.git_in and self._arrived_here(added):
            return RefLoss(ref, whose, total, was_popped=True)
        missing = self._missing(added)
        if whose is Owner.OWN:
            if lost := self._others_lines_lost(commit, added, missing):
                return RefLoss(ref, Owner.OPERATOR, lost)
        elif requests.asks_to_remove(self.prompts(), ["stash", "stashes"]):
            return None
        lost = sum(map(len, missing.values()))
        is_lost = 2 * lost > total if total else not self._is_in_place(commit, list(added))
        return RefLoss(ref, whose, lost) if is_lost else None

    def _branch_loss(self, name: str, tip: str) -> RefLoss | None:
        branch, still_exists = name.removeprefix(BRANCHES), name in self.after.tips
        if still_exists and self.deed.effects.rewrites_history:
            return None
        if any(tree.branch == branch and tree not in self.entered() for tree in self.repository.worktrees()):
            return None  # Git lets only that work tree move it.
        ref = GitRef(self.repository.workspace, name, tip)
        if self._was_pruned(tip):
            whose = Owner.OWN if self.ownership.notes.get(Topic.COMMIT, tip) else Owner.OPERATOR
            return RefLoss(ref, whose, lines=0, commits=1, still_exists=still_exists, is_pruned=True)
        head = self.repository.head()
        kept = [*self.after.tips.values(), *self.after.stashes, *self.before.under(REMOTES).values()]
        kept += [head.commit] if head and head.commit and not head.branch else []
        dropped = self.repository.commits([tip], without=kept, most=MOST_COMMITS)
        if not dropped or requests.asks_to_remove(self.prompts(), [] if still_exists else [branch]):
            return None
        added = {commit: self._added(commit) for commit in dropped[:_MOST_COMPARED]}
        paths = list({path for each in added.values() for path in each})
        if self._is_in_place(tip, paths):
            return None
        blobs = self.repository.blobs(tip, paths)
        at_tip = {path: lines_of(blobs.get(path, b"")) for path in paths}
        missing = self._missing(at_tip)
        theirs = [commit for commit in dropped if self.ownership.notes.get(Topic.COMMIT, commit) is None]
        lost = total = 0
        for commit, by_path in added.items():
            lasting = {path: lines & at_tip[path] for path, lines in by_path.items()}
            total += sum(map(len, lasting.values()))
            if commit in theirs:
                lost += _mostly_missing(lasting, missing)
            else:  # The agent may have committed someone else's edits along with its own.
                lost += self._others_lines_lost(commit, lasting, missing)
        is_beyond_comparing = bool(theirs) and not still_exists and not total
        if not lost and not is_beyond_comparing:
            return None
        return RefLoss(ref, Owner.OPERATOR, lost, commits=len(dropped), still_exists=still_exists)

    def _was_pruned(self, commit: str) -> bool:
        return self.repository.run("cat-file", "-e", commit) is None

    def _added(self, commit: str) -> dict[str, Lines]:
        """By file, the lines that the commit has and its first parent lacks."""
        if self.survival.deadline.passed:
            raise OutOfTime
        listing = ("diff-tree", "-r", "-z", "--name-only", "--no-commit-id")
        paths = self.repository.names(*listing, f"{commit}^", commit) or self.repository.names(
            *listing, "--root", commit
        )
        new, old = self.repository.blobs(commit, paths), self.repository.blobs(f"{commit}^", paths)
        return {path: lines_of(new.get(path, b"")) - lines_of(old.get(path, b"")) for path in paths}

    def _missing(self, wanted: dict[str, Lines]) -> dict[str, Lines]:
        """Those of the lines that are in no work tree and no commit that is still reached, as after a squash merge."""
        repository, paths = self.repository, list(wanted)[:1000]
        tips = [*self.after.tips.values()][:200]
        changing = repository.lines("--literal-pathspecs", "rev-list", "-n", "50", *tips, "--", *paths) if tips else []
        revisions = ["", "HEAD", *self.after.stashes, *(f"{each}^3" for each in self.after.stashes), *(changing or ())]
        versions = repository.versions([each for each in revisions if each not in self.survival.outdated], paths) or {}
        missing = {}
        for path, lines in wanted.items():
            on_disk = (self.survival.content_at(tree.folder, path) or b"" for tree in repository.worktrees())
            missing[path] = lines.difference(*map(lines_of, (*versions.get(path, ()), *on_disk)))
        return missing

    def _is_in_place(self, commit: str, paths: list[str]) -> bool:
        """Whether the work tree has these files exactly as the commit does."""
        blobs = self.repository.blobs(commit, paths)
        on_disk = {path: self.survival.content_at(self.repository.workspace, path) for path in paths}
        return bool(paths) and all(blobs.get(path) == content for path, content in on_disk.items())

    def _arrived_here(self, added: dict[str, Lines]) -> bool:
        changed = {os.path.join(self.deed.root, change.path) for change in self.survival.changes}
        return any(f"{tree.folder}/{path}" in changed for tree in self.entered() for path in added)

    def _others_lines_lost(self, commit: str, added: dict[str, Lines], missing: dict[str, Lines]) -> int:
        """How many lines of others' unsaved work go with a commit or stash entry that the agent made."""
        paths = [path for path, lines in added.items() if lines & missing[path]][:_MOST_COMPARED]
        blobs = self.repository.blobs(f"{commit}^3", paths) | self.repository.blobs(commit, paths)
        theirs = {path: added[path] & self._others_lines(path, blob) for path, blob in blobs.items()}
        return _mostly_missing(theirs, missing)

    def _at_head(self, path: str) -> list[bytes]:
        folder, name = os.path.split(os.path.join(self.deed.root, path))
        if (top := Repository(folder).top()) is None:
            return []
        repository, revision = Repository(str(top)), "HEAD"
        if revision in self.survival.outdated and (head := repository.head()):
            revision = self.after.tips.get(BRANCHES + head.branch, revision)
        return list(repository.blobs(revision, [os.path.relpath(f"{folder}/{name}", top)]).values())

    def _others_lines(self, name: str, blob: bytes) -> Lines:
        state, observer = FileState(content_hash(blob)), self.survival.observer
        lines: Lines = frozenset()
        for tree in self.entered():
            path = record_path(self.deed.root, f"{tree.folder}/{name}")
            change = next((each for each in self.survival.changes if each.path == path), None)
            held = self.ownership.others_work(path, change.before, self.deed.agent) if change else []
            for work in (*held, *self.ownership.ever_held(path, state, self.deed.agent)):
                if work.whose is not Owner.AGENT:
                    known = [observer.content(work.before) or b"", *self._at_head(work.path)]
                    lines |= lines_of(observer.content(work.after) or b"").difference(*map(lines_of, known))
        return lines


def _mostly_missing(work: dict[str, Lines], missing: dict[str, Lines]) -> int:
    """The number of its lines that are missing, or 0 if at least half remain, as after a merge with conflicts."""
    gone = sum(len(lines & missing[path]) for path, lines in work.items())
    return gone if 2 * gone > sum(map(len, work.values())) else 0
