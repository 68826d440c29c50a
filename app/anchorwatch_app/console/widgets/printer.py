"""Laying a page out for the Line API. A worker composes it; it is laid out once the width is known."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest

from rich.cells import cell_len, chop_cells
from textual.content import Content

from anchorwatch.model.text import plural, printable
from anchorwatch_app.console.diff_lines import DiffLine, diff_lines
from anchorwatch_app.console.look import FAINT, MUTED, style_of
from anchorwatch_app.console.widgets.cells import clip, words
from anchorwatch_app.console.widgets.wrapping import wrapped
from anchorwatch_app.views.document import (
    BlankLine,
    Block,
    Bullets,
    Card,
    Columns,
    Diff,
    Field,
    Heading,
    Output,
    Paragraph,
    Table,
    Verbatim,
    filled,
)
from anchorwatch_app.views.text import Code, Line, Span, Tone, dotted, parts_of, spans_of

UNLIMITED = 0
_NARROWEST, _COPIED_WIDTH = 20, 200
_MAX_LINES = 3000
_BLANK = Content()


@dataclass(frozen=True)
class Fitted(Block):
    """A row of one of the console's lists, which draws itself to the width."""

    draw: Callable[[int], Iterable[Content]]


def lay_out(page: Iterable[Block], width: int) -> list[Content]:
    """At a width of `UNLIMITED`, nothing is wrapped and nothing stands side by side."""
    lines: list[Content] = []
    for block in _simplified(page):
        if isinstance(block, Heading | BlankLine) and lines and lines[-1].plain:
            lines.append(_BLANK)
        lines += _block(block, width and max(width, _NARROWEST))
    return lines


def as_plain_text(page: Iterable[Block]) -> str:
    return "\n".join(line.plain.rstrip() for line in lay_out(page, UNLIMITED))


def drawn(line: Line, tone: Tone = "plain") -> Content:
    """As one line, whatever it holds."""
    return Content().join(words(span.text, style_of(span)) for span in spans_of(line, tone))


def _simplified(blocks: Iterable[Block]) -> Iterator[Block]:
    """With each title as a heading of its own, and each item as a paragraph."""
    for block in filled(blocks):
        match block:
            case Field():
                yield block.as_paragraph()
            case Bullets(title, lines, mark, mark_tone):
                if title:
                    yield Heading(title)
                yield from (Paragraph(line, lead=Span(f"{mark or '•'} ", mark_tone)) for line in lines)
            case Verbatim(text, caption):
                if caption:
                    yield Heading(caption)
                yield Paragraph(text)
            case Diff(caption=caption) if caption:
                yield from (Heading(caption), block)
            case Card():
                yield block
                yield from _simplified(block.blocks)
            case _:
                yield block


def _block(block: Block, width: int) -> Iterable[Content]:
    match block:
        case Paragraph():
            return _paragraph(block, width)
        case Heading(title, tone):
            return _heading(drawn(title, tone).stylize("bold"), width)
        case Card():
            return _card_head(block, width)
        case Output():
            return _output(block, width)
        case Diff():
            return _diff(block, width)
        case Columns():
            return _columns(block, width)
        case Table():
            return _table(block, width)
        case Fitted(draw):
            return draw(width or _COPIED_WIDTH)
        case BlankLine():
            return []
    raise TypeError(f"The console cannot show {block!r}.")


def _paragraph(block: Paragraph, width: int) -> Iterator[Content]:
    lead = drawn(block.lead)
    room = max(width - lead.cell_length, 8)
    lines = []
    for line in _broken(block.line, block.tone):
        lines += wrapped(line, room) if width else [line]
    return _hanging(lead, lines)


def _broken(line: Line, tone: Tone) -> list[Content]:
    """At the line breaks that it holds. One in a file's name is no break."""
    pieces = []
    for part, span in zip(parts_of(line), spans_of(line, tone), strict=True):
        text = printable(span.text).expandtabs(4)
        pieces.append(Content.styled(text.replace("\n", " ") if isinstance(part, Code) else text, style_of(span)))
    whole = Content().join(pieces)
    if "\n" not in whole.plain:
        return [whole]
    start, end = len(whole) - len(whole.plain.lstrip("\n")), len(whole.plain.rstrip("\n"))
    lines = whole[start:end].split("\n", allow_blank=True)
    if len(lines) > _MAX_LINES:
        lines[_MAX_LINES:] = [words(f"… {plural(len(lines) - _MAX_LINES, 'more line')}", MUTED)]
    return lines


def _heading(title: Content, width: int) -> list[Content]:
    if title.cell_length < width:
        return [title + Content.styled(" " + "─" * (width - title.cell_length - 1), FAINT)]
    return wrapped(title, width) if width else [title]


def _card_head(card: Card, width: int) -> list[Content]:
    """The facts follow the title where there is room."""
    lead = (card.label.span(bold=True), "  ")
    title, facts = tuple(spans_of(card.title, "strong")), tuple(spans_of(card.facts, "muted")) if card.facts else ""
    together = drawn((*lead, *parts_of(dotted(title, facts))))
    if together.cell_length <= width:
        return [together]
    return lay_out([Paragraph(title, lead=lead), Paragraph(facts)], width)


def _output(block: Output, width: int) -> list[Content]:
    """Each line is cut at the edge. The clipboard gets all of it."""
    lines = [line.expandtabs(4) for line in block.text.split("\n") if line.strip()]
    if not width:
        return [words(f"  {line}") for line in lines]
    shown = Output("\n".join(lines), block.last).shown()
    return [clip(words("  │ ", FAINT) + words(line, MUTED), width) for line in shown]


def _diff(block: Diff, width: int) -> Iterator[Content]:
    for line in diff_lines(block.text, block.path):
        if not width:
            yield line.gutter + line.body
        else:
            yield from fold_diff_line(line, width)


def fold_diff_line(line: DiffLine, width: int) -> Iterator[Content]:
    """Code is folded at the edge rather than at words, with the tint behind all of it."""
    if not line.sign:
        yield from wrapped(line.body, width)
        return
    for piece in _hanging(line.gutter, _folded(line.body, max(2, width - line.gutter.cell_length))):
        yield piece.pad_right(width - piece.cell_length).stylize_before(line.tint) if line.tint else piece


def _columns(block: Columns, width: int) -> list[Content]:
    if width < block.from_width:
        return [*lay_out(block.left, width), _BLANK, *lay_out(block.right, width)]
    half = (width - 3) // 2
    rows = zip_longest(lay_out(block.left, half), lay_out(block.right, width - 3 - half), fillvalue=_BLANK)
    return [clip(left, half, pad=True) + "   " + right for left, right in rows]


def _table(table: Table, width: int) -> Iterator[Content]:
    rows = [[words(cell).plain for cell in row] for row in (table.header, *table.rows)]
    sizes = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    fits = not width or sum(sizes) + 2 * len(sizes) <= width
    for place, row in enumerate(rows):
        cells = [cell + " " * (size - cell_len(cell)) for cell, size in zip(row, sizes, strict=True)]
        line = words("  ".join(cells) if fits else " · ".join(row), "" if place else "bold")
        yield from [line] if fits else wrapped(line, width)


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
