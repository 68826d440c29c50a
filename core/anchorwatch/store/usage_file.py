"""`usage.jsonl`: a line for each answer of a model. Each line also holds the totals, so that only the last is read."""

import contextlib
import os
from pathlib import Path

from anchorwatch.model.errors import NewerFormat
from anchorwatch.model.records import Natural, Record
from anchorwatch.model.usage import Spent, Usage
from anchorwatch.store import codec, durable

_TAIL_BYTES = 16_384


class UsageLine(Record, frozen=True, kw_only=True):
    turn: Natural
    epoch: Natural
    usage: Usage
    spent: Spent


class UsageFile:
    def __init__(self, session_folder: Path) -> None:
        self._path = session_folder / "usage.jsonl"
        self._known = (0, Spent())

    def spent(self) -> Spent:
        try:
            size = os.stat(self._path).st_size
        except OSError:
            return Spent()
        if size != self._known[0]:
            self._known = size, self._last_totals(size)
        return self._known[1]

    def lines(self) -> list[UsageLine]:
        return [line for _, line in codec.read_lines(self._path, UsageLine) if isinstance(line, UsageLine)]

    def append(self, line: UsageLine) -> None:
        """The caller holds the session's lock."""
        durable.append_line(self._path, codec.encode(line))

    def _last_totals(self, size: int) -> Spent:
        with contextlib.suppress(OSError), self._path.open("rb") as stream:
            stream.seek(max(0, size - _TAIL_BYTES))
            for line in reversed(stream.read().splitlines()):
                with contextlib.suppress(codec.Damaged, NewerFormat):
                    return codec.decode(line, UsageLine).spent
        return Spent()
