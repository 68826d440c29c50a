"""Full sweeps, off the agent's path, for whatever the watcher missed or a deadline cut off."""

import contextlib
import threading
import time
from collections.abc import Callable

from anchorwatch.model.clock import Deadline
from anchorwatch.model.errors import SettingsError
from anchorwatch.workspace.location import Location
from anchorwatch.workspace.tree import OutOfTime
from anchorwatch.workspace.trees import Trees

# The lock is held in slices, and for a small share of the time, so an agent hardly meets it.
_SLICE_SECONDS = 0.004
_LONGEST_SLICE_SECONDS = 0.5
_REST_SECONDS = 3.0
_REST_PER_SECOND_WORKED = 30


class Correction:
    def __init__(self, trees: Trees, location: Location, closed: threading.Event) -> None:
        self._trees, self._location, self._closed = trees, location, closed
        self._wanted, self._urgent = threading.Event(), threading.Event()

    def ask(self, *, at_once: bool = False) -> None:
        self._wanted.set()
        if at_once:
            self._urgent.set()

    def serve(self, chores: Callable[[], object]) -> None:
        """Sweep whenever asked, until the observer is closed. `chores` runs after each sweep."""
        rest = _REST_SECONDS
        while self._wanted.wait() and not self._closed.is_set():
            self._urgent.wait(rest)
            self._wanted.clear()
            self._urgent.clear()
            if self._closed.is_set():
                return
            started = time.thread_time()
            self.sweep()
            with contextlib.suppress(OSError, SettingsError):
                chores()
            rest = max(_REST_SECONDS, (time.thread_time() - started) * _REST_PER_SECOND_WORKED)

    def sweep(self) -> None:
        for tree in self._trees:
            pending = [""] if tree.complete else []
            while pending and not self._closed.is_set() and not self._location.moved_to():
                # Out of time, a folder stays pending, and what was read in it is not read again.
                with self._trees.lock, contextlib.suppress(OutOfTime):
                    tree.catch_up(Deadline(_LONGEST_SLICE_SECONDS), waits=False)
                    turn = Deadline(_SLICE_SECONDS)
                    while pending and not turn.passed:
                        pending[-1:] = tree.recheck(pending[-1], Deadline(_LONGEST_SLICE_SECONDS))
                time.sleep(0.001)  # Python's locks are not fair; this lets a waiting anchor in.
