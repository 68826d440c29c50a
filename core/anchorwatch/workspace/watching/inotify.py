"""The watcher on Linux.

It reads inotify itself. The kernel queues an event before the call that caused it returns, and says when its queue
overflowed, so nothing has to be waited for; watchfiles, with its thread in between, keeps neither promise.
"""

import contextlib
import errno
import os
import selectors
import sys
import time
from pathlib import Path

from anchorwatch.model.clock import Deadline
from anchorwatch.workspace.watching.hints import Hints, WatcherUnavailable

if sys.platform == "linux":
    from inotify_simple import INotify, flags

    _RELINKED = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
    _GONE = flags.DELETE_SELF | flags.MOVE_SELF
    _WANTED = _RELINKED | _GONE | flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB
    _HOW = flags.ONLYDIR | flags.DONT_FOLLOW | flags.EXCL_UNLINK


class InotifyWatcher:
    """One watch for each followed folder: a recursive one would also pay for every ignored folder."""

    is_exact = True

    def __init__(self, root: str) -> None:
        if sys.platform != "linux":
            raise WatcherUnavailable("it runs on Linux only")
        try:
            self._budget, self._queue = watch_budget(), INotify()
        except OSError as error:
            raise WatcherUnavailable(f"inotify: {error.strerror}") from error
        self.ran_out = False
        self._root = root
        self._folders: dict[int, str] = {}
        self._watches: dict[str, int] = {}

    def add(self, folder: str) -> bool:
        try:
            if folder not in self._watches and len(self._watches) >= self._budget:
                raise OSError(errno.ENOSPC, "over our share of watches")
            watch = self._queue.add_watch(os.path.join(self._root, folder).rstrip("/"), _WANTED | _HOW)
        except OSError as error:
            self.ran_out |= error.errno == errno.ENOSPC
            return False
        if self._watches.get(folder) != watch:
            self.remove(folder)
        self._folders[watch], self._watches[folder] = folder, watch
        return True

    def remove(self, folder: str) -> None:
        watch = self._watches.pop(folder, -1)
        if self._folders.get(watch) == folder:  # Otherwise it was moved, and is watched under its new name.
            del self._folders[watch]
            with contextlib.suppress(OSError):
                self._queue.rm_watch(watch)

    def wait(self, seconds: float) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self._queue, selectors.EVENT_READ)
            selector.select(seconds)

    def drain(self, deadline: Deadline) -> Hints:
        return self.poll()

    def poll(self) -> Hints:
        hints = Hints(whole_until_ns=time.time_ns())
        for event in self._queue.read(timeout=0):
            if event.mask & flags.Q_OVERFLOW:
                hints.lost.add("")
            elif (folder := self._folders.get(event.wd)) is None:
                continue
            elif not event.name:
                (hints.folders if event.mask & flags.ATTRIB else hints.lost).add(folder)
            elif not event.mask & flags.ISDIR:
                hints.files.add(f"{folder}/{event.name}".lstrip("/"))
            elif event.mask & _RELINKED:
                hints.folders.add(folder)
                hints.lost.add(f"{folder}/{event.name}".lstrip("/"))
        root_watch = self._watches.get("")
        if not self.add("") or self._watches[""] != root_watch:  # Moving a folder above the root sends no event.
            hints.lost.add("")
        return hints

    def close(self) -> None:
        self._queue.close()


def watch_budget() -> int:
    """Half of the user's watches: editors and dev servers need theirs."""
    return int(Path("/proc/sys/fs/inotify/max_user_watches").read_text()) // 2
