"""Hearing from the system which files have changed. Sweeps, the guard and the console all use this."""

import sys

from anchorwatch.workspace.watching.hints import Watcher, WatcherUnavailable
from anchorwatch.workspace.watching.inotify import InotifyWatcher
from anchorwatch.workspace.watching.portable import PortableWatcher

__all__ = ["Watcher", "WatcherUnavailable", "open_watcher"]


def open_watcher(root: str) -> Watcher:
    return InotifyWatcher(root) if sys.platform == "linux" else PortableWatcher(root)
