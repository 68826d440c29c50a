"""`gc`: dropping stored contents until the store is within its bounds. No record is ever touched."""

import contextlib
import time
from collections.abc import Iterator, Sequence

from msgspec import Struct

from anchorwatch.housekeeping.measuring import Usage, collection_stamp, usage
from anchorwatch.housekeeping.references import WorkspaceContents, all_workspaces, referenced
from anchorwatch.model.errors import AnchorwatchError, StoreError
from anchorwatch.store import durable
from anchorwatch.store.contents import Copy, drop
from anchorwatch.store.locks import Lock
from anchorwatch.store.sessions import Store
from anchorwatch.store.space import Meter

# Well under the quota, so that sessions have room until the next collection.
_TARGET = 0.75
# A running session stores a content a moment before any record refers to it.
GRACE_SECONDS = 300
_ABANDONED_SECONDS = 3600
_ROUTINE_SECONDS, _URGENT_SECONDS = 86_400, 60


class Collected(Struct, frozen=True, rename="camel"):
    dropped: int
    freed: int
    history: int
    """How many of those dropped a record refers to. Their diffs and restores now say `evicted`."""
    excess: int
    """Bytes over the target that could not go, because sessions need them."""
    usage: Usage
    """Afterwards."""
    warnings: tuple[str, ...] = ()


def collect(store: Store, *, dry_run: bool = False, down_to: int | None = None) -> Collected:
    """Drop contents that no record refers to, then those that only history does, each oldest first."""
    if dry_run or not store.home.is_dir():
        return _collect(store, down_to, dry_run=True)
    with housekeeping_lock(store):
        return _collect(store, down_to, dry_run=False)


def collect_if_due(store: Store) -> Collected | None:
    """For a background chore: nearly free when nothing is due, and it neither waits nor raises."""
    with contextlib.suppress(OSError, AnchorwatchError):
        if _is_due(store):
            with housekeeping_lock(store, timeout=0):
                return _collect(store, None, dry_run=False)
    return None


def housekeeping_lock(store: Store, timeout: float = 60) -> contextlib.AbstractContextManager[None]:
    """Keeps collections and purges apart. Sessions never take it."""
    return Lock(store.home / "gc.lock").held(timeout)


def _is_due(store: Store) -> bool:
    try:
        age = abs(time.time() - collection_stamp(store).stat().st_mtime)  # The clock may have been set back.
    except FileNotFoundError:
        return store.home.is_dir()
    if age < _URGENT_SECONDS:
        return False
    now = usage(store)
    return age > _ROUTINE_SECONDS or now.is_nearly_full or now.is_below_floor


def _collect(store: Store, down_to: int | None, dry_run: bool) -> Collected:
    meter, warnings = Meter(store.home), list[str]()
    metered = meter.read()
    # Listed before the records are read, so that whatever a session starts to use in between is seen by `drop`.
    listed = [(stored, list(stored.contents.copies())) for stored in all_workspaces(store)]
    before = usage(store, sum(copy.size for _, copies in listed for copy in copies))
    excess = before.used - (int(before.quota * _TARGET) if down_to is None else down_to)
    candidates: list[tuple[bool, Copy]] = []
    for stored, copies in listed if excess > 0 or before.is_below_floor else ():
        try:
            candidates += _droppable(stored, copies)
        except StoreError as error:
            warnings.append(f"The contents in {stored.folder} were left alone: {error}")
    # History is not given up for a disk that it could not save anyway.
    if (shortfall := before.min_free - before.free) <= sum(copy.size for _, copy in candidates):
        excess = max(excess, shortfall)
    abandoned = time.time_ns() - _ABANDONED_SECONDS * 10**9
    litter = [(False, copy) for _, copies in listed for copy in copies if not copy.digest and copy.used_ns < abandoned]
    dropped = freed = history = 0
    for is_history, copy in (*litter, *sorted(candidates)):
        if copy.digest and freed >= excess:
            break
        if dry_run or drop(copy):
            dropped, freed, history = dropped + 1, freed + copy.size, history + is_history
    if not dry_run:
        meter.add(before.used - freed - metered)
        durable.write_file(collection_stamp(store), b"", sync=False)
    return Collected(dropped, freed, history, max(0, excess - freed), usage(store, before.used - freed), (*warnings,))


def _droppable(stored: WorkspaceContents, copies: Sequence[Copy]) -> Iterator[tuple[bool, Copy]]:
    """Each with whether a record refers to it."""
    needed, watched, recorded = stored.needed(), stored.watched(), referenced(stored.logs)
    recent = time.time_ns() - GRACE_SECONDS * 10**9
    for copy in copies:
        in_use = copy.digest not in recorded if watched is None else copy.digest in watched
        if copy.digest and not (in_use or copy.digest in needed or (stored.is_live and copy.used_ns > recent)):
            yield copy.digest in recorded, copy
