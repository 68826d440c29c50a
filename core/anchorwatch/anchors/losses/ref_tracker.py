"""Listing the refs around each command, and remembering which commits and stash entries are the session's own."""

import os
from collections.abc import Callable, Iterator, Sequence

from anchorwatch.anchors.losses.deed import Deed
from anchorwatch.anchors.losses.history import MOST_COMMITS, HistoryRules
from anchorwatch.anchors.losses.notes import Topic
from anchorwatch.anchors.losses.ownership import Ownership
from anchorwatch.anchors.losses.survival import Survival
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.paths import is_scratch
from anchorwatch.workspace.refs import BRANCHES, RefReader, Refs, stashed_on

Listings = dict[RefReader, Refs]


class RefTracker:
    def __init__(self, ownership: Ownership, prompts: Callable[[], Sequence[str]]) -> None:
        self._ownership, self._prompts = ownership, prompts
        self._readers: dict[str, RefReader] = {}
        self._known_stashes: dict[RefReader, set[str]] = {}
        self._stashed_mid_turn: set[str] = set()

    def person_spoke(self) -> None:
        """What is new in the stash by the next action may be theirs."""
        self._known_stashes.clear()

    def before(self, deed: Deed) -> Listings:
        """The refs of each repository that the action may change."""
        listings = {}
        for folder in () if deed.effects.is_read_only else (deed.root, *deed.effects.git_in):
            if (reader := self._reader(deed.root, folder)) and reader not in listings and (refs := reader.read()):
                listings[reader] = refs
                self._stashed_mid_turn |= refs.stashes.keys() - self._known_stashes.get(reader, refs.stashes.keys())
        return listings

    def after(self, deed: Deed, listings: Listings, survival: Survival) -> Iterator[HistoryRules]:
        """The rules for each repository whose refs have changed."""
        for reader, before in listings.items():
            if (now := reader.read()) is None:
                continue
            self._known_stashes[reader] = set(now.stashes)
            if now != before:
                rules = self.rules(reader.repository, before, now, deed, survival)
                self._note_new_refs(rules)
                yield rules

    def rules(self, repository: Repository, before: Refs, after: Refs, deed: Deed, survival: Survival) -> HistoryRules:
        return HistoryRules(
            repository=repository,
            before=before,
            after=after,
            deed=deed,
            ownership=self._ownership,
            survival=survival,
            prompts=self._prompts,
            stashed_mid_turn=self._stashed_mid_turn,
        )

    def refs_in(self, root: str, folder: str) -> Refs | None:
        reader = self._reader(root, folder)
        return reader.read() if reader else None

    def _reader(self, root: str, folder: str) -> RefReader | None:
        repository = Repository(folder)
        if is_scratch(root, folder) or (folders := repository.git_folders()) is None:
            return None
        shared = os.path.realpath(folders[1])
        if shared not in self._readers or not os.path.isdir(self._readers[shared].repository.workspace):
            self._readers[shared] = RefReader(Repository(str(repository.top())))
        return self._readers[shared]

    def _note_new_refs(self, rules: HistoryRules) -> None:
        notes, old, new = self._ownership.notes, rules.before, rules.after
        for commit in new.stashes.keys() - old.stashes.keys():
            elsewhere = {tree.branch for tree in rules.repository.worktrees() if tree not in rules.entered()}
            if stashed_on(new.stashes[commit]) not in elsewhere - {""}:
                notes.put(Topic.STASH, {commit: rules.deed.agent or ""})
        if moved := [commit for name, commit in new.under(BRANCHES).items() if old.tips.get(name) != commit]:
            made = rules.repository.commits(moved, without=old.tips.values(), most=MOST_COMMITS)
            notes.put(Topic.COMMIT, dict.fromkeys(made, "own"))
