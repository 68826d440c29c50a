"""Playing a whole command line, in order, without running it."""

import os
from collections.abc import Callable, Iterable

from anchorwatch.analysis.shell import Command
from anchorwatch.anchors.foresight.disk import ForeseenDisk
from anchorwatch.anchors.foresight.file_commands import play_program, play_redirects
from anchorwatch.anchors.foresight.git_commands import play_git
from anchorwatch.anchors.foresight.git_state import ForeseenGit
from anchorwatch.anchors.losses import programs
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.refs import Refs


class ForeseenLine:
    def __init__(self, disk: ForeseenDisk, refs_in: Callable[[str], Refs | None]) -> None:
        self.disk, self._refs_in = disk, refs_in
        self.repositories: dict[str, ForeseenGit] = {}
        self.excused: set[str] = set()
        """The files, repositories, branches and stash entries that an allowed command changes."""
        self._successes: dict[Command, bool | None] = {}

    def play(self, commands: Iterable[Command], is_allowed: Callable[[Command], bool]) -> None:
        """A command whose condition cannot be told is taken to run."""
        for command in commands:
            conditions = [(self._successes.get(each), wanted) for each, wanted in command.runs_if]
            if unmet := [success for success, wanted in conditions if success not in (None, wanted)]:
                self._successes[command] = unmet[0]
                continue
            earlier = self._everything() if is_allowed(command) else None
            success = self._play(command)
            self._successes[command] = success if all(each is not None for each, _ in conditions) else None
            if earlier is not None:
                self.excused.update(name for name, _ in earlier ^ self._everything())

    def saved_hashes(self) -> set[str]:
        return self.disk.packed_hashes().union(*(git.saved_hashes() for git in self.repositories.values()))

    def outdated_revisions(self) -> set[str]:
        outdated: set[str] = set()
        for git in self.repositories.values():
            dropped = git.before.stashes.keys() - git.after.stashes.keys()
            outdated |= {*git.outdated, *dropped, *(f"{commit}^3" for commit in dropped)}
        return outdated

    def _play(self, command: Command) -> bool | None:
        play_redirects(command, self.disk)
        if command.name != "git":
            return play_program(command, self.disk)
        if not programs.only_reads(command) and (git := self._git_at(command.cwd)):
            play_git(command, git)
        return None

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
