"""A stored content as a thing that takes room, and can be dropped."""

import os
from typing import NamedTuple

from anchorwatch.store import durable

BLOCK = 4096


def on_disk(size: int) -> int:
    """A small file takes a whole block, and most source files are small."""
    return -(-size // BLOCK) * BLOCK


class Copy(NamedTuple):
    used_ns: int
    digest: str
    """Empty for a temporary file."""
    size: int
    path: str
    is_packed: bool = False
    """Then `path` is the pack, and `size` its share of it."""


def drop(copy: Copy) -> bool:
    """Delete the copy, unless it was asked for since it was listed. This needs no lock.

    It is moved aside before its time is checked, so a writer either marked it in time or finds it gone and stores it.
    """
    folder, name = os.path.split(copy.path)
    aside = os.path.join(folder, durable.TEMPORARY_PREFIX + name) if copy.digest else copy.path
    try:
        os.replace(copy.path, aside)
        if os.lstat(aside).st_mtime_ns != copy.used_ns:
            os.replace(aside, copy.path)
            return False
        os.unlink(aside)
    except FileNotFoundError:
        return False
    return True
