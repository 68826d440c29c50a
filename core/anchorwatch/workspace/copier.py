"""Fingerprinting a file and keeping a copy of it, within the store's limits."""

import threading
import time
from collections.abc import Callable

import msgspec

from anchorwatch.model.records import FileState
from anchorwatch.settings.schema import StoreSettings
from anchorwatch.store.sessions import Store
from anchorwatch.store.space import MEGABYTE, Meter, free_space
from anchorwatch.workspace.fingerprint import HASH_LIMIT, read_file, state_of

_FREE_SPACE_SECONDS = 1.0
_LARGEST_SECRET = 100_000
_SECRETS_REMEMBERED = 1000


class Copier:
    def __init__(self, store: Store, workspace: str, limits: Callable[[], StoreSettings] | None = None) -> None:
        self.workspace = workspace
        self.contents = store.contents(workspace)
        self._home, self._meter = store.home, Meter(store.home)
        self._limits = limits or (lambda: store.settings(workspace).store)
        self._free, self._free_measured = 0, -_FREE_SPACE_SECONDS
        self._secrets: dict[str, bytes] = {}
        self._secrets_lock = threading.Lock()

    def capture(self, path: str, *, hash_if_large: bool = True) -> FileState:
        """The file as it is now, with its content stored unless the state says why not."""
        largest = self._limits().max_file_mb * MEGABYTE
        return self.kept(*read_file(self.workspace, path, largest, HASH_LIMIT if hash_if_large else largest))

    def take_in(self, path: str, content: bytes, mode: int) -> FileState:
        """The same for a content that the file held earlier."""
        return self.kept(state_of(path, content, mode), content)

    def kept(self, state: FileState, content: bytes | None) -> FileState:
        """Store what was read. Returns the state, which says so if there was no room."""
        if content is not None and state.withheld == "secret":
            self._remember_secret(state.hash, content)
            if self._limits().keep_secrets:
                self.keep(content, state.hash)
        if content is None or state.withheld or self.keep(content, state.hash):
            return state
        return msgspec.structs.replace(state, withheld="no-space")

    def foresee(self, path: str, content: bytes) -> FileState:
        """The state of a file that is about to hold this content, which `content` can then give."""
        state = state_of(path, content)
        if state.withheld:
            self._remember_secret(state.hash, content)
        elif len(content) <= self._limits().max_file_mb * MEGABYTE:
            self.keep(content, state.hash)
        return state

    def content(self, state: FileState) -> bytes | None:
        """What a captured file held, for comparing. A secret's is known only while this process runs."""
        if not state.exists:
            return b""
        secret = self._secrets.get(state.hash)
        return self.contents.get(state.hash) if secret is None else secret

    def _remember_secret(self, digest: str, content: bytes) -> None:
        with self._secrets_lock:
            if len(content) <= _LARGEST_SECRET:
                self._secrets[digest] = content
            if len(self._secrets) > _SECRETS_REMEMBERED:
                del self._secrets[next(iter(self._secrets))]

    def keep(self, content: bytes, digest: str) -> bool:
        try:
            if self.contents.has(digest):
                return True
            if len(content) >= self._room_left():
                return False
            taken = self.contents.put(content, digest, in_chunks=self._limits().pack)
        except OSError:
            return False
        self._free -= taken
        self._meter.add(taken)
        return True

    def _room_left(self) -> float:
        if time.monotonic() - self._free_measured >= _FREE_SPACE_SECONDS:
            self._free, self._free_measured = free_space(self._home), time.monotonic()
        limits = self._limits()
        return min(self._free - limits.min_free_mb * MEGABYTE, limits.quota_mb * MEGABYTE - self._meter.read())
