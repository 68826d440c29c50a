"""One workspace, kept under observation for any number of sessions. This is the one interface to sweeps."""

import contextlib
import copy
import os
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator

from anchorwatch.model.clock import NEVER, Deadline
from anchorwatch.model.errors import SettingsError
from anchorwatch.model.records import FileState
from anchorwatch.model.settings.schema import Settings
from anchorwatch.store.diffs import why_not_stored
from anchorwatch.store.holdings import Holdings
from anchorwatch.store.sessions import Store
from anchorwatch.store.size import purge_stamp
from anchorwatch.workspace.copier import Copier, Priority
from anchorwatch.workspace.deferred_copies import DeferredCopies
from anchorwatch.workspace.fingerprint import HASH_LIMIT, LARGEST_READ, is_stand_in
from anchorwatch.workspace.fingerprint_cache import FingerprintCache
from anchorwatch.workspace.first_look import FirstLook
from anchorwatch.workspace.followed import FollowRules
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_folder import GitSnapshot
from anchorwatch.workspace.git_folders import GitFolders
from anchorwatch.workspace.location import Location
from anchorwatch.workspace.paths import is_too_broad, record_path
from anchorwatch.workspace.pending_changes import Noticed, PendingChanges
from anchorwatch.workspace.tree import OutOfTime, Tree
from anchorwatch.workspace.trees import Trees
from anchorwatch.workspace.watching.hints import WatcherUnavailable
from anchorwatch.workspace.watching.opening import open_watcher

# Background work holds the lock in slices, and takes a small share of the time, so an agent hardly meets it.
_SLICE_SECONDS = 0.004
_LONGEST_SLICE_SECONDS = 0.5
_REST_SECONDS = 3.0
_REST_PER_SECOND_WORKED = 30
_MOMENT_SECONDS = 0.1
_MOST_LISTED_QUICKLY = 20_000  # In about a third of a second.
_WORKTREES_FOLLOWED_UNASKED = 8
OUT_OF_TIME = "the deadline passed before the whole workspace was looked at"


def _inside(tree: Tree, places: Iterable[str]) -> list[str]:
    """Absolute paths as the tree names them. One that holds the whole tree is empty."""
    return ["" if f"{tree.root}/".startswith(f"{each}/") else record_path(tree.root, each) for each in places]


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
        self._trees = Trees(root, self._load_rules)
        self._tree = self._trees.main
        self._git_folders = GitFolders(self.repository, store.home)
        self._unavailable = ""
        self._lock = threading.RLock()
        self._ready, self._wanted, self._urgent = threading.Event(), threading.Event(), threading.Event()
        self._closed, self._unsaved_copied = threading.Event(), threading.Event()
        self._unsaved: set[str] = set()
        """The files that the first look copied before it listed the rest."""
        self._cache_is_frozen = False
        self._first_deadline = Deadline(self._settings.deadline)
        self._purge_stamp = purge_stamp(store)
        self._last_purge = self._purged_at()
        self._holdings = Holdings(store.workspace_dir(root))
        self._copies = {self._tree: self._copies_for(self._tree, self._cache)}
        self._worktree_looks: dict[Tree, threading.Thread] = {}
        self._worktrees_listed = threading.Event()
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
        if self._ready.wait(self._first_deadline.remaining) and not self.lists_slowly:
            self._worktrees_listed.wait(self._first_deadline.remaining)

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
            if is_behind or any(tree.held for tree in self._trees):
                return
            if self._holdings.is_long:
                files = ((tree.prefix + path, seen.state.hash) for tree in self._trees for path, seen in tree.files())
                self._holdings.write_anew(files)
            self._holdings.mark_recorded()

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

    def keep(
        self, overwritten: Collection[str], deleted: Collection[str], is_unforeseeable: bool, deadline: Deadline
    ) -> list[GitSnapshot]:
        """Before a command: finish the copies that a hold cannot stand in for, and hold the repositories.

        Files at or below the `overwritten` absolute paths are waited for each time, and any other only once.
        """
        for tree, copies in list(self._copies.items()):
            copies.copy_below(_inside(tree, overwritten), deadline, only_exposed=True)
            if not {"", ".git"}.isdisjoint(doomed := _inside(tree, deleted)):  # A hold would not outlast a crash.
                copies.copy_below(doomed, deadline)
                self._cache.save_first_look()
            if is_unforeseeable:
                copies.wait_for_exposed(self._settings.deadline, deadline)
        with self._lock:
            nested = [f"{tree.root}/{folder}".rstrip("/") for tree in self._trees for folder in tree.repositories]
        return self._git_folders.snapshots(nested, deadline)

    def uncovered(self) -> dict[str, str]:
        """The files and folders that cannot be brought back, each with the reason."""
        with self._lock:
            found: dict[str, str] = {}
            for tree, copies in self._copies.items():
                files = ((path, state) for path, state in copies.uncovered.items() if tree.last_state(path).exists)
                found |= {tree.prefix + path: why_not_stored(state) for path, state in files}
                overfull = tree.rules.overfull if tree.rules else ()
                found |= {f"{tree.prefix}{folder}/": "too many files to follow" for folder in overfull}
            return found

    def content(self, state: FileState) -> bytes | None:
        return self.copier.content(state)

    def state_of(self, path: str) -> FileState:
        """Of a followed file, as last seen, and with its copy made."""
        with self._lock:
            tree, inside = self._trees.locate(path)
            self._copies[tree].copy([inside])
            return tree.last_state(inside)

    def copy_again(self) -> None:
        """The store has lost some or all of its contents."""
        with self._lock:
            for tree in self._trees:
                tree.distrust(self.copier.contents.has)
            self._holdings.write_anew((path, seen.state.hash) for path, seen in self._tree.files())

    def replace_purged_copies(self) -> None:
        if (purged_at := self._purged_at()) != self._last_purge:
            self._last_purge = purged_at
            self.copy_again()

    def _purged_at(self) -> int:
        with contextlib.suppress(OSError):
            return self._purge_stamp.stat().st_mtime_ns
        return 0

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

    def sweeps_below(self, folder: str) -> bool:
        """The same for all that matters in this absolute folder."""
        with self._lock:
            tree, inside = self._trees.locate(record_path(self.root, f"{folder}/"))
            is_listed = tree.complete and tree.rules is not None and not tree.rules.overfull
            return is_listed and not os.path.isabs(inside) and ".git" not in inside.split("/")

    def watches(self, folder: str) -> bool:
        """Whether this absolute folder is in the workspace or in a followed work tree."""
        watched = (tree for tree in self._trees if tree.complete or tree is self._tree)
        return any(f"{folder}/".startswith(f"{tree.root}/") for tree in watched)

    def within_project(self, path: str) -> str:
        with self._lock:
            return self._trees.within_project(path)

    def is_tracked(self, path: str) -> bool:
        """As of the first look, or the last change of the ignore rules."""
        with self._lock:
            tree, inside = self._trees.locate(path)
            return tree.rules is not None and inside in tree.rules.git.tracked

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
            if self._closed.is_set() or (tree := self._trees.link(os.path.realpath(folder))) is None:
                return None
            if tree not in self._copies:
                self._copies[tree] = self._copies_for(tree, FingerprintCache(None, self.copier.contents))
                self._worktree_looks[tree] = threading.Thread(target=self._look_at_worktree, args=(tree,), daemon=True)
                self._worktree_looks[tree].start()
        self._worktree_looks[tree].join(min(deadline.remaining / 2, threading.TIMEOUT_MAX))
        return tree.root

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

    def of_size(self, sizes: Collection[int]) -> list[tuple[str, FileState]]:
        """Every followed file that has one of these sizes, as last seen."""
        with self._lock:
            return self._trees.of_size(sizes)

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
            self._wanted.set()
            try:
                for tree in self._trees:
                    if tree.complete:
                        self._sweep(tree, deadline, new_rules)
            except OutOfTime:
                self._urgent.set()
                return OUT_OF_TIME
            return ""

    def release_changes(self, deadline: Deadline) -> bool:
        """After a sweep: publish the changes to files that were not copied yet. False if time ran out first."""
        with self._lock:
            done = [copies.release_changes(list(tree.held), deadline) for tree, copies in list(self._copies.items())]
            return all(done)

    def correct(self) -> None:
        """A full sweep, off the agent's path, for whatever the watcher missed or a deadline cut off."""
        for tree in self._trees:
            pending = [""] if tree.complete else []
            while pending and not self._closed.is_set() and not self.location.moved_to():
                # Out of time, a folder stays pending, and what was read in it is not read again.
                with self._lock, contextlib.suppress(OutOfTime):
                    drained_ns = time.time_ns()
                    tree.catch_up(Deadline(_LONGEST_SLICE_SECONDS))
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
        for thread in self._worktree_looks.values():
            thread.join()
        for copies in self._copies.values():
            copies.stop()
        with self._lock:
            self._fit_watcher()
            if self._ready.is_set() and not self._cache_is_frozen:
                self._cache.save(self._tree.files())
        if self._cache_is_frozen:
            self._cache.save_first_look()
        self._holdings.close()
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

    def _copies_for(self, tree: Tree, cache: FingerprintCache) -> DeferredCopies:
        tree.on_new_state = lambda path, state: self._holdings.add(path, state.hash)
        return DeferredCopies(tree, self.copier, cache, self._lock, self._git_folders.read_blobs)

    def _work(self) -> None:
        self._first_look()
        self._follow_worktrees()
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
        with self._looked_at(self._tree, self._note_unsaved):
            if self._tree.complete and not self._cache_is_frozen:
                self._cache.remember_first_look(self._tree.files())
        self._cache.save_first_look()
        if self._tree.complete:
            self._ready.set()
            self._unsaved_copied.set()
            self._copies[self._tree].start(copies_committed=True, is_moved=self.location.moved_to)

    def _follow_worktrees(self) -> None:
        """The most recently used. Any other is followed once an action enters it."""
        others = [each.folder for each in self.repository.worktrees() if each.folder != str(self.repository.top())]
        present = sorted(filter(os.path.isdir, others), key=os.path.getmtime, reverse=True)
        for folder in present[:_WORKTREES_FOLLOWED_UNASKED]:
            self.enter(folder, NEVER)
        self._worktrees_listed.set()

    def _look_at_worktree(self, tree: Tree) -> None:
        with self._looked_at(tree, lambda: None):
            self._copies[tree].start(copies_committed=False, is_moved=lambda: False)

    @contextlib.contextmanager
    def _looked_at(self, tree: Tree, on_unsaved_copied: Callable[[], None]) -> Iterator[None]:
        """Take the first look at a tree, and then hold the lock."""
        copies, room = self._copies[tree], self.copier.room(Priority.COMMITTED)
        FirstLook(tree, copies, self._lock, self._closed, room, self._fit_watcher).take(on_unsaved_copied)
        with self._lock:
            if not self._closed.is_set():
                tree.catch_up(NEVER)
                self._trees.finish_first_look(tree)
            yield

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
