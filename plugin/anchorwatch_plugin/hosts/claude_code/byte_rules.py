"""The bytes that Claude Code's Write and Edit leave. The hook's arguments are already tidied by the host."""

import codecs
import difflib
import itertools
import re

from anchorwatch.model.actions import Inapplicable

_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_BEFORE_OPENING_QUOTE = " \t\n\r([{\u2014\u2013"
_BOM = "\ufeff"
_LINE = re.compile(r".*\n|.+")


def written(content: str, before: bytes | None) -> bytes:
    """Line endings are as given; a byte-order mark, and the encoding that it names, are kept by any text."""
    before = before or b""
    marked = content and before.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE))
    return (_BOM + content.removeprefix(_BOM) if marked else content).encode(_encoding(before), "replace")


def edited(old: str, new: str, replace_all: bool, before: bytes | None) -> bytes:
    try:
        raw = (before or b"").decode(_encoding(before or b""))
    except UnicodeDecodeError as error:
        raise Inapplicable("the file is not UTF-8 text") from error
    text = raw.replace("\r\n", "\n")
    if not old:
        if text.removeprefix(_BOM).strip():
            raise Inapplicable("the file already exists")
        return written(_with_endings_of(raw, new), before)
    if before is None:
        raise Inapplicable("the file does not exist")
    if old not in text:
        start = text.translate(_STRAIGHT).find(old.translate(_STRAIGHT))
        if start < 0:
            raise Inapplicable("the text to replace is not in the file")
        old = text[start : start + len(old)]
        new = _with_quotes_like(old, new)
    if not replace_all and text.count(old) > 1:
        raise Inapplicable(f"the text to replace occurs {text.count(old)} times")
    if not new and not old.endswith("\n") and old + "\n" in text:
        old += "\n"
    return written(_with_endings_of(raw, text.replace(old, new, -1 if replace_all else 1)), before)


def _encoding(content: bytes) -> str:
    return "utf-16-le" if content.startswith(codecs.BOM_UTF16_LE) else "utf-8"


def _with_endings_of(raw: str, text: str) -> str:
    """Unchanged lines keep their endings.

    New ones get CRLF if most of the file has it, and so do the lines that they replace, or else the line before them.
    """
    crlf, total = raw.count("\r\n"), raw.count("\n")
    if crlf in (0, total):
        return _as_crlf(text) if crlf else text
    old, new, result = _LINE.findall(raw), _LINE.findall(text), []
    for change, start, end, first, last in _differences([line.replace("\r\n", "\n") for line in old], new):
        if change == "equal":
            result += old[start:end]
            continue
        replaced = [line for line in old[start:end] if line.endswith("\n")] or [old[max(start - 1, 0)]]
        is_crlf = crlf * 2 > total and all(line.endswith("\r\n") for line in replaced)
        result += map(_as_crlf if is_crlf else str, new[first:last])
    return "".join(result)


def _differences(old: list[str], new: list[str]) -> list[tuple[str, int, int, int, int]]:
    def shared(one: list[str], other: list[str]) -> int:
        return sum(itertools.takewhile(bool, map(str.__eq__, one, other)))

    head = shared(old, new)
    tail = shared(old[head:][::-1], new[head:][::-1])
    between = difflib.SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail]).get_opcodes()
    shifted = [(change, a + head, b + head, c + head, d + head) for change, a, b, c, d in between]
    return [("equal", 0, head, 0, head), *shifted, ("equal", len(old) - tail, len(old), len(new) - tail, len(new))]


def _as_crlf(text: str) -> str:
    return re.sub(r"\r?\n", "\r\n", text)


def _with_quotes_like(found: str, new: str) -> str:
    """Where a match needed the file's curly quotes, those kinds of quote turn curly in the new text too."""

    def curl(quote: re.Match[str]) -> str:
        opening, closing = "\u201c\u201d" if quote[0] == '"' else "\u2018\u2019"
        if opening not in found and closing not in found:
            return quote[0]
        return opening if quote.start() == 0 or new[quote.start() - 1] in _BEFORE_OPENING_QUOTE else closing

    return re.sub("[\"']", curl, new)
