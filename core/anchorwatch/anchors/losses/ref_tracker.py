"""Listing the refs around each command, and remembering which commits and stash entries are the session's own."""

import os
from collections.abc import Iterable, Sequence

from anchorwatch.anchors.deed import Deed
from anchorwatch.anchors.losses.history import MOST_COMMITS, History
from anchorwatch.anchors.losses.notes import Notes, Topic
from anchorwatch.anchors.losses.scene import RefChange
from anchorwatch.shell.programs.table import Kind
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_folder import GitSnapshot
from anchorwatch.workspace.git_notes import NOTES, notes_in
from anchorwatch.workspace.paths import is_scratch
from anchorwatch.workspace.refs import BRANCHES, DETACHED, TAGS, RefReader, Refs, stashed_on

Listings = dict[RefReader, Refs]


class RefTracker:
    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._readers: dict[str, RefReader] = {}
        self._known_stashes: dict[RefReader, set[str]] = {}
        self.stashed_mid_turn: set[str] = set()
        """Entries that appeared while the agent was at work, whoever pushed them."""

    def person_spoke(self) -> None:
        """What is new in the stash by the next action may be theirs."""
        self._known_stashes.clear()

    def before(self, deed: Deed, tops: Iterable[str]) -> Listings:
        """The refs of each of these repositories, and of any other that the action runs git in."""
        listings = {}
        for folder in (*deed.runs_in(Kind.GIT, Kind.UNKNOWN, Kind.BUILDER), deed.root, *tops):
            if (reader := self._reader(deed.root, folder)) and reader not in listings and (refs := reader.read()):
                listings[reader] = refs
                self.stashed_mid_turn |= refs.stashes.keys() - self._known_stashes.get(reader, refs.stashes.keys())
        return listings

    def after(
        self, deed: Deed, listings: Listings, snapshots: Sequence[GitSnapshot], has_failed: bool
    ) -> list[RefChange]:
        """Each repository in which anything has changed."""
        changes, by_folder = [], {each.folder: each for each in snapshots}
        for reader, before in listings.items():
            repository = reader.repository
            if str(repository.top()) != repository.workspace or (now := reader.read()) is None:
                continue
            self._known_stashes[reader] = set(now.stashes)
            if deed.runs_git("pop") or (has_failed and deed.runs_git("apply")):
                self._notes.put(Topic.FAILED_POP, dict.fromkeys(_tried(deed, before, now), "stayed"))
            if now != before and (folders := repository.git_folders()):
                changes.append(RefChange(repository, before, now, by_folder.get(os.path.realpath(folders[1]))))
        return changes

    def refs_in(self, root: str, folder: str) -> Refs | None:
        reader = self._reader(root, folder)
        return reader.read() if reader else None

    def note_new_refs(self, history: History) -> None:
        old, new, repository = history.change.before, history.change.after, history.repository
        for commit in new.stashes.keys() - old.stashes.keys():
            if stashed_on(new.stashes[commit]) not in history.branches_elsewhere - {""}:
                self._notes.put(Topic.STASH, {commit: history.scene.deed.agent or ""})
        moved = {name: commit for name, commit in new.tips.items() if old.tips.get(name) != commit}
        self._notes.put(Topic.COMMIT, {f"{name} {moved[name]}": "own" for name in moved if name.startswith(TAGS)})
        for name in (name for name in moved if name.startswith(NOTES)):
            theirs = notes_in(repository, old.tips.get(name))
            new_notes = (blob for target, blob in notes_in(repository, moved[name]).items() if target not in theirs)
            self._notes.put(Topic.COMMIT, dict.fromkeys(set(new_notes).difference(theirs.values()), "own"))
        tips = [commit for name, commit in moved.items() if name == DETACHED or name.startswith(BRANCHES)]
        if made := repository.commits(tips, without=old.tips.values(), most=MOST_COMMITS) if tips else []:
            self._notes.put(Topic.COMMIT, dict.fromkeys(self._not_theirs_rewritten(history, made), "own"))

    def _not_theirs_rewritten(self, history: History, made: list[str]) -> list[str]:
        """Someone's commit stays theirs when it is amended or rebased."""
        old, new = history.change.before, history.change.after
        if not history.scene.deed.runs_git("rebase", "pull", "--amend"):
            return made
        replaced = history.repository.commits(old.tips.values(), without=new.tips.values(), most=MOST_COMMITS)
        theirs = [commit for commit in replaced if self._notes.get(Topic.COMMIT, commit) is None]
        if theirs and history.scene.deed.runs_git("--amend"):
            return made[:-1]
        identities = history.identities([*theirs, *made])
        return [commit for commit in made if identities.get(commit) not in map(identities.get, theirs)]

    def _reader(self, root: str, folder: str) -> RefReader | None:
        if is_scratch(root, folder) or (top := Repository(folder).top()) is None:
            return None
        if str(top) not in self._readers:
            self._readers[str(top)] = RefReader(Repository(str(top)))
        return self._readers[str(top)]


def _tried(deed: Deed, before: Refs, after: Refs) -> list[str]:
    """The entry that a `pop` or `apply` meant, if it is still there: the one that it names, or else the newest."""
    if not deed.runs_git("stash"):
        return []
    entries = list(after.stashes if after.stashes.keys() - before.stashes.keys() else before.stashes)
    named = [commit for place, commit in enumerate(entries) if deed.runs_git(f"stash@{{{place}}}")]
    return [commit for commit in named or entries[:1] if commit in after.stashes]
