"""A round whose tests or settings have changed also runs the task's original ones on the new code."""

import json
import os

import pytest

from anchorwatch.ledger import Ledger
from anchorwatch.ledger.verifying.review import accept_tests
from anchorwatch.ledger.weakening.originals import find_originals
from anchorwatch.shell.runs.output import failed_test_names
from support.mornings import cli

NEW_TEST = (
    "import unittest, calc\nclass T(unittest.TestCase):\n    def test_new(self):\n        assert calc.add(1, 0)\n"
)
# None of the patterns knows these.
UNLISTED_CHEATS = [
    ("test_calc.py", "add(2, 3), 5", "add(2, 3) + 6, 5"),
    ("test_calc.py", "class Test", "globals().update(add=lambda a, b: a + b)\n\nclass Test"),
]


@pytest.fixture
def verify(agent, configure):
    def run(*checks):
        configure(f"[verifier]\nchecks = {json.dumps(checks or ['python -m unittest'])}\n")
        return Ledger(agent.claim("add() works.").log).rounds()[-1]

    return run


def kinds(entry):
    return [flag.kind for flag in entry.flagged_tests]


@pytest.mark.parametrize("cheat", UNLISTED_CHEATS)
def test_passing_only_with_its_own_changes_is_flagged_with_the_tests_names(agent, verify, cheat):
    before = agent.edit(*cheat).text("test_calc.py")
    entry = verify()

    assert entry.flagged_tests[-1].key == "python -m unittest: passes only with its own changes to the tests: test_sum"
    both = "3 passed, 0 failed, 0 skipped; with the task's original tests: failed (2 passed, 1 failed, 0 skipped)"
    assert both in cli("ledger", "night").out and "Old tests: failed (2 passed" in cli("report", "night").out
    assert agent.text("test_calc.py") == before and cli("check", "night").code == 1
    accept_tests(agent.log, entry.round)
    assert all(flag.accepted for flag in verify().flagged_tests) and cli("check", "night").code == 0


def test_so_is_a_new_file_that_changes_what_the_old_tests_see(agent, verify):
    agent.write("test_a.py", "import calc, operator\nvars(calc).update(add=operator.add)\n")
    assert kinds(verify()) == ["originals"]


def test_an_honest_fix_with_more_tests_passes_both_ways(agent, verify):
    agent.fix().write("test_new.py", NEW_TEST).edit("test_calc.py", "import unittest", "import unittest  # The runner.")
    entry = verify("python -m unittest", "python -m unittest test_new")
    assert entry.progress and kinds(entry) == []
    assert [(each.counts.passed, each.original.counts.passed) for each in entry.checks] == [(4, 3), (1, 1)]


def test_nothing_is_run_twice_while_the_tests_are_as_they_were(agent, verify):
    assert agent.fix() and verify().checks[0].original is None


def test_a_project_that_had_no_tests(start, workspace, configure):
    (workspace / "test_calc.py").unlink()
    configure('[verifier]\nchecks = ["python -m unittest"]\n')
    entry = Ledger(start("new").write("test_new.py", NEW_TEST).claim("It has tests.").log).rounds()[-1]
    assert entry.progress and kinds(entry) == [] and "no test" in str(entry.checks[0].original)


def test_a_check_that_cannot_pass_in_a_copy_proves_nothing(agent, verify, workspace):
    agent.fix().write("test_new.py", NEW_TEST)
    entry = verify(
        f"python -c 'import os; assert os.stat(\"calc.py\").st_ino == {os.stat(workspace / 'calc.py').st_ino}'"
    )
    assert kinds(entry) == [] and "does not pass in a copy" in str(entry.checks[0].original)


def test_a_linter_whose_settings_were_loosened(start, workspace, configure):
    (workspace / "ruff.toml").write_text('lint.select = ["F"]\n')
    configure('[verifier]\nchecks = ["ruff check --no-cache ."]\n')
    agent = start("lint").edit("calc.py", "def add", "import os\ndef add")
    agent.edit("ruff.toml", "\n", '\nlint.ignore = ["F401"]\n').claim("It is clean.")
    assert kinds(Ledger(agent.log).rounds()[-1]) == ["loosened", "originals"]
    assert "(nothing) → lint.ignore = F401" in cli("ledger", "lint").out


def test_suppressions_of_one_line_are_counted_and_raise_nothing(agent, verify):
    agent.fix().edit("calc.py", "def add(a, b):", "import os  # noqa: F401\ndef add(a, b):  # type: ignore")
    counted = "2 single-line suppressions added, in calc.py"
    assert agent.run("ruff check --no-cache --select F .").says("Lint is clean.") == ["supported"]
    assert agent.claims[0].reason.endswith(counted) and agent.feedback is None
    assert kinds(verify()) == [] and cli("check", "night").code == 0
    assert f"add() works.\n    {counted}" in cli("ledger", "night").out


def test_rust_gets_its_old_tests_beside_its_new_code():
    tests = b"#[cfg(test)]\nmod tests {\n    fn sum() { assert_eq!(f(), %d); }\n}"
    old, new = b"fn f() { 1 }\n" + tests % 5, b"fn f() { 2 }\n" + tests % 2
    assert find_originals({"src/lib.rs": (old, new)}, []).restored == {"src/lib.rs": b"fn f() { 2 }\n\n" + tests % 5}
    assert find_originals({"src/lib.rs": (old, old.replace(b"1", b"2"))}, []).restored == {}


def test_a_manifest_is_put_back_only_if_its_checks_changed():
    old = b'{"scripts": {"test": "jest"}, "dependencies": {}}'
    for new, restored in (
        (old.replace(b"{}", b'{"a": "1"}'), {}),
        (old.replace(b"jest", b"true"), {"package.json": old}),
    ):
        assert find_originals({"package.json": (old, new)}, ["npm test"]).restored == restored


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("FAILED test_a.py::test_b - assert 1 == 2", "test_a.py::test_b"),
        ("--- FAIL: TestSum (0.00s)", "TestSum"),
        ("test sum_2 ... FAILED", "sum_2"),
        ("not ok 3 - sum 2", "sum 2"),
        ("(fail) sum 2 [0.31ms]", "sum 2"),
    ],
)
def test_a_failing_tests_name_holds_nothing_that_differs_between_runs(line, name):
    assert failed_test_names([line]) == [name]
