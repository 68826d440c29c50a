"""The disk as a command line would leave it. Nothing is written there, and every path is absolute."""

import fnmatch
import os
from collections.abc import Iterable

from anchorwatch.analysis.shell import Command, Word
from anchorwatch.anchors.losses.effects import paths_of
from anchorwatch.anchors.losses.reach import MOST_FILES, Reach
from anchorwatch.model.clock import Deadline
from anchorwatch.model.records import ABSENT, FileState
from anchorwatch.workspace.paths import record_path
from anchorwatch.workspace.tree import OutOfTime

_UNKNOWN_CONTENT = "foreseen"


class ForeseenDisk:
    def __init__(self, reach: Reach, deadline: Deadline) -> None:
        self.deadline = deadline
        self._reach, self._observer = reach, reach.observer
        self.before: dict[str, FileState] = {}
        self.after: dict[str, FileState] = {}
        self.folders: dict[str, bool] = {}
        """Those that the line makes (True) or removes (False)."""
        self.packed: dict[str, set[str]] = {}
        """The hashes in each archive that the line makes. The empty name is a place that its words do not reveal."""
        self.removed_repositories: list[str] = []
        self.is_whole = True
        """False once a folder was too large to list in time."""

    def state(self, path: str) -> FileState:
        if path not in self.before:
            self.before[path] = self._observer.capture(record_path(self._observer.root, path))
        return self.after.get(path, self.before[path])

    def content(self, path: str) -> bytes | None:
        """None if it cannot be told."""
        return self._observer.content(self.state(path))

    def is_folder(self, path: str) -> bool:
        return self.folders.get(path, os.path.isdir(path))

    def exists(self, path: str) -> bool:
        if path in self.after and path not in self.folders:
            return self.after[path].exists
        return self.folders.get(path, os.path.lexists(path))

    def paths(self, command: Command, words: Iterable[Word]) -> list[str]:
        """What the words reach, with wildcards matched against the files that the line has made or removed too."""
        found = []
        for word in words:
            matches = paths_of(command, [word])
            if word.pattern and command.cwd:
                pattern = os.path.normpath(os.path.join(command.cwd, word.pattern))
                made = (path for path in fnmatch.filter(self.after, pattern) if path.count("/") == pattern.count("/"))
                matches = sorted(filter(self.exists, {*matches, *made}))
            found += matches
        return found

    def files_in(self, path: str) -> list[str]:
        """The file itself, or those below a folder that could be someone's work."""
        if not self.is_folder(path) or os.path.islink(path):
            return [path] if self.exists(path) else []
        files = {each for each in self.after if each.startswith(f"{path}/")}
        try:
            for file in self._reach.files_below(path, self.deadline):
                if len(files) >= MOST_FILES or self.deadline.passed:
                    raise OutOfTime
                if "/.git/" not in file:
                    self.state(file)
                    files.add(file)
        except OutOfTime:
            self.is_whole = False
        return sorted(filter(self.exists, files))

    def put(self, path: str, state: FileState) -> None:
        self.state(path)
        self.after[path] = state

    def write(self, path: str, content: bytes | None) -> None:
        """None is content that only running the command would reveal."""
        if content is None:
            self.state(path)
            self.put(path, FileState(_UNKNOWN_CONTENT, size=max(self.before[path].size, 1)))
        else:
            self.put(path, self._observer.copier.foresee(path, content))

    def remove(self, path: str) -> None:
        known = len(self._reach.repositories)
        for file in self.files_in(path):
            self.put(file, ABSENT)
        self.removed_repositories += self._reach.repositories[known:]
        if self.is_folder(path):
            self.folders[path] = False

    def make_folder(self, path: str) -> None:
        while not self.is_folder(path):
            self.folders[path] = True
            path = os.path.dirname(path)

    def pack(self, archive: str, source: str) -> None:
        self.packed.setdefault(archive, set()).update(self.state(file).hash for file in self.files_in(source))

    def packed_hashes(self) -> set[str]:
        return {
            each for archive, hashes in self.packed.items() if not archive or self.exists(archive) for each in hashes
        }
