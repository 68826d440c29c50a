"""Ruling out at once a text that a regular expression cannot match.

Python's engine tries a pattern that opens with a choice at every place in the text, some fifty times slower than RE2.
RE2 has no lookarounds, so it is given a looser pattern that matches at least as much, and Python's has the last word.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from re import _parser  # type: ignore[attr-defined]
from typing import Any

_NOT_ASCII = ord("?")
"""What any such character is by the time that RE2 sees it."""
_FOLD_BEYOND_ASCII = set(b"iksIKS")
_LONGEST_COUNT = 8
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w", "NOT_DIGIT": r"\D", "NOT_SPACE": r"\S", "NOT_WORD": r"\W"}
_ASCII = frozenset(range(128))


class Sieve:
    def __init__(self, patterns: Sequence[str], flags: int = 0) -> None:
        self._patterns, self._flags = patterns, flags

    def may_match(self, text: str) -> bool:
        """False only if none of the patterns is found in it."""
        return self._search(text.encode("ascii", "replace")) is not None

    @cached_property
    def _search(self) -> Any:
        import re2  # Commands that only read the store seldom get here.

        options = re2.Options()
        options.encoding, options.never_capture = re2.Options.Encoding.LATIN1, True
        return re2.compile("|".join(_loose(each, self._flags) for each in self._patterns).encode(), options).search


class Sieved(Sieve):
    """One pattern, which is compiled only once some text may match it."""

    def __init__(self, pattern: str, flags: int = 0) -> None:
        super().__init__([pattern], flags)
        self.pattern = pattern

    def sub(self, replacement: str | Callable[[re.Match[str]], str], text: str) -> str:
        return self._exact.sub(replacement, text) if self.may_match(text) else text

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        return self._exact.finditer(text) if self.may_match(text) else iter(())

    def match(self, text: str) -> re.Match[str] | None:
        return self._exact.match(text)

    @cached_property
    def _exact(self) -> re.Pattern[str]:
        return re.compile(self.pattern, self._flags)


@cache
def sieved(pattern: str, flags: int = 0) -> Sieved:
    return Sieved(pattern, flags)


@cache
def _loose(pattern: str, flags: int) -> str:
    tree = _parser.parse(pattern, flags)
    return _loosened(tree, bool(tree.state.flags & re.IGNORECASE))


def _loosened(tree: Any, ignores_case: bool) -> str:
    return "".join(_part(str(kind), value, ignores_case) for kind, value in tree)


def _part(kind: str, value: Any, ignores_case: bool) -> str:
    match kind:
        case "LITERAL":
            return _one_of((("LITERAL", value),), ignores_case)
        case "IN":
            return _one_of(tuple((str(name), each) for name, each in value), ignores_case)
        case "NOT_LITERAL" | "ANY":
            return "(?s:.)"
        case "BRANCH":
            return f"(?:{'|'.join(_loosened(each, ignores_case) for each in value[1])})"
        case "SUBPATTERN":
            return _loosened(value[3], ignores_case or bool(value[1] & re.IGNORECASE))
        case "MAX_REPEAT" | "MIN_REPEAT":
            least, most, repeated = value
            count = f"{min(least, _LONGEST_COUNT)},{most if most <= 1 else ''}"
            return f"(?:{_loosened(repeated, ignores_case)}){{{count}}}"
        case "AT" if str(value) == "AT_BEGINNING":
            return "(?m:^)"
        case "AT" | "ASSERT" | "ASSERT_NOT" | "FAILURE":
            return ""
    return "(?s:.*)"


@cache
def _one_of(members: tuple[tuple[str, Any], ...], ignores_case: bool) -> str:
    codes, is_wide = set[int](), False
    for kind, value in members:
        if kind == "CATEGORY":
            pattern = _CATEGORIES[str(value).removeprefix("CATEGORY_")]
            codes, is_wide = codes | {code for code in _ASCII if re.match(pattern, chr(code))}, True
        elif kind != "NEGATE":
            first, last = value if kind == "RANGE" else (value, value)
            codes, is_wide = codes | set(range(first, min(last, 127) + 1)), is_wide or last > 127
            if ignores_case and any(first <= ord(each) <= last for each in "İıſK") and members[0][0] != "NEGATE":
                codes |= _FOLD_BEYOND_ASCII
    if members[0][0] == "NEGATE":
        codes, is_wide = set(_ASCII - codes), True
    elif ignores_case:
        codes |= {ord(chr(code).swapcase()) for code in codes}
        is_wide = is_wide or not codes.isdisjoint(_FOLD_BEYOND_ASCII)
    spelled = (f"\\x{code:02x}" for code in sorted(codes | {_NOT_ASCII} if is_wide else codes))
    return f"[{''.join(spelled)}]"
