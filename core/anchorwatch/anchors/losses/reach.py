"""Holding, before a command runs, the files that its words put at stake and that no tree follows."""

import contextlib
import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from anchorwatch.anchors.deed import Deed
from anchorwatch.model.clock import Deadline
from anchorwatch.model.records import ABSENT, Change, FileState
from anchorwatch.shell.programs.effects import WRITES, Effect, Verb
from anchorwatch.shell.programs.table import Kind
from anchorwatch.workspace.fingerprint import LARGEST_READ
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_folder import GitFolder, GitSnapshot
from anchorwatch.workspace.holds import SMALL, Hold, hold
from anchorwatch.workspace.observer import Observer
from anchorwatch.workspace.paths import is_folder, is_scratch, is_too_broad, record_path
from anchorwatch.workspace.tool_output import is_left_by_a_person, is_margin, is_tool_owned
from anchorwatch.workspace.tree import OutOfTime
from anchorwatch.workspace.unsaved_paths import unsaved_paths

MOST_FILES = 100_000
_MOST_MENTIONED = 1000
_SYSTEM_FOLDERS = ("/dev/", "/proc/", "/sys/")


class Found(NamedTuple):
    path: str
    is_folder: bool = False
    is_repository: bool = False


def walk(folder: str, deadline: Deadline) -> Iterator[Found]:
    """The folder and all in it, but not what is in a `.git` folder or one that a tool owns. Raises OutOfTime."""
    waiting = [folder]
    while waiting:
        if deadline.passed:
            raise OutOfTime
        folder = waiting.pop()
        if os.path.basename(folder) == ".git":
            yield Found(folder, is_repository=True)
        elif not is_tool_owned(folder):
            yield Found(folder, is_folder=True)
            entries = []
            with contextlib.suppress(OSError), os.scandir(folder) as listing:
                entries = list(listing)
            # Hidden folders come last: in a home folder they are mostly caches.
            waiting += sorted(each.path for each in entries if each.is_dir(follow_symlinks=False))
            yield from (Found(each.path) for each in entries if not each.is_dir(follow_symlinks=False))
        else:
            yield from _strays(folder)


def _strays(folder: str) -> Iterator[Found]:
    """What a person has left in the margins of an environment."""
    with contextlib.suppress(OSError):
        for entry in list(os.scandir(folder)) if is_margin(folder) else ():
            if entry.is_dir(follow_symlinks=False):
                yield from _strays(entry.path)
            elif is_left_by_a_person(entry.name):
                yield Found(entry.path)


@dataclass
class Reach:
    observer: Observer
    deed: Deed
    is_ours: Callable[[int], bool]
    """Whether the session wrote a file that last changed at this moment."""
    copies: frozenset[str] = frozenset()
    """Where the session has copied or moved things. These count even in a temporary folder."""
    own: set[str] = field(default_factory=set)
    repositories: list[GitSnapshot] = field(default_factory=list)
    gaps: dict[str, str] = field(default_factory=dict)
    """By path: why not all of it could be held."""
    doomed: set[str] = field(default_factory=set)
    """The files that the command's words would delete or replace."""
    _before: dict[str, Hold | FileState] = field(default_factory=dict)
    _folders: dict[str, int] = field(default_factory=dict)
    _changed: list[str] = field(default_factory=list)

    def keep(self, deadline: Deadline) -> None:
        suspected = (Effect(Verb.MENTION, path) for path in self.deed.suspected)
        for effect in (*self.deed.of(*WRITES), *self._of_git(), *self.deed.of(Verb.MENTION), *suspected):
            if effect.verb is Verb.MENTION and not self._is_the_users(effect.path):
                continue
            try:
                self._keep(effect, deadline)
            except OutOfTime:
                if effect.verb is not Verb.MENTION:
                    why = "the deadline passed" if deadline.passed else f"it has more than {MOST_FILES:,} files"
                    self.gaps[record_path(self.deed.root, effect.path)] = why

    def close(self) -> bool:
        """Note what has changed, now that the command is over. Returns whether anything has."""
        self._changed = [path for path, before in self._before.items() if not self._is_as_held(path, before)]
        return bool(self._changed)

    def changes(self) -> list[Change]:
        """This copies what was only held, so it may take long."""
        copier, found = self.observer.copier, []
        for path in self._changed:
            held = self._before[path]
            before = copier.take_held(path, held) if isinstance(held, Hold) else held
            found.append(Change(path, before, copier.capture(path)))
        self._before.clear()
        return [change for change in found if not change.before.same_as(change.after)]

    def folders(self) -> dict[str, int]:
        """Those that are gone or have another mode, each with its earlier mode."""
        now = {folder: _status(folder) for folder in self._folders}
        return {
            record_path(self.deed.root, folder): mode
            for folder, mode in self._folders.items()
            if (status := now[folder]) is None or stat.S_IMODE(status.st_mode) != mode
        }

    def is_own(self, absolute: str) -> bool:
        status = _status(absolute)
        return status is not None and (self.is_ours(status.st_ctime_ns) or is_scratch(self.deed.root, absolute))

    def matters(self, absolute: str) -> bool:
        if absolute.startswith(_SYSTEM_FOLDERS):
            return False
        if is_scratch(self.deed.root, absolute):
            return any(f"{copy}/".startswith(f"{absolute}/") for copy in self.copies)
        return True

    def _is_the_users(self, absolute: str) -> bool:
        home, beside = os.path.realpath(os.path.expanduser("~")), os.path.dirname(self.deed.root)
        is_near = absolute.startswith((f"{home}/", f"{beside}/")) and not is_too_broad(absolute)
        return is_near and not f"{self.deed.root}/".startswith(f"{absolute}/")

    def _of_git(self) -> Iterator[Effect]:
        """In a repository that no tree follows, git may discard anything that is unsaved."""
        for folder in self.deed.runs_in(Kind.GIT):
            top = Repository(folder).top()
            if top and not self.observer.coverage.watches(folder) and self.matters(folder):
                unsaved = unsaved_paths(Repository(str(top)))
                yield from (Effect(Verb.OVERWRITE, f"{top}/{name}") for name in unsaved.files)
                yield from (Effect(Verb.DELETE, f"{top}/{name}") for name in (*unsaved.folders, ".git"))

    def _keep(self, effect: Effect, deadline: Deadline) -> None:
        path = effect.path
        if not self.matters(path):
            return
        if not is_folder(path):
            self._hold(path, effect.verb)
        elif self.observer.coverage.sweeps_below(path):
            return
        elif effect.verb in (Verb.DELETE, Verb.MENTION):
            self._hold_all(path, effect.verb, deadline)
        elif is_folder(effect.source):
            for found in walk(effect.source, deadline):
                self._hold(path + found.path.removeprefix(effect.source), effect.verb)

    def _hold_all(self, folder: str, verb: Verb, deadline: Deadline) -> None:
        most = MOST_FILES if verb is Verb.DELETE else len(self._before) + _MOST_MENTIONED
        store = os.path.join(os.path.realpath(self.observer.copier.home), "")
        for found in walk(folder, deadline):
            if len(self._before) >= most or deadline.passed:
                raise OutOfTime
            if f"{found.path}/".startswith(store):
                continue
            if found.is_repository:
                self.repositories.append(GitFolder(found.path, self.observer.copier.home).snapshot(deadline))
                self.own.update([found.path] if self.is_own(f"{found.path}/config") else [])
            elif not found.is_folder:
                self._hold(found.path, verb)
            elif status := _status(found.path):
                self._folders[found.path] = stat.S_IMODE(status.st_mode)

    def _hold(self, absolute: str, verb: Verb) -> None:
        path = record_path(self.deed.root, absolute)
        is_held = isinstance(earlier := self._before.get(path), FileState) or (earlier and earlier.is_frozen)
        if is_held or self.observer.coverage.sweeps(path) or is_folder(absolute):
            return
        if (status := _status(absolute)) is None:
            self._before[path] = ABSENT
            return
        in_memory_to = SMALL if verb is Verb.DELETE else LARGEST_READ // (8 if verb is Verb.MENTION else 1)
        held = hold(
            absolute, status, self.observer.copier.home, in_memory_to=in_memory_to, may_link=verb is Verb.DELETE
        )
        if verb in (Verb.DELETE, Verb.OVERWRITE, Verb.COMPOSE) and not self.is_own(absolute):
            self.doomed.add(path)
        is_at_risk = not held.is_frozen and verb in (Verb.OVERWRITE, Verb.COMPOSE, Verb.EDIT)
        self._before[path] = self.observer.copier.take_held(path, held) if is_at_risk else held
        if self.is_ours(status.st_ctime_ns) or is_scratch(self.deed.root, absolute):
            self.own.add(path)

    def _is_as_held(self, path: str, before: Hold | FileState) -> bool:
        now = _status(os.path.join(self.deed.root, path))
        if isinstance(before, FileState):
            return now is None and not before.exists
        then = before.status
        is_written = self.deed.does(path, Verb.OVERWRITE, Verb.COMPOSE, Verb.EDIT)  # Perhaps within the clock's tick.
        return now is not None and not is_written and _identity(now) == _identity(then)


def _identity(status: os.stat_result) -> tuple[int, ...]:
    """Without the time of the last change, which holding by a link alters."""
    return status.st_size, status.st_mtime_ns, status.st_ino, status.st_mode


def _status(absolute: str) -> os.stat_result | None:
    try:
        return os.lstat(absolute)
    except (OSError, ValueError):
        return None
