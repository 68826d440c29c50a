"""A page of details. A worker writes it; it is laid out once the width is known."""

import functools
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest

from rich.cells import chop_cells
from textual.content import Content

from anchorwatch.model.text import plural, printable
from anchorwatch_app.console.look import FAINT, MUTED
from anchorwatch_app.console.widgets.cells import clip, words

Block = Callable[[int], Iterable[Content]]
_LABEL = 11
_MAX_LINES = 3000
_NONE = Content()


class Page:
    """Every `str` given to a page is untrusted, and is shown as plain text."""

    def __init__(self) -> None:
        self._blocks: list[Block] = []

    def lines(self, width: int) -> list[Content]:
        return [line for block in self._blocks for line in block(max(width, 20))]

    def plain(self) -> str:
        """For the clipboard: nothing is wrapped, and nothing stands side by side."""
        return "\n".join(line.plain.rstrip() for block in self._blocks for line in block(0))

    def line(self, *parts: Content | str, lead: Content = _NONE) -> None:
        """One paragraph. Wrapped lines hang under the end of `lead`."""
        body = Content().join(words(part) if isinstance(part, str) else part for part in parts)
        self._blocks.append(functools.partial(_wrapped, lead, body))

    def text(self, text: str, style: str = "", *, lead: Content = _NONE) -> None:
        lines = printable(text).expandtabs(4).strip("\n").split("\n")
        if len(lines) > _MAX_LINES:
            lines[_MAX_LINES:] = [f"… {plural(len(lines) - _MAX_LINES, 'more line')}"]
        for number, line in enumerate(lines):
            self.line(Content.styled(line, style), lead=Content.blank(lead.cell_length) if number else lead)

    def field(self, label: str, value: str | Content, style: str = "") -> None:
        """Left out when there is no value."""
        lead = words(f"{label:<{_LABEL - 1}} ", MUTED)
        if isinstance(value, str) and value:
            self.text(value, style, lead=lead)
        elif value:
            self.line(value, lead=lead)

    def heading(self, title: str, style: str = "bold") -> None:
        label = words(title, style)

        def ruled(width: int) -> Iterator[Content]:
            rule = Content.styled(" " + "─" * (width - label.cell_length - 1), FAINT)
            yield from _wrapped(_NONE, label + rule if label.cell_length < width else label, width)

        self.gap()
        self._blocks.append(ruled)

    def section(self, title: str, text: str, style: str = "") -> None:
        """Left out when there is no text."""
        if text.strip():
            self.heading(title)
            self.text(text, style)

    def bullets(self, title: str, items: Iterable[str], mark: str = "•", style: str = MUTED) -> None:
        """Left out when there are no items."""
        for number, item in enumerate(items):
            if number == 0 and title:
                self.heading(title)
            self.text(item, lead=Content.styled(f"{mark} ", style))

    def fitted(self, draw: Callable[[int], Content]) -> None:
        """One line that is drawn to the width."""
        self._blocks.append(lambda width: [draw(width or 200)])

    def output(self, text: str, last: int) -> None:
        """The end of a program's output, each line cut at the edge. The clipboard gets all of it."""
        lines = [line for line in printable(text).expandtabs(4).split("\n") if line.strip()]
        hidden = [f"… {plural(len(lines) - last, 'earlier line')}"] * (len(lines) > last)

        def cut(width: int) -> Iterator[Content]:
            for line in [*hidden, *lines[-last:]] if width else lines:
                shown = words("  │ ", FAINT) + words(line, MUTED)
                yield clip(shown, width) if width else words(f"  {line}")

        self._blocks.append(cut)

    def gap(self) -> None:
        if self._blocks:
            self._blocks.append(lambda _: [_NONE])

    def code(self, gutter: Content, body: Content, tint: str = "") -> None:
        """A line that is folded at the edge rather than at words, with `tint` behind all of it."""

        def folded(width: int) -> Iterator[Content]:
            for line in _hanging(gutter, _folded(body, width - gutter.cell_length) if width else [body]):
                yield line.pad_right(width - line.cell_length).stylize_before(tint) if tint and width else line

        self._blocks.append(folded)

    def beside(self, left: "Page", right: "Page", *, from_width: int = 58) -> None:
        """Two pages in columns, or one under the other where that would be cramped."""

        def columns(width: int) -> Iterator[Content]:
            if width < from_width:
                yield from (line for block in left._blocks for line in block(width))
                yield _NONE
                yield from (line for block in right._blocks for line in block(width))
                return
            half = (width - 3) // 2
            for one, other in zip_longest(left.lines(half), right.lines(width - 3 - half), fillvalue=_NONE):
                yield clip(one, half, pad=True) + "   " + other

        self._blocks.append(columns)


def _wrapped(lead: Content, body: Content, width: int) -> Iterator[Content]:
    room = max(width - lead.cell_length, 8)
    return _hanging(lead, body.wrap(room) if width and body.cell_length > room else [body])


def _folded(body: Content, room: int) -> list[Content]:
    if body.cell_length <= room:
        return [body]
    lines, start = [], 0
    for piece in chop_cells(body.plain, room):
        lines.append(body[start : start + len(piece)])
        start += len(piece)
    return lines


def _hanging(lead: Content, lines: list[Content]) -> Iterator[Content]:
    for number, line in enumerate(lines):
        yield (Content.blank(lead.cell_length) if number else lead) + line
