"""The watcher on macOS, through watchfiles.

Its events come through a daemon, with no bound on their delay, and may be dropped unannounced. So silence proves
nothing. `drain` touches a file of its own and waits until that event has come down the same queue, and it compares
each folder's times, which show whatever was made, moved or deleted with no event at all.
"""

import contextlib
import itertools
import os
import tempfile
import time

from anchorwatch.model.clock import Deadline
from anchorwatch.model.file_names import as_stored, real_path
from anchorwatch.workspace.fingerprint import DISTRUSTED, trusted_signature
from anchorwatch.workspace.watching.hints import Hints, WatcherUnavailable

_STEP_MS, _LONGEST_BATCH_MS = 2, 50
_PAUSE_SECONDS = 0.2
_BURST = 2000
"""With more events than this at once, the daemon may have dropped some or changed their order."""


class PortableWatcher:
    """One recursive watch, which is what that system offers."""

    ran_out = False
    is_exact = False

    def __init__(self, root: str) -> None:
        import watchfiles  # Linux does without it.

        self._root, self._is_broken = real_path(root), False
        self._folders: dict[str, int] = {}
        """Each with its signature from before it was last listed."""
        self._numbers = itertools.count()
        try:
            self._own_folder = tempfile.TemporaryDirectory(prefix="anchorwatch-barrier-", ignore_cleanup_errors=True)
            self._barriers = real_path(self._own_folder.name)  # Nothing is ever written in the workspace.
            self._batches = watchfiles.watch(
                self._root,
                self._barriers,
                watch_filter=None,
                debounce=_LONGEST_BATCH_MS,
                step=_STEP_MS,
                rust_timeout=_STEP_MS,
                yield_on_timeout=True,
                force_polling=False,
                ignore_permission_denied=True,
            )
            next(self._batches)  # The watch begins here.
        except (OSError, RuntimeError) as error:
            raise WatcherUnavailable(f"watchfiles: {error}") from error

    def add(self, folder: str) -> bool:
        self._folders[folder] = self._signature(folder)
        return not self._is_broken

    def remove(self, folder: str) -> None:
        self._folders.pop(folder, None)

    def wait(self, seconds: float) -> None:
        time.sleep(min(seconds, _PAUSE_SECONDS))

    def poll(self) -> Hints:
        return self._hints(self._next_batch())

    def drain(self, deadline: Deadline) -> Hints:
        asked_ns, barrier = time.time_ns(), f"{self._barriers}/{next(self._numbers)}"
        paths: set[str] = set()
        with contextlib.suppress(OSError), open(barrier, "xb"):
            while barrier not in paths and not self._is_broken and not deadline.passed:
                paths |= self._next_batch()
            os.unlink(barrier)
        hints = self._hints(paths)
        if barrier not in paths:
            hints.lost.add("")
        for folder, earlier in self._folders.items():
            now = self._folders[folder] = self._signature(folder)
            if now != earlier or now == DISTRUSTED:
                hints.folders.add(folder)
        hints.whole_until_ns = asked_ns
        return hints

    def close(self) -> None:
        self._batches.close()
        self._own_folder.cleanup()

    def _next_batch(self) -> set[str]:
        try:
            return set() if self._is_broken else {path for _, path in next(self._batches)}
        except (OSError, RuntimeError, StopIteration):
            self._is_broken = True
            return set()

    def _hints(self, events: set[str]) -> Hints:
        hints = Hints(is_burst=len(events) > _BURST, lost={""} if self._is_broken else set())
        for absolute in (each for each in events if not f"{each}/".startswith(f"{self._barriers}/")):
            if not f"{absolute}/".startswith(f"{self._root}/"):  # Under a name for the root that we do not know.
                hints.lost.add("")
                continue
            path = absolute[len(self._root) + 1 :]
            parent, _, name = path.rpartition("/")
            if parent not in self._folders and not hints.is_burst:
                parent = as_stored(os.path.dirname(absolute), self._root)[len(self._root) + 1 :]
                path = f"{parent}/{name}"
            if not path:
                hints.folders.add("")
            elif path in self._folders or (parent in self._folders and os.path.isdir(absolute)):
                hints.folders.add(parent)
                hints.lost.add(path)
            elif parent in self._folders:
                hints.files.add(path)
        return hints

    def _signature(self, folder: str) -> int:
        try:
            return trusted_signature(os.lstat(f"{self._root}/{folder}"))
        except OSError:
            return DISTRUSTED
