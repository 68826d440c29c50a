"""The small file in which a session publishes its summary, twice for each anchor.

Renaming over a file makes ext4 flush it, which cost more than any sync of the anchor. So the old one is removed first,
and a reader who comes in between finds the new one under its other name.
"""

import contextlib
import os
from pathlib import Path

from anchorwatch.model.summary import Summary
from anchorwatch.store import codec, durable

_NEXT = ".next-"


def write(folder: Path, name: str, summary: Summary) -> None:
    """The caller holds the session's lock."""
    durable.make_folder(folder, sync=False)
    path, following = f"{folder}/{name}", f"{folder}/{_NEXT}{name}"
    durable.write_in_place(following, codec.dumps(summary).encode())
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)
    os.replace(following, path)


def read(folder: Path, name: str) -> Summary | None:
    for file in (name, _NEXT + name, name):
        with contextlib.suppress(OSError, ValueError), open(f"{folder}/{file}", "rb", buffering=0) as stream:
            return codec.loads(stream.read().decode("ascii"), Summary)
    return None


def remove(folder: Path, name: str) -> None:
    for file in (name, _NEXT + name):
        (folder / file).unlink(missing_ok=True)
