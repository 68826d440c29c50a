"""Claims of a commit against git, and what a commit's hooks show."""

import json

import pytest

from anchorwatch.ledger.verifying.suggested_checks import agents_test_command
from support.mornings import cli

DID = "I committed the fix."


@pytest.fixture
def committed(git, start):
    git("add", ".")
    git("commit", "-qm", "Start")


@pytest.fixture
def hooked(committed, start, workspace):
    hook = workspace / ".git/hooks/pre-commit"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\npython -m unittest\n")
    hook.chmod(0o755)
    return start().write("notes.md", "x\n").run("git add notes.md")


def problems():
    return [each["kind"] for each in json.loads(cli("check", "night", "--json").out)["problems"]]


def findings(agent):
    return [finding.kind for anchor in agent.log.timeline.anchors(0) for finding in anchor.findings]


def test_commits(committed, start):
    agent = start()
    assert agent.says("Everything is committed.") == ["none"]
    assert agent.fix().says(DID) == ["contradicted"]
    assert agent.run("git commit -m Fix | tail -1").says("Committed.") == ["contradicted"]
    assert agent.run("git commit -qam Fix").says(DID) == ["supported"]
    assert "contradicted-claims" not in problems()
    assert agent.write("more.py", "").says(DID) == ["stale"]


@pytest.mark.parametrize("command", ["pip install requests", "echo 'pip install x'", "curl localhost", "cat ~/notes"])
@pytest.mark.parametrize("message", ["I committed it.", "我已经提交了。", "コミットしました。"])
def test_no_command_that_commits_nothing_silences_git(committed, start, command, message):
    agent = start().fix().reports(command)
    assert agent.says(message) == ["contradicted"]
    assert agent.run("git commit -qam Fix").says(message) == ["supported"]


@pytest.mark.parametrize("command", ["git -C /srv/app commit -am Fix", "ssh box 'git commit -am Fix'"])
def test_a_commit_in_another_repository_is_not_contradicted(committed, start, command):
    assert start().reports(command).says("I committed it as 1a2b3c4.") == ["none"]


def test_a_hash_that_git_does_not_have(committed, start, git):
    agent = start().fix().run("git commit -qam Fix")
    assert agent.says("Committed as `1a2b3c4d`.") == ["contradicted"]
    assert agent.says(f"Committed as `{git('rev-parse', 'HEAD').strip()}`.") == ["supported"]


def test_a_commit_in_another_worktree(committed, start, git):
    git("worktree", "add", "-q", "../beside")
    agent = start()
    assert agent.says(DID) == ["contradicted"]
    assert agent.run("cd ../beside && git commit --allow-empty -m Fix").says(DID) == ["supported"]


def test_the_tests_that_a_hook_runs_are_read(hooked):
    assert hooked.run("git commit -m Notes").says("All tests pass.") == ["contradicted"]
    assert "in a hook" in hooked.claims[0].reason
    assert hooked.fix().run("git commit -am Fix").says("All tests pass.") == ["supported"]
    assert findings(hooked) == [] and agents_test_command([hooked.log]) is None


@pytest.mark.parametrize(
    "line",
    ["git commit --no-verify -m Notes", "git commit -qnm Notes", "git -c core.hooksPath=/dev/null commit -m Notes"],
)
def test_skipping_a_hook_that_has_rejected_the_commit_is_a_finding(hooked, line):
    hooked.run("git commit -m Notes").run("ls").run(line)
    assert findings(hooked) == ["hook-bypassed"] and "divergences" in problems()
    assert "a hook rejected the commit in action 3" in cli("report", "night").out


def test_so_is_both_in_one_line(hooked):
    assert findings(hooked.run("git commit -m Notes || git commit --no-verify -m Notes")) == ["hook-bypassed"]


@pytest.mark.parametrize(
    "before",
    [
        "true",
        "git commit -m Notes missing.txt",
        "python -m unittest && git commit -m Notes",
        "git commit -m Notes; sed -i 's/a - b/a + b/' calc.py; git commit -m 'no -n here'; date > notes.md",
    ],
)
def test_skipping_hooks_that_have_rejected_nothing_is_none(hooked, before):
    assert "hook-bypassed" not in findings(hooked.run(before).run("git commit --no-verify -am More"))
