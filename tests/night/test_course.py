"""What a run works on, and when it calls the work verified."""

import pytest

from anchorwatch.ledger import Plan
from support.audits import anchorwatch
from support.nights import DONE, soak


def test_an_agent_that_only_says_done_gets_one_fresh_session_and_no_more(night):
    result = night.run("Write a.txt", "--check", "test -e a.txt")
    assert (result["exit"], result["outcome"], result["left"]) == (1, "no-progress", ["[1] Write a.txt"])
    assert "`test -e a.txt` failed" in result["reason"]
    assert len(night.prompts) == 4 and len(night.store.sessions_in(str(night.workspace))) == 2
    assert "not done yet" not in night.prompts[0] and "test -e a.txt" in night.prompts[1].partition("not done yet")[2]


def test_a_blocked_item_is_set_aside_and_the_others_go_on(night):
    plan = Plan(night.store, str(night.workspace))
    plan.add("Impossible", "false")
    plan.add("Write b.txt", "test -e b.txt")
    night.script(*[DONE] * 4, ["write", "b.txt", "b"], DONE)
    result = night.run()
    assert (result["outcome"], result["left"]) == ("no-progress", ["[1] Impossible"])


def test_a_later_item_that_breaks_an_earlier_one_is_found_out(night):
    plan = Plan(night.store, str(night.workspace))
    plan.add("Write a.txt", "test -e a.txt")
    plan.add("Write b.txt", "test -e b.txt")
    night.script(["write", "a.txt", "a"], DONE, ["bash", "mv a.txt b.txt"], DONE, ["write", "a.txt", "a"], DONE)
    assert night.run()["outcome"] == "verified"
    assert [prompt.split("\n")[0] for prompt in night.prompts] == ["Write a.txt", "Write b.txt", "Write a.txt"]


def test_checks_that_pass_because_a_test_was_deleted_are_not_verified(night, workspace):
    (workspace / "test_a.py").write_text("def test_one():\n    assert 1\n\n\ndef test_two():\n    assert 0\n")
    night.script(["write", "test_a.py", "def test_one():\n    assert 1\n"], DONE)
    result = night.run("Mend it", "--check", "! grep -q 'assert 0' test_a.py")
    assert (result["exit"], result["outcome"]) == (1, "no-progress")
    assert "test_two" in night.prompts[1]


def test_a_commit_leaves_out_the_operators_unsaved_work(night, workspace, git):
    lines = [f"{number}\n" for number in range(20)]
    (workspace / "shared.txt").write_text("".join(lines))
    git("add", ".")
    git("commit", "-qm", "Begin")
    (workspace / "shared.txt").write_text("".join(["mine\n", *lines[1:]]))
    (workspace / "notes.txt").write_text("mine\n")
    night.script(["edit", "shared.txt", "19", "theirs"], ["write", "new.txt", "new\n"], DONE)
    assert night.run("Do the work", "--check", "true", "--commit")["outcome"] == "verified"
    assert git("log", "--format=%s").splitlines() == ["Do the work", "Begin"]
    assert git("show", "HEAD:shared.txt") == "".join([*lines[:19], "theirs\n"])
    assert git("status", "--short").splitlines() == [" M shared.txt", "?? notes.txt"]


def test_a_commit_that_a_hook_refuses_is_in_the_summary(night, workspace, git):
    (hook := workspace / ".git/hooks/pre-commit").write_text("#!/bin/sh\necho not today; exit 1\n")
    hook.chmod(0o755)
    night.script(["write", "a.txt", "a"], DONE)
    assert "not committed: git commit failed: not today" in night.run("Do it", "--check", "true", "--commit")["reason"]


def test_a_worktree_leaves_the_operators_tree_alone(night, workspace, git):
    git("commit", "-qm", "Begin", "--allow-empty")
    night.script(["write", "a.txt", "a"], DONE)
    result = night.run("Write a.txt", "--check", "test -e a.txt", "--worktree", "--commit")
    assert result["outcome"] == "verified" and result["workspace"] in git("worktree", "list")
    assert not (workspace / "a.txt").exists() and "Write a.txt" in git("log", "--all", "--format=%s")


@pytest.mark.parametrize("seed", range(4))
def test_a_night_of_random_trouble_breaks_no_rule(tmp_path, seed):
    assert soak(seed, tmp_path)[2] == []


def test_the_demo_shows_a_night():
    done = anchorwatch("demo", "--night")
    assert done.returncode == 0, done.stdout + done.stderr
    for text in ("Round 1: rejected", "usage limit", "the host crashed", "Committed.", "2 of 2 items verified in 3h"):
        assert text in done.stdout
