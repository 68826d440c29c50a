"""One watch that tells of every session's changes."""

import contextlib
import os
import threading
from collections.abc import Callable
from pathlib import Path

import watchfiles

QUIET_MS, LONGEST_BATCH_MS = 25, 100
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
            with contextlib.suppress(OSError, RuntimeError):
                self._watch()
                continue
            if not self._stopping.wait(_RETRY_SECONDS):
                self._heard(None)

    def stop(self) -> None:
        self._stopping.set()
        if self.is_alive():
            self.join()

    def _heard(self, names: set[str] | None) -> None:
        with self._mutex:
            was_quiet = self._changed == set()
            self._changed = None if names is None or self._changed is None else self._changed | names
        if was_quiet:
            self._wake()

    def _watch(self) -> None:
        inode, is_first = self._folder.stat().st_ino, True
        for changes in watchfiles.watch(
            self._folder,
            watch_filter=None,
            debounce=LONGEST_BATCH_MS,
            step=QUIET_MS,
            stop_event=self._stopping,
            rust_timeout=1000,
            yield_on_timeout=True,
            recursive=False,
        ):
            paths = {path for _, path in changes}
            if is_first:  # Something may have changed before the watch was in place.
                self._heard(None)
            elif names := {name for name in map(os.path.basename, paths) if not name.startswith(".")}:
                self._heard(names)
            if str(self._folder) in paths or self._folder.stat().st_ino != inode:
                return
            is_first = False
