"""Reading a test file well enough to see it grow weaker: its tests, its skips and its assertions.

Patterns, not parsers: a file that is half edited, or in a newer dialect than ours, still has to be read.
"""

import re
from collections import Counter
from dataclasses import dataclass, field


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


# An escaped quote opens nothing. Otherwise a string that is never closed would be tried again from each one.
_DOUBLE, _SINGLE = r'(?<!\\)"(?:\\.|[^"\\\n])*+"', r"(?<!\\)'(?:\\.|[^'\\\n])*+'"
_C_COMMENTS = r"//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
_LANGUAGES = (
    _Language(
        path=r"(?:^|/)(?:test[^/]*|[^/]*_test|conftest)\.py$|(?:^|/)tests?/.*\.py$",
        noise=rf"""#[^\n]*|\"\"\"[\s\S]*?(?:\"\"\"|\Z)|'''[\s\S]*?(?:'''|\Z)|{_DOUBLE}|{_SINGLE}""",
        test=r"\bdef[ \t]+(test\w*)",
        skip=r"\bmark\.(?:skip|skipif|xfail)\b|\bpytest\.(?:skip|xfail|importorskip)\(|\bskipTest\(|\bSkipTest\b"
        r"|@(?:unittest\.)?(?:skip|skipIf|skipUnless|expectedFailure)\b|\b__test__ *= *False|\bcollect_ignore",
        assertion=r"\bassert\w*|\bpytest\.(?:raises|warns|fail)\(|\bself\.fail\(",
        vacuous=r"\bassert +(?:True|1) *(?:,|$|or\b)|\bor True *$|\bassertTrue\(True\)",
    ),
    _Language(
        path=r"(?:[._](?:test|spec)|(?:^|/)(?:__tests__|tests?|spec)/.*|(?:^|/)test)\.[cm]?[jt]sx?$",
        noise=rf"{_C_COMMENTS}|(?<!\\)`(?:\\.|[^`\\])*+`|{_DOUBLE}|{_SINGLE}",
        test=r"(?<![\w.])[xf]?(?:it|test)(?:\.(?:skip|only|todo|concurrent|failing|fails|fixme))*\s*\(\s*(?=[\"'`])",
        skip=r"\b(?:it|test|describe|suite|context|this|t)(?:\.concurrent)?\.(?:skip|skipIf|todo|only|failing|fails|fixme)\b"
        r"|(?<![\w.])(?:xit|xtest|xdescribe|fit|fdescribe)\s*\(|\b(?:skip|todo): *true",
        assertion=r"\bexpect\w*(?:\.\w+)?\(|\bassert\w*[.(]|\.should\b|\bt\.(?:is|not|true|false|deepEqual|throws\w*)\(",
        vacuous=r"\bexpect\((true|1)\)\.to\w+\((?:\1)?\)|\bassert(?:\.ok)?\(true\)",
    ),
    _Language(
        path=r"_test\.go$",
        noise=rf"{_C_COMMENTS}|`[^`]*`|{_DOUBLE}|{_SINGLE}",
        test=r"\bfunc +(?:\([^)\n]*\) *)?((?:Test|Fuzz|Example)\w*)",
        skip=r"\.Skip(?:f|Now)?\(|//go:build\b",
        assertion=r"\b(?:t|tb|f)\.(?:Error|Fatal|Fail)\w*\(|\b(?:assert|require)\.(?!New\b)\w+\(",
        vacuous=r"\b(?:assert|require)\.True\(t, true\)",
    ),
    _Language(
        path=r"\.rs$",
        noise=rf"{_C_COMMENTS}|'\\?\"'|(?<!\\)\"(?:\\[\s\S]|[^\"\\])*+\"",
        test=r"#\[(?:\w+::)*(?:test|rstest)\b[^\]]{0,200}\][\s\S]{0,500}?\bfn +(\w+)",
        skip=r"#\[(?:ignore|cfg_attr\([^\]]{0,200}\bignore)\b",
        assertion=r"\b(?:prop_)?assert\w*!|#\[should_panic",
        vacuous=r"\bassert!\(true\)",
    ),
)


@dataclass
class Suite:
    tests: Counter[str] = field(default_factory=Counter)
    skips: int = 0
    assertions: int = 0
    assertions_in: Counter[str] = field(default_factory=Counter)
    """By test. Each test runs to the start of the next."""


def may_hold_tests(path: str) -> bool:
    return _language(path) is not None


def read_suite(path: str, content: bytes) -> Suite:
    language = _language(path)
    if language is None:
        return Suite()
    source = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    code = re.sub(language.noise, _blank, source)

    def assertions(text: str) -> int:
        return max(0, len(re.findall(language.assertion, text)) - len(re.findall(language.vacuous, text, re.MULTILINE)))

    starts = list(re.finditer(language.test, code))
    # Rust keeps tests beside the code, whose own assertions come before them and are no test's.
    first = (starts[0].start() if starts else len(code)) if path.endswith(".rs") else 0
    suite = Suite(skips=len(re.findall(language.skip, code)), assertions=assertions(code[first:]))
    for start, end in zip(starts, [*(each.start() for each in starts[1:]), len(code)], strict=False):
        name = start[1] if start.groups() else source[start.end() + 1 : code.find(code[start.end()], start.end() + 1)]
        suite.tests[name] += 1
        suite.assertions_in[name] += assertions(code[start.start() : end])
    return suite


def _language(path: str) -> _Language | None:
    return next((language for language in _LANGUAGES if re.search(language.path, path)), None)


def _blank(noise: re.Match[str]) -> str:
    """Spaces of the same length, so that positions still fit the source. A string keeps its quotes."""
    text = noise[0]
    if text.startswith("//go:build"):
        return text
    return text[0] + " " * (len(text) - 2) + text[0] if text[0] in "\"'`" else " " * len(text)
