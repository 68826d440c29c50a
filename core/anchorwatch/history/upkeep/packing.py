"""Packing the sessions that are over, with the contents that only they use. A kill at any step loses nothing."""

import contextlib
import itertools
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import zstandard

from anchorwatch.history.outages.assessing import is_live
from anchorwatch.history.upkeep.locking import housekeeping_lock
from anchorwatch.history.upkeep.references import (
    GRACE_SECONDS,
    WorkspaceContents,
    all_workspaces,
    referenced,
    summary_of,
    watched_in,
)
from anchorwatch.model.errors import BadRequest, StoreError
from anchorwatch.store import codec
from anchorwatch.store.content_packs import name_of
from anchorwatch.store.contents import Contents
from anchorwatch.store.copies import Copy, drop, on_disk
from anchorwatch.store.pack_file import Block
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.store.size import ANCHOR_FOLDER_BYTES, measure, megabytes, unpacked_copies, usage
from anchorwatch.store.space import MEGABYTE, Meter
from anchorwatch.workspace.processes import is_alive

LONG_OVER_SECONDS = 7 * 86_400
_CONTENTS_IN_A_BLOCK, _BLOCK_BYTES, _PACK_BYTES = 32, MEGABYTE, 32 * MEGABYTE


def is_over(log: SessionLog, for_seconds: float) -> bool:
    """A crashed session still waits to be adopted, until it has been left for long."""
    summary = summary_of(log)
    if is_live(summary) or summary.open or (summary.night and is_alive(summary.night.process)):
        return False
    quiet_for = time.time() - summary.last_at / 1000
    is_closed = summary.phase == "ended" or summary.adopted or quiet_for >= LONG_OVER_SECONDS
    return is_closed and (not for_seconds or quiet_for >= for_seconds)


def pack_sessions(store: Store, over_for: float, warnings: list[str], *, dry_run: bool) -> int:
    """Those that have been over for so many seconds. Returns how many. The caller holds the housekeeping lock."""
    workspaces, packed, order = all_workspaces(store), 0, dict[str, int]()
    for log in _readable_logs(workspaces):
        try:
            if not (log.has_anchor_folders() and is_over(log, over_for)) or _was_unpacked_within(log, over_for):
                continue
            if not dry_run:
                with log.lock():
                    if not is_over(log, over_for):
                        continue
                    for digest in _versions_by_path(log):
                        order.setdefault(digest, len(order))
                    log.pack()
            packed += 1
        except (OSError, StoreError, codec.Damaged) as error:
            warnings.append(f"Session {log.id} was not packed: {error}")
    if not dry_run and (packed or not over_for):
        try:
            _pack_contents(store, workspaces, order)
        except (OSError, StoreError) as error:
            warnings.append(f"The contents were not packed: {error}")
    return packed


def drop_indexes(store: Store, unused_for: float) -> None:
    """A packed session's index is several times its size, and is built again when someone opens it."""
    for name in store.session_folders():
        with contextlib.suppress(OSError, StoreError):
            used_at = (store.sessions_dir / name / "cache").stat().st_mtime
            log = store.session_in_folder(name)
            is_unused = time.time() - used_at >= unused_for or not unused_for
            if is_unused and log.is_wholly_packed() and not is_live(summary_of(log)):
                with log.lock():
                    log.timeline.discard_index()


def unpack(log: SessionLog) -> list[str]:
    """Back to anchor folders, and a file for each content. Returns the anchors that are damaged."""
    with housekeeping_lock(log.store):
        if not log.is_packed:
            raise BadRequest(f"Session {log.id} is not packed. Its anchors are in {log.dir / 'anchors'}.")
        packed = [digest for digest in referenced([log]) if _needs_a_file(log, digest)]
        _require_room(log, packed)
        for digest in packed:
            if (content := log.contents.get(digest)) is not None:
                Meter(log.store.home).add(log.contents.put(content, digest))
        return log.unpack()


def _needs_a_file(log: SessionLog, digest: str) -> bool:
    """An encrypted one is of no use to another program, and stays as it is."""
    path, chunks = log.contents.path(digest), log.contents.chunks_of(digest)
    return path is not None and not path.exists() and not any(map(log.contents.is_encrypted, chunks))


def _require_room(log: SessionLog, digests: Iterable[str]) -> None:
    """Versions that share their chunks take their whole size each, once unpacked."""
    now = usage(log.store, measure(log.store))
    room = min(now.quota - now.used, now.free - now.min_free)
    sizes = (on_disk(len(zstandard.compress(log.contents.get(digest) or b""))) for digest in digests)
    totals = itertools.accumulate(sizes, initial=log.summary().anchors * ANCHOR_FOLDER_BYTES)
    if any(total > room for total in totals):
        raise BadRequest(
            f"Unpacked, session {log.id} would take more than the {megabytes(max(room, 0))} that the store has room "
            "for. Nothing was changed. Raise [store] quota_mb, or free some disk space."
        )


def _readable_logs(workspaces: Iterable[WorkspaceContents]) -> Iterator[SessionLog]:
    for stored in workspaces:
        with contextlib.suppress(StoreError):
            yield from stored.logs


def _was_unpacked_within(log: SessionLog, seconds: float) -> bool:
    return seconds > 0 and time.time() - (log.dir / "anchors").stat().st_mtime < seconds


def _versions_by_path(log: SessionLog) -> Iterator[str]:
    """Versions of one file compress to little when they share a block."""
    for path in sorted(log.timeline.paths()):
        for each in log.timeline.history(path):
            yield from (each.change.before.hash, each.change.after.hash)


def _pack_contents(store: Store, workspaces: Sequence[WorkspaceContents], order: dict[str, int]) -> None:
    shared, copies = Contents(store.home), unpacked_copies(store)
    watched, in_use = watched_in(workspaces), set[str]()
    for stored in workspaces:
        if logs := [log for log in stored.logs if log.has_anchor_folders() or not is_over(log, 0)]:
            in_use |= referenced(logs) | set((stored.first_look() or {}).values())
    is_anyone_live = any(stored.is_live for stored in workspaces)
    recent = time.time_ns() - GRACE_SECONDS * 10**9
    in_use = shared.with_chunks(in_use | (watched or set()))
    unused = [
        copy
        for copy in copies
        if copy.digest and copy.digest not in in_use
        if copy.digest in order or not (watched is None or (is_anyone_live and copy.used_ns > recent))
    ]
    unused.sort(key=lambda copy: order.get(copy.digest, len(order)))
    for some in _runs_of(unused, _PACK_BYTES):
        _move_into_a_pack(store, some)
    # A running session could be about to write into one.
    for folder in () if is_anyone_live else {os.path.dirname(copy.path) for copy in unused}:
        with contextlib.suppress(OSError):
            os.rmdir(folder)


def _move_into_a_pack(store: Store, copies: Sequence[Copy]) -> None:
    packs, blocks, moved = Contents(store.home).packs, [], []
    values: dict[bytes, bytes] = {}
    for copy in copies:
        source = Contents(store.home, Path(copy.path).parents[1])
        if source.is_encrypted(copy.digest) or (content := source.get(copy.digest)) is None:
            continue
        moved.append(copy)
        if content not in packs.versions(copy.digest):
            values[name_of(copy.digest)] = content
        if len(values) >= _CONTENTS_IN_A_BLOCK or sum(map(len, values.values())) >= _BLOCK_BYTES:
            blocks.append(Block.of(values))
            values = {}
    if blocks := blocks + ([Block.of(values)] if values else []):
        packs.add(blocks, max(copy.used_ns for copy in moved))
    for copy in moved:
        drop(copy)


def _runs_of(copies: Iterable[Copy], most_bytes: int) -> Iterator[list[Copy]]:
    run, size = [], 0
    for copy in copies:
        run.append(copy)
        if (size := size + copy.size) >= most_bytes:
            yield run
            run, size = [], 0
    if run:
        yield run
