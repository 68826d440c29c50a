"""One workspace, kept under observation for any number of sessions. This is the one interface to sweeps."""

import copy
import os
import threading
from collections.abc import Callable, Collection

from anchorwatch.model.clock import NEVER, Deadline
from anchorwatch.model.records import FileState
from anchorwatch.model.settings.schema import Settings
from anchorwatch.store.sessions import Store
from anchorwatch.workspace.copier import Copier
from anchorwatch.workspace.correction import Correction
from anchorwatch.workspace.coverage import Coverage
from anchorwatch.workspace.fingerprint import HASH_LIMIT, LARGEST_READ, is_stand_in
from anchorwatch.workspace.followed import FollowRules
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.kept_files import KeptFiles
from anchorwatch.workspace.location import Location
from anchorwatch.workspace.paths import is_too_broad, record_path
from anchorwatch.workspace.pending_changes import Noticed, PendingChanges
from anchorwatch.workspace.start_up import StartUp
from anchorwatch.workspace.tree import OutOfTime, Tree
from anchorwatch.workspace.trees import Trees
from anchorwatch.workspace.watching.hints import WatcherUnavailable
from anchorwatch.workspace.watching.opening import open_watcher

OUT_OF_TIME = "the deadline passed before the whole workspace was looked at"


class Observer:
    def __init__(self, store: Store, root: str, chores: Callable[[], object] = lambda: None) -> None:
        """`chores` runs in the background after each correcting sweep."""
        self.root, self.repository = root, Repository(root)
        self.too_broad = is_too_broad(root)
        self._store, self._chores = store, chores
        self._settings = store.settings(root)
        self.copier = Copier(store, root, lambda: self._settings.store)
        self.location = Location(root)
        self._trees = trees = Trees(root, self._load_rules)
        self._tree, self._lock = trees.main, trees.lock
        self._unavailable = ""
        self._closed = threading.Event()
        self.coverage = Coverage(trees)
        self.kept = KeptFiles(store, self.repository, trees, self.copier)
        self._copies = self.kept.copies
        first_deadline = Deadline(self._settings.deadline)
        self.start_up = StartUp(trees, self.kept, self.coverage, self._fit_watcher, self._closed, first_deadline)
        self.correction = Correction(trees, self.location, self._closed)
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
        return self.start_up.ready.is_set() and not self.no_watcher_because and not self._tree.stale

    @property
    def no_watcher_because(self) -> str:
        if not self._settings.watcher:
            return "`watcher = false` is set"
        watcher = self._tree.watcher
        ran_out = watcher and watcher.ran_out and self._tree.unwatched
        return "there are more folders than inotify watches to spare" if ran_out else self._unavailable

    def wait_until_ready(self, seconds: float | None = None) -> bool:
        return self.start_up.ready.wait(seconds)

    def subscribe(self) -> PendingChanges:
        with self._lock:
            self._tree.subscribers.append(pending := PendingChanges())
            return pending

    def unsubscribe(self, pending: PendingChanges) -> None:
        with self._lock:
            self._tree.subscribers.remove(pending)

    def take(self, pending: PendingChanges) -> PendingChanges:
        """What has changed since the last time."""
        with self._lock:
            taken = copy.copy(pending)
            pending.clear()
            pending.is_taken = True
            return taken

    def mark_recorded(self, pending: PendingChanges) -> None:
        """This subscriber has put on record all that it took. Once each has, records look after earlier contents."""
        with self._lock:
            pending.is_taken = False
            is_behind = any(each.is_taken or each.changes for each in self._tree.subscribers)
            if not is_behind and not any(tree.held for tree in self._trees):
                self.kept.mark_recorded()

    def pin(self, path: str) -> FileState:
        with self._lock:
            tree, inside = self._trees.locate(path)
            patience = NEVER if tree.last_state(inside).size <= HASH_LIMIT else Deadline(0)
            self._copies[tree].copy([inside], patience)
            state = tree.pin(inside)
            self._copies[tree].release_changes([inside], patience)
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
            is_unread = now.size == recorded.size and is_stand_in(now) != is_stand_in(recorded)
            if not now.same_as(recorded) and not is_unread:
                pending.changes[path] = Noticed(recorded, now)

    def look(self, paths: Collection[str], deadline: Deadline) -> bool:
        with self._lock:
            for path in paths:
                if deadline.passed:
                    return False
                tree, inside = self._trees.locate(path)
                tree.look(inside)
                if inside in tree.held and not self._copies[tree].release_changes([inside], deadline):
                    return False
            return True

    def state_of(self, path: str) -> FileState:
        """Of a followed file, as last seen, and with its copy made."""
        with self._lock:
            tree, inside = self._trees.locate(path)
            self._copies[tree].copy([inside])
            return tree.last_state(inside)

    def paths(self) -> list[str]:
        """Every file of the workspace that is pinned or not ignored."""
        with self._lock:
            tree = self._tree
            return [path for path, _ in tree.files() if not tree.ignores(path) or tree.is_pinned(path)]

    def states(self, is_wanted: Callable[[str], bool] = bool) -> list[tuple[str, FileState]]:
        """The wanted ones among those, as last seen."""
        with self._lock:
            wanted, state_of = list(filter(is_wanted, self.paths())), self._tree.last_state
            unread = (path for path in wanted if is_stand_in(state_of(path)) and state_of(path).size <= LARGEST_READ)
            self._copies[self._tree].copy(unread)
            return [(path, state_of(path)) for path in wanted]

    def sweep(self, deadline: Deadline, *, new_rules: bool = False) -> str:
        """Bring every subscriber up to date. Returns why that could not be finished, or nothing.

        `new_rules`: no action is under way, so edited ignore rules may take effect.
        """
        if not self.start_up.is_over_in_a_moment():
            self.look(self.coverage.unsaved, deadline)  # What a command does to these is judged even now.
            return "the first look at the workspace is still running"
        with self._lock:
            self._fit_watcher()
            self.correction.ask()
            try:
                for tree in self._trees:
                    if tree.complete:
                        self._sweep(tree, deadline, new_rules)
            except OutOfTime:
                self.correction.ask(at_once=True)
                return OUT_OF_TIME
            return ""

    def close(self) -> None:
        self._closed.set()
        self.correction.ask(at_once=True)
        self._thread.join()
        self.start_up.join()
        self.kept.close()
        with self._lock:
            self._fit_watcher()
        self.location.close()

    def _sweep(self, tree: Tree, deadline: Deadline, new_rules: bool) -> None:
        self._copies[tree].begin_sweep()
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
        return FollowRules(Repository(top), [record_path(top, folder) for folder in never])

    def _work(self) -> None:
        self.start_up.run(self.repository, self.location.moved_to)
        self.correction.serve(self._chores)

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
