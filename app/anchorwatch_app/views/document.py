"""The blocks of a page, before it has a format. Printers leave out a block that has nothing to show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from anchorwatch.model.text import plural
from anchorwatch_app.views.text import Label, Line, Span, Tone

LABEL_WIDTH = 11
DIFF_TONES: dict[str, Tone] = {"+": "good", "-": "bad", "@": "info"}
"""By a line's first character."""


class Block:
    @property
    def is_empty(self) -> bool:
        return False


Page = list[Block]


@dataclass(frozen=True)
class Paragraph(Block):
    line: Line
    tone: Tone = "plain"
    lead: Line = ""
    """A mark or a word in front. Further lines hang under its end, and a report makes a list of such paragraphs."""

    @property
    def is_empty(self) -> bool:
        return not (self.line or self.lead)


@dataclass(frozen=True)
class Field(Block):
    label: str
    value: Line
    tone: Tone = "plain"

    @property
    def is_empty(self) -> bool:
        return not self.value

    def as_paragraph(self) -> Paragraph:
        """Bad news is bold too, so that it stands out without colour."""
        value = Span(self.value, "bad", bold=True) if self.tone == "bad" and isinstance(self.value, str) else self.value
        return Paragraph(value, self.tone, lead=Span(f"{self.label:<{LABEL_WIDTH - 1}} ", "muted"))


@dataclass(frozen=True)
class Heading(Block):
    title: Line
    tone: Tone = "strong"


@dataclass(frozen=True)
class Bullets(Block):
    title: str
    lines: Sequence[Line]
    mark: str = ""
    """Empty for the printer's own."""
    mark_tone: Tone = "muted"

    @property
    def is_empty(self) -> bool:
        return not self.lines


@dataclass(frozen=True)
class Verbatim(Block):
    """Someone's text, with its own line breaks."""

    text: str
    caption: Line = ""

    @property
    def is_empty(self) -> bool:
        return not self.text.strip()


@dataclass(frozen=True)
class Output(Block):
    """A program's output, of which the `last` lines are shown."""

    text: str
    last: int

    @property
    def is_empty(self) -> bool:
        return not (self.last and self.text.strip())

    def shown(self) -> list[str]:
        lines = self.text.strip("\n").split("\n")
        hidden = len(lines) - self.last
        return [f"… {plural(hidden, 'earlier line')}", *lines[hidden:]] if hidden > 0 else lines


@dataclass(frozen=True)
class Diff(Block):
    text: str
    """Hunks, or a remark on why there are none."""
    path: str
    caption: Line = ""


@dataclass(frozen=True)
class Table(Block):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Card(Block):
    """One thing with a standing, such as a round, an anchor or a claim."""

    label: Label
    title: Line
    facts: Line = ""
    blocks: Sequence[Block] = ()


@dataclass(frozen=True)
class Columns(Block):
    """Side by side in a console of at least that width. Elsewhere, one under the other."""

    left: Sequence[Block]
    right: Sequence[Block]
    from_width: int = 58


@dataclass(frozen=True)
class BlankLine(Block):
    pass


def filled(blocks: Iterable[Block]) -> Page:
    return [block for block in blocks if not block.is_empty]
