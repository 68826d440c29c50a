"""The part of a project's tests that a command's arguments pick."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_FILTERS = {"-k", "-m", "-t", "-g", "-run", "-skip", "--grep", "--testNamePattern", "--test-name-pattern", "--filter"}
_FILTERS |= {"--deselect", "--ignore", "--skip", "--exclude", "--gtest_filter", "-Dtest", "--tests", "--shard"}
_OWN_FILTERS = {"ctest": {"-R", "-E", "-L"}, "cargo": {"--bin"}}
_FILTERING_SWITCHES = {"--lf", "--last-failed", "--onlyChanged", "--onlyFailures", "--changed", "-short", "--doc"}
_PICKS_FILES = {"--test", "--testPathPattern", "--testPathPatterns", "--project", "--package"}
_TAKES_VALUE = {"-n", "-p", "-c", "-o", "-W", "-s", "-j", "--tb", "--maxfail", "--timeout", "--reporter", "--config"}
_TAKES_VALUE |= {"--junitxml", "--junit-xml", "--cov", "--color", "--durations", "-count", "-timeout", "--features"}
_TAKES_VALUE |= {"--output-junit", "--test-dir", "--manifest-path", "--cov-report", "-coverprofile", "-coverpkg"}
_EVERYTHING = {"", ".", "...", "run", "discover", "test", "tests", "src", "spec", "__tests__"}


class Selection(NamedTuple):
    selectors: tuple[str, ...] = ()
    is_filtered: bool = False


def selection(tool: str, arguments: Sequence[str]) -> Selection:
    picked: list[str] = []
    filters: list[str] = []
    words, previous = iter(arguments), ""
    for word in words:
        option, has_value, value = word.partition("=")
        if option in _FILTERS | _OWN_FILTERS.get(tool, set()):
            filters.append(value if has_value else next(words, ""))
        elif option in _PICKS_FILES or (tool, option) == ("cargo", "-p"):
            picked.append(value if has_value else next(words, ""))
        elif word in _FILTERING_SWITCHES:
            filters.append("failed" if word in ("--lf", "--last-failed") else word)
        elif word in _TAKES_VALUE and (tool, word) != ("pytest", "-s"):
            next(words, None)
        elif not (word.startswith("-") or has_value or _may_be_a_value(tool, previous, word)):
            is_one_test = "::" in word or (tool == "cargo" and word != "run")
            (filters if is_one_test else picked).append(word)
        previous = word
    if tool == "go" and not any(each.endswith("...") or each.strip("./") for each in picked):
        return Selection((".", *map(str, filters)), bool(filters))  # Only the package in this folder.
    picked = [] if "./..." in picked else picked
    picked = [each for each in picked if each.removeprefix("./").rstrip("/") not in _EVERYTHING]
    return Selection(tuple(map(str, (*picked, *filters))), bool(filters))


def _may_be_a_value(tool: str, previous: str, word: str) -> bool:
    """Of an option that we do not know, as in `-tags integration`. A path is taken for a selection all the same."""
    is_long = previous.startswith("--" if tool != "go" else "-") and len(previous) > 2 and "=" not in previous
    return is_long and not re.search(r"[/.]|::|test", word)
