"""One observer for each workspace, however many sessions work in it."""

import threading
from collections import Counter
from collections.abc import Callable

from anchorwatch.model.clock import Deadline
from anchorwatch.store import durable
from anchorwatch.store.sessions import Store
from anchorwatch.workspace.observer import Observer


class Observers:
    def __init__(self, store: Store, chores: Callable[[], object]) -> None:
        """`chores` runs in the background, off the agent's path."""
        self._store, self._chores = store, chores
        self._observers: dict[str, Observer] = {}
        self._users: Counter[str] = Counter()
        self._mutex = threading.Lock()

    def acquire(self, root: str) -> Observer:
        """Waits, until the deadline, for unsaved work to be copied. The first look goes on in the background."""
        with self._mutex:
            if root not in self._observers:
                durable.make_folder(self._store.workspace_dir(root))
                self._observers[root] = Observer(self._store, root, self._chores)
            self._users[root] += 1
            observer = self._observers[root]
        deadline = Deadline(observer.last_settings.deadline)
        if observer.start_up.wait_for_unsaved_work(deadline):
            observer.sweep(deadline)  # What happened before a session began is no news to it.
            observer.kept.release_changes(deadline)
        return observer

    def release(self, root: str) -> None:
        with self._mutex:
            self._users[root] -= 1
            unused = None if self._users[root] else self._observers.pop(root)
        if unused:
            unused.close()
