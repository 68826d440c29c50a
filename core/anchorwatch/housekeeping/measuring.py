"""The store's size against its bounds."""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from anchorwatch.housekeeping.references import all_copies
from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.text import plural
from anchorwatch.store.codec import Damaged
from anchorwatch.store.contents import Contents
from anchorwatch.store.copies import BLOCK, on_disk
from anchorwatch.store.pack_file import PackFile
from anchorwatch.store.sessions import Store
from anchorwatch.store.space import MEGABYTE, Meter, free_space

NEARLY_FULL = 0.9
_ANCHOR_FOLDER_BYTES = 5 * BLOCK


class Usage(Struct, frozen=True, rename="camel"):
    """In bytes."""

    used: int
    quota: int
    max_file: int
    free: int
    min_free: int

    @property
    def is_nearly_full(self) -> bool:
        return self.used > self.quota * NEARLY_FULL

    @property
    def is_below_floor(self) -> bool:
        return self.free < self.min_free

    def __str__(self) -> str:
        stopped = " Nothing more is being copied." if self.is_below_floor or self.used >= self.quota else ""
        return (
            f"Store: {megabytes(self.used)} of {megabytes(self.quota)}, files up to {megabytes(self.max_file)}; "
            f"{megabytes(self.free)} free, floor {megabytes(self.min_free)}.{stopped}"
        )


def megabytes(size: int) -> str:
    amount = size / MEGABYTE
    return f"{amount:,.0f} MB" if amount >= 10 else f"{amount:.2g} MB"


def collection_stamp(store: Store) -> Path:
    """Written by each `gc`. Without it, the cache may have been deleted and the meter may read low."""
    return store.home / "cache" / "collected"


def usage(store: Store, used: int | None = None) -> Usage:
    """Cheap: unless `used` is given, it comes from the running total."""
    if used is None:
        used = Meter(store.home).read() if collection_stamp(store).exists() else _measure(store)
    limits = store.settings().store
    quota, max_file, floor = (int(mb * MEGABYTE) for mb in (limits.quota_mb, limits.max_file_mb, limits.min_free_mb))
    return Usage(used, quota, max_file, free_space(store.home), floor)


def diagnose_store(store: Store) -> list[Diagnosis]:
    found = [each for folder in dict.fromkeys((store.home, store.sessions_dir)) for each in _diagnose_folder(folder)]
    problems: list[str] = []
    summaries = store.summaries(problems)
    found.append(Diagnosis("ok", "store", f"{plural(len(summaries), 'session')} in {store.sessions_dir}."))
    found += [Diagnosis("problem", "store", problem) for problem in problems]
    for summary in summaries:
        if summary.damaged and summary.info:
            message = f"Session {summary.info.id} has {plural(summary.damaged, 'damaged record')}."
            found.append(Diagnosis("warning", "store", message, "`anchorwatch adopt SESSION --dry-run` lists them."))
    found += _diagnose_packs(store)
    now = usage(store, _measure(store))
    if now.is_below_floor:
        advice = "Free some disk space, or lower [store] min_free_mb. New changes cannot be restored until then."
        return [*found, Diagnosis("warning", "store", str(now), advice)]
    if now.is_nearly_full:
        advice = "Run `anchorwatch gc`, purge old sessions, or raise [store] quota_mb."
        return [*found, Diagnosis("warning", "store", str(now), advice)]
    return [*found, Diagnosis("ok", "store", str(now))]


def size_of_records(store: Store) -> int:
    """Without the caches. Anchor folders are counted and not measured, since there can be millions of their files."""
    size = 0
    for folder, subfolders, files in os.walk(store.sessions_dir):
        if os.path.basename(folder) == "anchors":
            size += len(subfolders) * _ANCHOR_FOLDER_BYTES
            subfolders.clear()
        subfolders[:] = [name for name in subfolders if name != "cache"]
        for name in files:
            with contextlib.suppress(OSError):
                size += on_disk(os.lstat(os.path.join(folder, name)).st_size)
    return size


def _measure(store: Store) -> int:
    return sum(copy.size for copy in all_copies(store)) + size_of_records(store)


def _diagnose_packs(store: Store) -> Iterator[Diagnosis]:
    for path in (*store.sessions_dir.glob("*/anchors.pack"), *Contents(store.home).packs.folder.glob("*.pack")):
        try:
            damage = PackFile(path).damage()
        except (OSError, Damaged) as error:
            damage = [str(error)]
        if damage:
            advice = "What is damaged reads as UNCHECKED, or as evicted. The rest of it is whole."
            yield Diagnosis("warning", "store", f"{path} is damaged: {', '.join(damage)}.", advice)


def _diagnose_folder(folder: Path) -> list[Diagnosis]:
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        advice = "Nothing can be recorded. Fix its permissions, or set ANCHORWATCH_HOME."
        return [Diagnosis("problem", "store", f"{nearest} is not a folder that you can write to.", advice)]
    # Everything below these two is made owner-only, so an open folder shows names and nothing more.
    if nearest == folder and os.name != "nt" and folder.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        return [Diagnosis("warning", "store", f"Other users can write to {folder}.", "Run chmod 700 on it.")]
    return []
