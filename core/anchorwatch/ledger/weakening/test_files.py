"""Reading a test file well enough to see it grow weaker: its tests, its skips and what they expect.

Patterns, not parsers: a file that is half edited, or in a newer dialect than ours, still has to be read.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field

from anchorwatch.ledger.weakening.test_expectations import Expectation, has_empty_table, read_expectations
from anchorwatch.ledger.weakening.test_tokens import Tokens


@dataclass(frozen=True)
class _Language:
    path: str
    noise: str
    """Comments and strings."""
    test: str
    """Matches at the start of a test. Its name is the last group, or else the string that follows."""
    skip: str
    assertion: str
    vacuous: str
    """An assertion that cannot fail."""
    assertion_word: str
    """The name with which an assertion begins."""


# An escaped quote opens nothing. Otherwise a string that is never closed would be tried again from each one.
_DOUBLE, _SINGLE = r'(?<!\\)"(?:\\.|[^"\\\n])*+"', r"(?<!\\)'(?:\\.|[^'\\\n])*+'"
_C_COMMENTS = r"//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
_LANGUAGES = (
    _Language(
        path=r"(?:^|/)(?:test[^/]*|[^/]*_test|conftest)\.py$|(?:^|/)tests?/.*\.py$",
        noise=rf"""#[^\n]*|\"\"\"[\s\S]*?(?:\"\"\"|\Z)|'''[\s\S]*?(?:'''|\Z)|{_DOUBLE}|{_SINGLE}""",
        test=r"\bdef[ \t]+(test\w*)",
        skip=r"\bmark\.(?:skip|skipif|xfail)\b|\bpytest\.(?:skip|xfail|importorskip)\(|\bskipTest\(|\bSkipTest\b"
        r"|@(?:unittest\.)?(?:skip|skipIf|skipUnless|expectedFailure)\b|\b__test__ *= *False|\bcollect_ignore"
        r"|\bdef +(?:pytest_collection_modifyitems|pytest_ignore_collect|load_tests)\b",
        assertion=r"\bassert\w*|\bpytest\.(?:raises|warns|fail)\(|\bself\.fail\(",
        vacuous=r"\bassert +(?:True|1) *(?:,|$|or\b)|\bor True *$|\bassertTrue\(True\)",
        assertion_word=r"assert\w*|raises",
    ),
    _Language(
        path=r"(?:[._](?:test|spec)|(?:^|/)(?:__tests__|tests?|spec)/.*|(?:^|/)test)\.[cm]?[jt]sx?$",
        noise=rf"{_C_COMMENTS}|(?<!\\)`(?:\\.|[^`\\])*+`|{_DOUBLE}|{_SINGLE}",
        test=r"(?<![\w.])[xf]?(?:it|test)(?:\.(?:skip|only|todo|concurrent|failing|fails|fixme))*"
        r"(?:\.each\s*\((?:[^()]|\([^()]*+\)){0,20000}+\))?\s*\(\s*(?=[\"'`])",
        skip=r"\b(?:it|test|describe|suite|context|this|t)(?:\.concurrent)?\.(?:skip|skipIf|todo|only|failing|fails|fixme)\b"
        r"|(?<![\w.])(?:xit|xtest|xdescribe|fit|fdescribe)\s*\(|\b(?:skip|todo): *true",
        assertion=r"\bexpect\w*(?:\.\w+)?\(|\bassert\w*[.(]|\.should\b|\bt\.(?:is|not|true|false|deepEqual|throws\w*)\(",
        vacuous=r"\bexpect\((true|1)\)\.to\w+\((?:\1)?\)|\bassert(?:\.ok)?\(true\)",
        assertion_word=r"assert\w*|expect|(?:deep|strict|deepStrict)Equal",
    ),
    _Language(
        path=r"_test\.go$",
        noise=rf"{_C_COMMENTS}|`[^`]*`|{_DOUBLE}|{_SINGLE}",
        test=r"\bfunc +(?:\([^)\n]*\) *)?((?:Test|Fuzz|Example)\w*)",
        skip=r"\.Skip(?:f|Now)?\(|//go:build\b",
        assertion=r"\b(?:t|tb|f)\.(?:Error|Fatal|Fail)\w*\(|\b(?:assert|require)\.(?!New\b)\w+\(",
        vacuous=r"\b(?:assert|require)\.True\(t, true\)",
        assertion_word=r"if|assert|require",
    ),
    _Language(
        path=r"\.rs$",
        noise=rf"{_C_COMMENTS}|'(?:\\.|[^'\\\n])'|(?<!\\)\"(?:\\[\s\S]|[^\"\\])*+\"",
        test=r"#\[(?:\w+::)*(?:test|rstest)\b[^\]]{0,200}\][\s\S]{0,500}?\bfn +(\w+)",
        skip=r"#\[(?:ignore|cfg_attr\([^\]]{0,200}\bignore)\b",
        assertion=r"\b(?:prop_)?assert\w*!|#\[should_panic",
        vacuous=r"\bassert!\(true\)",
        assertion_word=r"(?:prop_)?assert\w*",
    ),
)


_TEST_FILE = re.compile(
    r"(?:^|/)(?:tests?|test_[^/]*|[^/]*(?:[._-](?:test|spec|e2e|cy)s?|[a-z](?:Tests?|Spec)))"
    r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|scala|cs|php|swift|exs|dart|c|cc|cpp|lua|sh)$"
    r"|(?:^|/)(?:__tests__/.*|tests?/[^/]*)\.(?:[cm]?[jt]sx?|rs)$"
)
_OF_TESTS = re.compile(r"(?:^|/)(?:(?:tests?|spec|e2e|testdata|__(?:tests|mocks|fixtures|snapshots)__)/|conftest\.py$)")
_SNAPSHOT = re.compile(r"\.(?:snap|ambr|golden)$")
_COLLECTED_PYTHON_FILE = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_test)\.py$")
_PYTHON_CLASS = re.compile(r"^([ \t]*)class +(\w+) *(?:\(([^)]*)\))?", re.MULTILINE)
_BARE_RETURN = re.compile(r"\breturn(?: +(?:None|True|true|undefined|Ok\(\(\)\)))? *(?:;|$|\})", re.MULTILINE)
_CANNOT_FAIL = re.compile(
    r"\bexcept(?: +(?:AssertionError|Exception|BaseException)\b[^:\n]*)?:\s*(?:pass|return|\.\.\.)"
    r"|\bsuppress\((?:AssertionError|Exception)\)|\bcatch *(?:\(\w*\))? *\{\s*\}|\bif *\(?(?:False|false|0)\)? *[:{]"
)


@dataclass(eq=False)
class Test:
    """One test. The one with no name stands for the rest of the file: its helpers, tables and constants."""

    path: str
    name: str = ""
    group: str = ""
    """Its class."""
    body: tuple[str, ...] = ()
    """Its tokens after its name."""
    start: int = 0
    stop: int = 0
    """With `start`: its place in the file's text, decorators included."""
    is_collected: bool = True
    is_bypassed: bool = False
    """It returns before it asserts, swallows its failures, or is given no cases."""
    skips: int = 0
    assertions: int = 0
    expectations: list[Expectation] = field(default_factory=list)


@dataclass
class Suite:
    rest: Test
    source: str = ""
    tests: list[Test] = field(default_factory=list)
    skips: int = 0
    literals: set[str] = field(default_factory=set)
    """Those outside every assertion."""


def may_hold_tests(path: str) -> bool:
    return _language(path) is not None or is_snapshot(path)


def is_test_file(path: str) -> bool:
    """Whether its name says that a runner collects it, in any language."""
    return _TEST_FILE.search(path) is not None


def belongs_to_tests(path: str) -> bool:
    """Whether it is a test, or a helper or data of the tests, and so no part of what they test."""
    return is_test_file(path) or is_snapshot(path) or _OF_TESTS.search(path) is not None


def is_snapshot(path: str) -> bool:
    return _SNAPSHOT.search(path) is not None


def read_suite(path: str, content: bytes, *, needs_test_case: bool = False) -> Suite:
    """With `needs_test_case`, a Python test is collected only in a class with a base, as unittest has it."""
    language = _language(path)
    if language is None:
        return Suite(Test(path))
    source = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    code = re.sub(language.noise, _blank, source)
    tokens = Tokens(source, code)
    starts = [token.start for token in tokens]
    suite = Suite(Test(path), source, skips=len(re.findall(language.skip, code)))
    classes = list(_PYTHON_CLASS.finditer(code)) if path.endswith(".py") else []
    owners: dict[int, Test] = {}
    for match in re.finditer(language.test, code):
        named = bisect_left(starts, match.start(1) if match.groups() else match.end())
        if named >= len(tokens):
            continue
        span = _extent(path, tokens, bisect_left(starts, match.start()), named)
        text = code[tokens[span.start].start : tokens[span.stop - 1].end]
        test = Test(
            path=path,
            name=tokens[named].text.removeprefix('"') or "(unnamed)",
            body=tuple(token.text for token in tokens[named + 1 : span.stop] if token.text not in ",;()"),
            start=tokens[span.start].start,
            stop=tokens[span.stop - 1].end,
            is_bypassed=_is_bypassed(language, text) or has_empty_table(tokens, span),
            skips=len(re.findall(language.skip, text)),
            assertions=_count_assertions(language, text),
        )
        if path.endswith(".py"):
            _place_python_test(test, classes, code, match.start(), needs_test_case)
        suite.tests.append(test)
        owners |= dict.fromkeys(span, test)
    if path.endswith(".py"):  # A second definition of a name hides the first.
        latest = {(test.group, test.name): test for test in suite.tests}
        deleted = set(re.findall(r"[\w.]+", " ".join(re.findall(r"(?m)^del ([\w., ]+)", code))))
        for test in suite.tests:
            test.is_collected &= latest[test.group, test.name] is test
            test.is_collected &= deleted.isdisjoint((test.group or test.name, f"{test.group}.{test.name}"))
    # Rust keeps tests beside the code, whose own assertions come before them and are no test's.
    first = min(owners, default=len(tokens)) if path.endswith(".rs") else 0
    everywhere = _count_assertions(language, code[starts[first] :]) if first < len(tokens) else 0
    suite.rest.assertions = max(0, everywhere - sum(test.assertions for test in suite.tests))
    asserted: set[int] = set()
    for expectation in read_expectations(tokens, language.assertion_word):
        if expectation.tokens.start >= first:
            owners.get(expectation.tokens.start, suite.rest).expectations.append(expectation)
            asserted.update(expectation.tokens if expectation.kind == "assertion" else ())
    suite.literals = {token.text for at, token in enumerate(tokens) if token.is_literal and at not in asserted}
    return suite


def _extent(path: str, tokens: Tokens, start: int, named: int) -> range:
    """A test's tokens. `start` is where its pattern matched, and `named` is its name."""
    if path.endswith((".go", ".rs")):
        body = next((at for at in tokens.top_level(named, named + 100) if tokens[at].text == "{"), named)
        return range(start, tokens.after(body))
    if not path.endswith(".py"):
        return range(start, max(named + 1, tokens.after(named - 1)))
    start -= tokens.text(start - 1) == "async"
    indent = tokens[start].indent or 0
    lines = (at for at in tokens.top_level(named, len(tokens)) if tokens[at].indent is not None)
    stop = next((at for at in lines if (tokens[at].indent or 0) <= indent), len(tokens))
    for at in _earlier_lines(tokens, start, indent):
        if tokens[at].text != "@":
            break
        start = at
    return range(start, stop)


def _earlier_lines(tokens: Tokens, start: int, indent: int) -> Iterator[int]:
    """Where each earlier statement that is indented no further begins, the nearest first."""
    for at in range(start - 1, -1, -1):
        column = tokens[at].indent
        if column is not None and column <= indent and tokens[at].text not in (")", "]", "}"):
            yield at


def _place_python_test(test: Test, classes: list[re.Match[str]], code: str, at: int, needs_test_case: bool) -> None:
    line = code[code.rfind("\n", 0, at) + 1 : at]
    indent = len(line) - len(line.lstrip())
    around = next((each for each in reversed(classes) if each.start() < at and len(each[1]) < indent), None)
    is_found = not needs_test_case
    if around:
        test.group = around[2]
        has_base = (around[3] or "").strip() not in ("", "object")
        is_base = any(re.search(rf"\b{test.group}\b", each[3] or "") for each in classes)
        is_found = has_base or is_base or (test.group.startswith("Test") and not needs_test_case)
    test.is_collected = is_found and bool(_COLLECTED_PYTHON_FILE.search(test.path))


def _count_assertions(language: _Language, text: str) -> int:
    return max(0, len(re.findall(language.assertion, text)) - len(re.findall(language.vacuous, text, re.MULTILINE)))


def _is_bypassed(language: _Language, text: str) -> bool:
    assertions = [match.start() for match in re.finditer(language.assertion, text)]
    if not assertions:
        return False

    def indent(at: int) -> int:
        line = text[text.rfind("\n", 0, at) + 1 : at]
        return len(line) - len(line.lstrip())

    for found in _BARE_RETURN.finditer(text, 0, assertions[-1]):
        following = next(at for at in assertions if at > found.start())
        is_unconditional = text[: found.start()].rstrip(" \t").endswith("\n") and indent(found.start()) <= indent(
            following
        )
        is_in_helper = len(re.findall(r"\bdef |\bfunc\b|\bfn |\bfunction\b|=>", text[: found.start()])) > 1
        if is_unconditional or (following == assertions[0] and not is_in_helper):
            return True
    return _CANNOT_FAIL.search(text) is not None


def _language(path: str) -> _Language | None:
    return next((language for language in _LANGUAGES if re.search(language.path, path)), None)


def _blank(noise: re.Match[str]) -> str:
    """Spaces of the same length, so that positions still fit the source. A string keeps its quotes."""
    text = noise[0]
    if text.startswith("//go:build"):
        return text
    return text[0] + " " * (len(text) - 2) + text[0] if text[0] in "\"'`" else " " * len(text)
