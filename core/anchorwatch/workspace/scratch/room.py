"""Refusing a copy that would fill the disk."""

import stat
from collections.abc import Collection, Iterable
from pathlib import Path

from anchorwatch.model.errors import BadRequest
from anchorwatch.model.text import one_line
from anchorwatch.store.space import free_space
from anchorwatch.workspace.scratch import sparse
from anchorwatch.workspace.scratch.relocation import NEVER_COPIED

_ROOM_FOR_THE_CHECK = 64_000_000


def require_room(sources: Iterable[Path], target: Path, *, left_out: Collection[Path] = (), advice: str) -> None:
    sizes = {source.name: size_of(source, left_out) for source in sources}
    needed, free = sum(sizes.values()), free_space(target)
    if needed + _ROOM_FOR_THE_CHECK > free:
        largest = max(sizes, key=sizes.__getitem__, default=".")
        raise BadRequest(
            f"The copy needs {needed / 1e6:,.0f} MB and {_ROOM_FOR_THE_CHECK / 1e6:.0f} MB to spare, and "
            f"{target.parent} has {free / 1e6:,.0f} MB free. Nothing was run. {advice}: "
            f"the largest part is {one_line(largest)}."
        )


def size_of(source: Path, left_out: Collection[Path]) -> int:
    if source.name in NEVER_COPIED or source in left_out:
        return 0
    try:
        status = source.lstat()
        inside = sum(size_of(each, left_out) for each in source.iterdir()) if stat.S_ISDIR(status.st_mode) else 0
    except OSError:
        return 0
    return sparse.room_taken(status) + inside
