"""`anchorwatch land`"""

from pathlib import Path

import pytest

from support.nights import DONE

CHECK = "test ! -e theirs || test -e truce || test ! -e new.txt || { echo they clash; false; }"


@pytest.fixture
def done(night, sh):
    """A run that has added new.txt and changed line 5 of shared.txt."""
    night.script(["write", "new.txt", "new\n"], ["edit", "shared.txt", "line 5", "five"], DONE)
    result = night.run("Do it", "--check", CHECK, "--worktree")
    assert result["outcome"] == "verified", result["said"]
    return result


def everything(sh):
    return sh("git rev-parse HEAD; git status --short --ignored; git diff HEAD; git stash list; cat *.txt")


def test_it_merges_around_unsaved_work_tidies_up_and_never_pushes(night, done, git, sh):
    assert "anchorwatch land" in night.command("status")[1]
    sh("git init -q --bare ../remote; git remote add origin ../remote; git config merge.autoStash true")
    sh("echo later > later.txt; git add later.txt; git commit -qm Later; echo mine >> later.txt; echo mine > notes.txt")
    sh("echo staged > staged.txt; git add staged.txt")
    landed = night.land()
    assert (landed["exit"], landed["outcome"], landed["commit"]) == (0, "landed", git("rev-parse", "HEAD").strip())
    assert git("status", "--short") == " M later.txt\nA  staged.txt\n?? notes.txt\n" and sh("cat new.txt") == "new\n"
    assert (
        not Path(done["workspace"]).exists() and git("branch", "-a") == "* main\n" and git("ls-remote", "origin") == ""
    )
    assert night.land(done["session"])["outcome"] == "nothing-to-land"
    assert "landed" in night.command("status")[1] and "✓ Do it" in night.command("report", done["session"])[1]


@pytest.mark.parametrize(
    ("arrange", "cause"),
    [
        ("echo mine >> shared.txt", "unsaved work in shared.txt"),
        ("echo mine > new.txt", "unsaved work in new.txt"),
        ("echo mine > new.txt; echo new.txt >> .git/info/exclude", "unsaved work in new.txt"),
        ("git bisect start", "a bisect is in progress"),
        ("git commit -q --amend -m Reworded", "commits that are not the run's"),
    ],
)
def test_it_refuses_and_changes_nothing(night, done, sh, arrange, cause):
    sh(arrange)
    before, refusal = everything(sh), night.land()
    assert refusal["exit"] == 1 and cause in refusal["said"] and everything(sh) == before


@pytest.mark.parametrize(
    ("arrange", "outcome", "mend", "told"),
    [
        ("sed -i 's/line 5/cinq/' shared.txt", "conflict", "sed -i '/^[<=>]/d' shared.txt", "markers in shared.txt"),
        ("touch theirs", "checks-failed", "touch truce", "they clash"),
    ],
)
def test_what_cannot_be_merged_goes_back_to_an_agent(night, done, git, sh, arrange, outcome, mend, told):
    sh(f"{arrange}; git add .; git commit -qm Theirs")
    night.script(["bash", mend], DONE)
    before, first = everything(sh), night.land()
    assert (first["exit"], first["outcome"], first["sentBack"]) == (1, outcome, True), first["said"]
    night.wait_for_its_end()
    assert told in night.prompts[1].partition("Nobody is watching")[2] and everything(sh) == before
    assert night.land()["outcome"] == "landed" and sh(f"{CHECK} && echo passes") == "passes\n"
    assert "five" in sh("cat shared.txt") and "Theirs" in git("log", "--format=%s")
    report = night.command("report", done["session"])[1]
    assert "1 of 1 item verified" in report and "Merge main" not in report and "\\`" not in report


def test_discarding_shows_what_is_lost_and_keeps_all_work_on_branches(night, done, git):
    Path(done["workspace"], "thought.txt").write_text("an afterthought\n")
    Path(done["workspace"], "only.local").write_text("only here\n")
    code, printed = night.command("land", "--discard")
    assert code == 1 and "only.local" in printed and "thought.txt" not in printed and Path(done["workspace"]).exists()
    kept = night.land("--discard")["kept"]
    assert not Path(done["workspace"]).exists() and len(git("worktree", "list").splitlines()) == 1
    assert kept[0] == done["branch"] and git("show", f"{kept[1]}:thought.txt") == "an afterthought\n"
    assert night.land()["outcome"] == "landed"


def test_a_worktree_that_holds_an_only_copy_stays(night, done):
    Path(done["workspace"], "only.local").write_text("only here\n")
    assert night.land()["outcome"] == "landed" and Path(done["workspace"], "only.local").exists()


def test_with_no_branch_it_says_why(night, sh):
    assert "No run has had a worktree" in night.land()["said"]
    assert "your own folder" in night.land(night.run("Do it", "--check", "true")["session"])["said"]


@pytest.fixture
def tools(night, tmp_path):
    """A folder with the check's program, which only the evening's terminal has on its PATH."""
    (folder := tmp_path / "kit" / "bin").mkdir(parents=True)
    (folder / "judge").write_text('#!/bin/sh\ntest -d "$KIT_HOME"\n')
    (folder / "judge").chmod(0o755)
    night.env |= {"PATH": f"{folder}:{night.env['PATH']}", "KIT_HOME": str(folder.parent), "KIT_KEY": "hunter2"}
    return folder


def test_the_morning_may_be_in_another_terminal(night, tools, sh):
    night.script(["finish", "Should it be new or old?"])
    asked = night.run("Do it", "--check", "judge", "--worktree")
    night.env["PATH"] = night.env["PATH"].partition(":")[2]
    del night.env["KIT_HOME"]
    night.script(["write", "new.txt", "new\n"], DONE)
    assert night.command("say", asked["session"], "New")[0] == 0
    night.wait_for_its_end()
    assert night.land()["outcome"] == "landed" and sh("cat new.txt") == "new\n"
    assert all("hunter2" not in each.read_text() for each in night.store.home.glob("runs/*/run.json"))


def test_a_check_that_cannot_start_is_not_given_to_the_agent(night, tools, sh):
    night.script(["write", "new.txt", "new\n"], DONE)
    night.run("Do it", "--check", "judge", "--worktree")
    (tools / "judge").unlink()
    landed = night.land()
    assert (landed["outcome"], landed["sentBack"]) == ("checks-failed", False) and "not found" in landed["said"]
    refused = night.run("More", "--check", "sh -c 'judge; code=$?; echo A new version is out; exit $code'")
    assert refused["exit"] == 2 and "judge: not found" in refused["said"]


def test_after_landing_bisect_still_finds_the_action_and_the_others_say_where_the_work_is(night, done, sh):
    assert "not landed" in night.command("status")[1]
    assert night.land()["outcome"] == "landed" and "not landed" not in night.command("status")[1]
    before = everything(sh)
    code, printed = night.command("bisect", "--check", "grep -q 'line 5' shared.txt", "--yes", "--unconfined")
    assert code == 0 and "after action #2" in printed and "anchorwatch undo" not in printed, printed
    for command in (["undo", 2, "--yes"], ["restore", "--at", "20 min ago"], ["restore", "--prompt", 1]):
        code, printed = night.command(*command)
        assert code == 1 and "git revert" in printed and "Move it back" not in printed
    assert "nothing left to do" in night.run("--continue", "last")["said"]
    assert everything(sh) == before and not Path(done["workspace"]).exists()
    assert "prompt 1: Do it\n" in night.command("blame", "new.txt")[1]


def test_the_start_names_the_unsaved_work_that_the_worktree_lacks(night, sh):
    sh("echo mine >> shared.txt; echo 'X = 1' > helper.py; echo '- [ ] Do it' > PLAN.md; echo x > a.local")
    printed = night.command("run", "--plan", "PLAN.md", "--check", "true", "--worktree")[1]
    assert "without your unsaved work in shared.txt, helper.py." in printed


def test_a_run_that_waits_for_an_answer_is_listed_as_asking(night, sh):
    night.script(["finish", "Should it be new or old?"])
    night.run("Do it", "--check", "true", "--worktree")
    assert "run: asking" in night.command("status")[1]


def test_a_discarded_run_needs_nobody_until_it_is_carried_on(night, sh):
    night.script(["write", "new.txt", "new\n"], DONE, ["finish", "Should it be new or old?"])
    sh("printf -- '- [ ] One\\n- [ ] Two\\n' > PLAN.md")
    night.run("--plan", "PLAN.md", "--check", "true", "--worktree")
    assert night.land("--discard")["outcome"] == "discarded"
    shown = night.command("status")[1]
    assert "None of 1 session" in shown and "Nothing: you discarded it" in shown and "not landed" not in shown
    night.script(["write", "two.txt", "new\n"], DONE)
    assert night.command("say", "New")[0] == 0
    night.wait_for_its_end()
    assert "anchorwatch land" in night.command("status")[1]


def test_the_start_warns_of_items_that_were_landed_and_never_ticked(night, sh):
    night.script(["write", "new.txt", "new\n"], DONE)
    sh("echo '- [ ] One' > PLAN.md")
    night.run(*(options := ("--plan", "PLAN.md", "--check", "true", "--worktree")))
    sh("printf -- '- [ ] Two\\n- [ ] One\\n' > PLAN.md")
    assert "already committed" not in night.command("run", *options)[1]
    assert night.land()["outcome"] == "landed"
    assert "already committed [2]." in night.command("run", *options)[1]
