"""Printing a page on the terminal. Nothing is wrapped, so that each line can be searched."""

from collections.abc import Iterable, Iterator

from rich.cells import cell_len, set_cell_size
from rich.segment import Segments
from rich.text import Text

from anchorwatch.model.text import printable
from anchorwatch_app.cli.output import terminal
from anchorwatch_app.views.document import (
    DIFF_TONES,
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
from anchorwatch_app.views.text import Code, Line, Span, Tone, parts_of, spans_of

STYLES: dict[Tone, str] = {
    "plain": "",
    "strong": "bold",
    "good": "green",
    "bad": "red",
    "warn": "yellow",
    "info": "cyan",
    "accent": "magenta",
    "muted": "dim",
    "faint": "dim",
}
_INDENT = "  "


def print_page(page: Iterable[Block], *, stderr: bool = False, indented: bool = False) -> None:
    lines = _indented(_lines(page)) if indented else _lines(page)
    console = terminal(stderr=stderr)
    if not console.is_terminal:
        console.file.write("".join(f"{line.plain}\n" for line in lines))
        console.file.flush()
        return
    # As segments, so that Rich does not measure lines that it is not to wrap.
    console.print(Segments(segment for line in lines for segment in line.render(console, end="\n")), soft_wrap=True)


def print_diff(diff: str) -> None:
    print_page([Diff(diff, path="")])


def _lines(blocks: Iterable[Block]) -> Iterator[Text]:
    for block in filled(blocks):
        yield from _block(block)


def _block(block: Block) -> Iterable[Text]:
    match block:
        case Paragraph(line, tone, lead):
            return _hanging(_text(lead), _text(line, tone))
        case Field():
            return _block(block.as_paragraph())
        case Heading(title, tone):
            return [_text(title, tone).append(":", STYLES[tone])] if title else []
        case Bullets(title, lines, mark, mark_tone):
            items = _lines(Paragraph(line, lead=Span(f"{mark or '-'} ", mark_tone)) for line in lines)
            return [*_block(Heading(title)), *_indented(items)] if title else items
        case Verbatim(text, caption):
            return [*_block(Heading(caption)), *_indented(_block(Paragraph(text.strip("\n"))))]
        case Output():
            return _lines(Paragraph(line, lead=Span("  │ ", "faint")) for line in block.shown())
        case Diff(text, _, caption):
            return [Text(), _text(caption, "strong"), *_diff(text)] if caption else _diff(text)
        case Table():
            return _table(block)
        case Card(label, title, facts, blocks):
            head = Paragraph(title, "strong", lead=Span(f"{label.word}  ", label.tone, bold=True))
            return [*_block(head), *_indented(_lines([Paragraph(facts, "muted"), *blocks]))]
        case Columns(left, right):
            return _lines([*left, *right])
        case BlankLine():
            return [Text()]
    raise TypeError(f"A terminal cannot show {block!r}.")


def _text(line: Line, tone: Tone = "plain") -> Text:
    text = Text()
    for part, span in zip(parts_of(line), spans_of(line, tone), strict=True):
        plain = printable(span.text)
        if isinstance(part, Code):  # A line break in a file's name must not start what passes for a line of ours.
            plain = plain.replace("\n", " ")
        text.append(plain, f"bold {STYLES[span.tone]}" if span.bold else STYLES[span.tone])
    return text


def _styled(text: str, tone: Tone) -> Text:
    return Text().append(text, STYLES[tone])


def _hanging(lead: Text, body: Text) -> Iterator[Text]:
    lines = body.split("\n") if "\n" in body.plain else [body]
    for number, line in enumerate(lines):
        yield (Text(" " * lead.cell_len) if number else lead) + line


def _indented(lines: Iterable[Text]) -> Iterator[Text]:
    return (Text(_INDENT) + line for line in lines)


def _diff(diff: str) -> list[Text]:
    return [_styled(line, DIFF_TONES.get(line[:1], "plain")) for line in printable(diff).splitlines()]


def _table(table: Table) -> Iterator[Text]:
    rows = [[printable(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for place, row in enumerate(rows):
        yield _styled("  ".join(map(set_cell_size, row, widths)).rstrip(), "plain" if place else "muted")
