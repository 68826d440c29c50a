"""The first look at a workspace. Unsaved work is copied or held; what git has committed is only listed for now."""

import contextlib
import os
import stat
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from anchorwatch.model.clock import NEVER
from anchorwatch.store.copies import on_disk
from anchorwatch.workspace.deferred_copies import DeferredCopies
from anchorwatch.workspace.fingerprint import LARGEST_READ, signature_of
from anchorwatch.workspace.followed import FollowRules
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_blobs import state_in_git, still_holds
from anchorwatch.workspace.git_index import GitIndex
from anchorwatch.workspace.tree import Tree
from anchorwatch.workspace.unsaved_paths import UnsavedPaths, unsaved_paths

# Fewer are copied in a moment, and then nothing ever rests on git.
FEWEST_DEFERRED = 300
_SHARE_OF_ROOM_AT_ONCE = 0.05
T = TypeVar("T")


@dataclass
class FirstLook:
    tree: Tree
    deferred: DeferredCopies
    lock: threading.RLock
    stop: threading.Event
    room: float
    """In the store, for committed files."""
    fit_watcher: Callable[[], None]
    _index: Future[GitIndex] | None = field(default=None, init=False)
    _listed: list[tuple[str, os.stat_result]] = field(default_factory=list, init=False)
    """Kept until git has given its index."""
    _to_copy: list[str] = field(default_factory=list, init=False)
    _to_compare: list[tuple[str, os.stat_result, str]] = field(default_factory=list, init=False)
    """With their blobs: committed files that the index cannot vouch for, as in a repository that was copied."""

    def take(self, on_unsaved_copied: Callable[[], None]) -> None:
        """It is called only where git can say what is unsaved."""
        if (rules := self.tree.rules) is None:
            return
        repository, tracked = Repository(self.tree.root), rules.git.tracked
        with ThreadPoolExecutor() as pool:
            if len(tracked) >= FEWEST_DEFERRED or self._size_of(tracked) > self.room * _SHARE_OF_ROOM_AT_ONCE:
                self._copy_unsaved(unsaved := unsaved_paths(repository), rules)
                if unsaved.is_whole:
                    on_unsaved_copied()
                self._index = pool.submit(GitIndex, repository, tracked)
            self._list([""])
        self._copy_queued(rules)
        self._to_compare.sort(key=lambda each: -each[1].st_mtime_ns)  # The newest are the likeliest to be edited.
        for path, status, blob in self._paced(self._to_compare):
            self._compare(path, status, blob)

    def _size_of(self, paths: Iterable[str]) -> int:
        size = 0
        for path in paths:
            with contextlib.suppress(OSError):
                size += on_disk(os.lstat(f"{self.tree.root}/{path}").st_size)
        return size

    def _copy_unsaved(self, unsaved: UnsavedPaths, rules: FollowRules) -> None:
        self._to_copy = unsaved.files
        self._copy_queued(rules)
        with self.lock:
            folders = [folder for folder in unsaved.folders if rules.walks(folder) and self.tree.reach(folder)]
        self._list(folders)
        self._copy_queued(rules)

    def _list(self, folders: list[str]) -> None:
        """`folders` grows as their subfolders are found."""
        for folder in self._paced(folders):
            with self.lock:
                self.fit_watcher()
                folders += self.tree.scan(folder, NEVER, self._listed)
            if self._index is None or self._index.done():
                self._sort_listed()
        self._sort_listed()

    def _sort_listed(self) -> None:
        index = self._index.result() if self._index else None
        with self.lock:
            for path, status in self._listed:
                self._defer_or_queue(path, status, index)
        self._listed.clear()

    def _defer_or_queue(self, path: str, status: os.stat_result, index: GitIndex | None) -> None:
        blob, is_certain = index.blob_for(path, status) if index else ("", False)
        size, mode = status.st_size, status.st_mode
        if not blob or size > LARGEST_READ or not stat.S_ISREG(mode):
            self._to_copy.append(path)
        elif not is_certain:
            self._to_compare.append((path, status, blob))
        elif not self.deferred.add_committed(path, status, state_in_git(blob, stat.S_IMODE(mode), size)):
            self._to_copy.append(path)

    def _copy_queued(self, rules: FollowRules) -> None:
        with self.lock:
            paths = sorted(self._to_copy, key=lambda path: (-rules.priority(path).value, path in rules.git.tracked))
        self._to_copy = []
        for path in self._paced(paths):
            self._copy(path)

    def _compare(self, path: str, status: os.stat_result, blob: str) -> None:
        """Reading a file costs a small part of what storing it does."""
        state = state_in_git(blob, stat.S_IMODE(status.st_mode), status.st_size)
        is_cached = self.tree.recall(path, signature_of(status)) is not None
        if not is_cached and still_holds(self.tree.root, path, state):
            with self.lock:
                if self.deferred.add_committed(path, status, state):
                    return
        self._copy(path)

    def _copy(self, path: str) -> None:
        with self.lock:
            self.tree.look(path)

    def _paced(self, items: Iterable[T]) -> Iterator[T]:
        for count, item in enumerate(items):
            if self.stop.is_set():
                return
            if count % 32 == 31:
                time.sleep(0.0001)  # Python's locks are not fair; this lets a waiting anchor in.
            yield item
