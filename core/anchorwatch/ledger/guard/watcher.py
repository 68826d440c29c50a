"""The guard's watcher. Nothing else can name a file that was made and removed again."""

import threading
from collections.abc import Iterable

from anchorwatch.workspace.watching.hints import Watcher, WatcherUnavailable
from anchorwatch.workspace.watching.opening import open_watcher

_WAIT_SECONDS = 0.02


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
        if self._watcher.ran_out:
            self.problem = "there are more folders than watches to spare"
        threading.Thread(target=self._listen, name="anchorwatch-guard", daemon=True).start()

    def paths(self) -> set[str]:
        """Every path that an event has named."""
        self._collect()
        with self._mutex:
            return set(self._seen)

    def close(self) -> None:
        self._closed.set()
        with self._mutex:
            if self._watcher:
                self._watcher.close()
            self._watcher = None

    def _listen(self) -> None:
        while not self._closed.wait(_WAIT_SECONDS):
            self._collect()

    def _collect(self) -> None:
        with self._mutex:
            if self._watcher:
                hints = self._watcher.drain()
                self._seen |= (hints.files | hints.lost) - {""}
                if "" in hints.lost:
                    self.problem = "its events did not all arrive"
