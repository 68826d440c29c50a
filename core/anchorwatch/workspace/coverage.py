"""Which files an observer follows, and in which work tree each lies. Paths are as records name them."""

import os
from collections.abc import Collection

from anchorwatch.model.records import FileState
from anchorwatch.workspace.paths import record_path
from anchorwatch.workspace.trees import Trees


class Coverage:
    def __init__(self, trees: Trees) -> None:
        self._trees, self._lock = trees, trees.lock
        self.unsaved: set[str] = set()
        """The files that the first look copied before it listed the rest."""

    @property
    def worktrees(self) -> list[str]:
        return list(self._trees.linked)

    def ignores(self, path: str) -> bool:
        """Whether git ignores the file, or it is outside every followed tree."""
        with self._lock:
            tree, inside = self._trees.locate(path)
            return tree.ignores(inside)

    def is_tracked(self, path: str) -> bool:
        """As of the first look, or the last change of the ignore rules."""
        with self._lock:
            tree, inside = self._trees.locate(path)
            return tree.rules is not None and inside in tree.rules.git.tracked

    def sweeps(self, path: str) -> bool:
        """Whether a sweep finds this file's changes without its being pinned."""
        with self._lock:
            tree, inside = self._trees.locate(path)
            return (tree.complete or path in self.unsaved) and not tree.skips(inside)

    def sweeps_below(self, folder: str) -> bool:
        """The same for all that matters in this absolute folder."""
        with self._lock:
            tree, inside = self._trees.locate(record_path(self._trees.main.root, f"{folder}/"))
            is_listed = tree.complete and tree.rules is not None and not tree.rules.overfull
            return is_listed and not os.path.isabs(inside) and ".git" not in inside.split("/")

    def watches(self, folder: str) -> bool:
        """Whether this absolute folder is in the workspace or in a followed work tree."""
        watched = (tree for tree in self._trees if tree.complete or tree is self._trees.main)
        return any(f"{folder}/".startswith(f"{tree.root}/") for tree in watched)

    def worktree_of(self, path: str) -> str | None:
        with self._lock:
            tree = self._trees.locate(path)[0]
            return None if tree is self._trees.main else tree.root

    def within_project(self, path: str) -> str:
        """The path from the top of its tree. One in no tree starts with "/", from where it leaves the workspace's."""
        with self._lock:
            tree, inside = self._trees.locate(path)
        if not os.path.isabs(inside):
            return inside
        shared = os.path.commonpath([tree.root, inside])
        return "/" + inside.removeprefix(shared).lstrip("/")

    def of_size(self, sizes: Collection[int]) -> list[tuple[str, FileState]]:
        """Every followed file that has one of these sizes, as last seen."""
        with self._lock:
            return [(tree.prefix + path, seen.state) for tree in self._trees for path, seen in tree.files(sizes)]
