"""The watcher on macOS and Windows, through watchfiles.

Its events come through another thread, a moment late. `drain` waits until they have stopped coming, and whatever is
later still is found by the correcting sweep.
"""

import os
import time
from pathlib import Path

from anchorwatch.workspace.watching.hints import Hints, WatcherUnavailable

_QUIET_MS, _LONGEST_WAIT_MS = 15, 200


class PortableWatcher:
    """One recursive watch, which is what those systems offer."""

    ran_out = False

    def __init__(self, root: str) -> None:
        import watchfiles  # Linux does without it.

        self._root, self._folders, self._is_broken = root, set[str](), False
        self._batches = watchfiles.watch(
            root,
            watch_filter=None,
            debounce=_LONGEST_WAIT_MS,
            step=_QUIET_MS,
            rust_timeout=_QUIET_MS,
            yield_on_timeout=True,
            force_polling=False,
            ignore_permission_denied=True,
        )
        try:
            next(self._batches)  # The watch begins here.
        except (OSError, RuntimeError) as error:
            raise WatcherUnavailable(f"watchfiles: {error}") from error

    def add(self, folder: str) -> bool:
        self._folders.add(folder)
        return not self._is_broken

    def remove(self, folder: str) -> None:
        self._folders.discard(folder)

    def wait(self, seconds: float) -> None:
        time.sleep(min(seconds, _LONGEST_WAIT_MS / 1000))

    def drain(self) -> Hints:
        hints = Hints()
        try:
            changes = set() if self._is_broken else next(self._batches)
        except (OSError, RuntimeError, StopIteration):
            self._is_broken = True
            return Hints(lost={""})
        for _, absolute in changes:
            path = Path(os.path.relpath(absolute, self._root)).as_posix()
            parent = path.rpartition("/")[0]
            if path == ".":
                hints.folders.add("")
            elif path in self._folders or (parent in self._folders and os.path.isdir(absolute)):
                hints.folders.add(parent)
                hints.lost.add(path)
            elif parent in self._folders:
                hints.files.add(path)
        return hints

    def close(self) -> None:
        self._batches.close()
