"""The bytes that DSH's file tools leave. DSH edits JavaScript strings, so positions here are UTF-16 code units."""

import re

from anchorwatch.model.actions import Inapplicable

_LINE_ENDING_SAMPLE = 4096
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


def written(content: str) -> bytes:
    """Node joins the halves of a surrogate pair, and writes U+FFFD for a half that stands alone."""
    return content.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace").encode()


def edit(before: bytes | None, old: str, new: str, replace_all: bool) -> bytes:
    """`edit` matches with CRLF read as LF, then writes one line ending throughout."""
    text = _read(before)
    if old == new:
        raise Inapplicable("the old and the new text are the same")
    sample = text[:_LINE_ENDING_SAMPLE]
    is_crlf = 2 * sample.count("\r\n") > sample.count("\n")
    after = _replace(_with_lf(text), _with_lf(old), _with_lf(new), replace_all)
    return written(_with_lf(after).replace("\n", "\r\n") if is_crlf else after)


def create(before: bytes | None, content: str) -> bytes:
    if before is not None:
        raise Inapplicable("the file already exists")
    return written(content)


def str_replace(before: bytes | None, old: str, new: str) -> bytes:
    return written(_replace(_read(before), old, new, False))


def insert(before: bytes | None, line: int, new: str) -> bytes:
    lines = _read(before).split("\n")
    if not 0 <= line <= len(lines):
        raise Inapplicable(f"the file has no line {line}")
    return written("\n".join([*lines[:line], new, *lines[line:]]))


def _read(before: bytes | None) -> str:
    if before is None:
        raise Inapplicable("the file does not exist")
    try:
        return _code_units(before.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise Inapplicable("the file is not UTF-8 text") from error


def _replace(text: str, old: str, new: str, replace_all: bool) -> str:
    old = _code_units(old)
    matches = text.count(old) if old else 0
    if matches == 0:
        raise Inapplicable("the text to replace is not in the file")
    if matches > 1 and not replace_all:
        raise Inapplicable(f"the text to replace occurs {matches} times")
    return text.replace(old, new)


def _code_units(text: str) -> str:
    def as_pair(found: re.Match[str]) -> str:
        high, low = divmod(ord(found[0]) - 0x10000, 0x400)
        return chr(0xD800 + high) + chr(0xDC00 + low)

    return _ASTRAL.sub(as_pair, text)


def _with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")
