"""How much of a long session a report shows. Whatever is left out is counted."""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from anchorwatch.model.text import plural
from anchorwatch_app.reports.document import Block, Code, Line, Paragraph

T = TypeVar("T")


@dataclass(frozen=True)
class Extent:
    max_cards: int = 25
    max_items: int = 20
    max_lines: int = 60
    max_diffs: int = 3
    """For each divergence."""

    @classmethod
    def whole(cls) -> "Extent":
        return cls(sys.maxsize, sys.maxsize, sys.maxsize, sys.maxsize)

    def cards(self, entries: Sequence[T], show: Callable[[T], Block], noun: str) -> list[Block]:
        """A block for each of the latest entries, after a note of how many were left out."""
        hidden = max(0, len(entries) - self.max_cards)
        note: list[Block] = [Paragraph((f"Left out: {plural(hidden, noun)}. ", Code("--full"), " shows them all."))]
        return [*(note if hidden else []), *map(show, entries[hidden:])]

    def lines(self, lines: Sequence[Line]) -> list[Line]:
        hidden = len(lines) - self.max_items
        return [*lines[: self.max_items], *([f"and {hidden:,} more"] if hidden > 0 else [])]

    def paths(self, paths: Sequence[str]) -> list[Line]:
        return self.lines([(Code(path),) for path in paths])

    def head(self, text: str) -> str:
        lines = text.splitlines()
        hidden = len(lines) - self.max_lines
        return "\n".join([*lines[: self.max_lines], f"… {plural(hidden, 'more line')}"]) if hidden > 0 else text

    def tail(self, text: str) -> str:
        lines = text.splitlines()
        hidden = len(lines) - self.max_lines
        return "\n".join([f"… {plural(hidden, 'earlier line')}", *lines[hidden:]]) if hidden > 0 else text


def utc_time(at: int) -> str:
    """The time in UTC, since a report is read in other time zones."""
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(at / 1000)) if at else "time unknown"
