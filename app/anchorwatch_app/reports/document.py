"""A report's frame, and a page in the terms that Markdown and HTML share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line, printable
from anchorwatch_app.views.document import (
    BlankLine,
    Block,
    Bullets,
    Columns,
    Field,
    Heading,
    Output,
    Page,
    Paragraph,
    Verbatim,
    filled,
)
from anchorwatch_app.views.text import Code, Line, Part, Time, parts_of, spans_of, utc_time

_LONGEST_LINE = 4000


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: Line
    blocks: Sequence[Block]
    sections: Sequence[Section]


def simplified(blocks: Iterable[Block]) -> Page:
    """Only paragraphs, headings, untitled lists, quotations, diffs, tables and cards. Lists that touch are one."""
    page: Page = []
    for block in _plainer(blocks):
        if isinstance(block, Bullets) and page and isinstance(earlier := page[-1], Bullets):
            page[-1] = Bullets("", [*earlier.lines, *block.lines])
        else:
            page.append(block)
    return page


def _plainer(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in filled(blocks):
        match block:
            case Paragraph(line, _, lead) if lead:
                mark = "".join(span.text for span in spans_of(lead)).strip()
                yield Bullets("", [(f"{mark} ", *parts_of(line))])
            case Field(label, value):
                yield Bullets("", [(f"{label[:1].upper()}{label[1:]}: ", *parts_of(value))])
            case Bullets(title, lines) if title:
                yield from (Heading(title), Bullets("", lines))
            case Output(text, last):
                yield Verbatim("\n".join(Output(mask(text), last).shown()))  # Cut first, a secret might not look it.
            case Columns(left, right):
                yield from _plainer([*left, *right])
            case BlankLine():
                pass
            case _:
                yield block


def pieces(line: Line) -> list[tuple[str, bool]]:
    """The line's parts, masked and printable, each with whether it is code."""
    found: list[tuple[str, bool]] = []
    for part in parts_of(line):
        text = _text_of(part)
        cleaned = one_line(mask(text), _LONGEST_LINE)
        if not isinstance(part, Code):  # The spaces that join it to its neighbours.
            if found and text.startswith(" "):
                cleaned = " " + cleaned
            if cleaned.strip() and text.endswith(" "):
                cleaned += " "
        if cleaned:
            found.append((cleaned, isinstance(part, Code)))
    return found


def _text_of(part: Part) -> str:
    if isinstance(part, Time):
        return utc_time(part.at)  # A report is read in other time zones.
    return part if isinstance(part, str) else part.text


def quoted(text: str) -> str:
    return printable(mask(text)).strip("\n")
