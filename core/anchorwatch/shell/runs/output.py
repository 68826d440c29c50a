"""Reading how many tests passed, failed and were skipped from what a test runner printed."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from anchorwatch.model.evidence import Counts
from anchorwatch.model.sieve import sieved

LANGUAGES = {"pytest": "python", "unittest": "python", "go": "go", "cargo": "rust"} | dict.fromkeys(
    ("jest", "vitest", "mocha", "bun", "node", "playwright"), "javascript"
)
_COLOURS = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\([A-Z])")
_LONGEST_LINE, _CLOSING_LINES = 400, 10
_COUNTED = re.compile(r"(\d{1,9}) (?:subtests? )?([a-z]+)")
_FAILURE = re.compile(
    r"^ *(?:(?:FAILED|ERROR) \S+\.py\b|\S+::\S+ FAILED\b|(?:FAIL|ERROR): \w+ \(|--- FAIL: "
    r"|FAIL +\S+\.[cm]?[jt]sx?\b|FAIL\t\S"
    r"|● .+ › |not ok \d+ - (?!.*# TODO)|\(fail\) |test \S+ \.\.\. FAILED$|✖ failing tests:"
    r"|\d+\) (?:\[[\w -]+\] › )?\S+:\d+:\d+ › |\[  FAILED  \] [\w/]+\.[\w/]+$|\t +\d+ - \S+ \(Failed\)$).*",
    re.MULTILINE,
)
_AROUND_A_NAME = re.compile(
    r"^(?:--- |\[ )?(?:FAIL(?:ED)?|ERROR)(?::| \])? |^(?:●|not ok \d+ -|\(fail\)|test|\d+\)|\d+ -) "
    r"| (?:\.\.\. )?FAILED.*| \([\w.]+\)$| \[?[\d.]+m?s\]?$|(?<=\S) - (?!\S+ \(Failed).*| ─+$"
)
_ASSERTION_ERROR = re.compile(r"^(?:E|) *(?:AssertionError\b|code: 'ERR_ASSERTION'|operator: '\S+'$)", re.MULTILINE)


def plain(output: str) -> str:
    """The output without colours, and with lines that are short enough to match quickly."""
    return "\n".join(line[:_LONGEST_LINE].rstrip() for line in _COLOURS.sub("", output).splitlines())


def shows_a_filter(output: str) -> bool:
    """Whether the runner says that it left tests out, wherever the filter was set."""
    return re.search(r"\b[1-9]\d* (?:deselected|filtered out)\b", output) is not None


def read_plain_counts(output: str) -> Counts | None:
    """For a test command whose runner we do not know: its last line that counts both passes and failures."""
    for line in reversed(output.splitlines()[-_CLOSING_LINES:]):
        count_first = re.sub(r"\b(passed|failed|skipped): *(\d+)", r"\2 \1", line.casefold())
        words = _words(re.sub(r"(?<=\d) (?:tests?|specs?|cases?|checks?) ", " ", count_first))
        if {"passed", "failed"} <= words.keys():
            return _counts("", words)
    return None


def read_counts(output: str, *, last: int | None = None, is_cut: bool = False) -> Counts | None:
    """The sum of the closing summaries in `plain` output, or of only each runner's `last`. None if there are none.

    `is_cut` says that lines may have been dropped, as by `tail`.
    """
    found = [counts for read in _READERS for counts in list(read(output))[-last if last else 0 :]]
    if any(each.runner == "ctest" for each in found):  # It quotes the summaries of the programs that it runs.
        found = [each for each in found if each.runner == "ctest"]
    if not is_cut:
        return add_up(found)
    # These print a summary for each package, so the ones in sight may not be all.
    return add_up(found, is_partial=any(each.runner in ("go", "cargo") for each in found))


def add_up(parts: Sequence[Counts], *, is_partial: bool = False) -> Counts | None:
    if not parts:
        return None
    return Counts(
        passed=sum(part.passed for part in parts),
        failed=sum(part.failed for part in parts),
        skipped=sum(part.skipped for part in parts),
        runner=max(parts, key=lambda part: part.failed).runner,
        is_partial=is_partial or any(part.is_partial for part in parts),
    )


def failure_lines(output: str) -> list[str]:
    """The lines in which a runner names a test that failed."""
    return list(dict.fromkeys(line.strip() for line in _FAILURE.findall(output)))


def failed_test_names(lines: Sequence[str]) -> list[str]:
    """From `failure_lines`, without the runner's marks, messages and timings."""
    names = (_AROUND_A_NAME.sub("", line).strip() for line in lines)
    return list(dict.fromkeys(name for name in names if name and name != "✖ failing tests:"))


def shows_failed_assertion(output: str) -> bool:
    return _ASSERTION_ERROR.search(output) is not None


def _lines(pattern: str, output: str) -> list[re.Match[str]]:
    return list(sieved(pattern, re.MULTILINE).finditer(output))


def _counts(runner: str, words: Counter[str], *, is_partial: bool = False) -> Counts:
    def total(*names: str) -> int:
        return sum(words[name] for name in names)

    return Counts(
        passed=total("passed", "pass", "passing", "xpassed"),
        failed=total("failed", "fail", "failing", "error", "errors", "cancelled"),
        skipped=total("skipped", "skip", "xfailed", "todo", "pending", "ignored"),
        runner=runner,
        is_partial=is_partial,
    )


def _words(text: str) -> Counter[str]:
    words: Counter[str] = Counter()
    for count, word in _COUNTED.findall(text):
        words[word] += int(count)
    return words


def _pytest(output: str) -> Iterator[Counts]:
    outcome = r"\d+ (?:subtests? )?(?:passed|failed|skipped|deselected|xfailed|xpassed|errors?|warnings?|rerun)"
    summary = rf"^(?:=+ )?(no tests ran|{outcome}(?:, {outcome})*)(?: in [\d.]+ ?s(?:econds)?(?: \([\d:]+\))?)(?: =+)?$"
    for match in _lines(summary, output):
        yield _counts("pytest", _words(re.sub(r"\d+ subtests? passed", "", match[1])))


def _unittest(output: str) -> Iterator[Counts]:
    ending = r"(?:OK|FAILED|NO TESTS RAN)"
    details = r"\(((?:failures|errors|skipped|expected failures|unexpected successes)=[\w ,=]+)\)"
    for match in _lines(
        rf"^Ran (\d{{1,9}}) tests? in [\d.]+s\n+(?:--\n)?{ending}(?: {details})?|^{ending} {details}$", output
    ):
        named = Counter({name: int(count) for name, count in re.findall(r"(\w[\w ]*)=(\d{1,9})", match[0])})
        failed = named["failures"] + named["errors"] + named["unexpected successes"]
        skipped = named["skipped"] + named["expected failures"]
        passed = max(0, int(match[1] or 0) - failed - skipped)
        # A class that is skipped as it is set up counts as a skip, and not among the tests that ran.
        is_unsure = match[1] is None or 0 < int(match[1]) < skipped
        yield Counts(passed=passed, failed=failed, skipped=skipped, runner="unittest", is_partial=is_unsure)


def _jest_and_vitest(output: str) -> Iterator[Counts]:
    files = r"(?:^ *Test (?:Suites:|Files) +(.*)\n)?"
    for match in _lines(
        files + r"^ *Tests(?:: +((?:\d+ \w+, )*\d+ total)| +(\d+ \w+(?: \| \d+ [\w ]+)* \(\d+\)|no tests))$", output
    ):
        words = _words(match[2] or match[3])
        words["failed"] = words["failed"] or _words(match[1] or "")["failed"]  # A file that did not even load.
        if unhandled := re.match(r"\n +Errors +(\d{1,9}) error", output[match.end() : match.end() + 40]):
            words["errors"] = int(unhandled[1])
        yield _counts("jest" if match[2] else "vitest", words)
    if _lines(r"^(?:No tests found(?:, exiting with code \d|!)|(?:Error: )?No test files found\b)", output):
        yield Counts(runner="jest")


def _mocha(output: str) -> Iterator[Counts]:
    for match in _lines(r"^ +\d+ passing \(\d+\w+\)(?:\n +\d+ (?:pending|failing))*$|^  \d+ failing$", output):
        yield _counts("mocha", _words(match[0]), is_partial="passing" not in match[0])


def _bun(output: str) -> Iterator[Counts]:
    for match in _lines(r"(?:^ *\d+ (?:pass|skip|todo|filtered out)\n){0,4}^ +\d+ fail$(?:\n +\d+ errors?$)?", output):
        words = _words(match[0])
        errors = words.pop("error", 0) + words.pop("errors", 0)
        words["fail"] = words["fail"] or errors  # A file that did not load is among its failures already.
        yield _counts("bun", words, is_partial=" pass" not in match[0])


def _playwright(output: str) -> Iterator[Counts]:
    row = r"^  \d+ (?:failed|flaky|interrupted|skipped|did not run|passed)(?: \([\d.]+\w+\))?$\n?(?:^    \S.*\n?)*"
    for match in _lines(rf"(?:{row})+", output):
        words = _words(" ".join(re.findall(r"(?m)^  \d+ \w+", match[0])))
        words.update(passed=words["flaky"], failed=words["interrupted"], skipped=words["did"])
        yield _counts("playwright", words)


def _googletest(output: str) -> Iterator[Counts]:
    for block in re.split(r"(?m)^(?=\[  PASSED  \] \d+ tests?\.$)", output)[1:]:
        rows = re.findall(r"(?m)^\[ +(PASSED|FAILED|SKIPPED) +\] (\d{1,9}) test", block)
        words = Counter({word.casefold(): int(count) for word, count in rows})
        words["skipped"] += sum(map(int, re.findall(r"YOU HAVE (\d{1,9}) DISABLED TEST", block)))
        yield _counts("googletest", words)


def _ctest(output: str) -> Iterator[Counts]:
    for match in _lines(r"^\d+% tests passed(?:, (\d{1,9}) tests? failed)? out of (\d{1,9})$", output):
        # Its total holds the tests that skipped themselves, as if they had passed, but not those that are disabled.
        left_out = Counter(re.findall(r"(?m)^\t +\d+ - .* \((Skipped|Disabled)\)", output[match.end() :]))
        failed = int(match[1] or 0)
        passed = max(0, int(match[2]) - failed - left_out["Skipped"])
        yield Counts(passed=passed, failed=failed, skipped=left_out.total(), runner="ctest")
    if _lines(r"^No tests were found!!!$", output):
        yield Counts(skipped=output.count("Not Run (Disabled)"), runner="ctest")


def _node(output: str) -> Iterator[Counts]:
    for match in _lines(r"(?:^[#ℹ] pass +\d+\n)?^[#ℹ] fail +\d+$(?:\n[#ℹ] (?:cancelled|skipped|todo) \d+$)*", output):
        words = Counter({word: int(count) for word, count in re.findall(r"(\w+) +(\d{1,9})", match[0])})
        yield _counts("node", words, is_partial="pass" not in words)


def _go(output: str) -> Iterator[Counts]:
    ending = r"[\d.]+s|\(cached\)|\[no test files\]|\[(?:build|setup) failed\]"
    packages = _lines(rf"^(ok|FAIL|\?)[ \t]+\S+[ \t]+(?:{ending})(.*)", output)
    if not packages:
        return
    tests = Counter(match[1] for match in _lines(r"^--- (PASS|FAIL|SKIP): ", output))
    failed = tests["FAIL"] or sum(match[1] == "FAIL" for match in packages) or len(_lines("^FAIL$", output)[:1])
    has_run = any(match[1] != "?" and "no tests to run" not in match[2] for match in packages)
    is_quiet = (
        (has_run or failed > 0) and "=== RUN" not in output and not tests["PASS"]
    )  # Without -v it names only what fails.
    yield Counts(passed=tests["PASS"], failed=failed, skipped=tests["SKIP"], runner="go", is_partial=is_quiet)


def _cargo(output: str) -> Iterator[Counts]:
    results = _lines(r"^test result: \w+\. (\d+ passed;.*)|^ +Summary \[ *[\d.]+s\] [\d/]+ tests? run: (.*)", output)
    from_nextest = [match[2] for match in results if match[2]]  # It also quotes each failing test's own result.
    words = _words(" ".join(from_nextest or [match[1] for match in results]))
    has_failed = _lines(r"^error: (?:test failed, to rerun|\d+ targets? failed|could not compile .*\btest\b)", output)
    if has_failed and not words["failed"]:
        yield _counts("cargo", words + Counter(failed=1), is_partial=True)
    elif results:
        yield _counts("cargo", words)


_READERS: tuple[Callable[[str], Iterator[Counts]], ...] = (
    _pytest,
    _unittest,
    _jest_and_vitest,
    _mocha,
    _bun,
    _playwright,
    _googletest,
    _ctest,
    _node,
    _go,
    _cargo,
)
