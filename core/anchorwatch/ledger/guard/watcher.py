"""The guard's watcher. Nothing else can name a file that was made and removed again."""

import threading
from collections.abc import Iterable

from anchorwatch.model.clock import Deadline
from anchorwatch.workspace.watching.hints import Hints, Watcher, WatcherUnavailable
from anchorwatch.workspace.watching.opening import open_watcher

_WAIT_SECONDS = 0.02
_BARRIER_SECONDS = 3


class AuditWatcher:
    """It listens in a thread of its own, because the system keeps only so many events."""

    def __init__(self, workspace: str, folders: Iterable[str]) -> None:
        self.problem = ""
        self._seen: set[str] = set()
        self._closed, self._mutex = threading.Event(), threading.Lock()
        self._watcher: Watcher | None = None
        try:
            self._watcher = open_watcher(workspace)
        except WatcherUnavailable as error:
            self.problem = str(error)
            return
        for folder in folders:
            self._watcher.add(folder.rstrip("/"))
        if not self._watcher.is_exact:  # What happened just before the watch began may be on its way.
            self._watcher.drain(Deadline(_BARRIER_SECONDS))
        if self._watcher.ran_out:
            self.problem = "there are more folders than watches to spare"
        threading.Thread(target=self._listen, name="anchorwatch-guard", daemon=True).start()

    def paths(self) -> set[str]:
        """Every path that an event has named."""
        with self._mutex:
            if self._watcher:
                self._note(self._watcher.drain(Deadline(_BARRIER_SECONDS)))
            return set(self._seen)

    def close(self) -> None:
        self._closed.set()
        with self._mutex:
            if self._watcher:
                self._watcher.close()
            self._watcher = None

    def _listen(self) -> None:
        while not self._closed.wait(_WAIT_SECONDS):
            with self._mutex:
                if self._watcher:
                    self._note(self._watcher.poll())

    def _note(self, hints: Hints) -> None:
        self._seen |= (hints.files | hints.lost) - {""}
        if "" in hints.lost:
            self.problem = "its events did not all arrive"
