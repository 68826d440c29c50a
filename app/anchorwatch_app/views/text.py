"""The parts of a line. Every string is plain text, whoever wrote it: only a printer writes markup or colour."""

import os
import re
import time
from dataclasses import dataclass
from pathlib import PurePath, PureWindowsPath
from typing import Literal

Tone = Literal["plain", "strong", "good", "bad", "warn", "info", "accent", "muted", "faint"]
_SHORT_ID, _LONG_ID = 13, 30


@dataclass(frozen=True)
class Span:
    text: str
    tone: Tone = "plain"
    bold: bool = False


@dataclass(frozen=True)
class Code:
    """A path or a command."""

    text: str
    quoted: bool = False
    """Where there is no typeface for code, backticks set it off."""


@dataclass(frozen=True)
class Time:
    """Local on a terminal, and UTC in a report."""

    at: int


@dataclass(frozen=True)
class Label:
    """How something stands. The console shows the symbol too, so that colour is never needed."""

    symbol: str
    word: str
    tone: Tone

    def __str__(self) -> str:
        return f"{self.symbol} {self.word}"

    def span(self, width: int = 0, *, bold: bool = False) -> Span:
        return Span(str(self).ljust(width), self.tone, bold)


Part = str | Span | Code | Time
Line = Part | tuple[Part, ...]


def parts_of(line: Line) -> tuple[Part, ...]:
    return line if isinstance(line, tuple) else (line,)


def with_code(text: str) -> tuple[Part, ...]:
    """Words from a Markdown file, in which backticks set off code."""
    pieces = re.split(r"(?<!`)`([^`\n]+)`(?!`)", text)
    return tuple(Code(piece, quoted=True) if at % 2 else piece for at, piece in enumerate(pieces) if piece)


def dotted(*lines: Line) -> Line:
    """Those that are not empty, with a dot between them."""
    parts: list[Part] = []
    for line in filter(None, lines):
        if parts:
            parts.append(Span(" · ", "faint"))
        parts += parts_of(line)
    return tuple(parts)


def spans_of(line: Line, tone: Tone = "plain") -> list[Span]:
    """The line as a terminal shows it. `tone` is for the parts that have none."""
    return [_span(part, tone) for part in parts_of(line)]


def _span(part: Part, tone: Tone) -> Span:
    match part:
        case Span():
            return part
        case Code(text, quoted):
            return Span(f"`{text}`" if quoted else text, tone)
        case Time(at):
            return Span(local_time(at, "%Y-%m-%d %H:%M:%S"), tone)
        case _:
            return Span(part, tone)


def when(at: int) -> Line:
    """Empty where the record has no time."""
    return Time(at) if at else ""


def local_time(at: int, layout: str = "%Y-%m-%d %H:%M") -> str:
    try:
        return time.strftime(layout, time.localtime(at / 1000)) if at else "unknown"
    except (OverflowError, OSError, ValueError):
        return "unknown"


def utc_time(at: int) -> str:
    try:
        return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(at / 1000)) if at else "time unknown"
    except (OverflowError, OSError, ValueError):
        return "time unknown"


def from_home(path: str) -> str:
    home = os.path.expanduser("~")
    return "~" + path.removeprefix(home) if path.startswith(home + os.sep) else path


def project_name(folder: str) -> str:
    """An imported log may come from Windows."""
    path = PureWindowsPath(folder) if PureWindowsPath(folder).drive else PurePath(folder)
    return path.name or folder


def short_id(session: str) -> str:
    """Enough of a host's long id to name the session in a command."""
    return session[:_SHORT_ID] if len(session) >= _LONG_ID else session
