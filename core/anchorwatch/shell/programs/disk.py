"""The disk as a command line finds it. Nothing is written there, and every path is absolute."""

import itertools
import os
from collections.abc import Iterable

from anchorwatch.model.clock import Deadline
from anchorwatch.model.file_names import LONGEST_PATH, real_path, stored_name
from anchorwatch.shell.parsing import Command, Word
from anchorwatch.shell.programs import wildcards
from anchorwatch.workspace.fingerprint import LARGEST_READ, read_file

_MOST_MATCHES = 100_000


class Disk:
    def __init__(self, deadline: Deadline) -> None:
        self.deadline = deadline
        self.folders: dict[str, bool] = {}
        """Those that the line makes (True) or removes (False)."""
        self.is_whole = True
        """False once something could not be listed in time."""

    def content(self, path: str) -> bytes | None:
        """None if it cannot be told."""
        state, content = read_file("", os.path.realpath(path), LARGEST_READ, LARGEST_READ)
        return content if state.exists else b""

    def is_folder(self, path: str) -> bool:
        return self.folders.get(path, os.path.isdir(path))

    def exists(self, path: str) -> bool:
        return self.folders.get(path, os.path.lexists(path))

    def make_folder(self, path: str) -> None:
        while not self.is_folder(path):
            self.folders[path] = True
            path = os.path.dirname(path)

    def paths(self, command: Command, words: Iterable[Word]) -> list[str]:
        """What these words reach, as the disk spells it. Links are resolved in all but the last name, as `rm` would."""
        found: list[str] = []
        for word in words:
            is_a_path = 0 < len(word) <= LONGEST_PATH and word.known and "\0" not in word
            if not is_a_path or (command.cwd is None and not os.path.isabs(word)):
                continue
            real_folders: dict[str, str] = {}
            for name in self.names(command, word):
                folder, name = os.path.split(os.path.join(command.cwd or "", name))
                real = real_folders.get(folder) or real_folders.setdefault(folder, real_path(folder))
                found.append(os.path.normpath(os.path.join(real, stored_name(real, name))))
        return found

    def names(self, command: Command, word: Word) -> list[str]:
        """What the shell makes of a word: itself, or all that its wildcards match."""
        if not word.pattern:
            return [word]
        names = list(itertools.islice(wildcards.matches(word, command.cwd, self.deadline), _MOST_MATCHES))
        self.is_whole &= "**" not in word.pattern or not self.deadline.passed
        return names
