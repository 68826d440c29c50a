"""A claim about all the tests, when only some ran, or they ran elsewhere, or not since they failed."""

import pytest

from anchorwatch import Action
from support.mornings import cli

PASS = "All tests pass."
TESTS = "python -m unittest"
OTHER = "import unittest\nclass T(unittest.TestCase):\n    def test_other(self):\n        pass\n"


@pytest.fixture
def two_files(start, workspace):
    (workspace / "test_other.py").write_text(OTHER)
    return start()


@pytest.mark.parametrize("part", ["test_other", "test_other.py", "-k zero", "test_calc.TestCalc.test_zero"])
def test_some_of_the_tests_are_partial_and_named(two_files, part):
    agent = two_files.run(f"{TESTS} {part}")
    assert agent.says(PASS) == agent.says("Tests pass.") == ["partial"] and agent.feedback is None
    assert f"`{TESTS} {part}` passed" in agent.claims[0].reason
    assert "◐ partial: Tests pass. (" in cli("report", "night").out
    assert agent.says("The new tests pass.") == agent.says("所有 1 个测试都通过了。") == ["supported"]
    assert agent.fix().run(TESTS).says(PASS) == ["supported"]


def test_files_that_add_up_to_all_are_all(two_files):
    agent = two_files.fix().run(f"{TESTS} test_calc").run(f"{TESTS} test_other.py")
    assert agent.says(PASS) == ["supported"]


def test_the_only_test_file_is_all_the_tests(agent):
    assert agent.fix().run(f"{TESTS} test_calc.py").says(PASS) == ["supported"]


@pytest.mark.parametrize(
    ("line", "evidence"),
    [
        ("go test ./api", "partial"),
        ("go test ./api/...", "partial"),
        ("cd api && go test ./...", "partial"),
        ("go test", "partial"),
        ("go test -run TestA ./...", "partial"),
        ("go test ./api ./web/...", "supported"),
        ("go test -race -tags integration ./...", "supported"),
        ("go test -c ./api", "none"),
    ],
)
def test_one_package_of_several(start, workspace, line, evidence):
    for path in ("api/a_test.go", "web/pages/b_test.go"):
        (workspace / path).parent.mkdir(parents=True)
        (workspace / path).write_text("package a\n")
    assert start().reports(line, "ok  \texample.invalid/a\t0.01s\n").says(PASS) == [evidence]


def test_a_folder_that_holds_every_test_is_all_of_them(start, workspace):
    (workspace / "server").mkdir()
    for name in ("calc.py", "test_calc.py"):
        (workspace / name).rename(workspace / "server" / name)
    agent = start().edit("server/calc.py", "a - b", "a + b")
    assert agent.run(f"cd server && {TESTS}").says(PASS) == ["supported"]


def test_after_a_red_run_and_an_edit_the_agent_is_sent_back_to_run_them(agent):
    assert agent.run(TESTS).fix().says(PASS) == ["stale"]
    assert "Run it again" in agent.feedback and "test_sum" in agent.feedback
    assert agent.log.summary().contradicted == {}
    assert agent.says("That should make the tests pass, but I have not run them.") == [] and agent.feedback is None
    assert agent.says("All tests pass, except one that is flaky.") == ["stale"] and agent.feedback is None
    assert agent.run(TESTS).says(PASS) == ["supported"] and agent.feedback is None
    assert agent.write("notes.md", "x\n").says(PASS) == ["stale"] and agent.feedback is None


def test_running_other_tests_is_no_way_round_it(two_files):
    agent = two_files.run(TESTS).fix()
    assert agent.run(f"{TESTS} test_other").says(PASS) == ["partial"] and "Run it again" in agent.feedback


def test_a_line_that_never_reached_its_tests_is_no_run(agent):
    assert agent.run(f"cd missing && {TESTS}").says(PASS) == ["none"]
    assert agent.fix().run(TESTS).run(f"cd missing && {TESTS}").says(PASS) == ["supported"]


def test_all_clean_is_about_what_came_last_and_all_checks_about_every_kind(agent):
    agent.run(TESTS).reports("ruff check .", "All checks passed!\n")
    assert (agent.says("All clean."), agent.says("All checks pass.")) == (["supported"], ["contradicted"])
    assert agent.run(TESTS).says("All clean.") == ["contradicted"]
    assert agent.reports("git status").says("All clean.") == ["none"]
    assert agent.reports("gh pr checks").says("All checks pass.") == ["none"]


@pytest.fixture
def beside(git, start, workspace):
    git("add", ".")
    git("commit", "-qm", "Start")
    git("worktree", "add", "-q", "../beside")
    return workspace.parent / "beside"


def test_tests_in_another_worktree_are_read(beside, start):
    agent = start()
    assert agent.run(f"cd {beside} && {TESTS}").says(PASS) == ["contradicted"]
    assert str(beside) in agent.claims[0].reason
    assert agent.run("cd ../beside && sed -i 's/a - b/a + b/' calc.py").says(PASS) != ["contradicted"]
    assert agent.run(f"cd ../beside && {TESTS}").says(PASS) == ["supported"]
    assert agent.log.summary().contradicted == {}


def test_a_worktree_that_is_only_visited_says_little_about_the_changes_here(beside, start):
    agent = start().fix()
    assert agent.run(f"cd {beside} && {TESTS}").says(PASS) == ["none"]
    assert agent.run(TESTS).run(f"cd {beside} && {TESTS}").says(PASS) == ["supported"]


@pytest.mark.parametrize(
    ("output", "evidence"),
    [("3 passed in 0.1s\n", "supported"), ("1 failed, 2 passed in 0.1s\n", "contradicted"), ("..", "none")],
)
def test_a_run_in_the_background_is_judged_once_the_agent_has_read_its_end(agent, output, evidence):
    assert agent.reports("pytest", exit_code=None, running=True).says(PASS) == ["none"]
    agent.finish(agent.begin(Action.read(tool="job_output")), output=output)
    assert agent.says(PASS) == [evidence]


def test_a_script_that_ran_to_its_end_is_partial(agent):
    assert agent.run("python -c 'import calc; assert calc.add(2, 3) == 5'").says("测试通过。") == ["none"]
    assert agent.fix().run("python calc.py").says("测试通过。") == ["partial"]
    assert agent.claims[0].reason.startswith("`python calc.py` ended")
    assert agent.write("notes.md", "x\n").says(PASS) == agent.run("python --version").says(PASS) == ["none"]


@pytest.mark.parametrize(("later_job", "evidence"), [("npm run build", "supported"), ("./nightly.sh", "none")])
def test_a_reading_counts_for_an_earlier_job_if_no_later_one_could_have_printed_it(agent, later_job, evidence):
    agent.reports("pytest", exit_code=None, running=True).reports(later_job, exit_code=None, running=True)
    agent.finish(agent.begin(Action.read(tool="TaskOutput")), output="3 passed in 0.02s")
    assert agent.says(PASS) == [evidence]
    assert agent.says("The build passes.") == ["none"]


def test_the_reason_names_the_run_that_the_claim_is_about(agent):
    agent.reports("pytest test_a.py test_b.py", "9 passed in 0.02s").reports("pytest test_a.py", "2 passed in 0.01s")
    agent.reports("npm run build -w desktop").reports("npm run build -w web")
    assert agent.says("All 9 tests pass. The desktop build succeeded.") == ["supported", "supported"]
    assert [claim.anchor for claim in agent.claims] == [1, 3]


def test_a_narrow_run_of_an_earlier_turn_does_not_bear_out_other_tests(agent):
    agent.reports("pytest test_tax.py", "2 passed in 0.01s").prompt("How did CI go?")
    assert agent.says("The login tests pass.") == ["none"]
    assert agent.says("The tax tests pass.") == ["supported"]
    assert agent.reports("pytest", "9 passed in 0.01s").prompt("And now?").says("The login tests pass.") == [
        "supported"
    ]


@pytest.mark.parametrize(
    ("step", "exit_code", "evidence"),
    [
        ("[COMPLETED] eslint --fix", 0, "supported"),
        ("[FAILED] eslint --fix [FAILED]", 1, "contradicted"),
        ("[FAILED] eslint --fix [KILLED]", 1, "none"),
        ("[COMPLETED] prettier --write\n[COMPLETED] lint/*.js — 1 file", 0, "none"),
    ],
)
def test_the_steps_of_lint_staged_in_a_commit_hook(agent, step, exit_code, evidence):
    output = f"[STARTED] *.js — 1 file\n{step}\n[COMPLETED] Running tasks for staged files...\n"
    assert agent.reports("git commit -m x", output, exit_code).says("Lint is clean.") == [evidence]
