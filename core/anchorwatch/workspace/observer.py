"""One workspace, kept under observation for any number of sessions. This is the one interface to sweeps."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterable

from anchorwatch.model.clock import NEVER, Deadline
from anchorwatch.model.errors import SettingsError
from anchorwatch.model.records import FileState
from anchorwatch.settings.schema import Settings
from anchorwatch.store.sessions import Store
from anchorwatch.workspace import fingerprint_cache
from anchorwatch.workspace.copier import Copier
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.ignore import IgnoreRules
from anchorwatch.workspace.paths import is_too_broad, record_path
from anchorwatch.workspace.pending_changes import Noticed, PendingChanges
from anchorwatch.workspace.tree import OutOfTime, Tree
from anchorwatch.workspace.watcher import Watcher, WatcherUnavailable

# Background work holds the lock in slices, and takes a small share of the time, so an agent hardly meets it.
_SLICE_SECONDS = 0.004
_LONGEST_SLICE_SECONDS = 0.5
_REST_SECONDS = 3.0
_REST_PER_SECOND_WORKED = 30


class Observer:
    def __init__(self, store: Store, root: str, chores: Callable[[], object] = lambda: None) -> None:
        """`chores` runs in the background after each correcting sweep."""
        self.root, self.repository = root, Repository(root)
        self.too_broad = is_too_broad(root)
        self._store, self._chores = store, chores
        self._settings = store.settings(root)
        self._cache = store.workspace_dir(root) / "fingerprints"
        self.copier = Copier(store, root, lambda: self._settings.store)
        self._tree = Tree(root, self.copier.capture, None if self.too_broad else self._load_rules())
        self._unavailable = ""
        self._lock = threading.RLock()
        self._ready, self._wanted, self._urgent = threading.Event(), threading.Event(), threading.Event()
        self._closed = self._cache_is_frozen = False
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
        return self._ready.is_set() and not self.no_watcher_because and not self._tree.stale

    @property
    def no_watcher_because(self) -> str:
        if not self._settings.watcher:
            return "`watcher = false` is set"
        watcher = self._tree.watcher
        ran_out = watcher and watcher.ran_out and self._tree.unwatched
        return "there are more folders than inotify watches to spare" if ran_out else self._unavailable

    def wait_until_ready(self, seconds: float | None = None) -> bool:
        return self._ready.wait(seconds)

    def subscribe(self) -> PendingChanges:
        with self._lock:
            self._tree.subscribers.append(pending := PendingChanges())
            return pending

    def unsubscribe(self, pending: PendingChanges) -> None:
        with self._lock:
            self._tree.subscribers.remove(pending)

    def take(self, pending: PendingChanges) -> tuple[dict[str, Noticed], list[str]]:
        """The changes and unreadable folders since the last time."""
        with self._lock:
            taken = pending.changes, pending.unreadable_folders
            pending.changes, pending.unreadable_folders = {}, []
            return taken

    def pin(self, path: str) -> FileState:
        with self._lock:
            return self._tree.pin(path)

    def state_before(self, pending: PendingChanges, path: str) -> FileState:
        with self._lock:
            now = self._tree.pin(path)
            return pending.changes[path].before if path in pending.changes else now

    def rebase(self, pending: PendingChanges, path: str, recorded: FileState) -> None:
        """For this subscriber, measure the file's next change from `recorded`."""
        with self._lock:
            now = self._tree.pin(path)
            pending.changes.pop(path, None)
            if not now.same_as(recorded):
                pending.changes[path] = Noticed(recorded, now)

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

    def states(self) -> list[tuple[str, FileState]]:
        """Every followed file, as last seen."""
        with self._lock:
            return [(path, seen.state) for path, seen in self._tree.files()]

    def present(self, hashes: set[str]) -> set[str]:
        """Those of the contents that some followed file holds now."""
        with self._lock:
            return {seen.state.hash for _, seen in self._tree.files() if seen.state.hash in hashes}

    def sweep(self, deadline: Deadline, *, new_rules: bool = False) -> str:
        """Bring every subscriber up to date. Returns why that could not be finished, or nothing.

        `new_rules`: no action is under way, so edited ignore rules may take effect.
        """
        if not self._ready.is_set():
            return "the first look at the workspace is still running"
        tree = self._tree
        with self._lock:
            self._fit_watcher()
            try:
                tree.stale |= tree.unwatched
                tree.catch_up(deadline)
                if new_rules and tree.rules_changed and tree.rules:
                    tree.former_rules, tree.rules, tree.rules_changed = tree.rules, self._load_rules(), False
                    tree.stale.update(tree.folders)
                    tree.catch_up(deadline)
            except OutOfTime:
                self._urgent.set()
                return "the deadline passed before the whole workspace was looked at"
            finally:
                self._wanted.set()
            for path in list(tree.extras):
                tree.look(path)
            return ""

    def correct(self) -> None:
        """A full sweep, off the agent's path, for whatever the watcher missed or a deadline cut off."""
        pending = [""]
        while pending and not self._closed:
            # Out of time, a folder stays pending, and what was read in it is not read again.
            with self._lock, contextlib.suppress(OutOfTime):
                drained_ns = time.time_ns()
                self._tree.catch_up(Deadline(_LONGEST_SLICE_SECONDS))
                turn = Deadline(_SLICE_SECONDS)
                while pending and not turn.passed:
                    pending[-1:] = self._tree.recheck(pending[-1], drained_ns, Deadline(_LONGEST_SLICE_SECONDS))
            time.sleep(0.001)  # Python's locks are not fair; this lets a waiting anchor in.

    def freeze_cache(self) -> None:
        """Leave the stored fingerprints as they are."""
        self._cache_is_frozen = True

    def close(self) -> None:
        self._closed = True
        self._wanted.set()
        self._urgent.set()
        self._thread.join()
        with self._lock:
            self._fit_watcher()
            self._save_cache()

    def _load_rules(self) -> IgnoreRules:
        own = (self._store.home, self._store.sessions_dir)
        return IgnoreRules(self.repository, [record_path(self.root, os.path.realpath(folder)) for folder in own])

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
            tree.cached = fingerprint_cache.load(self._cache, self.copier.contents)
            unseen: list[str] = []
            pending = [""]
            while pending and not self._closed:
                with self._lock:
                    self._fit_watcher()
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
            if self._closed:
                return
            tree.catch_up(NEVER)
            tree.cached, tree.complete = {}, True
        self._ready.set()
        self._save_cache()

    def _fit_watcher(self) -> None:
        tree, wanted = self._tree, self._settings.watcher and not self.too_broad and not self._closed
        if tree.watcher and not wanted:
            tree.watcher.close()
            tree.watcher, tree.unwatched = None, set(tree.folders)
        elif wanted and not tree.watcher:
            try:
                tree.watcher, self._unavailable = Watcher(self.root), ""
            except WatcherUnavailable as error:
                self._unavailable = str(error)

    def _save_cache(self) -> None:
        if self._ready.is_set() and not self._cache_is_frozen:
            with self._lock:
                files = list(self._tree.files())
            fingerprint_cache.save(self._cache, files)
