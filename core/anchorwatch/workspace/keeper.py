"""Fingerprinting a file and keeping a copy of it, within the store's limits."""

import shutil
import time
from collections.abc import Callable

import msgspec

from anchorwatch.settings.schema import StoreSettings
from anchorwatch.store.home import Store
from anchorwatch.store.records import FileState
from anchorwatch.workspace.fingerprint import read_file

MEGABYTE = 1024 * 1024
_FREE_SPACE_SECONDS = 1.0


class Keeper:
    def __init__(self, store: Store, workspace: str, limits: Callable[[], StoreSettings] | None = None) -> None:
        self.workspace = workspace
        self.contents = store.contents(workspace)
        self._store = store
        self._limits = limits or (lambda: store.settings(workspace).store)
        self._room, self._room_measured = 0.0, -_FREE_SPACE_SECONDS

    def capture(self, path: str) -> FileState:
        """The file as it is now, with its content stored unless the state says why not."""
        state, content = read_file(self.workspace, path, self._limits().max_file_mb * MEGABYTE)
        if content is None or state.withheld or self.keep(content, state.hash):
            return state
        return msgspec.structs.replace(state, withheld="no-space")

    def keep(self, content: bytes, digest: str) -> bool:
        try:
            if len(content) > self._room_left():
                return self.contents.has(digest)
            self._room -= self.contents.put(content, digest)
        except OSError:
            return False
        return True

    def _room_left(self) -> float:
        if time.monotonic() - self._room_measured >= _FREE_SPACE_SECONDS:
            self._room = shutil.disk_usage(self._store.home).free - self._limits().min_free_mb * MEGABYTE
            self._room_measured = time.monotonic()
        return self._room
