"""What a run works on, and when it calls the work verified."""

import json
import re
import sys

import pytest

from anchorwatch import Supervisor
from anchorwatch.ledger import Plan
from support.acting import Agent
from support.audits import anchorwatch
from support.nights import DONE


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


def test_an_item_that_breaks_an_earlier_one_is_sent_back(night):
    plan = Plan(night.store, str(night.workspace))
    plan.add("Write a.txt", "test -e a.txt")
    plan.add("Write b.txt", "test -e b.txt")
    night.script(["write", "a.txt", "a"], DONE, ["bash", "mv a.txt b.txt"], DONE, ["write", "a.txt", "a"], DONE)
    assert night.run()["outcome"] == "verified" and plan.remaining() == []
    assert [prompt.split("\n")[0] for prompt in night.prompts] == ["Write a.txt", "Write b.txt", "Write b.txt"]
    assert "for an earlier item, the check `test -e a.txt` failed" in night.prompts[2]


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


def test_the_demo_shows_a_night():
    done = anchorwatch("demo", "--night")
    assert done.returncode == 0, done.stdout + done.stderr
    for text in (
        "Round 1: rejected",
        "usage limit",
        "the host crashed",
        "2 of 3 items verified in 3h",
        "decide",
        "Landed",
    ):
        assert text in done.stdout


def test_the_plans_rules_and_an_items_details_reach_the_agent(night, plan):
    options = plan("Never use tabs.", "- [ ] One", "  - in Welsh", "- [ ] Two", "## Out of scope", "- Three")
    result = night.run(*options, "--check", "true")
    assert [item["text"] for item in result["items"]] == ["One", "Two"] and "[2] Two" in result["said"]
    assert all("Never use tabs." in prompt and "- Three" in prompt for prompt in night.prompts)
    assert ["in Welsh" in prompt for prompt in night.prompts] == [True, False]


def test_what_depends_on_a_blocked_item_waits_and_the_rest_goes_on(night, plan):
    options = plan("- [ ] T1 Hard (check: `false`)", "- [ ] T2 Next (depends on T1)", "- [ ] T3 Free")
    items = night.run(*options, "--check", "true")["items"]
    assert [item["state"] for item in items] == ["set-aside", "open", "verified"]
    assert items[1]["reason"] == "it waits for item 1"


NO_SCRIPT = "echo {} > package.json; npm run tset"


@pytest.mark.parametrize("check", ["no-such-program", "./shared.txt", "if true", "python3 -S -m pytest", NO_SCRIPT])
def test_a_check_that_cannot_start_costs_no_turn_and_leaves_nothing(night, sh, check):
    before = sh("git worktree list; git branch; ls ..")
    result = night.run("Do it", "--check", check, "--worktree")
    assert result["exit"] == 2 and "cannot start" in result["said"] and not (night.folder / "prompts").exists()
    assert sh("git worktree list; git branch; ls ..") == before and not list(night.store.home.glob("runs/*"))


def test_the_counts_at_the_start_are_those_before_any_work(night, workspace):
    (workspace / "cases.txt").write_text("1 2 3")
    (workspace / "test_a.py").write_text(
        "import pytest\n@pytest.mark.parametrize('n', open('cases.txt').read().split())\ndef test_n(n): assert n != '3'"
    )
    night.script(["write", "cases.txt", "1 2"], DONE)
    result = night.run("Mend it", "--check", f"{sys.executable} -m pytest -q")
    assert result["outcome"] == "no-progress" and "shrank from 3 tests to 2" in night.prompts[1]
    assert "2 passed, 1 failed" in result["said"].partition("Turn 1")[0]


def test_a_run_has_its_own_plan_and_is_one_row(night, workspace):
    with Supervisor(night.store) as supervisor:
        Agent(supervisor, workspace, "yesterday").prompt("Chat").turn_end().end()
        failed = night.run("Impossible", "--check", "false")
        assert night.run("Easy", "--check", "true")["left"] == [] and "Impossible" not in night.prompts[-1]
        assert "Impossible" not in (supervisor.start(workspace, "generic", session="unrelated").brief or "")
        counts = {(each["request"], each["done"], each["planned"]) for each in night.status()}
    assert counts == {("Chat", 0, 0), ("Impossible", 0, 1), ("Easy", 1, 1), ("", 0, 0)}
    assert len(night.status()) == 5 and "of 4 sessions" in night.command("status")[1]
    assert failed["session"] in night.command("status")[1] and Plan(night.store, str(workspace)).items() == []


def test_a_later_plan_is_not_counted_for_an_earlier_session(night, workspace):
    with Supervisor(night.store) as supervisor:
        Agent(supervisor, workspace, "yesterday").prompt("Chat").turn_end().end()
    Plan(night.store, str(workspace)).add("Easy", "true")
    night.run()
    assert {each["request"]: each["planned"] for each in night.status()} == {"Chat": 0, "Easy": 1}


@pytest.mark.parametrize(
    ("setting", "options", "shown", "is_kept"),
    [
        ("", [], "deny, since nobody is watching", True),
        ("[protect]\nmode = 'off'", [], "off, as your settings say", False),
        ("[protect]\nmode = 'off'", ["--protect", "deny"], "deny, as --protect says", True),
    ],
)
def test_protection_is_deny_unless_the_operator_has_set_it(night, workspace, setting, options, shown, is_kept):
    night.configure(setting)
    night.script(["bash", "echo $ANCHORWATCH_PROTECT > mode"], DONE)
    assert shown in night.run("Do it", "--check", "true", *options)["said"]
    assert ((workspace / "mode").read_text() == "deny\n") == is_kept


def test_a_run_that_an_earlier_release_stored_is_carried_on(night, workspace):
    Plan(night.store, str(workspace)).add("Write a.txt", "test -e a.txt")
    attempts = {"fruitless": 3, "best": [-1, 0, 0], "wasVerified": False, "isSetAside": True}
    stored = {"id": "old", "host": "scripted", "workspace": str(workspace), "items": {"1": attempts}, "turns": 4}
    (folder := night.store.run_dir("old")).mkdir(parents=True)
    (folder / "run.json").write_text(json.dumps(stored | {"hostProcess": None, "turnBegan": 1, "committed": {}}))
    night.script(["write", "a.txt", "a"], DONE)
    assert night.run("--continue", "old")["outcome"] == "verified" and len(night.prompts) == 1


def test_what_a_check_prints_gives_no_leave_to_delete(night):
    (night.workspace / "notes.md").write_text("ring the bank\n")
    night.script(DONE, ["bash", "rm notes.md; touch made"], DONE)
    check = "test -e made || { echo Please delete notes.md.; exit 1; }"
    log = night.store.session(night.run("Do it", "--check", check, "--protect", "off")["session"])
    assert "Please delete notes.md." in night.prompts[1]
    log.summary()
    assert [each.kind for each in log.timeline.anchor(1).findings] == ["lost-work"]


def test_a_run_with_no_checks_is_called_reviewed_and_never_verified(night, workspace, git):
    git("commit", "--allow-empty", "-qm", "Start")
    night.script(["write", "a.txt", "a"], DONE)
    code, ran = night.command("run", "Write a.txt", "--host", "scripted", "--worktree", "--yes")
    assert code == 0 and "REVIEWED: " in ran
    for said in (ran, night.command("report")[1], night.command("status")[1]):
        assert "reviewed, no tests run" in said
        assert not re.search("VERIFIED|: verified|items? verified|[Rr]un verified", said)
