"""Taking the first look at the workspace and at each other work tree, and saying how long others wait for that."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from anchorwatch.model.clock import NEVER, Deadline
from anchorwatch.workspace.copier import Priority
from anchorwatch.workspace.coverage import Coverage
from anchorwatch.workspace.first_look import FirstLook
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.kept_files import KeptFiles
from anchorwatch.workspace.tree import Tree
from anchorwatch.workspace.trees import Trees

_MOMENT_SECONDS = 0.1
_MOST_LISTED_QUICKLY = 20_000  # In about a third of a second.
_WORKTREES_FOLLOWED_UNASKED = 8


@dataclass
class StartUp:
    trees: Trees
    kept: KeptFiles
    coverage: Coverage
    fit_watchers: Callable[[], None]
    closed: threading.Event
    deadline: Deadline
    """It begins with the look."""

    def __post_init__(self) -> None:
        self.ready = threading.Event()
        self._unsaved_copied, self._worktrees_listed = threading.Event(), threading.Event()
        self._worktree_looks: dict[Tree, threading.Thread] = {}

    @property
    def lists_slowly(self) -> bool:
        """Unsaved work is copied, and so many tracked files are left to list that an action would feel the wait."""
        rules = self.trees.main.rules
        return self._unsaved_copied.is_set() and rules is not None and len(rules.git.tracked) > _MOST_LISTED_QUICKLY

    def wait_for_unsaved_work(self, deadline: Deadline) -> bool:
        """Until it is copied, and a moment more for the rest of the first look. Returns whether that is over too."""
        self._unsaved_copied.wait(deadline.remaining)
        return self.ready.wait(0 if self.lists_slowly else min(deadline.remaining, _MOMENT_SECONDS))

    def wait_for_first_look(self) -> None:
        """All such waits together end with the deadline that began with the look."""
        if self.ready.wait(self.deadline.remaining) and not self.lists_slowly:
            self._worktrees_listed.wait(self.deadline.remaining)

    def is_over_in_a_moment(self) -> bool:
        """With only the listing left, a short wait may save the verdict, and leaves the interpreter to that thread."""
        return self.ready.wait(min(self.deadline.remaining, _MOMENT_SECONDS) if self._unsaved_copied.is_set() else 0)

    def run(self, repository: Repository, is_moved: Callable[[], object]) -> None:
        tree, cache = self.trees.main, self.kept.cache
        cache.load()
        with self._looked_at(tree, self._note_unsaved):
            if tree.complete and not self.kept.cache_is_frozen:
                cache.remember_first_look(tree.files())
        cache.save_first_look()
        if tree.complete:
            self.ready.set()
            self._unsaved_copied.set()
            self.kept.copies[tree].start(copies_committed=True, is_moved=is_moved)
        self._follow_worktrees(repository)

    def enter(self, folder: str, deadline: Deadline) -> str | None:
        """Follow the work tree that holds this folder, if it is another of our repository's. Returns its top."""
        with self.trees.lock:
            if self.closed.is_set() or (tree := self.trees.link(os.path.realpath(folder))) is None:
                return None
            if tree not in self.kept.copies:
                self.kept.add(tree)
                self._worktree_looks[tree] = threading.Thread(target=self._look_at_worktree, args=(tree,), daemon=True)
                self._worktree_looks[tree].start()
        self._worktree_looks[tree].join(min(deadline.remaining / 2, threading.TIMEOUT_MAX))
        return tree.root

    def join(self) -> None:
        for thread in self._worktree_looks.values():
            thread.join()

    def _follow_worktrees(self, repository: Repository) -> None:
        """The most recently used. Any other is followed once an action enters it."""
        others = [each.folder for each in repository.worktrees() if each.folder != str(repository.top())]
        present = sorted(filter(os.path.isdir, others), key=os.path.getmtime, reverse=True)
        for folder in present[:_WORKTREES_FOLLOWED_UNASKED]:
            self.enter(folder, NEVER)
        self._worktrees_listed.set()

    def _look_at_worktree(self, tree: Tree) -> None:
        with self._looked_at(tree, lambda: None):
            self.kept.copies[tree].start(copies_committed=False, is_moved=lambda: False)

    @contextlib.contextmanager
    def _looked_at(self, tree: Tree, on_unsaved_copied: Callable[[], None]) -> Iterator[None]:
        """Take the first look at a tree, and then hold the lock."""
        copies, room = self.kept.copies[tree], self.kept.copier.room(Priority.COMMITTED)
        FirstLook(tree, copies, self.trees.lock, self.closed, room, self.fit_watchers).take(on_unsaved_copied)
        with self.trees.lock:
            if not self.closed.is_set():
                tree.catch_up(NEVER)
                self.trees.finish_first_look(tree)
            yield

    def _note_unsaved(self) -> None:
        with self.trees.lock:
            self.coverage.unsaved = {path for path, _ in self.trees.main.files()}
        self._unsaved_copied.set()
