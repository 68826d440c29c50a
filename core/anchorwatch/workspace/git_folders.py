"""The `.git` folders in a workspace's reach, each held against its removal."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from anchorwatch.model.clock import Deadline
from anchorwatch.model.records import FileState
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_blobs import read_from_git
from anchorwatch.workspace.git_folder import GitFolder, GitSnapshot

MOST_REPOSITORIES = 32


class GitFolders:
    def __init__(self, repository: Repository, home: Path) -> None:
        self._repository, self._home = repository, home
        self._folders: dict[str, GitFolder] = {}
        self._own: GitFolder | None = None

    def snapshots(self, nested: Iterable[str], deadline: Deadline) -> list[GitSnapshot]:
        """Of the workspace's own repository, and of those at the top of these folders."""
        own = [os.path.realpath(folders[1])] if (folders := self._repository.git_folders()) else []
        wanted = list(dict.fromkeys([*own, *(f"{top}/.git" for top in nested)]))[:MOST_REPOSITORIES]
        held = self._folders = {each: self._folders.get(each) or GitFolder(each, self._home) for each in wanted}
        self._own = held[own[0]] if own else None
        return [each.snapshot(deadline) for each in held.values()]

    def read_blobs(self, states: Mapping[str, FileState]) -> Iterator[tuple[str, bytes]]:
        """The contents that these states name, even if a command has just removed the repository."""
        missing = dict(states)
        for path, content in read_from_git(self._repository, states):
            del missing[path]
            yield path, content
        if missing and self._own:
            snapshot, root = self._own.latest, self._repository.workspace
            with contextlib.suppress(OSError):
                earlier = snapshot.as_it_was() if snapshot.is_gone else snapshot.with_pruned_objects(root)
                yield from read_from_git(earlier, missing)
