"""Source text as tokens that layout, comments and the style of quotes do not change."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<string>(?:\b[rRbBuUfF]{1,2})?(?P<quote>["'`]) *+(?P=quote))"""
    r"|(?P<number>(?:\d|(?<![\w.)\]])\.\d)(?:[eE][-+]\d|\w|\.(?![.a-zA-Z_]))*+)"
    r"|(?P<name>[^\W\d][\w$]*+)"
    r"""|(?P<sign>[=!]==?|[<>:]=|=>|->|&&|\|\||::|[^\s\w\\"'`])"""
)
_CONSTANTS = {"true": "True", "false": "False", "null": "None", "nil": "None", "undefined": "None"}
_CONSTANTS |= {name: name for name in _CONSTANTS.values()}
OPENING, CLOSING = ("(", "[", "{"), (")", "]", "}")


class Token(NamedTuple):
    text: str
    """For a literal, its value in one spelling. A string's starts with a double quote."""
    is_literal: bool
    start: int
    end: int
    indent: int | None
    """Its column, if it is the first of its line."""


class Tokens(list[Token]):
    def __init__(self, source: str, code: str) -> None:
        """`code` is the source with comments, and the inside of strings, turned into spaces."""
        self.source = source
        self._closers: dict[int, int] = {}
        unclosed: list[int] = []
        for match in _TOKEN.finditer(code):
            self._add(match, code[self[-1].end if self else 0 : match.start()])
            if self[-1].text in OPENING:
                unclosed.append(len(self) - 1)
            elif self[-1].text in CLOSING and unclosed:
                self._closers[unclosed.pop()] = len(self) - 1

    def text(self, at: int) -> str:
        return self[at].text if 0 <= at < len(self) else ""

    def after(self, at: int) -> int:
        """The place after this token, or after the whole group if it opens one."""
        return self._closers.get(at, at) + 1

    def top_level(self, start: int, stop: int) -> Iterator[int]:
        """The places in this range that are inside no bracket opened in it."""
        while start < min(stop, len(self)):
            yield start
            start = self.after(start)

    def split(self, span: range, *separators: str) -> list[range]:
        cuts = [at for at in self.top_level(span.start, span.stop) if self[at].text in separators]
        parts = map(range, [span.start, *(cut + 1 for cut in cuts)], [*cuts, span.stop])
        return [part for part in parts if part]

    def items(self, opening: int) -> list[range]:
        """The comma-separated parts inside the bracket that opens here."""
        return self.split(range(opening + 1, self.after(opening) - 1), ",")

    def statement_end(self, start: int) -> int:
        for at in self.top_level(start + 1, len(self)):
            is_continued = self.text(at - 1) in ("=", "+") or self[at].text in (".", "+")
            if self[at].text in (";", *CLOSING) or (self[at].indent is not None and not is_continued):
                return at
        return len(self)

    def written(self, span: range) -> str:
        """The source of these tokens, on one line."""
        return " ".join(self.source[self[span.start].start : self[span.stop - 1].end].split())

    def _add(self, match: re.Match[str], gap: str) -> None:
        text, start, end = match[0], match.start(), match.end()
        is_first = not self or ("\n" in gap and "\\" not in gap)
        indent = len(gap.rpartition("\n")[2]) if is_first else None
        if match["string"]:
            text = '"' + _string_value(self.source[match.start("quote") : end])
            if "f" in match[0].casefold():  # A formatter also turns the quotes inside its braces.
                text = text.replace("'", '"')
            if self.text(len(self) - 1).startswith('"') and (not is_first or self[-1].indent is not None):
                earlier = self.pop()  # A long string that a formatter has split.
                text, start, indent = earlier.text + text[1:], earlier.start, earlier.indent
        elif match["number"]:
            text = _number_value(text)
            before = self.text(len(self) - 2)
            is_subtraction = before in CLOSING or (before[:1].isalnum() and before not in ("return", "assert"))
            if self.text(len(self) - 1) == "-" and not is_subtraction:
                sign = self.pop()
                text, start, indent = "-" + text, sign.start, sign.indent
        is_literal = bool(match["string"] or match["number"]) or text in _CONSTANTS
        self.append(Token(_CONSTANTS.get(text, text), is_literal, start, end, indent))


def _string_value(written: str) -> str:
    inside = written[3:-3] if written[:3] in ('"""', "'''") else written[1:-1]
    return re.sub(r"\\(['\"`])", r"\1", re.sub(r"\s*\n\s*", "\n", inside))


def _number_value(written: str) -> str:
    plain = written.lower().replace("_", "")
    try:
        return plain if plain.isdecimal() else repr(float(plain)).removesuffix(".0")
    except ValueError:
        return plain
