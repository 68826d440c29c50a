"""Projections that this process has already worked out, good for as long as their files stay the same."""

import threading
from collections import OrderedDict
from pathlib import Path

from anchorwatch.ledger.rounds import ledger_file
from anchorwatch.ledger.rounds.projection import Projection

_KEPT = 1024
Stamp = tuple[int, ...]

# Held while a projection is read or changed. Never take a session's lock while holding it.
mutex = threading.RLock()
_known: OrderedDict[tuple[Path, ...], tuple[list[Stamp], Projection]] = OrderedDict()


def projection_of(paths: tuple[Path, ...]) -> Projection:
    stamps = [_stamp(path) for path in paths]
    with mutex:
        if paths in _known and _known[paths][0] == stamps:
            _known.move_to_end(paths)
            return _known[paths][1]
    projection = Projection(line for path in paths for line in ledger_file.read_ledger_file(path))
    with mutex:
        _known[paths] = stamps, projection
        if len(_known) > _KEPT:
            _known.popitem(last=False)
    return projection


def append(paths: tuple[Path, ...], run: str, line: ledger_file.Line) -> None:
    """Append to the last of these ledgers, without having to read them again. The caller holds its session's lock."""
    before = [_stamp(path) for path in paths]
    ledger_file.append(paths[-1], run, line)
    with mutex:
        if paths in _known and _known[paths][0] == before:
            projection = _known[paths][1]
            projection.add(line)
            _known[paths] = [*before[:-1], _stamp(paths[-1])], projection


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except FileNotFoundError:
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
