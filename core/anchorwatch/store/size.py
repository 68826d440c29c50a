"""The store's size against its bounds."""

import contextlib
import os
from pathlib import Path

from msgspec import Struct

from anchorwatch.store.contents import Contents
from anchorwatch.store.copies import BLOCK, Copy, on_disk
from anchorwatch.store.sessions import Store
from anchorwatch.store.space import MEGABYTE, Meter, free_space

NEARLY_FULL = 0.9
ANCHOR_FOLDER_BYTES = 5 * BLOCK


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
    return (
        f"{amount:,.0f} MB" if amount >= 10 else f"{amount:.2g} MB" if amount >= 0.001 or not size else "under 0.001 MB"
    )


def collection_stamp(store: Store) -> Path:
    """Written by each `gc`. Without it, the cache may have been deleted and the meter may read low."""
    return store.home / "cache" / "collected"


def usage(store: Store, used: int | None = None) -> Usage:
    """Cheap: unless `used` is given, it comes from the running total."""
    if used is None:
        used = Meter(store.home).read() if collection_stamp(store).exists() else measure(store)
    limits = store.settings().store
    quota, max_file, floor = (int(mb * MEGABYTE) for mb in (limits.quota_mb, limits.max_file_mb, limits.min_free_mb))
    return Usage(used, quota, max_file, free_space(store.home), floor)


def size_of_records(store: Store) -> int:
    """Without the caches. Anchor folders are counted and not measured, since there can be millions of their files."""
    size = 0
    for folder, subfolders, files in os.walk(store.sessions_dir):
        if os.path.basename(folder) == "anchors":
            size += len(subfolders) * ANCHOR_FOLDER_BYTES
            subfolders.clear()
        subfolders[:] = [name for name in subfolders if name != "cache"]
        for name in files:
            with contextlib.suppress(OSError):
                size += on_disk(os.lstat(os.path.join(folder, name)).st_size)
    return size


def measure(store: Store) -> int:
    return sum(copy.size for copy in all_copies(store)) + size_of_records(store)


def workspace_folders(store: Store) -> list[Path]:
    return sorted((store.home / "workspaces").glob("*/"))


def unpacked_copies(store: Store) -> list[Copy]:
    sources = [Contents(store.home), *map(store.contents_in, workspace_folders(store))]
    return [copy for contents in {each.folder: each for each in sources}.values() for copy in contents.copies()]


def purge_stamp(store: Store) -> Path:
    """It is replaced whenever copies of files that may still exist are deleted."""
    return store.home / "cache" / "purged"


def all_copies(store: Store) -> list[Copy]:
    shared = Contents(store.home)
    return [*unpacked_copies(store), *shared.chunk_lists(), *shared.packs.copies()]
