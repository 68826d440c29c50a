"""Seeing to it that each followed file has a copy or a hold, and telling `gc` which copies those are."""

import contextlib
from collections.abc import Collection, Iterable

from anchorwatch.model.clock import Deadline
from anchorwatch.store.diffs import why_not_stored
from anchorwatch.store.holdings import Holdings
from anchorwatch.store.sessions import Store
from anchorwatch.store.size import purge_stamp
from anchorwatch.workspace.copier import Copier
from anchorwatch.workspace.deferred_copies import DeferredCopies
from anchorwatch.workspace.fingerprint_cache import FingerprintCache
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_folder import GitSnapshot
from anchorwatch.workspace.git_folders import GitFolders
from anchorwatch.workspace.paths import record_path
from anchorwatch.workspace.tree import Tree
from anchorwatch.workspace.trees import Trees


class KeptFiles:
    def __init__(self, store: Store, repository: Repository, trees: Trees, copier: Copier) -> None:
        self._trees, self._lock, self.copier = trees, trees.lock, copier
        folder = store.workspace_dir(trees.main.root)
        self.cache = FingerprintCache(folder / "fingerprints", copier.contents)
        self.cache_is_frozen = False
        """The stored fingerprints are to stay as the first look found them."""
        self._git_folders = GitFolders(repository, store.home)
        self._purge_stamp = purge_stamp(store)
        self._last_purge = self._purged_at()
        self._holdings = Holdings(folder)
        self.copies: dict[Tree, DeferredCopies] = {}
        self.add(trees.main)

    def add(self, tree: Tree) -> None:
        cache = self.cache if tree is self._trees.main else FingerprintCache(None, self.copier.contents)
        tree.on_new_state = lambda path, state: self._holdings.add(path, state.hash)
        self.copies[tree] = DeferredCopies(tree, self.copier, cache, self._lock, self._git_folders.read_blobs)

    def before_command(
        self, overwritten: Collection[str], deleted: Collection[str], patience: float | None, deadline: Deadline
    ) -> list[GitSnapshot]:
        """Finish the copies that a hold cannot stand in for, and hold the repositories.

        Files at or below the `overwritten` absolute paths are waited for each time. For a command that may write
        anywhere, the others are waited for too, until `patience` seconds after the last was found.
        """
        for tree, copies in list(self.copies.items()):
            copies.copy_below(_inside(tree, overwritten), deadline, only_exposed=True)
            if not {"", ".git"}.isdisjoint(doomed := _inside(tree, deleted)):  # A hold would not outlast a crash.
                copies.copy_below(doomed, deadline)
                self.cache.save_first_look()
            if patience is not None:
                copies.wait_for_exposed(patience, deadline)
        with self._lock:
            nested = [f"{tree.root}/{folder}".rstrip("/") for tree in self._trees for folder in tree.repositories]
        return self._git_folders.snapshots(nested, deadline)

    def release_changes(self, deadline: Deadline) -> bool:
        """After a sweep: publish the changes to files that were not copied yet. False if time ran out first."""
        with self._lock:
            done = [copies.release_changes(list(tree.held), deadline) for tree, copies in list(self.copies.items())]
            return all(done)

    def uncovered(self) -> dict[str, str]:
        """The files and folders that cannot be brought back, each with the reason."""
        with self._lock:
            found: dict[str, str] = {}
            for tree, copies in self.copies.items():
                files = ((path, state) for path, state in copies.uncovered.items() if tree.last_state(path).exists)
                found |= {tree.prefix + path: why_not_stored(state) for path, state in files}
                overfull = tree.rules.overfull if tree.rules else ()
                found |= {f"{tree.prefix}{folder}/": "too many files to follow" for folder in overfull}
            return found

    def mark_recorded(self) -> None:
        """Every change is on record, so from now on the records look after earlier contents."""
        if self._holdings.is_long:
            files = ((tree.prefix + path, seen.state.hash) for tree in self._trees for path, seen in tree.files())
            self._holdings.write_anew(files)
        self._holdings.mark_recorded()

    def copy_again(self) -> None:
        """The store has lost some or all of its contents."""
        with self._lock:
            for tree in self._trees:
                tree.distrust(self.copier.contents.has)
            self._holdings.write_anew((path, seen.state.hash) for path, seen in self._trees.main.files())

    def replace_purged_copies(self) -> None:
        if (purged_at := self._purged_at()) != self._last_purge:
            self._last_purge = purged_at
            self.copy_again()

    def close(self) -> None:
        for copies in self.copies.values():
            copies.stop()
        if self.cache_is_frozen:
            self.cache.save_first_look()
        elif self._trees.main.complete:
            with self._lock:
                self.cache.save(self._trees.main.files())
        self._holdings.close()

    def _purged_at(self) -> int:
        with contextlib.suppress(OSError):
            return self._purge_stamp.stat().st_mtime_ns
        return 0


def _inside(tree: Tree, places: Iterable[str]) -> list[str]:
    """Absolute paths as the tree names them. One that holds the whole tree is empty."""
    return ["" if f"{tree.root}/".startswith(f"{each}/") else record_path(tree.root, each) for each in places]
