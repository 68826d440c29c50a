"""The guard's fingerprint: every entry of the workspace, whatever its size and whatever git ignores.

A write cannot put a file's ctime back, so its status gives away even an edit that keeps size and mtime, or is undone.
Bytes are hashed only where status cannot vouch for them: a timestamp as new as the look, or a system with no ctime.
"""

import contextlib
import math
import operator
import os
import stat
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from anchorwatch.model.clock import is_too_new
from anchorwatch.workspace.fingerprint import UNREADABLE, read_file
from anchorwatch.workspace.git import Repository

Status = tuple[int, int, int, int, int, int]
MODE, INODE, SIZE, MTIME, CTIME, LINKS = range(6)
status_of = operator.attrgetter("st_mode", "st_ino", "st_size", "st_mtime_ns", "st_ctime_ns", "st_nlink")

_NOT_ENTERED: Status = (0, 0, 0, 0, 0, 0)
_HAS_CTIME = os.name != "nt"


@dataclass
class Snapshot:
    taken_ns: int
    folders: dict[str, dict[str, Status]] = field(default_factory=dict)
    """Each folder's entries. A key is "" or ends in a slash."""
    root: Status = _NOT_ENTERED
    hashes: dict[str, str] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)

    def cannot_vouch_for(self, status: Status) -> bool:
        """Whether it could change again and keep its status."""
        changed = status[CTIME]
        return not _HAS_CTIME or changed > self.taken_ns or is_too_new(changed, self.taken_ns)

    def entries_if_still(self, folder: str, now: Status | None) -> dict[str, Status] | None:
        """The folder's entries, if its status `now` shows that none has come or gone. That saves listing it."""
        is_still = now and now == self.status(folder[:-1]) and not self.cannot_vouch_for(now)
        return self.folders.get(folder) if is_still else None

    def status(self, path: str) -> Status | None:
        name = path.rpartition("/")[2]
        return self.folders.get(folder_of(path), {}).get(name) if path else self.root

    def is_folder(self, path: str) -> bool:
        return not path or f"{path}/" in self.folders


@dataclass
class Difference:
    changed: set[str] = field(default_factory=set)
    stirred: set[str] = field(default_factory=set)
    """Folders whose time changed: an entry came or went, perhaps both."""
    relinked: set[str] = field(default_factory=set)
    """Hard-linked files with only a new ctime, which a package manager causes by linking them elsewhere."""


def folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1]


def take_snapshot(workspace: str, skip: Collection[str] = (), earlier: Snapshot | None = None) -> Snapshot:
    """`skip` names folders to stay out of. With `earlier`, the same files are hashed as were then."""
    snapshot = Snapshot(time.time_ns())
    to_hash, waiting = list(earlier.hashes if earlier else ()), [""]
    with contextlib.suppress(OSError):  # The listing fails too, and says why.
        snapshot.root = status_of(os.stat(workspace))
    while waiting:
        folder = waiting.pop()
        known = earlier.entries_if_still(folder, snapshot.status(folder[:-1])) if earlier else None
        try:
            entries = _statuses(os.path.join(workspace, folder), known)
        except OSError as error:
            snapshot.unreadable[folder or "."], entries = error.strerror or str(error), {}
        for name, status in entries.items():
            if stat.S_ISDIR(status[MODE]):
                if name == ".git" or folder + name in skip:
                    entries[name] = _NOT_ENTERED
                else:
                    waiting.append(f"{folder}{name}/")
            elif not earlier and snapshot.cannot_vouch_for(status):
                to_hash.append(folder + name)
        snapshot.folders[folder] = known if known and known == entries else entries  # Shared, so held in memory once.
    for path in to_hash:
        if (found := snapshot.status(path)) and stat.S_ISREG(found[MODE]):
            if (state := read_file(workspace, path, hash_limit=math.inf)[0]) == UNREADABLE:
                snapshot.unreadable[path] = "it could not be read"
            else:
                snapshot.hashes[path] = state.hash
    return snapshot


def compare(before: Snapshot, after: Snapshot) -> Difference:
    difference = Difference({path for path, digest in before.hashes.items() if after.hashes.get(path) != digest})
    differing: list[tuple[str, Status | None, Status | None]] = [("", before.root, after.root)]
    for folder in before.folders.keys() | after.folders.keys():
        old, new = before.folders.get(folder, {}), after.folders.get(folder, {})
        if old is not new and old != new:
            differing += [(folder + name, old.get(name), new.get(name)) for name in old.keys() | new.keys()]
    for path, was, now in differing:
        if was == now:
            continue
        if was and now and stat.S_ISDIR(was[MODE]) and was[:SIZE] == now[:SIZE]:
            difference.stirred.add(path and f"{path}/")
        elif was and now and was[:CTIME] == now[:CTIME] and was[LINKS] > 1:
            difference.relinked.add(path)
        else:
            difference.changed.add(path or ".")
    return difference


def git_references(workspace: str) -> dict[str, str]:
    """HEAD and the refs, by the names that a round gives them. The reflog shows a commit that was undone again."""
    repository = Repository(workspace)
    if (folders := repository.git_folders()) is None:
        return {}
    found = {".git/HEAD": str(repository.head())}
    with contextlib.suppress(OSError):
        found[".git/logs/HEAD"] = str((folders[0] / "logs" / "HEAD").stat().st_size)
    listing = repository.run("for-each-ref", "--format=%(refname)%00%(objectname)%00%(HEAD)%00%(worktreepath)")
    for line in (listing or b"").splitlines():
        name, commit, is_current, work_tree = [*os.fsdecode(line).split("\0"), "", "", ""][:4]
        # Another work tree's branch is that work tree's business, and `git maintenance` prefetches on a timer.
        if (is_current == "*" or not work_tree) and not name.startswith("refs/prefetch/"):
            found[f".git/{name}"] = commit
    return found


def _statuses(folder: str, names: Iterable[str] | None) -> dict[str, Status]:
    # A descriptor saves the kernel resolving the whole path for each entry.
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY) if os.stat in os.supports_dir_fd else None
    prefix, entries = folder if descriptor is None else "", {}
    try:
        for name in names or os.listdir(folder if descriptor is None else descriptor):
            try:
                entries[name] = status_of(os.lstat(prefix + name, dir_fd=descriptor))
            except FileNotFoundError:
                continue
    finally:
        if descriptor is not None:
            os.close(descriptor)
    return entries
