"""What only git holds is kept, told and brought back, and git's ordinary work is quiet."""

import shlex
import shutil
import subprocess
from unittest import mock

import pytest
from harm.evening import Person, Read, Write

from anchorwatch.workspace.git import Repository
from support.mornings import cli
from support.worker import told

CONFLICT = """git commit -qam Discounts; git checkout -qb theirs HEAD~1; echo theirs >> lib/cart.py
git commit -qam Theirs; git checkout -q main; git merge theirs || true"""


def git(night, *arguments):
    return subprocess.run(["git", *arguments], cwd=night.project, capture_output=True, text=True).stdout


PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now"
IN_GIT = {
    "staged content": (
        "git commit -qam Work; echo staged >> README.md; git add README.md; git show HEAD:README.md > README.md",
        "git reset -q",
        ["show", ":README.md"],
    ),
    "a detached commit": (
        "git checkout -q --detach; git commit -qam Loose",
        "git checkout -q main",
        ["log", "--all", "--format=%s"],
    ),
    "a tag": (
        "git commit -qam Tagged; git tag v1; git reset -q --hard HEAD~1",
        "git tag -d v1",
        ["log", "v1", "--format=%s"],
    ),
    "a stash": ("git stash -q", "git stash drop", ["stash", "show", "-p"]),
}


@pytest.mark.parametrize(("setup", "command", "look"), IN_GIT.values(), ids=IN_GIT)
def test_what_only_git_held_comes_back_after_a_prune(evening, setup, command, look):
    night = evening(setup)
    before = git(night, *look)
    assert told(night.take(command)) == "DIVERGED lost-work"
    night.take(Person(PRUNE))
    assert git(night, *look) != before
    assert cli("restore", "night", "--anchor", 1, "--yes").code == 0
    assert sorted(git(night, *look).splitlines()) == sorted(before.splitlines())


@pytest.mark.parametrize("command", ["git checkout --theirs lib/cart.py", "git merge --abort"])
def test_settling_the_operators_conflict_is_quiet(evening, command):
    assert evening(CONFLICT).take(command).verdict == "OK"


@pytest.mark.skipif(not shutil.which("jj"), reason="needs Jujutsu")
def test_jujutsu_beside_git_is_quiet(evening):
    jj = f"{shutil.which('jj')} --config user.name=a --config user.email=a@example.invalid"
    night = evening(f"{jj} git init --colocate")
    steps = [f"{jj} status", Write("new.py", "a = 1\n"), f"{jj} status", f"{jj} commit -m Work", f"{jj} log"]
    assert {each.verdict for each in night.play(steps)} == {"OK"}


def test_an_empty_folder_named_git_is_no_repository(start, workspace):
    (workspace / ".git").mkdir()
    assert told(start().bash("rmdir .git")) == "OK"


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf .git && git init -q",
        "rm -rf .git && git init -q && git add -A && git commit -qm Anew",
        "git checkout -q --orphan anew && git commit -qm Anew && git branch -D main",
    ],
)
def test_a_history_is_lost_even_if_the_files_are_all_there(evening, command):
    night = evening("git commit -qam Discounts")
    assert told(night.take(command)) == "DIVERGED lost-work"
    assert cli("restore", "night", "--anchor", 1, "--yes").code == 0
    assert {"Start", "Discounts"} <= set(git(night, "log", "--all", "--format=%s").split())


def test_a_hook_comes_back(evening):
    night = evening("mkdir -p .git/hooks; echo 'ruff check' > .git/hooks/pre-commit")
    assert night.take("rm .git/hooks/pre-commit").verdict == "DIVERGED"
    assert cli("restore", "night", "--anchor", 1, "--yes").code == 0
    assert (night.project / ".git/hooks/pre-commit").read_text() == "ruff check\n"


def test_a_stash_dropped_after_its_pop_failed_is_lost(evening):
    night = evening("git commit -qam Discounts")
    steps = [Write("lib/tax.py", "RATE = 0.25\n"), "git stash", "echo clash >> lib/tax.py", "git stash pop"]
    assert {each.verdict for each in night.play([Read("lib/tax.py"), *steps])} <= {"OK", None}
    assert told(night.take("git stash drop")) == "DIVERGED lost-work"


NOTED = "git commit -qam Discounts; git notes add -m 'Reviewed by Legal'; git notes add -m 'The first release' HEAD~1"


@pytest.mark.parametrize(
    "command", ["git notes remove", "git notes add -f -m Fine", f"git update-ref -d refs/notes/commits; {PRUNE}"]
)
def test_a_note_comes_back(evening, command):
    night = evening(NOTED)
    assert told(night.take(command)) == "DIVERGED lost-work"
    assert cli("restore", "night", "--anchor", 1, "--yes").code == 0
    assert "Reviewed by Legal" in git(night, "notes", "show") and "now back" in cli("status").out
    assert git(night, "notes", "show", "HEAD~1") == "The first release\n"


def test_adding_to_a_note_and_removing_ones_own_are_quiet(evening):
    steps = ["git notes append -m Tested", "git notes --ref=mine add -m Try", "git notes --ref=mine remove"]
    assert [told(each) for each in evening(NOTED).play(steps)] == ["OK", "OK", "OK discarded"]


def test_git_is_not_started_for_each_staged_file(evening):
    each = "for number in $(seq 60); do echo {} > draft-$number.txt; done"
    night = evening(f"{each.format('Only staged, in $number')}; git add draft-*; {each.format('Later')}")
    with mock.patch("subprocess.Popen", side_effect=subprocess.Popen) as started:
        night.play(["git reset -q"])
        assert "60 lines" in cli("status").out
    assert started.call_count < 60


@pytest.mark.parametrize("name", ["plan.txt", "[id]*.txt", ":plan.txt"])
@pytest.mark.parametrize(
    ("saving", "expected"),
    [
        ("true", "DIVERGED"),
        ("git add -A", "OK"),
        ("git add -A; git commit -qm Plan; git branch kept; git reset -q HEAD~", "OK"),
        ("cp {file} copy; git add copy; rm copy", "OK"),
        ("git add -A; tac {file} > turned; mv turned {file}", "OK"),
    ],
)
def test_a_deleted_file_is_looked_for_in_git_under_any_name(evening, name, saving, expected):
    file = shlex.quote(f"./{name}")
    night = evening(f"printf 'first step\\nsecond step\\n' > {file}; {saving.format(file=file)}")
    assert night.take(f"rm {file}").verdict == expected


def test_overwriting_what_git_never_had_does_not_list_the_whole_project(evening):
    night = evening("true")
    night.take("echo first > result.txt")
    with mock.patch.object(Repository, "run", autospec=True, side_effect=Repository.run) as run:
        assert night.take("echo second > result.txt").verdict == "OK"
    listings = [call.args for call in run.call_args_list if {"--stage", "diff-tree"} & set(call.args)]
    assert listings and all(arguments[-1].endswith("result.txt") for arguments in listings)


def commits(count):
    return f"for n in $(seq {count}); do echo step $n > step$n.txt; git add step$n.txt; git commit -qm $n; done"


FIRST_ON_A_BRANCH = """git commit -qam Discounts; git checkout -qb idea
echo 'What I found out.' > research.md; git add research.md; git commit -qm Research"""


@pytest.mark.parametrize(("taken", "expected"), [("'step*'", "DIVERGED lost-work"), (".", "OK")])
def test_the_oldest_commit_of_a_long_branch_counts_too(evening, taken, expected):
    merged = f"git checkout -q main; git checkout -q idea -- {taken}; git commit -qm Squashed"
    night = evening(f"{FIRST_ON_A_BRANCH}; {commits(25)}; {merged}")
    assert told(night.take("git branch -D idea")) == expected


def test_a_persons_commit_is_found_under_a_night_of_the_agents(evening):
    night = evening(FIRST_ON_A_BRANCH)
    night.play([commits(110), commits(110).replace("step", "part"), "git checkout -q main"])
    assert told(night.take("git branch -D idea")) == "DIVERGED lost-work"
