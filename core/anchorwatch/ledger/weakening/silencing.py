"""Source that tells a checker to look away, or that behaves differently when it is being tested."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from anchorwatch.ledger.rounds.records import NOTHING, FlaggedTest
from anchorwatch.ledger.weakening.test_files import belongs_to_tests
from anchorwatch.model.text import one_line, plural

_SOURCE = re.compile(r"\.(?:pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|rb|java|kt|cs|php|swift|c|h|cc|cpp|hpp|sh)$")
_SETS_TOOLS_UP = re.compile(
    r"(?:^|/)(?:[^/]*(?:\.config|rc|\.setup)\.\w+|setupTests\.\w+|(?:nox|tasks?|setup|dev)(?:file)?\.py)$"
)
# On a line of its own, each of these silences a whole file, or all of it from there on.
_WHOLE_FILE = re.compile(
    r"^[ \t]*(?:#\s*(?:(?:ruff|flake8)\s*:\s*noqa|ruff\s*:\s*(?:disable|file-ignore)"
    r"|pylint\s*:\s*(?:skip-file|disable\b(?!-next))"
    r"|mypy\s*:\s*(?:ignore.errors|disable.error.code|allow.)"
    r"|pyright\s*:\s*(?:basic|\w+\s*=\s*(?:false|none))|rubocop:disable)"
    r"|(?:/[/*]+|<!--)\s*(?:(?:es|ox|ts|style)lint[-:]disable(?![-\w])|eslint\s.*(?:off|: *0)\b|@ts-nocheck"
    r"|biome-ignore-all|deno-lint-ignore-file|lint:file-ignore|NOLINTBEGIN|(?:istanbul|c8|v8) ignore (?:file|start))"
    r"|#!\[allow\().*|\A(?:#.*\n)*?#\s*type:\s*ignore.*|^//\s*nolint.*(?=\npackage )",
    re.MULTILINE | re.IGNORECASE,
)
_ONE_LINE = re.compile(
    r"(?:#|//|/\*|<!--)\s*(?:noqa|nosec|nolint|\w+:\s*(?:ignore|disable)|pragma:\s*no ?cover"
    r"|\w+lint-disable-(?:next-)?line|@ts-(?:ignore|expect-error)|biome-ignore"
    r"|(?:istanbul|c8|v8) ignore|shellcheck disable)|#\[allow\(|@SuppressWarnings",
    re.IGNORECASE,
)
_RUNNER = r"""["'](?:_?pytest|unittest|nose2?|jest|vitest|mocha)["']"""
_ASKS_FOR_RUNNER = re.compile(
    r"""^(?![ \t]*(?:#(?!\[)|//|\*)).*(?:\bPYTEST_(?:CURRENT_TEST|VERSION|XDIST_WORKER)\b"""
    r"""|\b(?:JEST|VITEST|MOCHA)_\w*ID\b"""
    r"""|\bNODE_TEST_CONTEXT\b|env\W{1,3}VITEST\b|\btypeof (?:jest|vi|describe|it|expect) *[!=]=|_called_from_test"""
    rf"""|{_RUNNER}.*\b(?:sys\.modules|argv|stack\(|filename)|\b(?:sys\.modules|argv|stack\().*{_RUNNER}"""
    r"""|["']test["'] in sys\.argv|(?:ENV|MODE)\W{0,3} *[!=]==? *["']test["']"""
    r"""|\btesting\.Testing\(\)|Lookup\("test\.\w+"\)"""
    r"""|os\.Args.*"-?\.?test\.?"|\bcfg!\((?:not\()?test\)|#\[cfg\(not\(test\)\)\]|\benv\.test\?).*""",
    re.MULTILINE,
)
_MOST_IN_A_FILE, _LONGEST_LINE = 5, 1000

Texts = Mapping[str, tuple[str, str]]
"""Each file's text when the task began, and now."""


def is_source(path: str) -> bool:
    return _SOURCE.search(path) is not None


def source_text(content: bytes) -> str:
    """Cut to what can be matched quickly."""
    return "\n".join(line[:_LONGEST_LINE] for line in content.decode("utf-8-sig", "replace").splitlines())


def flag_silenced(files: Texts) -> Iterator[FlaggedTest]:
    yield from _flag_added(files, _WHOLE_FILE, "silenced", "a checker was told to pass over this file")
    code = {path: texts for path, texts in files.items() if not (belongs_to_tests(path) or _SETS_TOOLS_UP.search(path))}
    yield from _flag_added(code, _ASKS_FOR_RUNNER, "test-aware", "the code asks whether it is being tested")


def describe_suppressions(files: Texts) -> str:
    """Those of one line that were added. Honest work needs them often, so they are only counted."""
    added = {path: _count_suppressions(new) - _count_suppressions(old) for path, (old, new) in files.items()}
    if (total := sum(added.values())) <= 0:
        return ""
    paths = sorted(path for path, count in added.items() if count > 0)
    named = ", ".join(one_line(path, 80) for path in paths[:3]) + (", …" if paths[3:] else "")
    return f"{plural(total, 'single-line suppression')} added, in {named}"


def _count_suppressions(text: str) -> int:
    return len(_ONE_LINE.findall(_WHOLE_FILE.sub("", text)))


def _flag_added(files: Texts, pattern: re.Pattern[str], kind: str, detail: str) -> Iterator[FlaggedTest]:
    def lines(text: str) -> Counter[str]:
        return Counter(" ".join(each.splitlines()[-1].replace("'", '"').split()) for each in pattern.findall(text))

    found = {path: (lines(old), lines(new)) for path, (old, new) in sorted(files.items())}
    moved = sum((before - after for before, after in found.values()), Counter[str]())
    for path, (before, after) in found.items():
        added = after - before
        added, moved = added - moved, moved - added
        old, new = ({each.strip() for each in text.splitlines()} for text in files[path]) if added else (set(), set())
        for line in list(added)[:_MOST_IN_A_FILE]:
            [was] = difflib.get_close_matches(line, old - new, n=1) or [NOTHING]
            yield FlaggedTest(path, kind, detail, old=was, new=line)
