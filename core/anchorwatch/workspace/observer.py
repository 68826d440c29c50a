"""One workspace, kept under observation for any number of sessions. This is the one interface to sweeps."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterable

from anchorwatch.model.clock import NEVER, Deadline
from anchorwatch.model.errors import SettingsError
from anchorwatch.model.records import FileState
from anchorwatch.settings.schema import Settings
from anchorwatch.store.sessions import Store
from anchorwatch.store.space import MEGABYTE
from anchorwatch.workspace.copier import Copier
from anchorwatch.workspace.deferred_copies import DeferredCopies
from anchorwatch.workspace.fingerprint_cache import FingerprintCache
from anchorwatch.workspace.first_look import FirstLook
from anchorwatch.workspace.followed import FollowRules
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.hints import Watcher, WatcherUnavailable
from anchorwatch.workspace.inotify_watcher import InotifyWatcher
from anchorwatch.workspace.location import Location
from anchorwatch.workspace.paths import is_too_broad, record_path
from anchorwatch.workspace.pending_changes import Noticed, PendingChanges
from anchorwatch.workspace.portable_watcher import PortableWatcher
from anchorwatch.workspace.tree import OutOfTime, Tree
from anchorwatch.workspace.trees import Trees

# Background work holds the lock in slices, and takes a small share of the time, so an agent hardly meets it.
_SLICE_SECONDS = 0.004
_LONGEST_SLICE_SECONDS = 0.5
_REST_SECONDS = 3.0
_REST_PER_SECOND_WORKED = 30
_MOMENT_SECONDS = 0.1
_MOST_LISTED_QUICKLY = 20_000  # In about a third of a second.


def open_watcher(root: str) -> Watcher:
    return InotifyWatcher(root) if sys.platform == "linux" else PortableWatcher(root)


class Observer:
    def __init__(self, store: Store, root: str, chores: Callable[[], object] = lambda: None) -> None:
        """`chores` runs in the background after each correcting sweep."""
        self.root, self.repository = root, Repository(root)
        self.too_broad = is_too_broad(root)
        self._store, self._chores = store, chores
        self._settings = store.settings(root)
        self.copier = Copier(store, root, lambda: self._settings.store)
        self._cache = FingerprintCache(store.workspace_dir(root) / "fingerprints", self.copier.contents)
        self.location = Location(root)
        self._trees = Trees(root, self.capture, self._load_rules)
        self._tree = self._trees.main
        self._tree.recall = self._cache.recall
        self._unavailable = ""
        self._lock = threading.RLock()
        self._ready, self._wanted, self._urgent = threading.Event(), threading.Event(), threading.Event()
        self._closed, self._unsaved_copied = threading.Event(), threading.Event()
        self._unsaved: set[str] = set()
        """The files that the first look copied before it listed the rest."""
        self._cache_is_frozen = False
        self._first_deadline = Deadline(self._settings.deadline)
        self._deferred = DeferredCopies(self._tree, self.copier, self._cache, self._lock)
        self._thread = threading.Thread(target=self._work, name="anchorwatch-observer", daemon=True)
        self._thread.start()

    def settings(self) -> Settings:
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

    @property
    def lists_slowly(self) -> bool:
        """Unsaved work is copied, and so many tracked files are left to list that an action would feel the wait."""
        rules = self._tree.rules
        return self._unsaved_copied.is_set() and rules is not None and len(rules.git.tracked) > _MOST_LISTED_QUICKLY

    def wait_until_ready(self, seconds: float | None = None) -> bool:
        return self._ready.wait(seconds)

    def wait_for_unsaved_work(self, deadline: Deadline) -> bool:
        """Until it is copied, and a moment more for the rest of the first look. Returns whether that is over too."""
        self._unsaved_copied.wait(deadline.remaining)
        return self._ready.wait(0 if self.lists_slowly else min(deadline.remaining, _MOMENT_SECONDS))

    def wait_for_first_look(self) -> None:
        """All such waits together end with the deadline that began with the look."""
        self._ready.wait(self._first_deadline.remaining)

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
            tree, inside = self._trees.locate(path)
            self._deferred.copy([path])
            state = tree.pin(inside)
            self._deferred.copy_changed([path], NEVER)
            return state

    def state_before(self, pending: PendingChanges, path: str) -> FileState:
        with self._lock:
            tree, inside = self._trees.locate(path)
            now = tree.last_state(inside) if tree.is_pinned(inside) else self.pin(path)
            return pending.changes[path].before if path in pending.changes else now

    def rebase(self, pending: PendingChanges, path: str, recorded: FileState) -> None:
        """For this subscriber, measure the file's next change from `recorded`."""
        with self._lock:
            now = self.pin(path)
            pending.changes.pop(path, None)
            if not now.same_as(recorded):
                pending.changes[path] = Noticed(recorded, now)

    def look(self, paths: Collection[str], deadline: Deadline) -> bool:
        with self._lock:
            try:
                for path in paths:
                    if deadline.passed:
                        return False
                    tree, inside = self._trees.locate(path)
                    tree.look(inside)
                return True
            finally:
                self._deferred.copy_changed(paths, deadline)

    def copy_first(self, places: Iterable[str], deadline: Deadline, git_may_go: bool) -> None:
        """Copy the committed files at or below these absolute paths now, if the background has not reached them."""
        inside = ["" if f"{self.root}/".startswith(f"{each}/") else record_path(self.root, each) for each in places]
        self._deferred.copy_below(inside, deadline)
        if git_may_go:
            self._deferred.save_first_look()

    def capture(self, path: str) -> FileState:
        """Read and copy one file, followed or not. A large ignored one, such as a database, is not worth hashing."""
        with self._lock:
            tree, inside = self._trees.locate(path)
            return self.copier.capture(path, hash_if_large=tree.is_pinned(inside) or not tree.ignores(inside))

    def content(self, state: FileState) -> bytes | None:
        return self.copier.content(state)

    def ignores(self, path: str) -> bool:
        """Whether git ignores the file, or it is outside every followed tree."""
        with self._lock:
            tree, inside = self._trees.locate(path)
            return tree.ignores(inside)

    def sweeps(self, path: str) -> bool:
        """Whether a sweep finds this file's changes without its being pinned."""
        with self._lock:
            tree, inside = self._trees.locate(path)
            return (tree.complete or path in self._unsaved) and not tree.skips(inside)

    def watches(self, folder: str) -> bool:
        """Whether this absolute folder is in the workspace or in a followed work tree."""
        watched = (tree for tree in self._trees if tree.complete or tree is self._tree)
        return any(f"{folder}/".startswith(f"{tree.root}/") for tree in watched)

    def within_project(self, path: str) -> str:
        with self._lock:
            return self._trees.within_project(path)

    def is_regenerable(self, path: str) -> bool:
        with self._lock:
            return self._trees.is_regenerable(path)

    @property
    def worktrees(self) -> list[str]:
        return list(self._trees.linked)

    def worktree_of(self, path: str) -> str | None:
        with self._lock:
            tree = self._trees.locate(path)[0]
            return None if tree is self._tree else tree.root

    def enter(self, folder: str, deadline: Deadline) -> str | None:
        """Follow the work tree that holds this folder, if it is another of our repository's. Returns its top."""
        with self._lock:
            if (tree := self._trees.link(os.path.realpath(folder))) is None:
                return None
            if not tree.complete:
                self._fit_watcher()
                try:
                    tree.catch_up(Deadline(deadline.remaining / 2))
                    self._trees.finish_first_look(tree)
                except OutOfTime:
                    self._wanted.set()
                    self._urgent.set()
            return tree.root

    def states(self, is_wanted: Callable[[str], bool] = bool) -> list[tuple[str, FileState]]:
        """Every wanted file of the workspace that is pinned or not ignored, as last seen."""
        with self._lock:
            tree = self._tree
            wanted = ((path, seen.state) for path, seen in tree.files() if is_wanted(path))
            return [(path, state) for path, state in wanted if not tree.ignores(path) or tree.is_pinned(path)]

    def present(self, states: Collection[FileState], but: Collection[str] = ()) -> set[str]:
        """The hashes, of these, that some followed file holds now, other than these files."""
        with self._lock:
            return self._trees.present(states, but, self.content)

    def sweep(self, deadline: Deadline, *, new_rules: bool = False) -> str:
        """Bring every subscriber up to date. Returns why that could not be finished, or nothing.

        `new_rules`: no action is under way, so edited ignore rules may take effect.
        """
        # With only the listing left, a short wait may save the verdict, and leaves the interpreter to that thread.
        moment = min(self._first_deadline.remaining, _MOMENT_SECONDS) if self._unsaved_copied.is_set() else 0
        if not self._ready.wait(moment):
            self.look(self._unsaved, deadline)  # What a command does to these is judged even now.
            return "the first look at the workspace is still running"
        with self._lock:
            self._fit_watcher()
            try:
                for tree in self._trees:
                    if tree.complete:
                        self._sweep(tree, deadline, new_rules)
            except OutOfTime:
                self._urgent.set()
                return "the deadline passed before the whole workspace was looked at"
            finally:
                self._deferred.copy_changed(list(self._tree.held), deadline)
                self._wanted.set()
            return ""

    def correct(self) -> None:
        """A full sweep, off the agent's path, for whatever the watcher missed or a deadline cut off."""
        for tree in self._trees:
            pending = [""]
            while pending and not self._closed.is_set() and not self.location.moved_to():
                # Out of time, a folder stays pending, and what was read in it is not read again.
                with self._lock, contextlib.suppress(OutOfTime):
                    drained_ns = time.time_ns()
                    tree.catch_up(Deadline(_LONGEST_SLICE_SECONDS))
                    if not tree.complete and tree is not self._tree:
                        self._trees.finish_first_look(tree)
                    turn = Deadline(_SLICE_SECONDS)
                    while pending and not turn.passed:
                        pending[-1:] = tree.recheck(pending[-1], drained_ns, Deadline(_LONGEST_SLICE_SECONDS))
                time.sleep(0.001)  # Python's locks are not fair; this lets a waiting anchor in.

    def freeze_cache(self) -> None:
        """Leave the stored fingerprints as the first look found them."""
        self._cache_is_frozen = True

    def close(self) -> None:
        self._closed.set()
        self._wanted.set()
        self._urgent.set()
        self._thread.join()
        self._deferred.join()
        with self._lock:
            self._fit_watcher()
            if self._ready.is_set() and not self._cache_is_frozen:
                self._cache.save(self._tree.files())
        if self._cache_is_frozen:
            self._deferred.save_first_look()
        self.location.close()

    def _sweep(self, tree: Tree, deadline: Deadline, new_rules: bool) -> None:
        tree.stale |= tree.unwatched
        tree.catch_up(deadline)
        if new_rules and tree.rules_changed and tree.rules:
            tree.former_rules, tree.rules = tree.rules, self._load_rules(tree.root)
            tree.rules_changed = False
            tree.stale.update(tree.folders)
            tree.catch_up(deadline)
        for path in list(tree.extras):
            tree.look(path)

    def _load_rules(self, top: str) -> FollowRules:
        """The store may lie inside a tree, and so may the workspace, which has a tree of its own."""
        never = [os.path.realpath(self._store.home), os.path.realpath(self._store.sessions_dir), self.root]
        largest = self._settings.store.max_file_mb * MEGABYTE
        return FollowRules(Repository(top), [record_path(top, folder) for folder in never], largest)

    def _work(self) -> None:
        self._first_look()
        rest = _REST_SECONDS
        while self._wanted.wait() and not self._closed.is_set():
            self._urgent.wait(rest)
            self._wanted.clear()
            self._urgent.clear()
            if self._closed.is_set():
                return
            started = time.thread_time()
            self.correct()
            with contextlib.suppress(OSError, SettingsError):
                self._chores()
            rest = max(_REST_SECONDS, (time.thread_time() - started) * _REST_PER_SECOND_WORKED)

    def _first_look(self) -> None:
        self._cache.load()
        largest = self._settings.store.max_file_mb * MEGABYTE
        look = FirstLook(self._tree, self._deferred, self._lock, self._closed, largest, self._fit_watcher)
        look.take(self._note_unsaved)
        with self._lock:
            if self._closed.is_set():
                return
            self._tree.catch_up(NEVER)
            self._deferred.copy_changed(list(self._tree.held), NEVER)
            self._tree.complete = True
            if not self._cache_is_frozen:
                self._deferred.remember_first_look()
        self._deferred.save_first_look()
        self._ready.set()
        self._unsaved_copied.set()
        self._deferred.start(self._closed, self.location.moved_to)

    def _note_unsaved(self) -> None:
        with self._lock:
            self._unsaved = {path for path, _ in self._tree.files()}
        self._unsaved_copied.set()

    def _fit_watcher(self) -> None:
        wanted = self._settings.watcher and not self.too_broad and not self._closed.is_set()
        for tree in self._trees:
            if tree.watcher and not wanted:
                tree.watcher.close()
                tree.watcher, tree.unwatched = None, set(tree.folders)
            elif wanted and not tree.watcher:
                try:
                    tree.watcher, self._unavailable = open_watcher(tree.root), ""
                except WatcherUnavailable as error:
                    self._unavailable = str(error)
