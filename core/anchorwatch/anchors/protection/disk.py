"""The disk as a command line would leave it. Nothing is written, there or in the store."""

import fnmatch
import itertools
import os
from collections.abc import Callable, Iterable

from anchorwatch.anchors.losses.reach import walk
from anchorwatch.model.clock import Deadline
from anchorwatch.model.records import ABSENT, FileState
from anchorwatch.shell.parsing import Command, Word
from anchorwatch.shell.programs.disk import Disk
from anchorwatch.shell.programs.effects import Effect, Verb
from anchorwatch.workspace.fingerprint import LARGEST_READ, read_file, state_of
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.tree import OutOfTime

MOST_AT_STAKE = 300
"""Of the files that one step would remove, the likeliest to be someone's only copy are judged, and no more."""
_UNKNOWN_CONTENT = "foreseen"
_MOST_BYTES_REMEMBERED = 64 * 1024 * 1024


class ForeseenDisk(Disk):
    def __init__(self, deadline: Deadline, matters: Callable[[str], bool], rank: Callable[[str], int]) -> None:
        """`matters`: whether a folder can hold anyone's work. `rank`: lowest for files likely to be someone else's."""
        super().__init__(deadline)
        self._matters, self._rank = matters, rank
        self.before: dict[str, FileState] = {}
        self.after: dict[str, FileState] = {}
        self.passed_over: set[str] = set()
        """Files that would go or change, and were too many to judge. None of them can count as a copy."""
        self.contents: dict[str, bytes] = {}
        """By hash."""
        self.packed: dict[str, set[str]] = {}
        """The hashes in each archive that the line makes. The empty name is a place that its words do not reveal."""
        self.removed_repositories: list[str] = []
        self._bytes_left = _MOST_BYTES_REMEMBERED

    def state(self, path: str) -> FileState:
        if path not in self.before:
            largest = min(LARGEST_READ, max(self._bytes_left, 0))
            self.before[path] = self._remember(*read_file("", path, largest, largest))
        return self.after.get(path, self.before[path])

    def content(self, path: str) -> bytes | None:
        state = self.state(path)
        return self.contents.get(state.hash) if state.exists else b""

    def exists(self, path: str) -> bool:
        return self.after[path].exists if path in self.after and path not in self.folders else super().exists(path)

    def paths(self, command: Command, words: Iterable[Word]) -> list[str]:
        """With wildcards matched against the files that the line has made or removed too."""
        found = []
        for word in words:
            matches = super().paths(command, [word])
            if word.pattern and command.cwd:
                pattern = os.path.normpath(os.path.join(command.cwd, word.pattern))
                made = (path for path in fnmatch.filter(self.after, pattern) if path.count("/") == pattern.count("/"))
                matches = sorted(filter(self.exists, {*matches, *made}))
            found += matches
        return found

    def apply(self, effect: Effect) -> bool:
        """False if it would fail."""
        path = effect.path
        if effect.verb is Verb.DELETE:
            self.remove([path], effect.spares)
        elif effect.verb is Verb.MAKE_FOLDER:
            self.make_folder(path)
        elif effect.verb is Verb.ARCHIVE:
            return self._pack(path, effect.source)
        elif effect.source:
            self._copy(effect)
        elif effect.verb in (Verb.OVERWRITE, Verb.COMPOSE, Verb.APPEND):
            if self.is_folder(path) or not self.is_folder(os.path.dirname(path)):
                return False
            text = effect.text(self) if effect.text else None
            if effect.verb is not Verb.APPEND:
                self.write(path, text)
            elif (old := self.content(path)) is not None:
                self.write(path, old + (text or b""))
        return True

    def put(self, path: str, state: FileState) -> None:
        self.state(path)
        self.after[path] = state

    def write(self, path: str, content: bytes | None) -> None:
        """None is content that only running the command would reveal."""
        if content is None:
            self.state(path)
            self.put(path, FileState(_UNKNOWN_CONTENT, size=max(self.before[path].size, 1)))
        else:
            self.put(path, self._remember(state_of(path, content), content))

    def remove(self, paths: Iterable[str], spares: Callable[[str], bool] | None = None) -> None:
        files = []
        for path in paths:
            files += self._files_in(path, self.removed_repositories if spares is None else [])
            if spares is None and self.is_folder(path) and not os.path.islink(path):
                self.folders[path] = False
        for file in self._likeliest_at_stake([each for each in files if not (spares and spares(each))]):
            self.put(file, ABSENT)

    def choose(self, files: Iterable[str]) -> list[str]:
        """The ones to judge, when a step takes too many files."""
        ranked = sorted(sorted(files), key=self._rank)
        self.passed_over.update(ranked[MOST_AT_STAKE:])
        return ranked[:MOST_AT_STAKE]

    def packed_hashes(self) -> set[str]:
        return {
            each for archive, hashes in self.packed.items() if not archive or self.exists(archive) for each in hashes
        }

    def _files_in(self, path: str, repositories: list[str]) -> list[str]:
        """The file itself, or those below a folder that could be someone's work."""
        if not self.is_folder(path) or os.path.islink(path):
            return [path] if self.exists(path) else []
        files = {each for each in self.after if each.startswith(f"{path}/")}
        try:
            for found in walk(path, self.deadline) if self._matters(path) else ():
                if found.is_repository:
                    repositories.append(found.path)
                elif not found.is_folder and not found.path.endswith("/.git"):
                    files.add(found.path)
        except OutOfTime:
            self.is_whole = False
        return sorted(each for each in files if self.after.get(each) != ABSENT)

    def _likeliest_at_stake(self, files: list[str]) -> list[str]:
        if len(files) <= MOST_AT_STAKE:
            return files
        tops = {Repository(folder).top() for folder in {os.path.dirname(file) for file in files}}
        committed = {f"{top}/{name}" for top in tops if top for name in _committed(Repository(str(top)))}
        moved = [file for file in files if file in self.after]
        unsaved = (file for file in files if file not in committed and file not in self.after)
        return [*moved, *self.choose(unsaved)]

    def _copy(self, effect: Effect) -> None:
        source, place = effect.source, effect.path
        for file in self._files_in(source, []):
            if self.deadline.passed:
                self.is_whole = False
                break
            copy = place + file.removeprefix(source)
            if not (effect.spares and effect.spares(copy)):
                self.put(copy, self.state(file))
                if effect.moves:
                    self.put(file, ABSENT)
        if self.is_folder(source):
            self.make_folder(place)
            self.folders[source] = not effect.moves

    def _pack(self, archive: str, source: str) -> bool:
        if archive and not self.is_folder(os.path.dirname(archive)):
            return False
        files = itertools.takewhile(lambda _: not self.deadline.passed, self._files_in(source, []))
        self.packed.setdefault(archive, set()).update(self.state(file).hash for file in files)
        if archive:
            self.write(archive, None)
        return True

    def _remember(self, state: FileState, content: bytes | None) -> FileState:
        if content is not None and state.hash not in self.contents:
            self.contents[state.hash] = content
            self._bytes_left -= len(content)
        return state


def _committed(repository: Repository) -> set[str]:
    return repository.tracked().difference(repository.edited())
