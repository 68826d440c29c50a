"""The workspace's tree of files, and one more for each git work tree that an action has entered."""

import os
from collections.abc import Callable, Collection, Iterator

from anchorwatch.analysis.regenerable import is_regenerable
from anchorwatch.model.records import FileState
from anchorwatch.workspace.followed import FollowRules
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_blobs import is_only_in_git, names_in_git
from anchorwatch.workspace.paths import is_too_broad, record_path
from anchorwatch.workspace.tree import Tree

MOST_WORKTREES = 32


class Trees:
    """Not thread-safe: the observer holds the lock."""

    def __init__(
        self, root: str, capture: Callable[[str], FileState], load_rules: Callable[[str], FollowRules]
    ) -> None:
        self._capture, self._load_rules = capture, load_rules
        self.main = Tree(root, capture, None if is_too_broad(root) else load_rules(root))
        self.linked: dict[str, Tree] = {}
        """By their top folder."""

    def __iter__(self) -> Iterator[Tree]:
        return iter([self.main, *self.linked.values()])

    def locate(self, path: str) -> tuple[Tree, str]:
        """The tree that answers for a recorded path, and the path within it."""
        holding = [
            tree
            for tree in self.linked.values()
            if tree.complete and path.startswith(tree.prefix) and path not in self.main.extras
        ]
        tree = max(holding, key=lambda each: len(each.prefix), default=self.main)
        return tree, path.removeprefix(tree.prefix)

    def link(self, folder: str) -> Tree | None:
        """The tree for this folder, if it is in our repository and outside the workspace's own tree."""
        main = self.main
        inside = record_path(main.root, f"{folder}/").rstrip("/")
        if main.rules is None or inside in main.folders or not os.path.isdir(folder):
            return None
        there, here = Repository(folder), Repository(main.root)
        top = str(there.top())
        if top not in self.linked:
            if not there.shares_history_with(here) or is_too_broad(top) or len(self.linked) >= MOST_WORKTREES:
                return None
            if record_path(main.root, f"{top}/").rstrip("/") in main.folders:
                return None
            if top == str(here.top()) and not os.path.isabs(inside):
                return None
            prefix = record_path(main.root, f"{top}/")
            tree = Tree(top, lambda path: self._capture(prefix + path), self._load_rules(top), prefix)
            tree.subscribers = main.subscribers
            self.linked[top] = tree
        return self.linked[top]

    def finish_first_look(self, tree: Tree) -> None:
        """Hand the files that were followed one by one over to their work tree, so that a change is told once."""
        for path in [path for path in self.main.extras if path.startswith(tree.prefix)]:
            self.main.look(path)
            del self.main.extras[path]
            tree.pin(path.removeprefix(tree.prefix))
        tree.complete = True

    def present(
        self, states: Collection[FileState], but: Collection[str], content_of: Callable[[FileState], bytes | None]
    ) -> set[str]:
        hashes, sizes = {state.hash for state in states}, {state.size for state in states}
        candidates = {
            seen.state
            for tree in self
            for path, seen in tree.files()
            if (seen.state.hash in hashes or seen.state.size in sizes) and tree.prefix + path not in but
        }
        found = hashes & {state.hash for state in candidates}
        if unread := {state.hash for state in candidates if is_only_in_git(state)}:
            found |= {state.hash for state in states if names_in_git(content_of(state)) & unread}
        return found

    def within_project(self, path: str) -> str:
        """The path from the top of its tree. One in no tree starts with "/", from where it leaves the workspace's."""
        tree, inside = self.locate(path)
        if not os.path.isabs(inside):
            return inside
        shared = os.path.commonpath([tree.root, inside])
        return "/" + inside.removeprefix(shared).lstrip("/")

    def is_regenerable(self, path: str) -> bool:
        tree, inside = self.locate(path)
        if tree.rules and not os.path.isabs(inside):
            return tree.rules.is_regenerable(inside)
        return is_regenerable(self.within_project(path), ignored=False)
