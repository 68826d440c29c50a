"""How much room the stored contents take, and how much the disk has left."""

import contextlib
import os
import shutil
from pathlib import Path

from anchorwatch.store import durable
from anchorwatch.store.copies import BLOCK

MEGABYTE = 1024 * 1024


def free_space(folder: Path) -> int:
    return shutil.disk_usage(next(each for each in (folder, *folder.parents) if each.exists())).free


class Meter:
    """A running total that every process shares with no lock: a file that is one byte long for each block in use.

    It is only a cache, and each `gc` sets it right.
    """

    def __init__(self, home: Path) -> None:
        self._path = home / "cache" / "blocks"

    def read(self) -> int:
        try:
            return os.stat(self._path).st_size * BLOCK
        except OSError:
            return 0

    def add(self, size: int) -> None:
        """`size` may be negative."""
        with contextlib.suppress(OSError):
            durable.make_folder(self._path.parent, sync=False)
            with open(self._path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
                if size >= 0:
                    stream.write(bytes(size // BLOCK))
                else:
                    stream.truncate(max(0, stream.tell() + size // BLOCK))
