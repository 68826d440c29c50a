"""Which files are followed: all of them, but for git's own and the untracked ones in a folder that a tool owns.

A document or script that lies in the margin of an environment, such as `.venv/notes.md`, is followed all the same.
"""

import os
from collections.abc import Iterable

from anchorwatch.workspace.copier import Priority
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.ignore import IgnoreRules
from anchorwatch.workspace.tool_output import is_left_by_a_person, is_likely_output, is_margin, is_tool_owned

MOST_IGNORED_FILES = 200_000
"""Each followed file takes some 400 bytes of memory."""


class FollowRules:
    def __init__(self, repository: Repository, own_folders: Iterable[str]) -> None:
        """`own_folders` are never followed."""
        self._never = set(own_folders)
        self.git = IgnoreRules(repository, self._never)
        self.overfull: set[str] = set()
        """The folders with ignored files that were too many to follow."""
        self._repository, self._root = repository, repository.workspace
        self._walked: dict[str, bool] = {"": True}
        self._admitted: set[str] = set()

    def skips(self, path: str) -> bool:
        if path in self._admitted or not self.git.ignores(path):
            return False
        folder, _, name = path.rpartition("/")
        if os.path.isabs(path) or name == ".git" or not (self._wants(folder) or self._is_stray(folder, name)):
            return True
        if len(self._admitted) >= MOST_IGNORED_FILES:
            self.overfull.add(folder)
            return True
        self._admitted.add(path)
        return False

    def walks(self, folder: str) -> bool:
        return self.git.walks(folder) or self._wants(folder) or self._is_margin(folder)

    def forget(self, path: str) -> None:
        """The file or folder is gone, and another may come in its place."""
        self._admitted.discard(path)
        self._walked.pop(path, None)

    def is_likely_output(self, path: str) -> bool:
        return path not in self.git.tracked and is_likely_output(path, ignored=self.git.ignores(path))

    def priority(self, path: str) -> Priority:
        """Of a file that is not known to be committed."""
        if not self.git.ignores(path):
            return Priority.UNSAVED
        return Priority.OUTPUT if is_likely_output(path, ignored=True) else Priority.IGNORED

    def _wants(self, folder: str) -> bool:
        """Whether the ignored files in this folder are followed."""
        if folder not in self._walked:
            parent, _, name = folder.rpartition("/")
            wanted = name != ".git" and folder not in self._never and self._wants(parent)
            if wanted and self.git.ignores_folder(folder):
                absolute = f"{self._root}/{folder}"
                wanted = not is_tool_owned(absolute) and not self._is_worktree(absolute)
            self._walked[folder] = wanted
        return self._walked[folder]

    def _is_stray(self, folder: str, name: str) -> bool:
        return is_left_by_a_person(name) and self._is_margin(folder)

    def _is_margin(self, folder: str) -> bool:
        """Of an environment that lies in a followed folder."""
        parent, _, name = folder.rpartition("/")
        is_near = self._wants(parent) or ("node_modules" not in folder and self._wants(parent.rpartition("/")[0]))
        return is_near and name != ".git" and folder not in self._never and is_margin(f"{self._root}/{folder}")

    def _is_worktree(self, folder: str) -> bool:
        """It is followed as a tree of its own."""
        return os.path.isfile(f"{folder}/.git") and Repository(folder).shares_history_with(self._repository)
