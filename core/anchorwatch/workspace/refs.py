"""A repository's branches and stash at one moment."""

import contextlib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from anchorwatch.workspace.git import Repository

BRANCHES, REMOTES, STASH = "refs/heads/", "refs/remotes/", "refs/stash"
_STASHED_ON = re.compile(r"(?:WIP on|On) ([^:]+):")


@dataclass(frozen=True)
class Refs:
    tips: dict[str, str] = field(default_factory=dict)
    """The commit of each branch, remote branch and tag, by its full name."""
    stashes: dict[str, str] = field(default_factory=dict)
    """Each entry's message, by its commit, newest first."""

    def under(self, prefix: str) -> dict[str, str]:
        return {name: commit for name, commit in self.tips.items() if name.startswith(prefix)}


class RefReader:
    """Asks git only when the files behind the refs have changed, since every command wants to know twice."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self._last: tuple[object, Refs] = None, Refs()

    def read(self) -> Refs | None:
        """None if there is no repository, or git does not answer."""
        if (folders := self.repository.git_folders()) is None:
            return None
        if (signature := _signature(folders[1])) != self._last[0]:
            listed = self.repository.lines("for-each-ref", "--format=%(objectname) %(refname)")
            if listed is None:
                return None
            tips = {name: commit for commit, _, name in (line.partition(" ") for line in listed)}
            entries = self.repository.lines("log", "-g", "--format=%H %gs", STASH) if tips.pop(STASH, None) else []
            stashes = {commit: message for commit, _, message in (line.partition(" ") for line in entries or ())}
            self._last = signature, Refs(tips, stashes)
        return self._last[1]


def stashed_on(message: str) -> str:
    """The branch that a stash entry was made on. Empty for a detached HEAD."""
    found = _STASHED_ON.match(message)
    return found[1] if found and found[1] != "(no branch)" else ""


def _signature(shared: Path) -> list[object]:
    signature: list[object] = []
    names = ("packed-refs", "logs/refs/stash", "reftable/tables.list", "refs")
    waiting = [f"{shared}/{name}" for name in names]
    while waiting:
        path = waiting.pop()
        with contextlib.suppress(OSError):
            status = os.stat(path)
            signature.append((path, status.st_mtime_ns, status.st_size, status.st_ino))
            with os.scandir(path) as entries:
                for entry in entries:  # Git renames a new file over a ref, so its inode tells of a change.
                    signature.append((entry.name, entry.inode()))
                    waiting += [entry.path] if entry.is_dir() else []
    return signature
