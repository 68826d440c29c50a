"""Measuring how much of a file's content a new version keeps."""

import codecs
import itertools
import re
from collections.abc import Iterable, Iterator

Lines = frozenset[bytes]

_LAYOUT = b" \t\r\"',;"
_BLANK = b" \t\r\n\0\xef\xbb\xbf\xff\xfe"
_CONFLICT_MARKER = re.compile(rb"^(?:[<>|]{7}(?: .*)?|={7})\r?$", re.MULTILINE)
_NOT_ASCII = bytes(range(128, 256))
_REPLACEMENT_CHARACTER = "\ufffd".encode()
_FEWEST_GARBLED = 4
_GRAM, _BLOCK = 4, 512
_MOSTLY = 0.5
_SHORTEST_PASSAGE = 3
_ENCODINGS = ("utf-16", "gb18030", "big5", "cp932", "euc-jp", "cp949", "cp1250", "cp1251", "cp1252", "latin-1")


def lines_of(content: bytes) -> Lines:
    return frozenset(_lines_in_order(content))


def _lines_in_order(content: bytes) -> Iterator[bytes]:
    """Without blank ones, conflict markers, or the spaces, quotes and commas that a formatter may change."""
    if has_conflict_markers(content):
        content = _CONFLICT_MARKER.sub(b"", content)
    return filter(None, content.removeprefix(b"\xef\xbb\xbf").translate(None, _LAYOUT).split(b"\n"))


def has_conflict_markers(content: bytes) -> bool:
    return b"<<<<<<< " in content and b"\n>>>>>>> " in content


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:8000]


def is_blank(content: bytes) -> bool:
    return not content.strip(_BLANK)


def living_on(lines: Iterable[bytes], others: Iterable[bytes]) -> Lines:
    """Those of the lines that are mostly to be found in the others, as after an edit or a new layout."""
    known = {gram for line in others for gram in _grams(line)}
    return frozenset(line for line in lines if _share(_grams(line), known) >= _MOSTLY)


def has_passage(content: bytes, lines: Lines) -> bool:
    """Whether some of these lines follow one another in it. A stray line or two is what any edit drops."""
    in_order = _lines_in_order(content)
    runs = (set(run) for is_theirs, run in itertools.groupby(in_order, lines.__contains__) if is_theirs)
    return any(len(run) >= _SHORTEST_PASSAGE for run in runs)


def shares_most_blocks(before: bytes, after: bytes) -> bool:
    """Whether a binary file was changed here and there, as a database's is, and not written anew."""
    blocks = [before[at : at + _BLOCK] for at in range(0, len(before), _BLOCK)]
    kept = [after.startswith(block, at * _BLOCK) for at, block in enumerate(blocks) if block.strip(b"\0")]
    return sum(kept) > len(kept) * _MOSTLY


def is_same_text(before: bytes, after: bytes) -> bool:
    """Whether it was only wrapped anew, or converted to or from UTF-8."""
    if before.split() == after.split():
        return True
    if _is_utf8(before) == _is_utf8(after):
        return False
    text, other = (before.decode("utf-8-sig"), after) if _is_utf8(before) else (after.decode("utf-8-sig"), before)
    return "\ufffd" not in text and any(other.decode(each, "replace").split() == text.split() for each in _ENCODINGS)


def is_garbled(before: bytes, after: bytes) -> bool:
    """Whether text has turned binary, or was read in the wrong encoding and written back without its characters."""
    if is_binary(before):
        return False
    if is_binary(after):
        return (
            not after.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            and bool(before.strip())
            and _is_utf8(before)
        )
    if before.isascii():
        return False
    if after.count(_REPLACEMENT_CHARACTER) - before.count(_REPLACEMENT_CHARACTER) >= _FEWEST_GARBLED:
        return True
    plain_before, plain_after = before.translate(None, _NOT_ASCII), after.translate(None, _NOT_ASCII)
    gone = (len(before) - len(plain_before)) - (len(after) - len(plain_after))
    question_marks = after.count(b"?") - before.count(b"?")
    if question_marks >= _FEWEST_GARBLED and gone >= question_marks:
        return after.count(b"??") > before.count(b"??") or plain_after.replace(b"?", b"") == plain_before.replace(
            b"?", b""
        )
    return gone >= _FEWEST_GARBLED and plain_after == plain_before and not _is_utf8(before)


def _is_utf8(content: bytes) -> bool:
    return content.decode(errors="ignore").encode() == content


def _grams(line: bytes) -> list[bytes]:
    line = line.lower()
    return [line[at : at + _GRAM] for at in range(max(len(line) - _GRAM + 1, 1))]


def _share(grams: list[bytes], known: set[bytes]) -> float:
    return sum(gram in known for gram in grams) / len(grams)
