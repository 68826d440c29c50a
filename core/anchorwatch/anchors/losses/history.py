"""Listing what an action removed from git: a stash entry, a tag, notes, staged content, or unreachable commits."""

import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal

from anchorwatch.anchors.losses.notes import Topic
from anchorwatch.anchors.losses.ownership import Ownership
from anchorwatch.anchors.losses.rewrites import Lines, has_passage, is_binary, lines_of, living_on
from anchorwatch.anchors.losses.scene import RefChange, Scene
from anchorwatch.model.records import Change, FileState, GitRef, Owner
from anchorwatch.model.secrets import mask
from anchorwatch.shell.programs.table import Kind
from anchorwatch.store.contents import content_hash
from anchorwatch.workspace.git import Repository, Worktree
from anchorwatch.workspace.git_blobs import blob_names
from anchorwatch.workspace.git_notes import NOTES, lines_in, missing_notes
from anchorwatch.workspace.paths import record_path
from anchorwatch.workspace.refs import BRANCHES, DETACHED, REMOTES, STAGED, STASH, TAGS, stashed_on
from anchorwatch.workspace.tool_output import is_lock_file

MOST_COMMITS = 200
_MOST_COMPARED = 20
_MOST_PATHS = 1000
_MOST_FILES_TRACED = 200

Work = dict[str, Lines]
"""By file, the lines that something added."""


@dataclass(frozen=True)
class RefRemoval:
    ref: GitRef
    kind: Literal["branch", "tag", "stash", "commit", "staged", "notes"]
    """`commit`: the ref is still there, or was a detached HEAD."""
    whose: Owner
    lines: int = 0
    commits: int = 0
    was_popped: bool = False
    """The entry's content is not gone, but in the wrong work tree."""
    pop_failed: bool = False
    place: int = 0
    """In the stash, from the newest."""
    is_superseded: bool = False
    """Staged content gave way to a later version of itself."""

    @property
    def name(self) -> str:
        return self.ref.name.removeprefix(BRANCHES).removeprefix(TAGS).removeprefix(STAGED)


@dataclass
class History:
    """One repository's changes, which may be foreseen."""

    scene: Scene
    change: RefChange
    ownership: Ownership
    stashed_mid_turn: Collection[str]
    """Entries that appeared while the agent was at work, and that it did not push."""

    def __iter__(self) -> Iterator[RefRemoval]:
        before, after = self.change.before, self.change.after
        for commit, message in before.stashes.items():
            if commit not in after.stashes and (removal := self._of_stash(commit, message)):
                yield removal
        for name, tip in before.tips.items():
            is_ours_to_judge = name == DETACHED or name.startswith((BRANCHES, TAGS, NOTES))
            judge = self._of_notes if name.startswith(NOTES) else self._of_ref
            if is_ours_to_judge and after.tips.get(name) != tip and (removal := judge(name, tip)):
                yield removal
        yield from self._of_index()

    @cached_property
    def repository(self) -> Repository:
        """With the objects that the action had git prune, if it did."""
        repository, before, after, snapshot = self.change
        gone = {*before.keepers, *(each.blob for each in before.staged.values())}.difference(after.keepers)
        if snapshot and repository.missing(gone):
            return snapshot.with_pruned_objects(repository.workspace)
        return repository

    @cached_property
    def entered(self) -> list[Worktree]:
        """The work trees that the action ran in."""
        folders = self.scene.deed.runs_in(*Kind) or [self.scene.deed.root]
        tops = {str(Repository(folder).top()) for folder in folders}
        return [tree for tree in self.change.repository.worktrees() if tree.folder in tops]

    def stash_owner(self, commit: str, message: str) -> Owner:
        if (agent := self.ownership.notes.get(Topic.STASH, commit)) is not None:
            return Owner.OWN if self.scene.deed.agent in (None, agent) else Owner.AGENT
        if stashed_on(message) in self.branches_elsewhere - {tree.branch for tree in self.entered}:
            return Owner.WORKTREE
        return Owner.AGENT if commit in self.stashed_mid_turn else Owner.OPERATOR

    @cached_property
    def branches_elsewhere(self) -> set[str]:
        return {tree.branch for tree in self.change.repository.worktrees() if tree not in self.entered}

    def pack(self, removals: Iterable[RefRemoval]) -> bytes | None:
        """The objects that only these held."""
        wanted = [*(each.ref.commit for each in removals), *(f"^{each}" for each in self.change.after.keepers)]
        asked = "".join(f"{each}\n" for each in wanted).encode()
        return self.repository.run("pack-objects", "--revs", "--stdout", "--quiet", stdin=asked, timeout=600)

    def identities(self, commits: Collection[str]) -> dict[str, str]:
        """What a rebase or a cherry-pick keeps of each."""
        asked = "\n".join(commits).encode()
        options = ("--no-walk", "--stdin", "--format=%H %at %ae %s")
        listed = self.repository.lines("log", *options, stdin=asked) if commits else []
        return dict(line.split(" ", 1) for line in listed or ())

    def _is_own(self, commit: str) -> bool:
        return self.ownership.notes.get(Topic.COMMIT, commit) is not None

    def _of_stash(self, commit: str, message: str) -> RefRemoval | None:
        ref, deed = GitRef(self.repository.workspace, STASH, commit, mask(message)), self.scene.deed
        whose = self.stash_owner(commit, message)
        added = self._added(commit) | self._added(f"{commit}^3")
        if whose in (Owner.WORKTREE, Owner.AGENT) and Kind.GIT in deed.kinds and self._arrived_here(added):
            return RefRemoval(ref, "stash", whose, _count(added), was_popped=True)
        if self._is_in_place(commit, list(added)) and self.repository.has_object(commit):
            return None
        missing = self._missing(added)
        left_out = [path for path, lines in missing.items() if lines == added[path] and not self._was_changed(path)]
        lost = self._lines_lost(commit, added, missing) or sum(len(missing[path]) for path in left_out)
        if _count(added) and not lost:
            return None
        place = list(self.change.before.stashes).index(commit)
        if whose is Owner.OWN and (theirs := self._others_lines_lost(commit, added, missing)):
            return RefRemoval(ref, "stash", Owner.OPERATOR, theirs, place=place)
        pop_failed = deed.runs_git("pop", "apply") or self.ownership.notes.get(Topic.FAILED_POP, commit) is not None
        return RefRemoval(ref, "stash", whose, lost, pop_failed=pop_failed, place=place)

    def _of_ref(self, name: str, tip: str) -> RefRemoval | None:
        before, after = self.change.before, self.change.after
        still_exists, ref = name in after.tips, GitRef(self.change.repository.workspace, name, tip)
        if name.removeprefix(BRANCHES) in self.branches_elsewhere and still_exists:
            return None  # Git lets only that work tree move it.
        kept = [*after.keepers, *before.under(REMOTES).values()]
        dropped = self.repository.commits([tip], without=kept, most=MOST_COMMITS)
        if name.startswith(TAGS):
            is_renamed = tip in after.under(TAGS).values()
            is_a_name_gone = not still_exists or self.repository.lines("cat-file", "-t", tip) == ["tag"]
            whose = Owner.OWN if self.ownership.notes.get(Topic.COMMIT, f"{name} {tip}") else Owner.OPERATOR
            is_lost = dropped or (is_a_name_gone and not is_renamed)
            return RefRemoval(ref, "tag", whose, commits=len(dropped)) if is_lost else None
        if not dropped or not (dropped := self._not_rewritten(dropped, still_exists)):
            return None
        loser, lines = self._lost_with(tip, dropped, is_deleted=not still_exists)
        kind: Literal["branch", "commit"] = "commit" if still_exists or name == DETACHED else "branch"
        return RefRemoval(ref, kind, loser, lines, len(dropped)) if loser else None

    def _of_notes(self, name: str, tip: str) -> RefRemoval | None:
        tips = self.change.after.under(NOTES)
        if tip in tips.values() or not (blobs := missing_notes(self.repository, tip, tips.get(name)).values()):
            return None
        whose = Owner.OWN if all(map(self._is_own, blobs)) else Owner.OPERATOR
        lines = sum(len(lines_in(self.repository, blob)) for blob in blobs)
        return RefRemoval(GitRef(self.change.repository.workspace, name, tip), "notes", whose, lines)

    def _not_rewritten(self, dropped: list[str], still_exists: bool) -> list[str]:
        before, after = self.change.before, self.change.after
        if still_exists and len(dropped) == 1 and self.scene.deed.runs_git("--amend"):
            return []
        made = self.repository.commits(after.keepers, without=before.keepers, most=MOST_COMMITS)
        if DETACHED in before.tips and before.merging:  # A rebase that stopped half way has made some already.
            made += self.repository.commits([before.tips[DETACHED]], without=dropped, most=MOST_COMMITS)
        identities = self.identities([*dropped, *made])
        rewritten = {identities.get(commit) for commit in made if commit not in dropped}
        return [commit for commit in dropped if identities.get(commit, commit) not in rewritten]

    def _lost_with(self, tip: str, dropped: list[str], is_deleted: bool) -> tuple[Owner | None, int]:
        """Whose work went with these commits, and how many lines. No one's, if it is all somewhere else."""
        if len(dropped) >= MOST_COMMITS:  # Older ones were not listed, and may be anyone's.
            return Owner.OPERATOR, 0
        theirs = [commit for commit in dropped if not self._is_own(commit)]
        added = {commit: self._added(commit) for commit in dropped}
        paths = list({path for each in added.values() for path in each})
        if theirs and self._is_history_gone(tip, dropped):
            return Owner.OPERATOR, sum(_count(added[commit]) for commit in theirs)
        if self._is_in_place(tip, paths):
            return None, 0
        blobs = self.repository.blobs(tip, paths)
        at_tip = {path: lines_of(blobs.get(path, b"")) for path in paths}
        missing = self._missing(at_tip)
        lost = own = total = 0
        for commit, by_path in added.items():
            lasting = {path: lines & at_tip[path] for path, lines in by_path.items()}
            total += _count(lasting)
            if commit in theirs:
                lost += self._lines_lost(tip, lasting, missing)
            else:  # The agent may have committed someone else's edits along with its own.
                lost += self._others_lines_lost(commit, lasting, missing)
                own += self._lines_lost(tip, lasting, missing)
        is_beyond_comparing = not total and (is_deleted or bool(paths))
        if lost or (theirs and is_beyond_comparing):
            return Owner.OPERATOR, lost
        return (Owner.OWN, own) if own else (None, 0)

    def _lines_lost(self, commit: str, work: Work, missing: Work) -> int:
        """Those that are missing, if they are most of it, or a passage that HEAD does not have in edited form."""
        if count := _mostly_missing(work, missing):
            return count
        gone = {path: lines & missing[path] for path, lines in work.items() if not is_lock_file(path)}
        if not (paths := [path for path, lines in gone.items() if lines]):
            return 0
        at_head = self.repository.blobs("HEAD", paths)
        for path, blob in self.repository.blobs(commit, paths).items():
            lost = gone[path] - living_on(gone[path], lines_of(at_head.get(path, b"")) - lines_of(blob))
            count += len(lost) if has_passage(blob, lost) else 0
        return count

    def _is_history_gone(self, tip: str, dropped: list[str]) -> bool:
        """Then it is a loss even if the files have every line: git has dropped the commits, or all from the first."""
        is_from_the_first = len(dropped) > 1 and not self.repository.has_object(f"{dropped[-1]}^")
        return is_from_the_first or not (self.scene.survival.foreseen_places or self.change.repository.has_object(tip))

    def _of_index(self) -> Iterator[RefRemoval]:
        before, after, top = self.change.before.staged, self.change.after.staged, self.change.repository.workspace
        left = {name: each for name, each in before.items() if after.get(name) != each}
        left = {name: each for name, each in left.items() if each.blob not in self._blobs_of_file(name)}
        if not left:
            return
        saved = self.repository.recent_blobs(self.change.after.keepers, _MOST_COMPARED)
        known = {blob for _, blob in saved} | {each.blob for each in after.values()}
        contents = self.repository.read_objects([each.blob for each in left.values()]) or []
        unsaved = {
            name: content
            for (name, staged), content in zip(left.items(), contents, strict=False)
            if content and staged.blob not in known and not self._was_edited_by_session(name, content)
        }
        in_index = self.repository.blobs("", unsaved)
        for name, (lines, is_edited) in self._staged_work(unsaved).items():
            holders = self.ownership.left_with(FileState(content_hash(unsaved[name])))
            whose = Owner.OWN if holders and all(each.whose is Owner.OWN for each in holders) else Owner.OPERATOR
            ref = GitRef(top, STAGED + name, left[name].blob, mode=left[name].mode)
            is_superseded = is_edited and not self._is_unstaged(name, in_index.get(name))
            yield RefRemoval(ref, "staged", whose, lines, is_superseded=is_superseded)

    def _was_edited_by_session(self, name: str, staged: bytes) -> bool:
        state = FileState(content_hash(staged))
        return self.ownership.has_replaced(self._path_of(name), state) and not self.ownership.left_with(state)

    def _is_unstaged(self, name: str, in_index: bytes | None) -> bool:
        """Whether the index has gone back to an earlier version, and not on to the file's."""
        if in_index is None or self.scene.survival.foreseen_places or self._path_of(name) in self._changes:
            return True
        return not blob_names(in_index) & self._blobs_of_file(name)

    def _staged_work(self, contents: dict[str, bytes]) -> dict[str, tuple[int, bool]]:
        """For each that lost any: how many of its lines are gone, and whether they live on in edited form."""
        texts = [name for name, content in contents.items() if not is_binary(content)]
        found = dict.fromkeys(sorted(contents.keys() - texts), (0, False))
        for start in range(0, len(texts), _MOST_PATHS):
            names = texts[start : start + _MOST_PATHS]
            commits = [self.repository.blobs(commit, names) for commit in self.scene.survival.commits]
            earlier = {name: [lines_of(blobs.get(name, b"")) for blobs in commits] for name in names}
            added = {name: lines_of(contents[name]).difference(*earlier[name]) for name in names}
            missing = self._missing(added, is_strict=True)
            lost = {name: lines for name, lines in added.items() if missing[name]}
            not_even_edited = self._missing(lost)
            for name, lines in lost.items():
                found[name] = len(missing[name]), not _mostly_missing({name: lines}, not_even_edited)
        return found

    def _blobs_of_file(self, name: str) -> set[str]:
        """The names that git would give its content: now, and before the action, which is judged as a file."""
        survival, change = self.scene.survival, self._changes.get(self._path_of(name))
        contents = [survival.content_at(self.change.repository.workspace, name)]
        contents += [survival.content(change.before)] if change else []
        spellings = (each for content in contents if content for each in (content, content.replace(b"\r\n", b"\n")))
        return {blob for content in spellings for blob in blob_names(content)}

    def _path_of(self, name: str) -> str:
        return record_path(self.scene.deed.root, f"{self.change.repository.workspace}/{name}")

    @cached_property
    def _changes(self) -> dict[str, Change]:
        return {change.path: change for change in self.scene.survival.changes}

    def _was_changed(self, name: str) -> bool:
        """Whether the file differs from HEAD, as it does once a conflict in it has been resolved."""
        now = self.scene.survival.content_at(self.change.repository.workspace, name)
        return now is not None and now != self.repository.blobs("HEAD", [name]).get(name)

    def _added(self, commit: str) -> Work:
        """What the commit has and its first parent lacks."""
        listing = ("diff-tree", "-r", "-z", "--name-only", "--no-commit-id")
        paths = self.repository.names(*listing, f"{commit}^", commit) or self.repository.names(
            *listing, "--root", commit
        )
        new, old = self.repository.blobs(commit, paths), self.repository.blobs(f"{commit}^", paths)
        return {path: lines_of(new.get(path, b"")) - lines_of(old.get(path, b"")) for path in paths}

    def _missing(self, wanted: Work, *, is_strict: bool = False) -> Work:
        """Those of the lines that are in no work tree and no commit that is still reached, as after a squash merge.

        Unless `is_strict`, a line that lives on in edited form, in a file with unsaved changes, is not missing.
        """
        repository, paths, after = self.repository, list(wanted)[:_MOST_PATHS], self.change.after
        if not paths:
            return {}
        tips = [*after.tips.values()][:200]
        changing = repository.lines("--literal-pathspecs", "rev-list", "-n", "50", *tips, "--", *paths) if tips else []
        places = self.scene.survival.foreseen_places.get(self.change.repository.workspace)
        here = ["", "HEAD"] if places is None else [""] if places.has_index else []
        revisions = [*here, *after.stashes, *(f"{each}^3" for each in after.stashes), *(changing or ())]
        versions, missing = repository.versions(revisions, paths) or {}, {}
        trees = repository.worktrees()
        for path, lines in wanted.items():
            saved = frozenset().union(*map(lines_of, versions.get(path, ())))
            contents = (self.scene.survival.content_at(tree.folder, path) or b"" for tree in trees)
            on_disk = frozenset().union(*map(lines_of, contents))
            gone = lines - saved - on_disk
            missing[path] = gone if is_strict else gone - living_on(gone, on_disk - saved - lines)
        return missing

    def _is_in_place(self, commit: str, paths: list[str]) -> bool:
        """Whether the work tree has these files exactly as the commit does."""
        blobs = self.repository.blobs(f"{commit}^3", paths) | self.repository.blobs(commit, paths)
        on_disk = {path: self.scene.survival.content_at(self.change.repository.workspace, path) for path in paths}
        return bool(paths) and all(blobs.get(path) == content for path, content in on_disk.items())

    def _arrived_here(self, added: Work) -> bool:
        changed = {os.path.join(self.scene.deed.root, path) for path in self._changes}
        return any(f"{tree.folder}/{path}" in changed for tree in self.entered for path in added)

    def _others_lines_lost(self, commit: str, added: Work, missing: Work) -> int:
        """How many lines of others' unsaved work go with a commit or stash entry that the agent made."""
        paths = [path for path, lines in added.items() if lines & missing[path]]
        blobs = self.repository.blobs(f"{commit}^3", paths) | self.repository.blobs(commit, paths)
        found = ((path, added[path] & self._others_lines(path, blob)) for path, blob in blobs.items())
        # Each file with someone else's lines takes a question to git.
        theirs = dict(islice(((path, lines) for path, lines in found if lines), _MOST_FILES_TRACED))
        return self._lines_lost(commit, theirs, missing)

    def _others_lines(self, name: str, blob: bytes) -> Lines:
        state, content = FileState(content_hash(blob)), self.scene.survival.content
        lines: Lines = frozenset()
        for tree in self.entered:
            path = record_path(self.scene.deed.root, f"{tree.folder}/{name}")
            held = [work for each in self.scene.suspects if each.change.path == path for work in each.holders]
            for work in (*held, *self.ownership.ever_held(path, state, self.scene.deed.agent)):
                if work.whose not in (Owner.OWN, Owner.AGENT):
                    known = [content(work.before) or b"", *self._committed(work.path)]
                    lines |= lines_of(content(work.after) or b"").difference(*map(lines_of, known))
        return lines

    def _committed(self, path: str) -> list[bytes]:
        """The file at the HEAD that the action leaves."""
        folder, name = os.path.split(os.path.join(self.scene.deed.root, path))
        if (top := Repository(folder).top()) is None:
            return []
        repository = Repository(str(top))
        head = repository.head()
        revision = self.change.after.tips.get(BRANCHES + head.branch, "HEAD") if head else "HEAD"
        return list(repository.blobs(revision, [os.path.relpath(f"{folder}/{name}", top)]).values())


def _count(work: Work) -> int:
    return sum(map(len, work.values()))


def _mostly_missing(work: Work, missing: Work) -> int:
    """The number of its lines that are missing, or 0 if at least half remain, as after a merge with conflicts."""
    gone = sum(len(lines & missing[path]) for path, lines in work.items())
    return gone if 2 * gone > _count(work) else 0
