"""The workspace's tree of files, and one more for each of the repository's other work trees."""

import os
import threading
from collections.abc import Callable, Iterator

from anchorwatch.workspace.followed import FollowRules
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.paths import is_too_broad, record_path
from anchorwatch.workspace.tree import Tree

MOST_WORKTREES = 32


class Trees:
    def __init__(self, root: str, load_rules: Callable[[str], FollowRules]) -> None:
        self.lock = threading.RLock()
        """Hold it to use these or any of the trees."""
        self._load_rules = load_rules
        self.main = Tree(root, None if is_too_broad(root) else load_rules(root))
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
            tree = self.linked[top] = Tree(top, self._load_rules(top), record_path(main.root, f"{top}/"))
            tree.subscribers = main.subscribers
        return self.linked[top]

    def finish_first_look(self, tree: Tree) -> None:
        """Hand the files that were followed one by one over to their work tree, so that a change is told once."""
        for path in [path for path in self.main.extras if tree is not self.main and path.startswith(tree.prefix)]:
            self.main.look(path)
            del self.main.extras[path]
            tree.pin(path.removeprefix(tree.prefix))
        tree.complete = True
