"""The watcher for this system."""

from anchorwatch.model import platform
from anchorwatch.workspace.watching.hints import Watcher
from anchorwatch.workspace.watching.inotify import InotifyWatcher
from anchorwatch.workspace.watching.portable import PortableWatcher


def open_watcher(root: str) -> Watcher:
    return InotifyWatcher(root) if platform.has_inotify() else PortableWatcher(root)
