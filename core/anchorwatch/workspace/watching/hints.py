"""Hints about where to look. They narrow a sweep, and are never evidence."""

from dataclasses import dataclass, field
from typing import Protocol

from anchorwatch.model.clock import Deadline


class WatcherUnavailable(Exception):
    """The message says why."""


@dataclass
class Hints:
    files: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)
    """Their subfolders have changed."""
    lost: set[str] = field(default_factory=set)
    """Nothing is known any more about these folders, or any below them."""
    is_burst: bool = False
    """So much has happened at once that some of it may be missing."""
    whole_until_ns: int = 0
    """Nothing that happened before this moment is still on its way."""


class Watcher(Protocol):
    ran_out: bool
    """There are more folders than it can watch."""
    is_exact: bool
    """It has each event as soon as the change is made, and says when it has lost some."""

    def add(self, folder: str) -> bool:
        """Whether the folder is watched. Call this before listing it, so that no change falls between the two."""

    def remove(self, folder: str) -> None: ...

    def wait(self, seconds: float) -> None:
        """Until there may be something to drain, or for this long."""

    def poll(self) -> Hints:
        """What it has heard since it was last asked."""

    def drain(self, deadline: Deadline) -> Hints:
        """The same, once all that happened before this call has arrived. If that takes too long, all is lost."""

    def close(self) -> None: ...
