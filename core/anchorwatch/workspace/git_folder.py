"""Holding every file of a `.git` folder, so that what only git has outlasts pruning, and the folder's removal.

Git never writes over an object, a ref or its index: it puts a new file in its place. So a hold is as good as a copy,
and nothing is stored unless something is lost.
"""

import contextlib
import os
import shutil
import stat
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from anchorwatch.model.clock import Deadline
from anchorwatch.workspace.fingerprint import DISTRUSTED, is_racy, signature_of
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.holds import Hold, hold, scratch_folder

MOST_FILES = 20_000
"""Git packs its objects long before there are so many."""


class _Listing(NamedTuple):
    signature: int
    mode: int
    files: dict[str, Hold]
    folders: list[str]


@dataclass(frozen=True, eq=False)
class GitSnapshot:
    """A `.git` folder at one moment."""

    folder: str
    home: Path
    listings: dict[str, _Listing]
    is_whole: bool

    @property
    def is_gone(self) -> bool:
        """A `.git` that had no HEAD was no repository: Codex's sandbox makes an empty one while a command runs."""
        top = self.listings.get(self.folder)
        return top is not None and "HEAD" in top.files and not os.path.exists(f"{self.folder}/HEAD")

    def files(self) -> Iterator[tuple[str, Hold]]:
        return (
            (f"{folder}/{name}", held) for folder, each in self.listings.items() for name, held in each.files.items()
        )

    def folders(self) -> dict[str, int]:
        return {folder: each.mode for folder, each in self.listings.items()}

    def as_it_was(self) -> Repository:
        """For a folder that is gone."""
        return Repository(self._salvage.name)

    def with_pruned_objects(self, workspace: str) -> Repository:
        return Repository(workspace, more_objects=f"{self._salvage.name}/.git/objects")

    @cached_property
    def _salvage(self) -> tempfile.TemporaryDirectory[str]:
        """The files that are no longer there, for as long as this snapshot lives. Raises OSError."""
        made = tempfile.TemporaryDirectory(dir=scratch_folder(self.home), ignore_cleanup_errors=True)
        for folder in self.listings:
            os.makedirs(f"{made.name}/.git{folder.removeprefix(self.folder)}", exist_ok=True)
        is_gone = self.is_gone
        for path, held in self.files():
            if is_gone or not os.path.exists(path):
                copy = f"{made.name}/.git{path.removeprefix(self.folder)}"
                with contextlib.suppress(OSError), held.reading() as source, open(copy, "wb") as target:
                    shutil.copyfileobj(source, target)
        return made


class GitFolder:
    def __init__(self, folder: str, home: Path) -> None:
        self._folder, self._home, self._lock = folder, home, threading.Lock()
        self.latest = GitSnapshot(folder, home, {}, is_whole=False)

    def snapshot(self, deadline: Deadline) -> GitSnapshot:
        """It costs a look at each folder, and at the files of those that changed."""
        if self._lock.acquire(timeout=min(deadline.remaining, threading.TIMEOUT_MAX)):
            try:
                self.latest = self._take(deadline)
            finally:
                self._lock.release()
        return self.latest

    def _take(self, deadline: Deadline) -> GitSnapshot:
        listings: dict[str, _Listing] = {}
        waiting, count = [self._folder], 0
        while waiting and count < MOST_FILES and not deadline.passed:
            folder = waiting.pop()
            if folder == f"{self._folder}/objects" and self._is_as_before(listings):
                return replace(self.latest)  # With the same refs, index and logs, no other object matters.
            with contextlib.suppress(OSError):
                listing = listings[folder] = self._list(folder)
                waiting += listing.folders
                count += len(listing.files)
        return GitSnapshot(self._folder, self._home, listings, is_whole=not waiting)

    def _is_as_before(self, listings: dict[str, _Listing]) -> bool:
        earlier = self.latest.listings
        return self.latest.is_whole and all(
            folder in earlier and (each.files, each.folders) == (earlier[folder].files, earlier[folder].folders)
            for folder, each in listings.items()
        )

    def _list(self, folder: str) -> _Listing:
        status, earlier = os.lstat(folder), self.latest.listings.get(folder)
        # The logs grow in place, and that leaves their folder as it was.
        may_reuse = folder != self._folder and "/logs" not in folder.removeprefix(self._folder)
        if earlier and may_reuse and earlier.signature == signature_of(status):
            return earlier
        files, folders = {}, []
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                else:
                    with contextlib.suppress(OSError):
                        files[entry.name] = self._hold(entry, earlier.files.get(entry.name) if earlier else None)
        folders.sort(key=lambda path: not path.endswith("/objects"))  # They come last, in case there are too many.
        signature = DISTRUSTED if is_racy(status) else signature_of(status)
        return _Listing(signature, stat.S_IMODE(status.st_mode), files, folders)

    def _hold(self, entry: os.DirEntry[str], earlier: Hold | None) -> Hold:
        status = entry.stat(follow_symlinks=False)
        if earlier and signature_of(earlier.status) == signature_of(status):
            return earlier
        return hold(entry.path, status, self._home, may_link=False)
