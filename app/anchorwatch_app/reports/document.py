"""A report before it has a format. Every string in it is plain text: only a renderer writes markup."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from anchorwatch.analysis.secrets import mask
from anchorwatch.model.text import one_line, printable

Tone = Literal["good", "bad", "warn", "plain"]
_LONGEST_LINE = 4000


@dataclass(frozen=True)
class Code:
    """A path or a command, within a line."""

    text: str


Line = str | tuple[str | Code, ...]


@dataclass(frozen=True)
class Paragraph:
    line: Line


@dataclass(frozen=True)
class Bullets:
    label: str
    lines: Sequence[Line]


@dataclass(frozen=True)
class Verbatim:
    text: str
    caption: Line = ""
    is_diff: bool = False


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Card:
    badge: str
    tone: Tone
    title: Line
    blocks: Sequence["Block"]


Block = Paragraph | Bullets | Verbatim | Table | Card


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


def pieces(line: Line) -> list[tuple[str, bool]]:
    """The line's parts, masked and printable, each with whether it is code."""
    found: list[tuple[str, bool]] = []
    for part in (line,) if isinstance(line, str) else line:
        text = part.text if isinstance(part, Code) else part
        cleaned = one_line(mask(text), _LONGEST_LINE)
        if not isinstance(part, Code):  # The spaces that join it to its neighbours.
            cleaned = " " * (bool(found) and text[:1] == " ") + cleaned + " " * (bool(cleaned) and text[-1:] == " ")
        if cleaned:
            found.append((cleaned, isinstance(part, Code)))
    return found


def whole_text(block: Verbatim) -> str:
    return printable(mask(block.text)).strip("\n")
