"""Copying, before a command runs, the files that it would destroy and that nothing follows."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from anchorwatch.analysis.regenerable import is_regenerable, is_regenerable_folder, is_tool_file, is_usual_output
from anchorwatch.anchors.losses.deed import Deed
from anchorwatch.anchors.losses.effects import Effect, Verb
from anchorwatch.model.clock import Deadline
from anchorwatch.model.records import ABSENT, Change, FileState
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.observer import Observer
from anchorwatch.workspace.paths import is_scratch, record_path
from anchorwatch.workspace.tree import OutOfTime

MOST_FILES = 10_000
_SYSTEM_FOLDERS = ("/dev/", "/proc/", "/sys/")


@dataclass
class Reach:
    observer: Observer
    deed: Deed
    is_ours: Callable[[int], bool]
    """Whether the session wrote a file that last changed at this moment."""
    copies: frozenset[str] = frozenset()
    """Where the session has copied or moved things. These count even in a temporary folder."""
    before: dict[str, FileState] = field(default_factory=dict)
    own: set[str] = field(default_factory=set)
    repositories: list[str] = field(default_factory=list)
    """The `.git` folders that would go, and that hold the only copy of some commit."""
    gaps: dict[str, str] = field(default_factory=dict)
    """By path: why not all of it could be copied."""

    def copy(self, deadline: Deadline) -> None:
        for effect in self.deed.effects.items:
            if effect.verb in (Verb.READ, Verb.ARCHIVE) or not self._matters(effect.path):
                continue
            path = record_path(self.deed.root, effect.path)
            try:
                for file in self._files(effect, deadline):
                    if len(self.before) >= MOST_FILES:
                        self.gaps[path] = f"it has more than {MOST_FILES:,} files"
                        break
                    self._copy(file, deadline)
            except OutOfTime:
                self.gaps[path] = "the deadline passed"

    def changes(self) -> list[Change]:
        """What has become of the copied files."""
        found = (Change(path, state, self.observer.capture(path)) for path, state in self.before.items())
        return [change for change in found if not change.before.same_as(change.after)]

    def files_below(self, folder: str, deadline: Deadline) -> Iterator[str]:
        """The files that deleting this folder puts at stake, followed or not. Raises OutOfTime."""
        return self._walk(folder, deadline) if self._matters(folder) else iter(())

    def is_own(self, absolute: str) -> bool:
        try:
            return self.is_ours(os.lstat(absolute).st_ctime_ns) or is_scratch(self.deed.root, absolute)
        except (OSError, ValueError):
            return False

    def _matters(self, absolute: str) -> bool:
        if absolute.startswith(_SYSTEM_FOLDERS):
            return False
        if is_scratch(self.deed.root, absolute):
            return any(f"{copy}/".startswith(f"{absolute}/") for copy in self.copies)
        path = record_path(self.deed.root, absolute)
        return path.endswith(".git") or not self.observer.is_regenerable(
            f"{path}/" if os.path.isdir(absolute) else path
        )

    def _files(self, effect: Effect, deadline: Deadline) -> Iterator[str]:
        if not _is_folder(effect.path):
            yield effect.path
        elif effect.verb in (Verb.DELETE, Verb.CLEAN):
            yield from self._walk(effect.path, deadline)
        elif _is_folder(effect.source):
            yield from (effect.path + each.removeprefix(effect.source) for each in _below(effect.source, deadline))

    def _walk(self, folder: str, deadline: Deadline) -> Iterator[str]:
        if os.path.basename(folder) == ".git":
            self.repositories.append(folder)
            yield from _below(folder, deadline, everything=True)
            return
        if os.path.lexists(dot_git := f"{folder}/.git"):
            # A linked work tree or a submodule keeps its commits elsewhere.
            if folder != self.deed.root and (not _is_folder(dot_git) or _is_pushed(Repository(folder))):
                yield from self._unsaved_in(folder, deadline)
                return
            yield from self._walk(dot_git, deadline) if _is_folder(dot_git) else ()
        for entry in _entries(folder, deadline):
            if not entry.is_dir(follow_symlinks=False):
                yield entry.path
            elif entry.name != ".git" and self._matters(entry.path):
                yield from self._walk(entry.path, deadline)

    def _unsaved_in(self, worktree: str, deadline: Deadline) -> Iterator[str]:
        repository = Repository(worktree)
        edited = repository.names("diff", "-z", "--name-only", "--no-ext-diff", "HEAD")
        untracked = repository.names("ls-files", "-z", "--others", "--exclude-standard")
        self.deed.safe.update(
            record_path(self.deed.root, f"{worktree}/{each}") for each in repository.tracked() - {*edited}
        )
        yield from (f"{worktree}/{name}" for name in (*edited, *untracked) if not is_regenerable(name, ignored=False))
        for name in repository.names("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"):
            if not is_regenerable(name, ignored=True):
                files = _below(f"{worktree}/{name[:-1]}", deadline) if name.endswith("/") else [f"{worktree}/{name}"]
                yield from (file for file in files if not is_usual_output(file.removeprefix(worktree)))

    def _copy(self, absolute: str, deadline: Deadline) -> None:
        path = record_path(self.deed.root, absolute)
        if path in self.before or self.observer.sweeps(path):
            return
        if "/.git/" not in absolute and is_tool_file(os.path.basename(path)):
            return
        if deadline.passed:
            raise OutOfTime
        if not os.path.lexists(absolute):
            self.before[path] = ABSENT
            return
        self.before[path] = self.observer.capture(path)
        if self.is_own(absolute):
            self.own.add(path)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _entries(folder: str, deadline: Deadline) -> list[os.DirEntry[str]]:
    if deadline.passed:
        raise OutOfTime
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def _below(folder: str, deadline: Deadline, everything: bool = False) -> Iterator[str]:
    for entry in _entries(folder, deadline):
        if not entry.is_dir(follow_symlinks=False):
            yield entry.path
        elif everything or not (entry.name == ".git" or is_regenerable_folder(entry.name, ignored=False)):
            yield from _below(entry.path, deadline, everything)


def _is_pushed(repository: Repository) -> bool:
    return repository.lines("rev-list", "-n", "1", "--all", "--not", "--remotes", "--tags") == []
