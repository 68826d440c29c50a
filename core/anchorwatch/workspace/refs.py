"""What a repository holds besides its files, at one moment: refs, the stash, a detached HEAD and staged content."""

import contextlib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from anchorwatch.workspace.fingerprint import signature_of
from anchorwatch.workspace.git import Repository

BRANCHES, REMOTES, TAGS, STASH = "refs/heads/", "refs/remotes/", "refs/tags/", "refs/stash"
DETACHED = "HEAD"
STAGED = ":"
"""With a path after it, as git names a file in the index."""
_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD")
_STASHED_ON = re.compile(r"(?:WIP on|On) ([^:]+):")


class Staged(NamedTuple):
    mode: str
    blob: str


@dataclass(frozen=True)
class Refs:
    tips: dict[str, str] = field(default_factory=dict)
    """What each ref names, by its full name. A detached HEAD is among them."""
    stashes: dict[str, str] = field(default_factory=dict)
    """Each entry's message, by its commit, newest first."""
    staged: dict[str, Staged] = field(default_factory=dict)
    """The files that the index holds otherwise than HEAD."""
    merging: tuple[str, ...] = ()
    """The commits of a merge, rebase or the like that is under way."""

    @property
    def keepers(self) -> list[str]:
        """Everything that keeps commits within reach."""
        return [*self.tips.values(), *self.stashes]

    def under(self, prefix: str) -> dict[str, str]:
        return {name: commit for name, commit in self.tips.items() if name.startswith(prefix)}


class RefReader:
    """Asks git only when the files behind the refs have changed, since every command wants to know twice."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self._shared: tuple[object, Refs] = None, Refs()
        self._staged: tuple[object, dict[str, Staged]] = None, {}

    def read(self) -> Refs | None:
        """None if there is no repository, or git does not answer."""
        folders, head = self.repository.git_folders(), self.repository.head()
        if folders is None or head is None or (shared := self._read_shared(folders[1])) is None:
            return None
        tips = shared.tips | {DETACHED: head.commit} if head.commit and not head.branch else shared.tips
        return Refs(tips, shared.stashes, self._read_staged(folders[0], head.commit), _merging(folders[0]))

    def _read_shared(self, folder: Path) -> Refs | None:
        if (signature := _signature(folder)) != self._shared[0]:
            listed = self.repository.lines("for-each-ref", "--format=%(objectname) %(refname)")
            if listed is None:
                return None
            tips = {name: commit for commit, _, name in (line.partition(" ") for line in listed)}
            entries = self.repository.lines("log", "-g", "--format=%H %gs", STASH) if tips.pop(STASH, None) else []
            stashes = {commit: message for commit, _, message in (line.partition(" ") for line in entries or ())}
            self._shared = signature, Refs(tips, stashes)
        return self._shared[1]

    def _read_staged(self, folder: Path, commit: str) -> dict[str, Staged]:
        try:
            status = os.stat(f"{folder}/index")
        except OSError:
            return {}
        if (signature := (commit, signature_of(status))) != self._staged[0]:
            tree = commit or "".join(self.repository.lines("hash-object", "-t", "tree", "--stdin") or ())
            listed = self.repository.run("diff-index", "-z", "--cached", "--diff-filter=AMT", "--no-abbrev", tree)
            if listed is None:  # It is asked again, so that each action gets the gap.
                return {}
            fields = os.fsdecode(listed).split("\0")[:-1]
            entries = {path: entry.split() for entry, path in zip(fields[0::2], fields[1::2], strict=True)}
            staged = {path: Staged(words[1], words[3]) for path, words in entries.items() if words[1] != "160000"}
            self._staged = signature, staged
        return self._staged[1]


def _merging(folder: Path) -> tuple[str, ...]:
    commits: list[str] = []
    for name in _UNDER_WAY:
        with contextlib.suppress(OSError, ValueError), open(f"{folder}/{name}", encoding="ascii") as stream:
            commits += stream.read().split()
    return tuple(commits)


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
