"""Patterns as in .gitignore, read the way git reads them."""

import contextlib
import re
import warnings
from collections.abc import Iterable
from typing import Any, Final

from pathspec import GitIgnoreSpec

_BACKEND: Final = "simple"  # Left to itself it takes RE2, which fails on a name that is not UTF-8.
_BRACKETS = re.compile(r"\\.|(\[[!^]?)(\]?(?:\[:\w+:\]|[^\]])*)\]")
_MEMBER = re.compile(r"\[:(\w+):\]|(.)-(.)|.")
_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": " \t",
    "digit": "0-9",
    "lower": "a-z",
    "space": " \t\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}


def ignore_spec(lines: Iterable[str], *, strict: bool = False) -> GitIgnoreSpec:
    """Git skips a malformed pattern, and so does this. With `strict`, one raises ValueError."""
    patterns: list[Any] = []
    for line in lines:
        with contextlib.suppress(*(() if strict else (ValueError,))), warnings.catch_warnings(action="ignore"):
            try:
                patterns += GitIgnoreSpec.from_lines([_BRACKETS.sub(_as_git_reads, line)], backend=_BACKEND).patterns
            except re.error as error:
                raise ValueError(f"{line!r} is not a valid pattern") from error
    return GitIgnoreSpec(patterns, backend=_BACKEND)


def _as_git_reads(brackets: re.Match[str]) -> str:
    """pathspec hands brackets to `re`, which knows no `[:digit:]` and refuses a backward range such as `a-Z`."""
    return f"{brackets[1]}{_MEMBER.sub(_member, brackets[2])}]" if brackets[1] else brackets[0]


def _member(member: re.Match[str]) -> str:
    if member[1]:
        return _CLASSES.get(member[1], member[0])
    return member[2] if member[2] and member[2] > member[3] else member[0]  # Git matches only its first character.
