"""The bytes that opencode's `write` and `edit` leave."""

import re
from bisect import bisect_left

from anchorwatch.model.actions import Inapplicable
from anchorwatch_plugin.hosts.patches.applying import PLAIN_PUNCTUATION

_BOM = "\ufeff"
_Span = tuple[int, int]


def written(before: bytes | None, content: str) -> bytes:
    """A byte order mark stays if either has one."""
    has_mark = content.startswith(_BOM) or (before or b"").startswith(_BOM.encode())
    return (_BOM * has_mark + content.lstrip(_BOM)).encode(errors="replace")


def edited(before: bytes | None, old: str, new: str, replace_all: bool) -> bytes:
    if before is None or not old or old == new:
        raise Inapplicable("there is no file, or nothing to replace")
    text = before.decode("utf-8-sig", "replace")
    if old.replace("\r", "") == new.replace("\r", ""):  # It is the line endings that are to change.
        spans, ending = _occurrences(text, old), None
    else:
        spans, ending = _loose_matches(text, _with_lf(old)), _usual_ending(text, "\n")
    if not spans or (len(spans) > 1 and not replace_all):
        raise Inapplicable(f"the text to replace occurs {len(spans)} times")
    for start, end in reversed(spans):
        replacement = _with_lf(new).replace("\n", _usual_ending(text[start:end], ending)) if ending else new
        text = text[:start] + replacement + text[end:]
    return written(before, text)


def same_but_for_mixed_endings(predicted: bytes, found: bytes) -> bool:
    """In a file with both kinds of line ending, opencode chooses line by line. Either choice is taken."""
    is_mixed = any(0 < each.count(b"\r\n") < each.count(b"\n") for each in (predicted, found))
    return is_mixed and predicted.replace(b"\r\n", b"\n") == found.replace(b"\r\n", b"\n")


def same_lines(predicted: bytes, found: bytes) -> bool:
    """For a patch, which may respell the loosely matched lines around a change, and their endings."""

    def lines(content: bytes) -> list[str]:
        text = content.decode("utf-8-sig", "replace").translate(PLAIN_PUNCTUATION)
        return [line.strip() for line in text.rstrip("\r\n").splitlines()]

    return lines(predicted) == lines(found)


def _with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def _usual_ending(text: str, if_even: str) -> str:
    lead = 2 * text.count("\r\n") - text.count("\n")
    return "\r\n" if lead > 0 else "\n" if lead else if_even


def _occurrences(text: str, wanted: str) -> list[_Span]:
    return [found.span() for found in re.finditer(re.escape(wanted), text)]


def _loose_matches(text: str, wanted: str) -> list[_Span]:
    """Exactly, or else with typographic marks made plain, or else by whole lines without their trailing spaces."""
    lf_text = _with_lf(text)
    plain_text, plain = lf_text.translate(PLAIN_PUNCTUATION), wanted.translate(PLAIN_PUNCTUATION)
    lines = [rf"{re.escape(line.rstrip())}[^\S\n]*" for line in plain.removesuffix("\n").split("\n")]
    by_lines = "(?m)^(?=(?s:.))" + "\n".join(lines) + ("\n" if plain.endswith("\n") else "$")
    spans = (
        _occurrences(lf_text, wanted)
        or _occurrences(plain_text, plain)
        or [found.span() for found in re.finditer(by_lines, plain_text)]
    )
    dropped = [found.start() - count for count, found in enumerate(re.finditer("\r\n", text))]
    return [(start + bisect_left(dropped, start), end + bisect_left(dropped, end)) for start, end in spans]
