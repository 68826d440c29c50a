"""`gc`: packing what is over, and dropping stored contents until the store is within its bounds."""

import contextlib
import time
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from anchorwatch.history.upkeep import encrypting
from anchorwatch.history.upkeep.locking import housekeeping_lock
from anchorwatch.history.upkeep.packing import LONG_OVER_SECONDS, drop_indexes, pack_sessions
from anchorwatch.history.upkeep.purging import expire_sessions
from anchorwatch.history.upkeep.references import GRACE_SECONDS, all_workspaces, flush_journals, referenced, watched_in
from anchorwatch.model.errors import AnchorwatchError, StoreError
from anchorwatch.store import durable
from anchorwatch.store.contents import Contents
from anchorwatch.store.copies import Copy, drop
from anchorwatch.store.sessions import Store
from anchorwatch.store.size import Usage, all_copies, collection_stamp, size_of_records, usage
from anchorwatch.store.space import Meter

# Well under the quota, so that sessions have room until the next collection.
_TARGET = 0.75
_ABANDONED_SECONDS = 3600
# Packing early is better than giving up history.
_OVER_WHEN_FULL_SECONDS = 3600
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
    packed: int = 0
    expired: int = 0
    """Sessions: packed, and deleted as older than `retention_days`."""
    encrypted: int = 0
    """Contents with a secret that had been stored in clear."""


def collect(store: Store, *, dry_run: bool = False, down_to: int | None = None, pack: bool = False) -> Collected:
    """Drop contents that no record refers to, then those that only history does, each oldest first.

    With `pack`, every ended session is packed first.
    """
    if dry_run or not store.home.is_dir():
        return _tidy(store, down_to, 0 if pack else None, dry_run=True)
    with housekeeping_lock(store):
        return _tidy(store, down_to, 0 if pack else None, dry_run=False)


def collect_if_due(store: Store) -> Collected | None:
    """For a background chore: nearly free when nothing is due, and it neither waits nor raises."""
    with contextlib.suppress(OSError, AnchorwatchError):
        if _is_due(store):
            with housekeeping_lock(store, timeout=0):
                over_for = _OVER_WHEN_FULL_SECONDS if usage(store).is_nearly_full else LONG_OVER_SECONDS
                return _tidy(store, None, over_for if store.settings().store.pack else None, dry_run=False)
    return None


def _is_due(store: Store) -> bool:
    try:
        age = abs(time.time() - collection_stamp(store).stat().st_mtime)  # The clock may have been set back.
    except FileNotFoundError:
        return store.home.is_dir()
    if age < _URGENT_SECONDS:
        return False
    now = usage(store)
    return age > _ROUTINE_SECONDS or now.is_nearly_full or now.is_below_floor


def _tidy(store: Store, down_to: int | None, pack_after: float | None, dry_run: bool) -> Collected:
    guards = ("anchor_root", "store.quota_mb", "store.min_free_mb")
    store.config.require(*guards, otherwise="Nothing is dropped until that is mended.")
    warnings = list[str]()
    if not dry_run:
        with contextlib.suppress(OSError, StoreError):  # A full disk must not keep it from making room.
            flush_journals(store)
    expired = expire_sessions(store, warnings, dry_run=dry_run)
    encrypted = 0 if dry_run else _encrypt(store, warnings)
    packed = 0 if pack_after is None else pack_sessions(store, pack_after, warnings, dry_run=dry_run)
    collected = _collect(store, down_to, warnings, dry_run)
    if pack_after is not None and not dry_run:
        drop_indexes(store, pack_after)
    return replace(collected, packed=packed, expired=expired, encrypted=encrypted)


def _encrypt(store: Store, warnings: list[str]) -> int:
    try:
        workspaces = [] if encrypting.has_ever_run(store) else all_workspaces(store)
        return encrypting.encrypt_secrets(store, set().union(*(stored.secret_like() for stored in workspaces)))
    except (OSError, StoreError) as error:
        warnings.append(f"Contents with secrets were not encrypted: {error}")
        return 0


def _collect(store: Store, down_to: int | None, warnings: list[str], dry_run: bool) -> Collected:
    meter = Meter(store.home)
    metered = meter.read()
    # Listed before the records are read, so that whatever a session starts to use in between is seen by `drop`.
    copies = all_copies(store)
    contents = sum(copy.size for copy in copies)
    before = usage(store, contents + size_of_records(store))
    excess = before.used - int(before.quota * _TARGET) if down_to is None else contents - down_to
    candidates: list[tuple[bool, Copy]] = []
    if excess > 0 or before.is_below_floor:
        try:
            candidates = sorted(_droppable(store, copies))
        except StoreError as error:
            warnings.append(f"The contents were left alone: {error}")
    # History is not given up for a disk that it could not save anyway.
    if (shortfall := before.min_free - before.free) <= sum(copy.size for _, copy in candidates):
        excess = max(excess, shortfall)
    abandoned = time.time_ns() - _ABANDONED_SECONDS * 10**9
    litter = [(False, copy) for copy in copies if not copy.digest and copy.used_ns < abandoned]
    chosen, size = dict[Copy, bool](), 0
    for is_history, copy in (*litter, *candidates):
        if copy.digest and size >= excess:
            break
        if dry_run or copy.is_packed or drop(copy):
            chosen[copy], size = is_history, size + copy.size
    gone = list(chosen)
    if not dry_run:
        packed = [copy for copy in chosen if copy.is_packed]
        gone = [copy for copy in chosen if not copy.is_packed] + Contents(store.home).packs.drop(packed)
    freed = sum(copy.size for copy in gone)
    if not dry_run:
        meter.add(before.used - freed - metered)
        durable.write_file(collection_stamp(store), b"", sync=False)
    return Collected(
        dropped=len(gone),
        freed=freed,
        history=sum(chosen[copy] for copy in gone),
        excess=max(0, excess - freed),
        usage=usage(store, before.used - freed),
        warnings=tuple(warnings),
    )


def _droppable(store: Store, copies: Sequence[Copy]) -> Iterator[tuple[bool, Copy]]:
    """Each with whether a record refers to it."""
    workspaces, with_chunks = all_workspaces(store), Contents(store.home).with_chunks
    watched = watched_in(workspaces)
    needed = with_chunks(set().union(watched or (), *(stored.needed() for stored in workspaces)))
    recorded = with_chunks(referenced(log for stored in workspaces for log in stored.logs))
    is_anyone_live = any(stored.is_live for stored in workspaces)
    recent = time.time_ns() - GRACE_SECONDS * 10**9
    for copy in copies:
        may_be_watched = watched is None and copy.digest not in recorded
        if copy.digest and not (may_be_watched or copy.digest in needed or (is_anyone_live and copy.used_ns > recent)):
            yield copy.digest in recorded, copy
