"""How much of something long is shown. Whatever is left out is counted."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from anchorwatch.model.text import plural
from anchorwatch_app.views.document import Block, Page, Paragraph
from anchorwatch_app.views.text import Code, Line, Span

T = TypeVar("T")
ALL = sys.maxsize


@dataclass(frozen=True, kw_only=True)
class Extent:
    max_cards: int = ALL
    max_items: int = ALL
    max_lines: int = ALL
    """Of a diff or a message."""
    max_diffs: int = ALL
    max_failed_output: int = ALL
    max_passed_output: int = 0
    """Lines of a check's output."""
    the_rest: str = ""
    """Where to find the items that are left out."""

    def cards(self, entries: Sequence[T], show: Callable[[T], Block], noun: str) -> Page:
        """A block for each of the latest entries, after a note of how many were left out."""
        hidden = max(0, len(entries) - self.max_cards)
        page = [show(entry) for entry in entries[hidden:]]
        if hidden:
            page.insert(0, Paragraph((f"Left out: {plural(hidden, noun)}. ", Code("--full"), " shows them all.")))
        return page

    def lines(self, lines: Sequence[Line]) -> list[Line]:
        shown = list(lines[: self.max_items])
        if hidden := len(lines) - len(shown):
            shown.append(self.more(f"{hidden:,} more"))
        return shown

    def more(self, amount: str) -> Span:
        return Span(f"… and {amount}; {self.the_rest}" if self.the_rest else f"… and {amount}", "muted")

    def paths(self, paths: Sequence[str]) -> list[Line]:
        return self.lines([Code(path) for path in paths])

    def head(self, text: str) -> str:
        lines = text.splitlines()
        hidden = len(lines) - self.max_lines
        return "\n".join([*lines[: self.max_lines], f"… {plural(hidden, 'more line')}"]) if hidden > 0 else text


WHOLE = Extent()
REPORT = Extent(max_cards=25, max_items=20, max_lines=60, max_diffs=3, max_failed_output=60)
CONSOLE = Extent(max_items=500, max_lines=1000, max_diffs=12, max_failed_output=12, max_passed_output=2)
