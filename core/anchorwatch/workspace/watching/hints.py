"""Hints about where to look. They narrow a sweep, and are never evidence."""

from dataclasses import dataclass, field
from typing import Protocol


class WatcherUnavailable(Exception):
    """The message says why."""


@dataclass
class Hints:
    files: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)
    """Their subfolders have changed."""
    lost: set[str] = field(default_factory=set)
    """Nothing is known any more about these folders, or any below them."""


class Watcher(Protocol):
    ran_out: bool
    """There are more folders than it can watch."""

    def add(self, folder: str) -> bool:
        """Whether the folder is watched. Call this before listing it, so that no change falls between the two."""

    def remove(self, folder: str) -> None: ...

    def wait(self, seconds: float) -> None:
        """Until there may be something to drain, or for this long."""

    def drain(self) -> Hints:
        """What has happened since the last call."""

    def close(self) -> None: ...
