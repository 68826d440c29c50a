"""Diffs on a page: numbered, with the syntax of the file's language."""

import functools
import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from rich.syntax import Syntax
from textual.content import Content
from textual.highlight import highlight

from anchorwatch.model.records import Change
from anchorwatch.model.text import plural, printable
from anchorwatch.recovery.adoption import what_happened
from anchorwatch.store.contents import Contents
from anchorwatch.store.diffs import diff_of
from anchorwatch_app.console.look import BAD, FAINT, GOOD, MUTED
from anchorwatch_app.console.widgets.page import Page

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_SIGNS = {"+": (f"bold {GOOD}", f"on {GOOD} 14%"), "-": (f"bold {BAD}", f"on {BAD} 14%")}
DIFFED_FILES, _NAMED_FILES = 12, 500
_DIFF_LINES, _HIGHLIGHTED_LINES = 1000, 400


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


def add_changes(page: Page, contents: Contents | None, changes: Sequence[Change]) -> None:
    """The first few with their diffs, the rest by name."""
    for change in changes[:DIFFED_FILES]:
        how = what_happened(change) + " from outside" * change.outside + ", found late" * change.late
        page.heading(f"{change.path} · {how}")
        if contents:
            add_diff(page, diff_of(contents, change, _DIFF_LINES), change.path)
    rest = changes[DIFFED_FILES:]
    names = [f"{change.path} · {what_happened(change)}" for change in rest[:_NAMED_FILES]]
    page.bullets(plural(len(rest), "more file"), names + ["…"] * (len(rest) > _NAMED_FILES))


def add_diff(page: Page, diff: str, path: str) -> None:
    for line in diff_lines(diff, path):
        if line.sign:
            page.code(line.gutter, line.body, line.tint)
        else:
            page.line(line.body)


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
