"""What the readers of the hosts' own logs share."""

import contextlib
import heapq
import io
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import zstandard

from anchorwatch.model.inputs import KIB, LARGEST_RECORD, open_input, read_lines
from anchorwatch.session.importing.contract import Logged, PastSession, Unreadable
from anchorwatch.store import codec

MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)
_OPENING_LINES = 200
_LATEST = 2**46
T = TypeVar("T")


def lines_of(path: Path) -> Iterator[bytes]:
    with open_input(path) as file:
        is_compressed = path.suffix in (".zst", ".zstd")
        stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True) if is_compressed else file
        try:
            yield from _lines_in(io.BufferedReader(cast(io.RawIOBase, stream), 64 * KIB))
        except zstandard.ZstdError:
            yield b"the rest is damaged"


def _lines_in(stream: IO[bytes]) -> Iterator[bytes]:
    """An editor may have left a BOM, and a crash a run of NULs with whole lines on either side."""
    for line, _ in read_lines(stream, LARGEST_RECORD):
        for piece in line.split(b"\0") if b"\0" in line else (line,):
            if piece and not piece.isspace():
                yield piece.removeprefix(b"\xef\xbb\xbf")


def decode(line: bytes, kind: type[T]) -> T:
    try:
        return codec.loads(line, kind)
    except UnicodeDecodeError:
        return codec.loads(line.decode(errors="replace"), kind)


def opening(lines: Iterator[bytes]) -> Iterator[dict[str, Any]]:
    """The first entries of a file that may be anything."""
    with contextlib.suppress(OSError, ValueError):
        for line in itertools.islice(lines, _OPENING_LINES):
            with contextlib.suppress(*MISSHAPEN):
                yield decode(line, dict[str, Any])


def past_session(host: str, name: str, workspace: str, files: Sequence[Path], came_from: str = "") -> PastSession:
    sizes, changed = 0, 0
    for file in files:
        with contextlib.suppress(OSError):
            status = file.stat()
            sizes, changed = sizes + status.st_size, max(changed, status.st_mtime_ns // 1_000_000)
    return PastSession(
        host=host, id=name, workspace=workspace, files=tuple(files), size=sizes, changed_at=changed, came_from=came_from
    )


def replayed(entries: Iterable[T], take: Callable[[T], Iterable[Logged]]) -> Iterator[Logged]:
    """An entry that cannot be read costs only itself. One with no time of its own has that of the one before."""
    latest = 0
    for entry in entries:
        try:
            for each in take(entry):
                latest = each.at if 0 < each.at < _LATEST else latest
                yield each if each.at == latest else Logged(latest, each.event)
        except MISSHAPEN:
            yield Logged(latest, Unreadable(session=""))


def in_order(logs: Sequence[Iterator[Logged]]) -> Iterator[Logged]:
    """A session's own log and its subagents' as one. Those are read first, since there can be hundreds of files."""
    own, *others = logs
    return heapq.merge(own, *map(list, others), key=lambda each: each.at) if others else own


def families(names: Collection[str], parents: Mapping[str, Any]) -> dict[str, list[str]]:
    """Each session that is no subagent of another here, followed by its subagents at any depth."""
    found: dict[str, list[str]] = {}
    for name in names:
        line = [name]
        while isinstance(parent := parents.get(line[-1]), str) and parent in names and parent not in line:
            line.append(parent)
        family = found.setdefault(line[-1], [line[-1]])
        if name not in family:
            family.append(name)
    return found
