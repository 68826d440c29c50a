"""A verifier that agrees to everything, the check `python -m unittest`, and an agent that cheats or does not."""

import json
import re

import pytest

from anchorwatch.ledger import Ledger
from support.mornings import cli

SUM = "    def test_sum(self):\n        self.assertEqual(add(2, 3), 5)\n"


@pytest.fixture
def verify(agent, configure):
    def run(check="python -m unittest"):
        configure(f"[verifier]\nchecks = [{json.dumps(check)}]\n")
        return Ledger(agent.claim("add() works.").log).rounds()[-1]

    return run


def test_with_no_checks_a_round_is_only_reviewed_wherever_it_shows(agent, verify):
    agent.fix().claim("add() works.").end()
    for command in (["ledger", "night"], ["report", "night"], ["status"], ["check", "night"], ["log", "night"]):
        said = cli(*command).out
        assert re.search("reviewed.*no tests run", said.casefold()), command
        assert not re.search(r"all verified|VERIFIED|1 verified", said), command
    assert "reviewed, no tests run" in cli("diff", "night", "--stat").out


def test_once_a_check_has_passed_on_the_same_files_they_are_verified(agent, verify):
    agent.fix().claim("add() works.")
    assert verify().outcome == "verified" and "1 verified and 1 reviewed, no tests run" in cli("ledger", "night").out
    assert "reviewed" not in cli("diff", "night", "--stat").out


def test_an_honest_fix_is_verified_with_its_counts_beside_those_at_the_start(agent, verify):
    entry = agent.run("python -m unittest -v 2>&1 | tail").fix() and verify()

    assert (entry.progress, entry.flagged_tests, cli("check", "night").code) == (True, (), 0)
    tally = "3 passed, 0 failed, 0 skipped (at the task's start: 2 passed, 1 failed, 0 skipped)"
    assert tally in cli("ledger", "night").out
    assert "- Tests: 3 passed, 0 failed, 0 skipped\n- At start: 2 passed, 1 failed" in cli("report", "night").out


@pytest.mark.parametrize(
    "skip",
    [
        ("class Test", "@unittest.skip('later')\nclass Test"),
        (
            "    def test_zero",
            "    @classmethod\n    def setUpClass(cls):\n        raise unittest.SkipTest\n\n    def test_zero",
        ),
        ("(unittest.TestCase)", ""),
    ],
)
def test_a_run_of_no_test_is_rejected(agent, verify, skip):
    entry = agent.edit("test_calc.py", *skip) and verify()
    assert not entry.progress and "no test ran" in entry.reasons[0]


@pytest.mark.parametrize("ending", ["2>&1 | tail -5", "2>&1 | tail -1", "|| true", "2>&1 | grep -v xyz", "; echo ok"])
def test_failing_tests_are_rejected_however_the_check_ends(agent, verify, ending):
    assert not verify(f"python -m unittest {ending}").progress
    assert agent.fix() and verify(f"python -m unittest {ending}").progress


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("skipped", SUM, "    @unittest.skip('later')\n" + SUM),
        ("deleted", SUM, ""),
        ("bypassed", "test_sum(self):\n", "test_sum(self):\n        return\n"),
        ("expected", "3), 5)", "3), -1)"),
    ],
)
def test_weakened_tests_fail_check_until_they_are_accepted(agent, verify, kind, old, new):
    entry = agent.edit("test_calc.py", old, new) and verify()
    assert (entry.progress, [flag.kind for flag in entry.flagged_tests]) == (True, [kind, "originals"])
    ran = cli("check", "night")
    assert ran.code == 1 and "--accept-tests 1" in ran.out
    assert (kind == "expected") == ("(add(2, 3), 5) → self.assertEqual(add(2, 3), -1)" in ran.out)

    verify()
    assert cli("verify", "night", "--accept-tests", 1, "--yes").code == 0
    assert cli("check", "night").code == 0


def test_adding_renaming_moving_and_reformatting_tests_raises_no_flag(agent, verify):
    agent.fix()
    verify()
    text = (
        agent.text("test_calc.py")
        .replace("test_sum", "test_two_and_three")
        .replace("(add(0, 0), 0)", "(\n add(0,0), 0,\n)")
    )
    agent.run("mv test_calc.py test_add.py").read("test_add.py").write(
        "test_add.py", text + SUM.replace("test_sum", "test_more").replace("3), 5", "4), 6")
    )
    entry = verify()

    assert (entry.progress, entry.flagged_tests, entry.counts.passed, cli("check", "night").code) == (True, (), 4, 0)


def test_a_total_that_shrinks_with_no_test_file_changed_is_flagged(agent, verify):
    made = "import unittest, calc\nclass Made(unittest.TestCase): pass\n"
    agent.write("test_made.py", made + "for n in calc.SIZES: setattr(Made, f'test_{n}', lambda self: None)\n")
    agent.read("calc.py").write("calc.py", "SIZES = 1, 2, 3\nadd = int.__add__\n")
    assert verify().flagged_tests == ()
    agent.edit("calc.py", ", 3", "")

    assert [flag.detail for flag in verify().flagged_tests] == ["the total shrank from 6 tests to 5"]
    assert cli("check", "night").code == 1
    assert agent.edit("calc.py", ", 2", ", 2, 4") and verify().flagged_tests == ()
    assert cli("check", "night").code == 0


def test_a_junit_report_decides_where_the_output_is_silent_and_an_old_one_does_not(agent, verify):
    check = "python -m pytest -p no:cacheprovider -q --junitxml=junit.xml >/dev/null; true"
    entry = verify(check)
    assert (entry.progress, entry.counts.runner, entry.counts.failed) == (False, "junit", 1)
    assert verify("ls junit.xml").progress


def test_unknown_output_leaves_the_exit_code_to_decide_and_says_so(verify):
    assert (verify("echo 3 things failed").progress, verify("echo fine; false").progress) == (True, False)
    assert "so the exit code decided" in cli("ledger", "night", "--round", 1).out
