"""One workspace, kept under observation for any number of sessions. This is the one interface to sweeps."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterable

from anchorwatch.clock import NEVER, Deadline
from anchorwatch.errors import SettingsError
from anchorwatch.settings.schema import Settings
from anchorwatch.store.home import Store
from anchorwatch.store.records import FileState
from anchorwatch.workspace import fingerprint_cache
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.ignore import IgnoreRules
from anchorwatch.workspace.journal import Journal, Noticed
from anchorwatch.workspace.keeper import Keeper
from anchorwatch.workspace.paths import is_too_broad, record_path
from anchorwatch.workspace.tree import CLOCK_TICK_NS, OutOfTime, Tree
from anchorwatch.workspace.watcher import Hints, Watcher, WatcherUnavailable

# Background work holds the lock in slices, and takes a small share of the time, so an agent hardly meets it.
_SLICE_SECONDS = 0.004
_REST_SECONDS = 3.0
_REST_PER_SECOND_WORKED = 30


class Observer:
    def __init__(self, store: Store, root: str, chores: Callable[[], object] = lambda: None) -> None:
        """`chores` runs in the background after each correcting sweep."""
        self.root, self.repository = root, Repository(root)
        self.too_broad = is_too_broad(root)
        self.no_watcher_because = ""
        self._store, self._chores = store, chores
        self._settings = store.settings(root)
        self.keeper = Keeper(store, root, lambda: self._settings.store)
        self._tree = Tree(root, self.keeper.capture, None if self.too_broad else self._load_rules())
        self._watcher: Watcher | None = None
        self._behind = False
        self._lock, self._correcting = threading.RLock(), threading.Lock()
        self._ready, self._wanted, self._urgent = threading.Event(), threading.Event(), threading.Event()
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="anchorwatch-observer", daemon=True)
        self._thread.start()

    def settings(self) -> Settings:
        """Raises if config.toml is wrong; `last_settings` then still holds."""
        self._settings = self._store.settings(self.root)
        return self._settings

    @property
    def last_settings(self) -> Settings:
        return self._settings

    @property
    def sweeps_are_cheap(self) -> bool:
        return self._watcher is not None and not self._behind and self._ready.is_set()

    def wait_until_ready(self, seconds: float | None = None) -> bool:
        return self._ready.wait(seconds)

    def subscribe(self) -> Journal:
        with self._lock:
            self._tree.journals.append(journal := Journal())
            return journal

    def unsubscribe(self, journal: Journal) -> None:
        with self._lock:
            self._tree.journals.remove(journal)

    def take(self, journal: Journal) -> tuple[dict[str, Noticed], list[str]]:
        """The changes and unreadable folders since the last time."""
        with self._lock:
            taken = journal.changes, journal.unreadable_folders
            journal.changes, journal.unreadable_folders = {}, []
            return taken

    def pin(self, path: str) -> FileState:
        with self._lock:
            return self._tree.pin(path)

    def state_before(self, journal: Journal, path: str) -> FileState:
        with self._lock:
            now = self._tree.pin(path)
            return journal.changes[path].before if path in journal.changes else now

    def rebase(self, journal: Journal, path: str, recorded: FileState) -> None:
        """For this journal, measure the file's next change from `recorded`."""
        with self._lock:
            now = self._tree.pin(path)
            journal.changes.pop(path, None)
            if not now.same_as(recorded):
                journal.changes[path] = Noticed(recorded, now)

    def look(self, paths: Iterable[str], deadline: Deadline) -> bool:
        with self._lock:
            for path in paths:
                if deadline.passed:
                    return False
                self._tree.look(path)
            return True

    def ignores(self, path: str) -> bool:
        with self._lock:
            return self._tree.ignores(path)

    def present(self, hashes: set[str]) -> set[str]:
        """Those of the contents that some followed file holds now."""
        with self._lock:
            return {seen.state.hash for _, seen in self._tree.files() if seen.state.hash in hashes}

    def sweep(self, deadline: Deadline, *, new_rules: bool = False) -> str:
        """Bring every journal up to date. Returns why that could not be finished, or nothing.

        `new_rules`: no action is under way, so edited ignore rules may take effect.
        """
        if not self._ready.is_set():
            return "the first look at the workspace is still running"
        with self._lock:
            try:
                self._catch_up(deadline)
                if new_rules and self._tree.rules_changed and self._tree.rules:
                    self._tree.former_rules = self._tree.former_rules or self._tree.rules
                    self._tree.rules, self._tree.rules_changed, self._behind = self._load_rules(), False, True
                    self._catch_up(deadline)
            except OutOfTime:
                self._behind = True
                self._urgent.set()
                return "the deadline passed before the whole workspace was looked at"
            finally:
                self._wanted.set()
            return ""

    def correct(self) -> None:
        """A full sweep, off the agent's path, for whatever the watcher missed or a deadline cut off."""
        with self._correcting:
            self._renew_watcher()
            with self._lock:
                rules, watcher, was_behind, self._behind = self._tree.rules, self._watcher, self._behind, False
                pending = [""]
            while pending and not self._closed:
                with self._lock:
                    with contextlib.suppress(OutOfTime):
                        self._follow_hints(Deadline(_SLICE_SECONDS * 50))
                    self._scan_slice(pending)
                    was_behind |= self._behind
                    self._behind = was_behind
                time.sleep(0.001)  # Python's locks are not fair; this lets a waiting anchor in.
            with self._lock:
                if (rules, watcher) == (self._tree.rules, self._watcher) and not self._urgent.is_set():
                    self._tree.former_rules, self._behind = None, False

    def close(self) -> None:
        self._closed = True
        self._wanted.set()
        self._urgent.set()
        self._thread.join()
        with self._lock:
            self._drop_watcher("")
            self._save_cache()

    def _load_rules(self) -> IgnoreRules:
        own = (self._store.home, self._store.sessions_dir)
        return IgnoreRules(self.repository, [record_path(self.root, os.path.realpath(folder)) for folder in own])

    def _catch_up(self, deadline: Deadline) -> None:
        if not self._follow_hints(deadline):
            self._tree.sweep("", deadline)
            self._tree.former_rules, self._behind = None, False
        for path in list(self._tree.extras):
            self._tree.look(path)

    def _follow_hints(self, deadline: Deadline) -> bool:
        """Look where the watcher points, and where it cannot see. False: only a full sweep will do."""
        if self._watcher is None:
            return False
        try:
            hints = self._watcher.drain()
        except WatcherUnavailable as error:
            self._drop_watcher(str(error))
            return False
        tree = self._tree
        # A folder that was replaced has lost its watch, and lost events may hide that.
        for path in [path for path, replaced in hints.items() if replaced] if hints.trusted else [""]:
            tree.unwatched.update(tree.below(path))
        if self._behind or not hints.trusted:
            self._behind = True
            return False
        self._behind = True
        self._look_at_hints(hints, deadline)
        self._behind = False
        return True

    def _look_at_hints(self, hints: Hints, deadline: Deadline) -> None:
        tree = self._tree
        folders = set(tree.unwatched)
        for path in hints:
            if deadline.passed:
                raise OutOfTime
            if path in tree.folders or os.path.isdir(os.path.join(self.root, path)):
                folders.update((path.rpartition("/")[0], path))
            else:
                tree.look(path)
        pending = sorted(folders, reverse=True)  # Parents first: they notice that a folder became a link.
        while pending:
            if deadline.passed:
                raise OutOfTime
            new = [
                each for each in tree.scan(pending.pop(), deadline) if each in tree.unwatched and each not in folders
            ]
            pending += new

    def _scan_slice(self, pending: list[str]) -> None:
        self._tree.late_before_ns = time.time_ns() - CLOCK_TICK_NS if self._ready.is_set() else 0
        turn = Deadline(_SLICE_SECONDS)
        try:
            while pending and not turn.passed:
                subfolders = self._tree.scan(pending[-1], Deadline(_SLICE_SECONDS * 50))
                pending[-1:] = subfolders
        except OutOfTime:
            pass  # The folder stays pending, and what was read in it is not read again.
        finally:
            self._tree.late_before_ns = 0

    def _work(self) -> None:
        self._first_look()
        rest = _REST_SECONDS
        while self._wanted.wait() and not self._closed:
            self._urgent.wait(rest)
            self._wanted.clear()
            self._urgent.clear()
            if self._closed:
                return
            started = time.thread_time()
            self.correct()
            with contextlib.suppress(OSError, SettingsError):
                self._chores()
            rest = max(_REST_SECONDS, (time.thread_time() - started) * _REST_PER_SECOND_WORKED)

    def _first_look(self) -> None:
        tree = self._tree
        if not self.too_broad:
            tree.cached = fingerprint_cache.load(
                self._store.workspace_dir(self.root) / "fingerprints", self.keeper.contents
            )
            unseen: list[str] = []
            pending = [""]
            while pending and not self._closed:
                with self._lock:
                    pending += tree.scan(pending.pop(), NEVER, unseen)
            tracked = self.repository.tracked()
            # Untracked files first: if room runs out, git still has the others.
            for count, path in enumerate(sorted(unseen, key=tracked.__contains__)):
                if self._closed:
                    return
                self.look([path], NEVER)
                if count % 32 == 31:
                    time.sleep(0.0001)
        with self._lock:
            tree.cached, tree.complete = {}, True
        self.correct()
        self._ready.set()
        with self._lock:
            files = list(tree.files())
        fingerprint_cache.save(self._store.workspace_dir(self.root) / "fingerprints", files)

    def _renew_watcher(self) -> None:
        """Watch the folders that appeared since. The full sweep that follows covers the change-over."""
        with self._lock:
            if self.too_broad or not self._settings.watcher:
                return self._drop_watcher("" if self.too_broad else "`watcher = false` is set")
            folders = self._tree.folders.keys() - self._tree.unwatchable
            if self._watcher and not folders & self._tree.unwatched:
                return None
        try:
            watcher = Watcher(self.root, folders, self._store.workspace_dir(self.root))
        except WatcherUnavailable as error:
            if self._watcher is None:
                self.no_watcher_because = str(error)
            return None
        with self._lock:
            with contextlib.suppress(OutOfTime):
                self._behind |= not self._follow_hints(Deadline(_SLICE_SECONDS * 50))
            self._drop_watcher("")
            self._watcher, self._tree.unwatched = watcher, self._tree.folders.keys() - folders
        return None

    def _drop_watcher(self, reason: str) -> None:
        if self._watcher:
            self._watcher.close()
        self._watcher, self.no_watcher_because = None, reason

    def _save_cache(self) -> None:
        if self._ready.is_set():
            fingerprint_cache.save(self._store.workspace_dir(self.root) / "fingerprints", self._tree.files())
