"""The last known state of every followed file. Not thread-safe: hold the lock of its `Trees`."""

import contextlib
import os
import stat
import time
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from anchorwatch.model.clock import CLOCK_TICK_NS, NEVER, Deadline
from anchorwatch.model.file_names import folded, is_other_spelling
from anchorwatch.model.records import ABSENT, FileState
from anchorwatch.workspace.fingerprint import DISTRUSTED, is_racy, signature_of, trusted_signature
from anchorwatch.workspace.followed import FollowRules
from anchorwatch.workspace.ignore import RULES_FILE
from anchorwatch.workspace.pending_changes import Noticed, PendingChanges, merge
from anchorwatch.workspace.watching.hints import Hints, Watcher

_MOST_WALKED = 5000
"""So many files are walked in about the time that a late watcher takes to answer."""
_BARRIER_SECONDS = 0.25


class Seen(Struct, frozen=True, gc=False):
    signature: int
    state: FileState


@dataclass(slots=True)
class Folder:
    files: dict[str, Seen] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)
    mode: int | None = None


class OutOfTime(Exception):
    """The deadline passed. What was seen until then is kept."""


def _check(deadline: Deadline) -> None:
    if deadline.passed:
        raise OutOfTime


def _join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


class Tree:
    def __init__(self, root: str, rules: FollowRules | None, prefix: str = "") -> None:
        """Without rules, nothing is followed but what is pinned. Changes are published with `prefix` on their paths."""
        self.root, self.rules, self.prefix = root, rules, prefix
        self.capture: Callable[[str, os.stat_result | None], FileState] = lambda path, status: ABSENT
        """Copies the file, or gives a state that stands in until `settle`."""
        self.on_new_state: Callable[[str, FileState], None] = lambda path, state: None
        self.subscribers: list[PendingChanges] = []
        self.folders = {"": Folder()}
        self.extras: dict[str, Seen] = {}
        """Pinned files that no sweep walks past: ignored ones, and those outside the workspace."""
        self.recall: Callable[[str, int], FileState | None] = lambda path, signature: None
        """What an earlier session found in the file with this signature."""
        self.held: dict[str, Noticed] = {}
        """Changes to files that were not copied yet. They are published once both states are settled."""
        self.repositories: set[str] = set()
        """The folders that have a `.git` folder."""
        self.complete = False
        """Until the first look is done, a file seen for the first time is not a new file."""
        self.watcher: Watcher | None = None
        self.unwatched = {""}
        self.stale = {""}
        """Folders that must be scanned before a sweep is whole."""
        self.rules_changed = False
        self.former_rules: FollowRules | None = None
        """Set while new rules are being applied: what these skipped is not new either."""
        self._heard_until_ns = self._late_before_ns = 0
        self._pinned: set[str] = set()
        self._unreadable: set[str] = set()

    def pin(self, path: str) -> FileState:
        """Look at the file, and follow it from now on wherever it lives."""
        self._pinned.add(path)
        if path not in self.extras and self._known(path) is None and self.skips(path):
            self.extras[path] = self._read(path, self._lstat(path))
        return self.look(path)

    def skips(self, path: str) -> bool:
        return self.rules is None or self.rules.skips(path)

    def ignores(self, path: str) -> bool:
        return self.rules is None or self.rules.git.ignores(path)

    def is_pinned(self, path: str) -> bool:
        return path in self._pinned

    def last_state(self, path: str) -> FileState:
        """As it was last seen, without looking."""
        seen = self.extras.get(path) or self._known(path)
        return seen.state if seen else ABSENT

    def look(self, path: str) -> FileState:
        """Look at one file, if it is followed."""
        if path in self.extras:
            return self._update(self.extras, path, path, self._lstat(path))
        folder, _, name = path.rpartition("/")
        if (self._known(path) is None and self.skips(path)) or not self.reach(folder):
            return ABSENT
        return self._update(self.folders[folder].files, name, path, self._lstat(path))

    def assume(self, path: str, status: os.stat_result, state: FileState) -> bool:
        """Follow a file that a scan listed, in a state that stands in until it is settled. False if it must be read."""
        folder, _, name = path.rpartition("/")
        known = self.folders.get(folder)
        if known is None or name in known.files or path in self._pinned or is_racy(status):
            return False
        known.files[name] = Seen(signature_of(status), state)
        return True

    def settle(self, path: str, assumed: FileState, real: FileState) -> None:
        """Replace a state that was assumed. Where no copy could be had, `real` is that state itself."""
        folder, _, name = path.rpartition("/")
        if (seen := self._known(path)) and seen.state == assumed:
            self.folders[folder].files[name] = Seen(seen.signature, real)
        elif (seen := self.extras.get(path)) and seen.state == assumed:
            self.extras[path] = Seen(seen.signature, real)
        self.on_new_state(self.prefix + path, real)
        self.on_new_state(self.prefix + path, self.last_state(path))
        if noticed := self.held.get(path):
            before, after = (real if state == assumed else state for state in (noticed.before, noticed.after))
            self.held[path] = noticed._replace(before=before, after=after)

    def release(self, path: str) -> None:
        """Publish the change that was held back."""
        self._tell(path, self.held.pop(path))

    def distrust(self, is_stored: Callable[[str], bool]) -> None:
        """Have the next look read again each file whose copy is gone."""
        for table in (self.extras, *(known.files for known in self.folders.values())):
            copied = {name: seen.state for name, seen in table.items() if not seen.state.awaits_copy}
            table.update({name: Seen(DISTRUSTED, state) for name, state in copied.items() if not is_stored(state.hash)})
        self.stale.update(self.folders)

    def scan(
        self, folder: str, deadline: Deadline = NEVER, unseen: list[tuple[str, os.stat_result]] | None = None
    ) -> list[str]:
        """Look at one folder's files, or only list them in `unseen`, followed or not. Returns its subfolders."""
        known = self.folders.get(folder)
        if known and self.watcher and folder in self.unwatched and self.watcher.add(folder):
            self.unwatched.remove(folder)
        if known is None or self.rules is None or (entries := self._list(folder)) is None:
            self.stale.discard(folder)
            return []
        self.rules.git.load(folder)
        self._note_mode(folder, known)
        names, subfolders = set(), set()
        for entry in entries:
            name = entry.name
            seen = known.files.get(name)
            try:
                if entry.is_dir(follow_symlinks=False):
                    subfolders.add(name)
                    continue
                status = entry.stat(follow_symlinks=False)
            except OSError:
                continue
            names.add(name)
            if seen and seen.signature == signature_of(status) and self.former_rules is None:
                continue
            path = _join(folder, name)
            if path in self.extras:
                continue
            if unseen is not None:
                unseen.append((path, status))
            elif (seen is None or self.former_rules) and self.rules.skips(path):
                self._let_go(path, known.files.pop(name, None))
            else:
                _check(deadline)
                self._update(known.files, name, path, status)
        for name in known.files.keys() - names:
            self._update(known.files, name, _join(folder, name), self._lstat(_join(folder, name)))
        self.stale.discard(folder)
        return self._update_subfolders(folder, subfolders)

    def recheck(self, folder: str, deadline: Deadline) -> list[str]:
        """Scan a folder for what the watcher missed. A change that it should have told of by now is `late`."""
        before = self._heard_until_ns - CLOCK_TICK_NS
        with contextlib.suppress(OSError):
            # A deleted file has no time of its own, so the folder's stands for it.
            quiet = os.lstat(os.path.join(self.root, folder)).st_ctime_ns < before
            self._late_before_ns = before if quiet and folder not in self.stale and folder not in self.unwatched else 0
        try:
            return self.scan(folder, deadline)
        finally:
            self._late_before_ns = 0

    def catch_up(self, deadline: Deadline, *, waits: bool = True) -> None:
        """Look where the watcher points, and at every stale folder. `waits`: also for events that are on their way."""
        files: set[str] = set()
        if self.watcher:
            hints = self._all_hints(self.watcher, deadline) if waits else self.watcher.poll()
            self._heard_until_ns = max(self._heard_until_ns, hints.whole_until_ns)
            lost = [each for folder in hints.lost for each in self.below(folder)]
            self.unwatched.update(lost)
            self.stale.update(lost, self.folders if hints.is_burst else hints.folders)
            files = hints.files | self._spelled_otherwise(hints.files)
        try:
            while self.stale:
                for folder in sorted(self.stale):  # Parents first: they notice that a folder became a link.
                    _check(deadline)
                    self.scan(folder, deadline)
            self.former_rules = None
            while files:
                _check(deadline)
                self.look(files.pop())
        finally:
            self.stale.update(path.rpartition("/")[0] for path in files)

    def below(self, folder: str) -> list[str]:
        """The folder and every known folder in it."""
        found = [folder] if folder in self.folders else []
        for each in found:
            found += [_join(each, name) for name in self.folders[each].folders]
        return found

    def files(self, sizes: Container[int] | None = None) -> Iterator[tuple[str, Seen]]:
        """All, or those of these sizes. They are picked here, since most of the time goes on joining paths."""
        tables = [("", self.extras), *((folder, known.files) for folder, known in self.folders.items())]
        for folder, table in tables:
            for name, seen in table.items():
                if sizes is None or seen.state.size in sizes:
                    yield _join(folder, name), seen

    def files_below(self, folder: str) -> list[str]:
        return [_join(each, name) for each in self.below(folder) for name in self.folders[each].files]

    def _all_hints(self, watcher: Watcher, deadline: Deadline) -> Hints:
        if watcher.is_exact or sum(len(each.files) + 1 for each in self.folders.values()) > _MOST_WALKED:
            return watcher.drain(Deadline(min(deadline.remaining / 2, _BARRIER_SECONDS)))
        hints = watcher.poll()
        hints.folders, hints.whole_until_ns = set(self.folders), time.time_ns()
        return hints

    def _spelled_otherwise(self, paths: set[str]) -> set[str]:
        """The followed files that these names may reach. An event can have the spelling that the writer used."""
        unknown: dict[str, set[str]] = defaultdict(set)
        for path in paths:
            folder, _, name = path.rpartition("/")
            if folder in self.folders and name not in self.folders[folder].files:
                unknown[folder].add(folded(name))
        known = ((folder, name) for folder in unknown for name in self.folders[folder].files)
        return {_join(folder, name) for folder, name in known if folded(name) in unknown[folder]}

    def _known(self, path: str) -> Seen | None:
        folder, _, name = path.rpartition("/")
        return self.folders[folder].files.get(name) if folder in self.folders else None

    def _lstat(self, path: str) -> os.stat_result | None:
        try:
            status = os.lstat(f"{self.root}/{path}" if not os.path.isabs(path) else path)
        except (OSError, ValueError):
            return None
        return None if stat.S_ISDIR(status.st_mode) or is_other_spelling(*self._last_known(path)) else status

    def _last_known(self, path: str) -> tuple[str, str]:
        """The absolute folder down to which the path is known to be spelled as it is stored, and the rest of it."""
        folder, _, name = path.rpartition("/")
        if os.path.isabs(path):
            return folder or "/", name
        return (os.path.normpath(f"{self.root}/{folder}"), name) if folder in self.folders else (self.root, path)

    def _list(self, folder: str) -> list[os.DirEntry[str]] | None:
        try:
            with os.scandir(os.path.join(self.root, folder)) as listing:
                entries = list(listing)
        except (FileNotFoundError, NotADirectoryError):
            if not folder:
                self._tell_of_folder("", self.folders[""].mode)
                self.folders[""].mode = None
            return []
        except OSError:
            if folder not in self._unreadable:
                self._unreadable.add(folder)
                for pending in self.subscribers:
                    pending.unreadable_folders.append(self.prefix + folder or ".")
            return None
        self._unreadable.discard(folder)
        return entries

    def _read(self, path: str, status: os.stat_result | None) -> Seen:
        signature = DISTRUSTED if status is None else trusted_signature(status)
        is_renamed = status is None and is_other_spelling(*self._last_known(path))
        state = ABSENT if is_renamed else self.recall(path, signature) or self.capture(path, status)
        if state != self.last_state(path):
            self.on_new_state(self.prefix + path, state)
        return Seen(signature, state)

    def _update(self, table: dict[str, Seen], key: str, path: str, status: os.stat_result | None) -> FileState:
        old = table.get(key)
        if old and status and old.signature == signature_of(status):
            return old.state
        new = table[key] = self._read(path, status)
        if not new.state.exists and table is not self.extras:
            del table[key]
            if self.rules:
                self.rules.forget(path)
        if old or (self.complete and not (self.former_rules and self.former_rules.skips(path))):
            self._publish(path, old.state if old else ABSENT, new.state, status.st_ctime_ns if status else 0)
        return new.state

    def _publish(self, path: str, before: FileState, after: FileState, changed_ns: int) -> None:
        if before.same_as(after):
            return
        self.rules_changed |= path.rpartition("/")[2] == RULES_FILE
        late = self._late_before_ns > 0 and (changed_ns or self._deleted_by_ns(path)) < self._late_before_ns
        noticed = Noticed(before, after, changed_ns, late)
        if path in self.held or before.awaits_copy or (before.exists and after.awaits_copy):
            merge(self.held, path, noticed)
        else:
            self._tell(path, noticed)

    def _tell(self, path: str, noticed: Noticed) -> None:
        for pending in self.subscribers:
            merge(pending.changes, self.prefix + path, noticed)

    def _note_mode(self, folder: str, known: Folder) -> None:
        with contextlib.suppress(OSError):
            mode = stat.S_IMODE(os.lstat(f"{self.root}/{folder}").st_mode)
            if known.mode != mode:
                self._tell_of_folder(folder, known.mode)
                known.mode = mode

    def _tell_of_folder(self, folder: str, earlier_mode: int | None) -> None:
        for pending in self.subscribers if self.complete and earlier_mode is not None else ():
            pending.folders.setdefault((self.prefix + folder).rstrip("/"), earlier_mode or 0)

    def _deleted_by_ns(self, path: str) -> int:
        """The latest moment at which the file can have been deleted: when the folder above it last changed."""
        for folder in Path(self.root, path).parents:
            with contextlib.suppress(OSError):
                return folder.lstat().st_ctime_ns
        return time.time_ns()

    def reach(self, folder: str) -> bool:
        """Whether this is a real folder, reached through no link. A new one is taken in."""
        if folder in self.folders:
            return True
        absolute = os.path.normpath(os.path.join(self.root, folder))
        if (
            not os.path.isdir(absolute)
            or os.path.realpath(absolute) != absolute
            or is_other_spelling(self.root, folder)
        ):
            return False
        parent = ""
        for name in folder.split("/"):
            parent = self._add_folder(parent, name)
        return True

    def _add_folder(self, parent: str, name: str) -> str:
        path = _join(parent, name)
        if path not in self.folders:
            self.folders[path] = Folder()
            self.folders[parent].folders.add(name)
            self.unwatched.add(path)
            self.stale.add(path)
        return path

    def _update_subfolders(self, folder: str, present: set[str]) -> list[str]:
        assert self.rules is not None
        known = self.folders[folder].folders
        if ".git" in present:
            self.repositories.add(folder)
        walked = {name for name in present if self.rules.walks(_join(folder, name))}
        for name in known - walked:
            self._drop_folder(_join(folder, name), is_gone=name not in present)
            known.remove(name)
        return [self._add_folder(folder, name) for name in walked]

    def _drop_folder(self, folder: str, is_gone: bool) -> None:
        assert self.rules is not None
        for each in self.below(folder):
            self.unwatched.discard(each)
            self.repositories.discard(each)
            self.rules.forget(each)
            if self.watcher:
                self.watcher.remove(each)
            dropped = self.folders.pop(each)
            if is_gone:
                self._tell_of_folder(each, dropped.mode)
            for name, seen in dropped.files.items():
                self.rules.forget(path := _join(each, name))
                if is_gone:
                    self.on_new_state(self.prefix + path, ABSENT)
                    self._publish(path, seen.state, ABSENT, 0)
                else:
                    self._let_go(path, seen)

    def _let_go(self, path: str, seen: Seen | None) -> None:
        if seen and path in self._pinned:
            self.extras[path] = seen
