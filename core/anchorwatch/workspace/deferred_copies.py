"""Which of a tree's files are copied at once, and copying the others: in the background, or as soon as one is needed.

Until then a file has a state that stands in for it, and is safe all the same: git has it, or we hold it.
"""

import contextlib
import os
import stat
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from anchorwatch.model.clock import NEVER, Deadline
from anchorwatch.model.records import FileState
from anchorwatch.workspace.copier import Copier, Priority
from anchorwatch.workspace.fingerprint import HASH_LIMIT, LARGEST_READ, read_file, signature_of, stand_in
from anchorwatch.workspace.fingerprint_cache import FingerprintCache
from anchorwatch.workspace.git_blobs import is_blob_of
from anchorwatch.workspace.holds import Hold, hold
from anchorwatch.workspace.tool_output import is_tool_file
from anchorwatch.workspace.tree import Tree

COPIED_AT_ONCE, _BYTES_COPIED_AT_ONCE = 500, 32 * 1024 * 1024
_OUTPUT_COPIED_IN_A_SWEEP = 200
_BATCH_FILES, _BATCH_BYTES = 256, 16 * 1024 * 1024
_MOVED_WAIT_SECONDS = 1.0

FromGit = Callable[[Mapping[str, FileState]], Iterable[tuple[str, bytes]]]


@dataclass(eq=False, slots=True)
class _Waiting:
    path: str
    state: FileState
    signature: int
    priority: Priority
    held: Hold | None = None
    """None: git has it."""
    is_taken: bool = False
    was_tried: bool = False
    """The background found no room for it. It is tried again if it is destroyed."""


class DeferredCopies:
    """A copy is always of the file as it was found, so it may be made at any time and by any thread."""

    def __init__(
        self, tree: Tree, copier: Copier, cache: FingerprintCache, lock: threading.RLock, from_git: FromGit
    ) -> None:
        """`lock` guards the tree."""
        self._tree, self._copier, self._cache, self._from_git = tree, copier, cache, from_git
        self._changed = threading.Condition(lock)
        self._waiting: dict[tuple[str, FileState], _Waiting] = {}
        self._exposed: set[_Waiting] = set()
        """Held, but not against an overwrite."""
        self.uncovered: dict[str, FileState] = {}
        """The files that have no copy and will get none."""
        self._began_ns, self._last_exposed_at = time.time_ns(), 0.0
        self._files_left, self._bytes_left = COPIED_AT_ONCE, _BYTES_COPIED_AT_ONCE
        self._has_news, self._stop = False, threading.Event()
        self._threads: list[threading.Thread] = []
        tree.capture, tree.recall = self._capture, cache.recall

    def begin_sweep(self) -> None:
        self._files_left = _OUTPUT_COPIED_IN_A_SWEEP

    def add_committed(self, path: str, status: os.stat_result, state: FileState) -> bool:
        """Follow the file without reading it, if it can be. `state` names its blob. Hold the lock."""
        if is_assumed := self._tree.assume(path, status, state):
            self._waiting[path, state] = _Waiting(path, state, signature_of(status), Priority.COMMITTED)
        return is_assumed

    def copy(self, paths: Iterable[str], deadline: Deadline = NEVER) -> None:
        """Those of these files that still wait."""
        with self._changed:
            needed = [each for path in paths if (each := self._waiting.get((path, self._tree.last_state(path))))]
        self._copy_now(needed, deadline)

    def copy_below(self, places: Iterable[str], deadline: Deadline, *, only_exposed: bool = False) -> None:
        """Each place is a file or a folder, and the empty one is the whole tree."""
        with self._changed:
            below = (path for place in places for path in (place, *self._tree.files_below(place)))
            wanted = {each.path for each in (self._exposed if only_exposed else self._waiting.values())}
            paths = [path for path in below if path in wanted] if wanted else []
        self.copy(paths, deadline)

    def wait_for_exposed(self, seconds: float, deadline: Deadline) -> None:
        """Until no overwrite can harm a file, but no longer than that from when the last such file was found."""
        with self._changed:
            left = self._last_exposed_at + seconds - time.monotonic()
            self._changed.wait_for(lambda: not self._exposed, max(min(left, deadline.remaining), 0))

    def release_changes(self, paths: Iterable[str], deadline: Deadline) -> bool:
        """Let the tree publish what it holds back of these files. False if time ran out first. Hold the lock."""
        paths = [path for path in paths if path in self._tree.held]
        self._copy_now([each for path in paths for each in self._needed_for(path)], deadline)
        for path in paths:
            if (noticed := self._tree.held.get(path)) is None:
                continue
            if any(self._needed_for(path)):
                self._tree.held[path] = noticed._replace(late=bool(noticed.changed_ns))
            else:
                self._tree.release(path)
        return self._tree.held.keys().isdisjoint(paths)

    def start(self, copies_committed: bool, is_moved: Callable[[], object]) -> None:
        self._in_background(lambda: self.keep_copying(copies_committed, is_moved))

    def stop(self) -> None:
        self._stop.set()
        with self._changed:
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()
        self._waiting.clear()
        self._exposed.clear()

    def keep_copying(self, copies_committed: bool, is_moved: Callable[[], object]) -> None:
        """It reads and stores without the lock, so an anchor does not wait for it."""
        while not self._stop.is_set():
            with self._changed:
                self._has_news = False
                queue = [each for each in self._waiting.values() if each.held or copies_committed]
            queue.sort(key=lambda each: (-each.priority.value, each not in self._exposed))
            for batch in _in_batches(each for each in queue if not each.was_tried):
                while is_moved() and not self._stop.wait(_MOVED_WAIT_SECONDS):
                    pass
                if self._stop.is_set() or self._has_news:
                    break
                self._copy_batch(self._take(batch), is_needed=False)
                time.sleep(0.001)  # Python's locks are not fair; this lets a waiting anchor in.
            else:
                self._cache.copies_are_done()
                with self._changed:
                    self._changed.wait_for(lambda: self._has_news or self._stop.is_set())

    def _capture(self, path: str, status: os.stat_result | None) -> FileState:
        tree = self._tree
        self.uncovered.pop(path, None)
        if status is None or tree.rules is None or not stat.S_ISREG(status.st_mode):
            return self._copier.capture(tree.prefix + path)
        if (path, stand_in(status, "not-yet")) in self._waiting:  # Holding it by a link has changed its times.
            return stand_in(status, "not-yet")
        priority = Priority.UNSAVED if tree.is_pinned(path) else tree.rules.priority(path)
        if priority is Priority.OUTPUT and self._is_fresh_build_output(path, status):
            return stand_in(status, "output")
        if not self._can_wait(path, status, priority):
            is_someones_edit = tree.complete and priority is Priority.IGNORED
            state = self._copier.capture(tree.prefix + path, Priority.UNSAVED if is_someones_edit else priority)
        elif status.st_size > self._copier.largest:
            state = stand_in(status, "too-large")
        else:
            state = self._hold(path, status, priority)
        self._note_coverage(path, state, priority)
        return state

    def _is_fresh_build_output(self, path: str, status: os.stat_result) -> bool:
        """A few such files are copied all the same, since they may be no build's. A moved file is not fresh."""
        if not self._tree.complete or status.st_mtime_ns < self._began_ns:
            return False
        self._files_left -= 1
        return self._files_left < 0 or (status.st_size > LARGEST_READ and is_tool_file(path))

    def _can_wait(self, path: str, status: os.stat_result, priority: Priority) -> bool:
        tree = self._tree
        if tree.complete or tree.is_pinned(path):  # Its hash goes on record, unless it is ignored or huge.
            return status.st_size > (HASH_LIMIT if priority is Priority.UNSAVED else LARGEST_READ)
        if status.st_size > LARGEST_READ:
            return True
        self._files_left -= 1
        self._bytes_left -= status.st_size
        return self._files_left < 0 or self._bytes_left < 0 or status.st_size >= self._copier.room(priority)

    def _hold(self, path: str, status: os.stat_result, priority: Priority) -> FileState:
        if status.st_size > LARGEST_READ:  # One large file must not take the room of the next edit.
            priority = min(priority, Priority.IGNORED, key=lambda each: each.value)
        state, is_output = stand_in(status, "not-yet"), priority is Priority.OUTPUT
        held = hold(os.path.join(self._tree.root, path), status, self._copier.home, may_link=not is_output)
        waiting = self._waiting[path, state] = _Waiting(path, state, signature_of(status), priority, held)
        if not held.is_frozen:
            self._exposed.add(waiting)
            self._last_exposed_at = time.monotonic()
        self._has_news = True
        self._changed.notify_all()
        return state

    def _note_coverage(self, path: str, state: FileState, priority: Priority) -> None:
        if state.withheld in ("too-large", "no-space") and priority in (Priority.UNSAVED, Priority.IGNORED):
            self.uncovered[path] = state

    def _needed_for(self, path: str) -> Iterator[_Waiting]:
        noticed = self._tree.held[path]
        states = (noticed.before, noticed.after) if noticed.before.exists else ()
        return (each for state in states if (each := self._waiting.get((path, state))))

    def _copy_now(self, needed: list[_Waiting], deadline: Deadline) -> None:
        """A large file gets a thread of its own, so that the wait for it can end."""
        large = [each for each in needed if each.state.size > LARGEST_READ]
        if untaken := self._take(large):
            self._in_background(lambda: self._copy_batch(untaken, is_needed=True))
        for batch in _in_batches(each for each in needed if each.state.size <= LARGEST_READ):
            self._copy_batch(batch, is_needed=True)
            if deadline.passed:
                return
        for each in large:
            self._wait_for(each, deadline)

    def _wait_for(self, waiting: _Waiting, deadline: Deadline) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not waiting.is_taken, min(deadline.remaining, threading.TIMEOUT_MAX))

    def _take(self, batch: list[_Waiting]) -> list[_Waiting]:
        with self._changed:
            free = [each for each in batch if not each.is_taken and (each.path, each.state) in self._waiting]
            for each in free:
                each.is_taken = True
            return free

    def _in_background(self, work: Callable[[], None]) -> None:
        thread = threading.Thread(target=work, name="anchorwatch-copier", daemon=True)
        self._threads = [*(each for each in self._threads if each.is_alive()), thread]
        thread.start()

    def _copy_batch(self, batch: list[_Waiting], is_needed: bool) -> None:
        found: dict[_Waiting, FileState] = {}
        try:
            in_git = {}
            for each in batch:
                priority = Priority.UNSAVED if is_needed else each.priority
                if each.held:
                    found[each] = self._copier.take_held(self._tree.prefix + each.path, each.held, priority, self._stop)
                elif state := self._from_disk(each, priority):
                    found[each] = state
                else:
                    in_git[each.path] = each
            for path, content in self._from_git({path: each.state for path, each in in_git.items()}):
                found[in_git[path]] = self._copier.take_in(path, content, in_git[path].state.mode)
        finally:
            with self._changed:
                for each in batch:
                    self._settle(each, found.get(each, each.state), is_needed)
                self._changed.notify_all()

    def _from_disk(self, waiting: _Waiting, priority: Priority) -> FileState | None:
        """None if the committed file is no longer as it was."""
        path, assumed = waiting.path, waiting.state
        if cached := self._cache.recall(path, waiting.signature):
            return cached
        state, content = read_file(self._tree.root, path, assumed.size, assumed.size)
        if self._is_untouched(waiting) or (not state.link and is_blob_of(assumed, content)):
            return self._copier.kept(replace(state, mode=assumed.mode), content, priority)
        return None

    def _is_untouched(self, waiting: _Waiting) -> bool:
        with contextlib.suppress(OSError):
            return signature_of(os.lstat(f"{self._tree.root}/{waiting.path}")) == waiting.signature
        return False

    def _settle(self, waiting: _Waiting, state: FileState, is_needed: bool) -> None:
        waiting.is_taken, waiting.was_tried = False, True
        self._exposed.discard(waiting)
        if (waiting.path, waiting.state) not in self._waiting:
            return
        is_current = self._tree.last_state(waiting.path) == waiting.state
        if is_current:
            self._note_coverage(waiting.path, state, waiting.priority)
        may_yet_fit = state.withheld == "no-space" and (is_current or waiting.path in self._tree.held)
        if is_needed or not may_yet_fit:
            del self._waiting[waiting.path, waiting.state]
            self._tree.settle(waiting.path, waiting.state, state)
            self._cache.note_copy(waiting.path, waiting.state, state)


def _in_batches(queue: Iterable[_Waiting]) -> Iterator[list[_Waiting]]:
    """Each is small enough to hold in memory, and to copy in a moment."""
    batch, size = [], 0
    for each in queue:
        batch.append(each)
        size += each.state.size
        if len(batch) >= _BATCH_FILES or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
