"""One collection, purge or unpacking at a time."""

import contextlib

from anchorwatch.store.locks import Lock
from anchorwatch.store.sessions import Store


def housekeeping_lock(store: Store, timeout: float = 60) -> contextlib.AbstractContextManager[None]:
    """Keeps collections and purges apart. Sessions never take it."""
    return Lock(store.home / "gc.lock", "the store's upkeep").held(timeout)
