"""One watch that tells of every session's changes."""

import contextlib
import threading
from collections.abc import Callable
from pathlib import Path

from anchorwatch.workspace.watching.hints import WatcherUnavailable
from anchorwatch.workspace.watching.opening import open_watcher

QUIET_MS = 25
_RETRY_SECONDS = 0.5


class SummaryWatcher(threading.Thread):
    """Calls `wake` when sessions have changed, and not again until `take` has said which.

    It is only a hint that makes the console quick: what is on screen is also checked every second.
    """

    def __init__(self, folder: Path, wake: Callable[[], object]) -> None:
        super().__init__(name="summary-watcher", daemon=True)
        self._folder, self._wake = folder, wake
        self._stopping, self._mutex = threading.Event(), threading.Lock()
        self._changed: set[str] | None = set()

    def take(self) -> set[str] | None:
        """The folder names of the sessions that changed, or None when any may have."""
        with self._mutex:
            changed, self._changed = self._changed, set()
        return changed

    def run(self) -> None:
        while not self._stopping.is_set():
            # The folder is a cache that comes with the first session, and the system may have no watch to spare.
            with contextlib.suppress(WatcherUnavailable):
                self._watch()
            if not self._stopping.wait(_RETRY_SECONDS):
                self._heard(None)

    def stop(self) -> None:
        self._stopping.set()

    def _heard(self, names: set[str] | None) -> None:
        with self._mutex:
            was_quiet = self._changed == set()
            self._changed = None if names is None or self._changed is None else self._changed | names
        if was_quiet and not self._stopping.is_set():
            self._wake()

    def _watch(self) -> None:
        """Until the folder is replaced, or cannot be watched."""
        with contextlib.closing(open_watcher(str(self._folder))) as watcher:
            if not watcher.add(""):
                return
            self._heard(None)  # Something may have changed before the watch was in place.
            while not self._stopping.is_set():
                watcher.wait(_RETRY_SECONDS)
                hints = watcher.poll()
                if hints.lost:
                    return
                if names := {name for name in hints.files if not name.startswith(".")}:
                    self._heard(names)
                    self._stopping.wait(QUIET_MS / 1000)
