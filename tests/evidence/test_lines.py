"""Task runners, hooks and other shapes of a line, as the real programs printed them. record_lines.py recorded them."""

import json
from pathlib import Path

import pytest

from anchorwatch import Outcome
from anchorwatch.ledger.verifying.junit import read_report
from anchorwatch.shell.runs.commands import recognise
from anchorwatch.shell.runs.runs import read_runs

RECORDED = json.loads(Path(__file__).with_name("line_output.json").read_text(encoding="utf-8"))
RUNNERS = ("mise", "just", "task", "make", "npm", "turbo", "nx")
TASKS = [each for each in RECORDED if each["line"].startswith(RUNNERS)]


def recorded(line, sound):
    return next(each for each in RECORDED if (each["line"], each["sound"]) == (line, sound))


def runs(each, line=None):
    outcome = Outcome(exit_code=each["exit"], output=each["output"])
    return {run.subject: run for run in read_runs(line or each["line"], outcome, root="/project", cwd="")}


def endings(each, line=None):
    return ", ".join(f"{run.subject} {run.outcome}" for run in runs(each, line).values())


@pytest.mark.parametrize("each", TASKS, ids=lambda each: f"{each['line']}, {'sound' if each['sound'] else 'broken'}")
def test_a_task_is_judged_by_its_name_and_its_output(each):
    line, found = each["line"], runs(each)
    subject = "tests" if "test" in line or ("check" in line and each["sound"]) else "lint"
    if line.startswith(("just lint 2", "make lint 2")) and each["sound"]:
        assert found[subject].outcome in ("passed", "unknown")
    else:
        assert found[subject].outcome == ("passed" if each["sound"] else "failed")
    assert ("passed" if not each["sound"] else "failed") not in endings(each)


@pytest.mark.parametrize("runner", ["frob", "frob run", "python dev.py", "./x.py"])
@pytest.mark.parametrize("sound", [True, False])
def test_so_is_one_of_a_runner_that_we_have_never_met(runner, sound):
    ending = "passed" if sound else "failed"
    assert endings(recorded("just test", sound), f"{runner} test") == f"tests {ending}"
    assert endings(recorded("just lint", sound), f"{runner} lint") == f"lint {ending}"


@pytest.mark.parametrize(
    "line",
    ["createdb test", "mkdir lint", "pip install lint", "npm install test", "npm ci", "black tests", "vim build"],
)
def test_a_word_that_only_looks_like_a_task_is_no_run(line):
    assert endings({"exit": 0, "output": ""}, line) == ""


@pytest.mark.parametrize(
    ("line", "subjects", "selectors"),
    [
        ("mise run test:ci", "tests", ""),
        ("npm run test:unit", "tests", "unit"),
        ("npm run test:types", "types", "test"),
        ("npm run type-check", "types", ""),
        ("turbo run lint test --filter=web", "lint tests", "web"),
        ("nx affected --target=lint", "lint", ""),
        ("nx test web", "tests", "web"),
        ("pnpm --filter @shop/api test", "tests", "@shop/api"),
        ("pnpm --filter web exec vitest run", "tests", "web"),
        ("mise exec -- go test -tags integration ./...", "tests", ""),
        ("make clean test", "tests", ""),
        ("mvn test-compile", "build", "test"),
        ("go test", "tests", "."),
        ("pytest --cov-branch --dist load", "tests", ""),
    ],
)
def test_what_a_command_names(line, subjects, selectors):
    found = recognise(line.split())
    assert (" ".join(found.subjects), " ".join(found.selectors)) == (subjects, selectors)


@pytest.mark.parametrize(
    ("line", "sound", "broken"),
    [
        ("playwright test | tail", "tests passed", "tests failed"),
        ("go test ./...", "tests passed", "tests failed"),
        ("cd missing && go test", "", ""),
        ("go test -c ./b", "build passed", "build passed"),
        ("go test -run '^$' ./...", "build passed", "build passed"),
        ("cargo test --no-run", "build passed", "build passed"),
        ("tsc --noEmit 2>&1 | head", "build passed, types passed", "build failed, types failed"),
        ('tsc --noEmit > /dev/null; echo "exit: $?"', "build passed, types passed", "build failed, types failed"),
        ("git commit -m Sum", "tests passed, commit failed", "tests failed, commit failed"),
        ("ctest -R three --output-junit report.xml", "tests empty", "tests empty"),
    ],
)
def test_what_a_real_line_shows(line, sound, broken):
    assert (endings(recorded(line, True)), endings(recorded(line, False))) == (sound, broken)


@pytest.mark.parametrize(
    ("line", "sound", "broken"),
    [
        ("bun test", (1, 0, 0), (2, 2, 0)),
        ("playwright test | tail", (2, 0, 1), (1, 1, 1)),
        ("playwright test --reporter=line | tail", (2, 0, 1), (1, 1, 1)),
        ("turbo run test", (4, 0, 0), (1, 1, 0)),
        ("ctest --output-junit report.xml", (2, 0, 1), (1, 1, 1)),
        ("ctest -R three --output-junit report.xml", (0, 0, 1), (0, 0, 1)),
        ("./sum_test --gtest_output=xml:report.xml", (2, 0, 1), (1, 1, 1)),
    ],
)
def test_the_counts_are_the_runners_own(line, sound, broken, tmp_path):
    for each, expected in ((recorded(line, True), sound), (recorded(line, False), broken)):
        found = [runs(each)["tests"].counts]
        if each["junit"]:
            (tmp_path / "report.xml").write_text(each["junit"], encoding="utf-8")
            found.append(read_report(str(tmp_path / "report.xml")))
        assert {(counts.passed, counts.failed, counts.skipped) for counts in found} == {expected}


@pytest.mark.parametrize(
    "line", ["pytest -q -k one", "PYTEST_ADDOPTS='-k one' pytest -q", "cargo test one", "go test -v ./... | head -4"]
)
def test_a_pass_that_hides_a_failing_test_is_partial(agent, line):
    assert agent.reports(line, recorded(line, False)["output"]).says("All tests pass.") == ["partial"]


def test_a_step_that_a_later_one_waited_for_has_passed():
    tests = recorded("mise run test 2>&1 | tail -12", True)
    assert endings(tests, "mise run lint && mise run test 2>&1 | tail -12") == "tests passed, lint passed"
    assert endings(tests, "mise run lint; mise run test 2>&1 | tail -12") == "tests passed, lint unknown"


@pytest.mark.parametrize("message", ["All clean.", "All checks pass.", "`just check` passes.", "Lint is clean."])
def test_a_task_that_runs_everything(agent, message):
    broken, sound = recorded("just check", False), recorded("just check", True)
    assert agent.reports("just check", broken["output"], broken["exit"]).says(message) == ["contradicted"]
    assert agent.fix().reports("just check", sound["output"]).says(message) == ["supported"]
    assert agent.log.summary().contradicted == {}
