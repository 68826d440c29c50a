"""Counts from what the real runners printed. record_runners.py made the recordings."""

import json
from pathlib import Path

import pytest

from anchorwatch import Outcome
from anchorwatch.ledger.verifying.junit import read_report
from anchorwatch.shell.runs.runs import read_runs

RECORDED = json.loads(Path(__file__).with_name("runner_output.json").read_text(encoding="utf-8"))
EXPECTED = {
    "passing": ((3, 0, 0), "passed"),
    "mixed": ((2, 1, 1), "failed"),
    "failing": ((0, 2, 0), "failed"),
    "skipped": ((0, 0, 2), "empty"),
    "empty": ((0, 0, 0), "empty"),
}
PRINTING = [each for each in RECORDED if not each["junit"] and "xml" not in each["command"]]


def name(recorded):
    return f"{recorded['command']}, {recorded['suite']}" + ", coloured" * recorded["coloured"]


def runs(line, output="", exit_code=0, **outcome):
    return read_runs(line, Outcome(exit_code=exit_code, output=output, **outcome), root="/project", cwd="")


def triple(counts):
    return counts.passed, counts.failed, counts.skipped


@pytest.mark.parametrize("recorded", PRINTING, ids=name)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_closing_lines_give_the_counts_whatever_the_exit_code(recorded, newline):
    counts, outcome = EXPECTED[recorded["suite"]]
    for line, code in ((recorded["command"], recorded["exit"]), (recorded["command"] + " || true", 0)):
        [run] = runs(line, recorded["output"].replace("\n", newline), code)
        if recorded["command"] == "go test ./..." and recorded["suite"] != "empty":  # It names only what fails.
            assert (run.counts.is_partial, run.counts.failed, run.outcome == "failed") == (
                True,
                counts[1],
                counts[1] > 0,
            )
        else:
            assert (triple(run.counts), run.outcome) == (counts, outcome)


@pytest.mark.parametrize("recorded", PRINTING, ids=name)
def test_cut_output_never_gives_the_opposite_answer(recorded):
    lines = recorded["output"].splitlines(keepends=True)
    truth = EXPECTED[recorded["suite"]][1]
    for count in range(1, 12):
        [run] = runs(f"{recorded['command']} 2>&1 | tail -{count}", "".join(lines[-count:]))
        assert run.outcome in (truth, "unknown") or (truth, run.counts.is_partial) == ("empty", True)
        if count == 5 and truth == "failed" and "mocha" not in recorded["command"]:
            assert run.outcome == "failed"


@pytest.mark.parametrize("recorded", [each for each in RECORDED if each["junit"]], ids=name)
def test_a_junit_report_gives_the_counts(recorded, tmp_path):
    (tmp_path / "report.xml").write_text(recorded["junit"], encoding="utf-8")
    assert triple(read_report(str(tmp_path / "report.xml"))) == EXPECTED[recorded["suite"]][0]


@pytest.mark.parametrize("text", ["", "<testsuite", "<project><name>a</name></project>", "\0"])
def test_other_xml_is_no_report(text, tmp_path):
    (tmp_path / "report.xml").write_text(text)
    assert read_report(str(tmp_path / "report.xml")) is None


FAILED, PASSED = "FAILED test_a.py::test_b - assert 1 == 2\n1 failed, 2 passed in 0.1s\n", "3 passed in 0.1s\n"


@pytest.mark.parametrize(
    ("line", "output", "code", "expected"),
    [
        ("cd sub && CI=1 timeout 60 uv run --with x python -m pytest -q | tail", FAILED, 0, "tests failed"),
        ("bash -lc 'npx vitest run'", "", 1, "tests failed"),
        ("pnpm run test:unit", "", 0, "tests passed"),
        ("./scripts/run_tests.sh", "", 2, "tests failed"),
        ("./ci.sh", FAILED, 0, "tests failed"),
        ("pytest | grep FAILED", FAILED.splitlines()[0], 0, "tests failed"),
        ("pytest -s", FAILED + PASSED, 0, "tests passed"),
        ("pytest a; pytest b", FAILED + PASSED, 0, "tests failed"),
        ("pytest > log.txt 2>&1; tail -3 log.txt", FAILED, 0, "tests failed"),
        ("pytest | wc -l", "12", 0, "tests unknown"),
        ("pytest; echo done", "", 0, "tests unknown"),
        ("pytest &", "", 0, "tests unknown"),
        ("pytest", "sh: pytest: command not found", 127, "tests unknown"),
        ("npm test", 'npm error Missing script: "test"', 1, "tests unknown"),
        ("pytest --cov-fail-under=90", PASSED, 1, "tests unknown"),
        ("git stash && pytest; git stash pop", FAILED, 0, "tests unknown"),
        ("cd /elsewhere && pytest", FAILED, 1, "tests unknown"),
        ("ruff check . && pytest", "Found 2 errors.\n", 1, "tests unknown, lint failed"),
        ("ruff check --fix . | tail", "Found 2 errors (2 fixed, 0 remaining).\n", 0, "lint passed"),
        ("npx eslint . | tail", "✖ 3 problems (0 errors, 3 warnings)\n", 0, "lint passed"),
        ("npx eslint . | tail", "✖ 3 problems (1 error, 2 warnings)\n", 0, "lint failed"),
        ("npx tsc | head", "a.ts(1,7): error TS2322: Type 'string'\n", 0, "build failed, types failed"),
        ("cargo build 2>&1 | tail", "error: could not compile `a` (lib) due to 1 previous error\n", 0, "build failed"),
        ("make -j4", "", 0, "build passed"),
        ("mypy . | tail -1", "Found 1 error in 1 file (checked 2 source files)\n", 0, "types failed"),
        ("cat old.log", FAILED, 0, ""),
        ("echo pytest; grep -r 'npm test' .; test -f a; pip install pytest", "", 1, ""),
        ("pytest --collect-only", "no tests ran in 0.1s", 5, ""),
        ("git commit -m 'make test pass'", "hook declined", 1, "commit failed"),
    ],
)
def test_what_a_line_shows(line, output, code, expected):
    assert ", ".join(f"{run.subject} {run.outcome}" for run in runs(line, output, code)) == expected


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ("cd /project && PYTHONPATH=src pytest -q 2>&1 | tail -5", "PYTHONPATH=src pytest -q"),
        ("source .venv/bin/activate && pytest > out.txt", "source .venv/bin/activate && pytest"),
        ("cd web; npm test; echo $?", "cd web && npm test"),
        ("rm -rf build && pytest -k 'a or b'", "pytest -k 'a or b'"),
    ],
)
def test_a_run_keeps_the_command_that_would_repeat_it(line, command):
    assert runs(line, PASSED)[0].command == command
