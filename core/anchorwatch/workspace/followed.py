"""Which files are followed: all but ignored ones, and within limits the ignored ones that nothing regenerates."""

import contextlib
import os
from collections.abc import Iterable

from anchorwatch.analysis.regenerable import is_regenerable_folder, is_tool_file
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.ignore import IgnoreRules

MOST_IN_AN_IGNORED_FOLDER = 2000
MOST_IGNORED_FILES = 20_000
MOST_IGNORED_BYTES = 256 * 1024 * 1024
_MADE_BY_A_TOOL = ("CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt", "conda-meta")


class FollowRules:
    def __init__(self, repository: Repository, own_folders: Iterable[str], largest_copied: float) -> None:
        self._never = set(own_folders)
        self.git = IgnoreRules(repository, self._never)
        self._repository, self._root, self._largest_copied = repository, repository.workspace, largest_copied
        self._walked: dict[str, bool] = {"": True}
        self._regenerable: dict[str, bool] = {"": False}
        self._admitted: set[str] = set()
        self._admitted_bytes = 0

    def skips(self, path: str) -> bool:
        if path in self._admitted or not self.git.ignores(path):
            return False
        folder, _, name = path.rpartition("/")
        if os.path.isabs(path) or name == ".git" or is_tool_file(name) or not self._wants(folder):
            return True
        if len(self._admitted) >= MOST_IGNORED_FILES or self._admitted_bytes >= MOST_IGNORED_BYTES:
            return True
        self._admitted.add(path)
        with contextlib.suppress(OSError, ValueError):
            size = os.lstat(f"{self._root}/{path}").st_size
            self._admitted_bytes += size if size <= self._largest_copied else 0
        return False

    def walks(self, folder: str) -> bool:
        return self.git.walks(folder) or self._wants(folder)

    def is_regenerable(self, path: str) -> bool:
        """Whether it is a dependency, build output, a cache or a log. Give a folder with a final slash."""
        folder, _, name = path.rpartition("/")
        return is_tool_file(name) or self._is_regenerable_folder(folder)

    def _is_regenerable_folder(self, folder: str) -> bool:
        if folder not in self._regenerable:
            parent, _, name = folder.rpartition("/")
            ignored = self.git.ignores_folder(folder)
            by_name = is_regenerable_folder(name, ignored=ignored) and (ignored or not self._has_tracked_files(folder))
            by_marker = any(os.path.lexists(f"{self._root}/{folder}/{marker}") for marker in _MADE_BY_A_TOOL)
            self._regenerable[folder] = self._is_regenerable_folder(parent) or by_name or by_marker
        return self._regenerable[folder]

    def _has_tracked_files(self, folder: str) -> bool:
        return bool(self._repository.run("--literal-pathspecs", "ls-files", "--", folder))

    def _wants(self, folder: str) -> bool:
        """Whether the ignored files in this folder are followed."""
        if folder not in self._walked:
            parent, _, name = folder.rpartition("/")
            wanted = name != ".git" and folder not in self._never and self._wants(parent)
            if wanted and self.git.ignores_folder(folder):
                is_outermost = not self.git.ignores_folder(parent)
                wanted = not self._is_regenerable_folder(folder) and not self._is_checkout(folder)
                wanted = wanted and (not is_outermost or self._is_small(folder))
            self._walked[folder] = wanted
        return self._walked[folder]

    def _is_checkout(self, folder: str) -> bool:
        return os.path.lexists(f"{self._root}/{folder}/.git")

    def _is_small(self, folder: str) -> bool:
        count, waiting = 0, [f"{self._root}/{folder}"]
        while waiting:
            with contextlib.suppress(OSError, ValueError), os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    if (count := count + 1) > MOST_IN_AN_IGNORED_FOLDER:
                        return False
                    if entry.is_dir(follow_symlinks=False) and not is_regenerable_folder(entry.name, ignored=True):
                        waiting.append(entry.path)
        return True
