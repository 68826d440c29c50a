"""The watcher for this system."""

import sys

from anchorwatch.workspace.watching.hints import Watcher
from anchorwatch.workspace.watching.inotify import InotifyWatcher
from anchorwatch.workspace.watching.portable import PortableWatcher


def open_watcher(root: str) -> Watcher:
    return InotifyWatcher(root) if sys.platform == "linux" else PortableWatcher(root)
