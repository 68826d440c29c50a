"""Cutting a prompt into the sentences that its writer says, without what was pasted into it."""

import re
from collections.abc import Iterator

from anchorwatch.model.languages import languages
from anchorwatch.model.languages.roles import Role

QUOTED = (
    r"""`[^`\n]+`|"[^"]+"|“[^“”]+”|「[^「」]+」|『[^『』]+』|《[^《》]+》|(?<![A-Za-z0-9])'[^'\n]+'(?![A-Za-z0-9])"""
)

_STOP = re.compile(rf"{QUOTED}|(?P<stop>(?<=[^\s.])[.!;](?=\s|$)|[。！；]|(?<=\?)\s|(?<=？))")
_BULLET = re.compile(r"\s*+(?:[-*+•] +(?:\[ \] )?|・|\d{1,3}[.)] +|\d{1,3}[、）])")
_BOLD = re.compile(r"\*\*([^*/\s][^*\n]*)\*\*")
_FENCES = ("```", "~~~")
_PASTED = re.compile(
    r"(?: {4}|\t)|\s*+(?:[>$%+|]|//|/\*|#!|@@|\[|<\w|\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d|[0-9a-f]{7,40} |Traceback "
    r"|(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL)\b|(?:error|warning|hint|fatal|\w+Error):|\S+@\S+[$#] |[\w.]+ = )"
)
_ENDS_AS_CODE = ("{", "}", ");", "):")
_LONGEST_HEADING = 200
_UNREAD_HEADING = "…:"


def sentences_of(prompt: str) -> Iterator[str]:
    """Each item of a list comes after its heading, as in `Delete these: a.md`, since that gives it its meaning."""
    for heading, text in _Passages(prompt).found:
        for sentence in _split(_BOLD.sub(r"\1", text)):
            yield heading + sentence


def _split(text: str) -> Iterator[str]:
    start = 0
    for found in _STOP.finditer(text):
        if found["stop"] is not None:
            if sentence := text[start : found.start()].strip():
                yield sentence
            start = found.end()
    if sentence := text[start:].strip():
        yield sentence


class _Passages:
    """The prompt's paragraphs, list items and fenced lines, each with the heading that it stands under."""

    def __init__(self, prompt: str) -> None:
        self.found: list[tuple[str, str]] = []
        self._lines: list[str] = []
        self._heading = ""
        self._is_heading_used = False
        self._outer_items: list[tuple[int, str]] = []
        is_fenced = False
        for line in prompt.replace("’", "'").splitlines():
            if line.lstrip().startswith(_FENCES) and line.count("```") < 2:
                self._end_paragraph(before_list=True)
                if is_fenced:
                    self._heading = ""
                is_fenced = not is_fenced
            elif not is_fenced:
                self._read(line.rstrip())
            elif self._heading and line.strip() and "`" not in line:
                self.found.append((self._heading, f"`{line.strip().removeprefix('$ ')}`"))
        self._end_paragraph()

    def _read(self, line: str) -> None:
        if not line:
            self._end_paragraph()
            if self._is_heading_used and not self._outer_items:
                self._set_heading("")
        elif bullet := _BULLET.match(line):
            self._end_paragraph(before_list=True)
            self._add_item(len(line) - len(line.lstrip()), line[bullet.end() :])
        elif self._outer_items and line[0].isspace():
            heading, text = self.found.pop()
            self.found.append((heading, f"{text[-_LONGEST_HEADING * 10 :]}\n{line.strip()}"))
        elif _PASTED.match(line) or line.endswith(_ENDS_AS_CODE):
            # Where a paste ends cannot be told, so the rest of its paragraph may forbid, but not ask.
            self._end_paragraph()
            self._set_heading(_UNREAD_HEADING)
            self._is_heading_used = True
        else:
            if self._outer_items:
                self._set_heading("")
            self._lines.append(line)
            if line.rstrip("*").endswith((":", "：")):
                self._end_paragraph(before_list=True)

    def _add_item(self, indent: int, text: str) -> None:
        while self._outer_items and self._outer_items[-1][0] >= indent:
            self._outer_items.pop()
        heading = self._outer_items[-1][1] if self._outer_items else self._heading
        self.found.append((heading, text))
        self._outer_items.append((indent, _as_heading(heading + text)))
        self._is_heading_used = True

    def _end_paragraph(self, *, before_list: bool = False) -> None:
        if not self._lines:
            return
        text = "\n".join(self._lines)
        self._lines = []
        self.found.append((self._heading, text))
        self._is_heading_used = True
        last = [*_split(_BOLD.sub(r"\1", text))][-1:]
        if before_list and last and (not text.endswith((".", "。", "!", "！")) or _announces_list(last[0])):
            self._set_heading(_as_heading(last[0].lstrip("# ")))

    def _set_heading(self, heading: str) -> None:
        self._heading = heading
        self._is_heading_used = False
        self._outer_items = []


def _as_heading(text: str) -> str:
    return f"{text.rstrip(':：')}: " if len(text) <= _LONGEST_HEADING else _UNREAD_HEADING


def _announces_list(sentence: str) -> bool:
    return any(word in sentence for language in languages() for word in language.words[Role.FOLLOWING])
