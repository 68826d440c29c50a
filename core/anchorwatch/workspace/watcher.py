"""Hints about where to look. They narrow a sweep, and are never evidence."""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Collection
from pathlib import Path

import watchfiles

from anchorwatch.clock import Deadline
from anchorwatch.store import durable

_BARRIER_SECONDS = 0.25
# watchfiles reports no overflow of the kernel's queue (16,384 events), and a file makes several.
_FLOOD = 2000
# watchfiles drops events that arrive while it hands a batch over, which is likely only during a burst.
_BURST = 64


class WatcherUnavailable(Exception):
    """The message says why."""


class Hints(dict[str, bool]):
    """Paths with events, each with whether it was created or deleted."""

    trusted = True


class Watcher:
    """One non-recursive watch for each followed folder: a recursive one would also pay for every ignored folder."""

    def __init__(self, root: str, folders: Collection[str], own_folder: Path) -> None:
        # The barrier rests on inotify's single ordered queue; other platforms promise no such order.
        if sys.platform != "linux":
            raise WatcherUnavailable("it runs on Linux only")
        self._prefix = os.path.join(root, "")
        self._count = 0
        self._folder = ""
        try:
            if len(folders) > watch_budget():
                raise WatcherUnavailable(f"{len(folders):,} folders need more of the inotify watches than we take")
            self._folder = tempfile.mkdtemp(prefix=durable.TEMPORARY_PREFIX, dir=own_folder)
            Path(self._sentinel).touch(0o600)
            self._batches = watchfiles.watch(
                self._folder,
                *(self._prefix + folder for folder in folders),
                watch_filter=None,
                recursive=False,
                force_polling=False,
                ignore_permission_denied=True,
                debounce=0,
                step=0,
                rust_timeout=2,
                yield_on_timeout=True,
            )
            next(self._batches)
        except (OSError, RuntimeError, ValueError) as error:
            shutil.rmtree(self._folder, ignore_errors=True)
            raise WatcherUnavailable(str(error)) from error

    @property
    def _sentinel(self) -> str:
        return os.path.join(self._folder, str(self._count))

    def drain(self) -> Hints:
        """Everything that happened before this call: a sentinel of our own shows when the queue has run dry."""
        hints, batches, patience = Hints(), 0, Deadline(_BARRIER_SECONDS)
        try:
            previous = self._sentinel
            self._count += 1
            os.rename(previous, self._sentinel)
            time.sleep(0.0001)
            arrived = False
            while not arrived and not patience.passed:
                batches += 1
                for change, path in next(self._batches):
                    arrived |= path == self._sentinel
                    if not path.startswith(self._folder):
                        name = os.path.join(path, "").removeprefix(self._prefix).rstrip("/")
                        hints[name] = hints.get(name, False) or change != watchfiles.Change.modified
        except (OSError, RuntimeError, StopIteration) as error:
            raise WatcherUnavailable(str(error)) from error
        hints.trusted = arrived and len(hints) < (_FLOOD if batches == 1 else _BURST)
        return hints

    def close(self) -> None:
        self._batches.close()
        shutil.rmtree(self._folder, ignore_errors=True)


def watch_budget() -> int:
    """A quarter of the user's watches: editors and dev servers need theirs, and renewing ours doubles it briefly."""
    return int(Path("/proc/sys/fs/inotify/max_user_watches").read_text()) // 4
