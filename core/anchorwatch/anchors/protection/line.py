"""Playing a whole command line, in order, without running it."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace

from anchorwatch.anchors.losses.survival import PlacesInGit
from anchorwatch.anchors.protection.conditions import would_succeed
from anchorwatch.anchors.protection.disk import ForeseenDisk
from anchorwatch.anchors.protection.git_commands import play_git
from anchorwatch.anchors.protection.git_patches import play_patch
from anchorwatch.anchors.protection.git_state import ForeseenGit
from anchorwatch.shell.parsing import Command
from anchorwatch.shell.programs import file_effects, table
from anchorwatch.shell.programs.effects import Verb
from anchorwatch.shell.programs.table import Kind
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.refs import Refs


class ForeseenLine:
    def __init__(self, disk: ForeseenDisk, start: str, refs_in: Callable[[str], Refs | None]) -> None:
        """`start` is the folder that the line begins in."""
        self.disk, self._start, self._refs_in = disk, start, refs_in
        self.repositories: dict[str, ForeseenGit] = {}
        self.excused: set[str] = set()
        """The files, repositories, branches and stash entries that an allowed command changes."""
        self._successes: dict[Command, bool | None] = {}

    def play(self, commands: Iterable[Command], is_allowed: Callable[[Command], bool]) -> None:
        """A command whose condition cannot be told is taken to run, unless it is a script's."""
        for command in commands:
            conditions = [(self._successes.get(each), wanted) for each, wanted in command.runs_if]
            if unmet := [success for success, wanted in conditions if success not in (None, wanted)]:
                self._successes[command] = unmet[0]
                continue
            is_certain = all(each is not None for each, _ in conditions)
            if command.is_in_script and any(self._is_unsure(each) for each, _ in command.runs_if):
                continue
            earlier = self._everything() if is_allowed(command) else None
            success = self._play(command)
            self._successes[command] = success if is_certain else None
            if earlier is not None:
                self.excused.update(name for name, _ in earlier ^ self._everything())

    def saved_hashes(self) -> set[str]:
        return self.disk.packed_hashes().union(*(git.saved_hashes() for git in self.repositories.values()))

    def places_in_git(self) -> dict[str, PlacesInGit]:
        return {top: PlacesInGit(git.after.keepers, git.keeps_index) for top, git in self.repositories.items()}

    def _is_unsure(self, condition: Command) -> bool:
        is_test = condition.name in ("test", "[") or not condition.name or not condition.words[0].known
        return is_test and self._successes.get(condition) is None

    def _play(self, command: Command) -> bool | None:
        disk, redirects = self.disk, list(file_effects.of_redirects(command, self.disk))
        for effect in redirects:  # The shell empties these first, which is why `sort f > f` loses f.
            if effect.verb in (Verb.OVERWRITE, Verb.COMPOSE):
                disk.apply(replace(effect, text=lambda _: b""))
        for effect in redirects:
            disk.apply(effect)
        deleted, has_failed, is_unmatched = [], False, self._has_unmatched_pattern(command)
        for effect in table.effects_of(command, disk):
            if effect.source and is_unmatched:
                return False
            if effect.verb is Verb.DELETE and effect.spares is None:
                deleted.append(effect.path)
            elif not disk.apply(effect):
                has_failed = True
        disk.remove(deleted)
        if table.kind_of(command) is Kind.GIT:
            # Wherever a `cd` that we cannot follow leads, it is likely to be in the same repository.
            command = command if command.cwd else replace(command, cwd=self._start)
            if git := self._git_at(command.cwd):
                play_git(command, git, self._play)
        elif command.name == "patch":
            play_patch(command, disk)
        return False if has_failed else would_succeed(command, disk)

    def _has_unmatched_pattern(self, command: Command) -> bool:
        """Then zsh makes no copy. What deletes is still played, since a person's options may let it run."""
        strict = (word for word in command.words if word.pattern and word.known and "N" not in word.qualifiers)
        return any(not self.disk.paths(command, [word]) for word in strict)

    def _git_at(self, folder: str | None) -> ForeseenGit | None:
        if folder is None or not os.path.isdir(folder) or not (found := Repository(os.path.realpath(folder)).top()):
            return None
        if (top := str(found)) not in self.repositories and (refs := self._refs_in(top)):
            self.repositories[top] = ForeseenGit(top, refs, self.disk)
        return self.repositories.get(top)

    def _everything(self) -> set[tuple[str, object]]:
        found: set[tuple[str, object]] = {*self.disk.after.items()}
        found.update((folder, None) for folder in self.disk.removed_repositories)
        for git in self.repositories.values():
            found.update((commit, name) for name, commit in git.before.tips.items() if git.tips.get(name) != commit)
            found.update((commit, None) for commit in git.before.stashes if commit not in git.stashes)
        return found
