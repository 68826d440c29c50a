"""Copying the committed files that the first look only listed: in the background, or as soon as one is needed."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping

from msgspec.structs import replace

from anchorwatch.model.clock import NEVER, Deadline
from anchorwatch.model.records import FileState
from anchorwatch.workspace.copier import Copier
from anchorwatch.workspace.fingerprint import read_file
from anchorwatch.workspace.fingerprint_cache import FingerprintCache
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_blobs import in_batches, is_blob_of, read_from_git
from anchorwatch.workspace.tree import DISTRUSTED, Seen, Tree, signature_of

_MOVED_WAIT_SECONDS = 1.0
_LEAST_GIT_SECONDS, _MOST_GIT_SECONDS = 1, 10


class DeferredCopies:
    """A copy is always of the file as the first look found it, so it may be made at any time and by any thread."""

    def __init__(self, tree: Tree, copier: Copier, cache: FingerprintCache, lock: threading.RLock) -> None:
        """`lock` guards the tree."""
        self._tree, self._copier, self._cache, self._lock = tree, copier, cache, lock
        self._repository = Repository(tree.root)
        self._waiting: dict[str, Seen] = {}
        self._first_look: dict[str, Seen] | None = None
        """What goes into the cache. The tree will not do: it may hold the changes of a command that never answers."""
        self._has_deferred = False
        self._saving = threading.Lock()
        self._thread: threading.Thread | None = None

    def add(self, path: str, status: os.stat_result, state: FileState) -> bool:
        """Follow the file without reading it, if it can be. `state` names its blob. Hold the lock."""
        if seen := self._tree.assume(path, status, state):
            self._waiting[path], self._has_deferred = seen, True
        return seen is not None

    def remember_first_look(self) -> None:
        """Hold the lock."""
        self._first_look = dict(self._tree.files())

    def save_first_look(self) -> None:
        """With the copies made so far, so that they can be found after a crash."""
        with self._saving:
            with self._lock:
                if self._first_look is None:
                    return
                files = self._first_look.copy()
            self._cache.save(files.items())

    def copy(self, paths: Iterable[str], deadline: Deadline = NEVER) -> None:
        """Those of these files that still wait. Some are copied even if the deadline has passed."""
        for batch in in_batches(self._states_of(paths)):
            self._copy_batch(batch, deadline)
            if deadline.passed:
                return

    def copy_below(self, places: Iterable[str], deadline: Deadline) -> None:
        """Each place is a file or a folder. The empty one is the workspace."""
        with self._lock:
            paths = []
            for place in places if self._waiting else ():
                paths.append(place)
                paths += self._tree.files_below(place)
        self.copy(paths, deadline)

    def copy_changed(self, paths: Iterable[str], deadline: Deadline) -> None:
        """Let the tree publish what it holds back of these files, with the earlier content if it can be had.

        Hold the lock.
        """
        held = [path for path in paths if path in self._tree.held]
        self.copy(held, deadline)
        for path in held:
            if noticed := self._tree.held.get(path):
                may_be_touched = noticed.after.size == noticed.before.size
                self._settle(path, (self._from_disk(path) if may_be_touched else None) or noticed.before)

    def start(self, stop: threading.Event, is_moved: Callable[[], object]) -> None:
        self._thread = threading.Thread(
            target=self.copy_all, args=(stop, is_moved), name="anchorwatch-copier", daemon=True
        )
        self._thread.start()

    def join(self) -> None:
        if self._thread:
            self._thread.join()

    def copy_all(self, stop: threading.Event, is_moved: Callable[[], object]) -> None:
        """It reads and stores without the lock, so an anchor does not wait for it."""
        with self._lock:
            paths = list(self._waiting)
        for batch in in_batches(self._states_of(paths)):
            while is_moved() and not stop.wait(_MOVED_WAIT_SECONDS):
                pass
            if stop.is_set():
                return
            self._copy_batch(batch, NEVER)
            time.sleep(0.001)
        with self._lock:
            for path, seen in self._waiting.items():  # No copy can be had, so none is to be expected.
                self._note(path, Seen(DISTRUSTED, seen.state))
        if self._has_deferred:
            self.save_first_look()
        with self._lock:
            self._first_look = None
        self._cache.forget()

    def _states_of(self, paths: Iterable[str]) -> dict[str, FileState]:
        return {path: seen.state for path in paths if (seen := self._waiting.get(path))}

    def _copy_batch(self, batch: Mapping[str, FileState], deadline: Deadline) -> None:
        copied = {path: state for path in batch if (state := self._from_disk(path))}
        changed = self._states_of(path for path in batch if path not in copied)
        seconds = min(max(deadline.remaining, _LEAST_GIT_SECONDS), _MOST_GIT_SECONDS)
        for path, content in read_from_git(self._repository, changed, seconds):
            copied[path] = self._copier.take_in(path, content, changed[path].mode)
        with self._lock:
            for path, state in copied.items():
                self._settle(path, state)

    def _from_disk(self, path: str) -> FileState | None:
        """None if the file is no longer as it was, or is not waiting."""
        if (seen := self._waiting.get(path)) is None:
            return None
        if cached := self._cache.recall(path, seen.signature):
            return cached
        state, content = read_file(self._tree.root, path, seen.state.size, seen.state.size)
        if self._is_untouched(path, seen) or (not state.link and is_blob_of(seen.state, content)):
            return self._copier.kept(replace(state, mode=seen.state.mode), content)
        return None

    def _is_untouched(self, path: str, seen: Seen) -> bool:
        with contextlib.suppress(OSError):
            return signature_of(os.lstat(f"{self._tree.root}/{path}")) == seen.signature
        return False

    def _settle(self, path: str, state: FileState) -> None:
        if seen := self._waiting.pop(path, None):
            self._note(path, Seen(DISTRUSTED if state == seen.state else seen.signature, state))
        self._tree.settle(path, state)

    def _note(self, path: str, seen: Seen) -> None:
        if self._first_look and path in self._first_look:
            self._first_look[path] = seen
