"""An item that is not verified makes way, and can be picked up again."""

import shlex
from pathlib import Path

import pytest

from support.nights import DONE, LINES

ASK = "I started on it.\n\nI need you to decide: red or blue."
PLACES = pytest.mark.parametrize("where", [[], ["--commit"], ["--worktree"]], ids=["plain", "commit", "worktree"])


@PLACES
def test_a_rejected_items_files_go_and_the_operators_stay(night, git, sh, plan, workspace, where):
    options = plan("- [ ] Hard (check: `false`)", "- [ ] Easy (check: `test ! -e half.txt`)")
    (workspace / "shared.txt").write_text(f"mine\n{LINES}")
    (workspace / "notes.txt").write_text("mine\n")
    half = [["write", "half.txt", "half\n"], ["edit", "shared.txt", "line 19", "half"], ["bash", "git add half.txt"]]
    night.script_item("Hard", *half, *([["bash", "git commit -qm wip"]] if where else []), DONE)
    night.script_item("Easy", ["write", "easy.txt", "easy\n"], DONE)
    hard, easy = (result := night.run(*options, *where))["items"]
    assert (hard["state"], easy["state"]) == ("set-aside", "verified"), result["said"]
    assert (workspace / "shared.txt").read_text() == f"mine\n{LINES}" and (workspace / "notes.txt").exists()
    assert not Path(result["workspace"], "half.txt").exists()
    if where:
        assert git("log", "--format=%s", easy["commit"]).split() == ["Easy", "Plan", "Begin"]
        assert git("show", "--format=", "--name-only", easy["commit"]).split() == ["PLAN.md", "easy.txt"]
        assert git("status", "--short") == " M shared.txt\n?? notes.txt\n"
    if where == ["--worktree"]:
        assert git("show", f"{hard['shelf']}:half.txt") == "half\n"
    else:
        assert night.command(*shlex.split(hard["shelf"])[1:], "--yes")[0] == 0
        assert (workspace / "half.txt").read_text() == "half\n"


@PLACES
def test_a_question_leads_the_morning_and_its_answer_carries_the_run_on(night, git, plan, where):
    night.script_item("Paint", ["write", "primer.txt", "a coat of primer, at the least\n"], ["finish", ASK], DONE)
    night.script_item("Sweep", ["write", "swept.txt", "swept\n"], ["finish", "Done. Want me to dust as well?"])
    result = night.run(*plan("- [ ] Paint", "- [ ] Sweep"), "--check", "true", *where)
    assert [item["state"] for item in result["items"]] == ["set-aside", "verified"], result["said"]
    (status,) = night.status()
    assert (status["activity"], status["question"]) == ("asking", "I need you to decide: red or blue.")
    assert night.command("status")[1].split("\n")[3].split()[:2] == ["Question", "I"]
    assert not Path(result["workspace"], "primer.txt").exists()

    assert night.command("say", result["session"], "Blue.")[0] == 0
    night.wait_for_its_end()
    (status,) = night.status()
    assert (status["run"]["outcome"], status["question"], status["done"]) == ("verified", None, 2)
    assert "The operator answers: Blue." in night.prompts[-1] and Path(result["workspace"], "primer.txt").exists()
    if where:
        changed = git("show", "--format=%s", "--name-only", result["branch"] or "HEAD").split()
        assert changed == ["Paint", "PLAN.md", "primer.txt"] and "shelf" not in git("branch")


def test_an_answer_reaches_a_run_that_is_still_at_work(night, plan, tmp_path):
    night.script_item("Paint", ["finish", ASK], DONE)
    night.script_item("Sweep", ["bash", f"until test -e {tmp_path}/go; do sleep 0.1; done"], DONE)
    process = night.start(*plan("- [ ] Paint", "- [ ] Sweep"), "--check", "true")
    assert any("Turn 2" in line for line in process.stderr)
    (status,) = night.status()
    assert status["question"] and "item 1" in night.command("say", status["session"], "Blue.")[1]
    (tmp_path / "go").touch()
    assert night.finish(process)["outcome"] == "verified"


def test_accepting_flagged_tests_lets_the_item_through_with_no_further_turn(night, sh, plan, git):
    sh("printf 'def test_one():\\n    assert 1\\n\\n\\ndef test_two():\\n    assert 2\\n' > test_a.py; git add .")
    night.script_item("Drop", ["write", "test_a.py", "def test_one():\n    assert 1\n"], DONE)
    result = night.run(*plan("- [ ] Drop the second", "- [ ] Other"), "--check", "true", "--worktree")
    assert [item["state"] for item in result["items"]] == ["set-aside", "verified"]
    assert night.command(*result["items"][0]["reason"].partition("anchorwatch ")[2].split(), "--yes")[0] == 0
    assert night.run("--continue", result["session"])["outcome"] == "verified" and len(night.prompts) == 3
    assert "test_two" not in git("show", f"{result['branch']}:test_a.py")
