"""The lines of a diff: numbered, with the syntax of the file's language."""

import functools
import posixpath
import re
from typing import NamedTuple

from rich.syntax import Syntax
from textual.content import Content
from textual.highlight import highlight

from anchorwatch.model.text import printable
from anchorwatch_app.console.look import BAD, FAINT, GOOD, MUTED

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_SIGNS = {"+": (f"bold {GOOD}", f"on {GOOD} 14%"), "-": (f"bold {BAD}", f"on {BAD} 14%")}
_HIGHLIGHTED_LINES = 400


class DiffLine(NamedTuple):
    body: Content
    sign: str = ""
    """`+`, `-` or a space. Empty for a remark."""
    number: int = 0
    """In the old version if it was removed, else in the new."""

    @property
    def gutter(self) -> Content:
        style = _SIGNS[self.sign][0] if self.sign in _SIGNS else ""
        return Content.assemble((f"{self.number:>4} ", MUTED), (f"{self.sign} ", style)) if self.sign else Content()

    @property
    def tint(self) -> str:
        """Empty unless the line was added or removed."""
        return _SIGNS[self.sign][1] if self.sign in _SIGNS else ""


def diff_lines(diff: str, path: str, highlighted: int = _HIGHLIGHTED_LINES) -> list[DiffLine]:
    if not diff.startswith("@@"):
        return [DiffLine(Content.styled(printable(diff), MUTED))]
    lines = printable(diff).split("\n")
    bodies = _highlighted(["" if line[:1] in "@…" else line[1:].expandtabs(4) for line in lines], path, highlighted)
    found: list[DiffLine] = []
    old = new = 0
    for line, body in zip(lines, bodies, strict=True):
        sign = line[:1]
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
            if found:
                found.append(DiffLine(Content.styled("   ⋮", FAINT)))
        elif sign == "…":
            found.append(DiffLine(Content.styled(line, MUTED)))
        else:
            found.append(DiffLine(body, sign, old if sign == "-" else new))
            old, new = old + (sign != "+"), new + (sign != "-")
    return found


def _highlighted(lines: list[str], path: str, most: int) -> list[Content]:
    name = posixpath.basename(path)
    language = _language("file" + suffix if (suffix := posixpath.splitext(name)[1]) else name)
    head = lines[:most]
    coloured = highlight("\n".join(head), language=language).split("\n", allow_blank=True)[: len(head)]
    return [*coloured, *map(Content, lines[len(coloured) :])]


@functools.lru_cache(256)
def _language(name: str) -> str:
    return Syntax.guess_lexer(name)
