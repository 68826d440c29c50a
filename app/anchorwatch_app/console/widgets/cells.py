"""Fitting text into a line of terminal cells. Nothing here reads its input as markup."""

import time
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from textual.content import Content
from textual.strip import Strip
from textual.style import Style
from textual.widget import Widget

from anchorwatch.model.summary import Summary
from anchorwatch.model.text import plural, printable
from anchorwatch_app.console.look import FAINT, INFO

_BARS = "▁▂▃▄▅▆"


def words(text: str, style: str = "") -> Content:
    """Any text, from anywhere, as one safe line."""
    return Content.styled(printable(text).replace("\n", " ").replace("\t", " "), style)


def clip(content: Content, width: int, *, pad: bool = False) -> Content:
    return content.truncate(width, ellipsis=True, pad=pad) if width > 0 else Content()


def tail(text: str, width: int) -> str:
    """A path cut from the left, since its end is what names the file."""
    text = words(text).plain
    if cell_len(text) <= width:
        return text
    return "…" + set_cell_size(text[::-1], max(0, width - 1)).rstrip()[::-1]


def asked(summary: Summary, width: int) -> Content:
    """The request, and after it the latest prompt, which alone may be no more than "yes"."""
    request, later = words(summary.request), words(summary.later_prompt)
    if not later or summary.request.startswith(summary.later_prompt.removesuffix("…")):
        return request
    later = words(" » ", INFO) + later
    return clip(request, max(width // 2, width - later.cell_length)) + later


def joined(parts: Iterable[Content | None], separator: str = " · ") -> Content:
    return Content.styled(separator, FAINT).join(part for part in parts if part)


def spread(left: Content, right: Content, width: int) -> Content:
    """`right` is kept whole at the right edge, and `left` gives way."""
    return clip(left, width - right.cell_length - 1, pad=True) + " " + right if right else clip(left, width, pad=True)


def sparkline(values: Sequence[int]) -> str:
    top = max(values, default=0)
    return "".join(_BARS[1 + (value * 4) // top] if value else _BARS[0] for value in values)


def progress_line(done: int, total: int) -> str:
    filled = 30 * done // max(total, 1)
    return f"Indexing {'━' * filled}{'·' * (30 - filled)} {done:,} of {plural(total, 'action')}"


def time_of(ms: int, pattern: str = "%Y-%m-%d %H:%M:%S") -> str:
    """Blank where the record has no time."""
    return time.strftime(pattern, time.localtime(ms / 1000)) if ms else " " * len(time.strftime(pattern))


def paint(widget: Widget, content: Content, width: int, base: Style) -> Strip:
    """One line for the Line API, with theme variables resolved."""
    parse = widget.app.stylesheet.parse_style
    pieces = content.render(base, "", parse) if content else ()
    return Strip([Segment(text, style.rich_style) for text, style in pieces]).adjust_cell_length(width, base.rich_style)
