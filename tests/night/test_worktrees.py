"""`run --worktree`: a branch with a commit for each verified item, each of which passes on a fresh checkout."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support.nights import DONE
from support.projects import editable_project, npm_workspace


def subjects(git, result):
    return git("log", "--format=%s", "--reverse", f"main..{result['branch']}").splitlines()


def files_of(git, commit):
    return set(git("ls-tree", "-r", "--name-only", commit).split()) - {".gitignore", "shared.txt", "PLAN.md"}


def test_each_item_is_one_commit_with_its_box_ticked(night, git, sh, plan, workspace):
    options = plan("- [ ] One", "- [ ] Two")
    sh("echo mine > notes.txt; echo mine >> shared.txt")
    own_commits = "git add -A && git commit -qm wip && git checkout -q anchorwatch/tonight-s-work && touch c"
    night.script(
        ["write", "a", "a"],
        DONE,
        ["write", "b", "b"],
        ["bash", own_commits.replace("git checkout -q", "git checkout -qB")],
        DONE,
    )
    result = night.run(*options, "--check", "touch made-by-the-check", "--worktree")
    assert (result["outcome"], result["branch"]) == ("verified", "anchorwatch/tonight-s-work"), result["said"]
    assert result["workspace"] == f"{workspace}-tonight-s-work" and result["workspace"] in result["said"]
    assert subjects(git, result) == ["One", "Two"]
    first, second = (item["commit"] for item in result["items"])
    assert (files_of(git, first), files_of(git, second)) == ({"a"}, {"a", "b", "c"})
    assert [git("show", f"{each}:PLAN.md").count("[x]") for each in (first, second)] == [1, 2]
    assert git("-C", result["workspace"], "branch", "--show-current").strip() == result["branch"]
    assert git("status", "--short") == " M shared.txt\n?? notes.txt\n"


@pytest.mark.parametrize("make", [editable_project, npm_workspace])
def test_a_check_sees_the_worktrees_code_and_not_the_main_checkouts(night, workspace, sh, git, make):
    project = make(workspace)
    night.script(["write", project.source, project.broken], DONE, ["write", project.source, project.changed], DONE)
    result = night.run("Change it", "--check", project.check, "--worktree")
    assert (result["outcome"], len(night.prompts)) == ("verified", 2), result["said"]
    assert git("show", "--format=", "--name-only", result["branch"]).split() == [project.source]


@pytest.mark.parametrize("where", [["--worktree"], ["--commit"]])
def test_what_passes_only_with_a_file_that_git_ignores_goes_back(night, git, sh, where):
    night.script(["write", "code.local", "x"], DONE, ["write", "code.py", "x"], DONE)
    result = night.run("Write it", "--check", "ls code.*", *where)
    assert result["outcome"] == "verified" and "code.local (git ignores it)" in night.prompts[1], result["said"]
    assert files_of(git, result["items"][0]["commit"]) == {"code.py"}


def test_a_commit_that_leans_on_the_operators_unsaved_work_is_not_made(night, git, sh):
    sh("echo mine > helper.txt")
    night.script(["write", "code.py", "x"], DONE)
    result = night.run("Write it", "--check", "cat code.py helper.txt", "--commit", "--max-turns", 1)
    assert result["left"] and "on a fresh checkout" in result["said"] and git("log", "--format=%s") == "Begin\n"


def test_a_check_that_finds_its_own_way_to_the_main_checkout_is_found_out(night, workspace, sh, tmp_path):
    if subprocess.call(["unshare", "-rm", "true"]):
        pytest.skip("This system has no private mounts.")
    (tmp_path / "where").write_text(f"{workspace}/shared.txt")
    night.script(["write", "shared.txt", "broken"], DONE)
    result = night.run("Break it", "--check", f"grep -q line $(cat {tmp_path}/where)", "--worktree", "--max-turns", 1)
    assert result["left"] and "on a fresh checkout" in result["said"]


def test_ignored_files_are_brought_as_copies_and_never_committed(night, git, sh, workspace):
    sh("mkdir ignored; echo data > ignored/rows; echo key > app.local")
    night.script(["bash", "echo more >> ignored/rows; : > .gitignore; git add -f app.local"], DONE)
    result = night.run("Do it", "--check", "cat ignored/rows app.local", "--worktree", "--protect", "off")
    assert result["outcome"] == "verified" and files_of(git, result["branch"]) == set()
    assert (workspace / "ignored/rows").read_text() == "data\n"


@pytest.mark.parametrize(
    ("setup", "expected"), [([], {"node_modules"}), (["--setup", "touch made.local"], {"made.local"})]
)
def test_worktreeinclude_and_setup(night, sh, setup, expected):
    sh("mkdir -p ignored/a node_modules/m; touch ignored/a/yes ignored/no a.local b.local node_modules/m/index.js")
    sh("printf '\\357\\273\\277a.local\\r\\nignored/a/yes\\r\\n' > .worktreeinclude")
    result = night.run("Do it", "--check", f"ls a.local ignored/a/yes {' '.join(expected)}", "--worktree", *setup)
    there = {path.name for path in Path(result["workspace"]).iterdir()} - {".git", ".gitignore", "shared.txt"}
    assert result["outcome"] == "verified" and there == {"a.local", "ignored", *expected}
    assert not Path(result["workspace"], "ignored/no").exists()


def test_a_setup_that_fails_starts_nothing(night, sh):
    result = night.run("Do it", "--worktree", "--setup", "echo no network; false")
    assert result["exit"] == 2 and "no network" in result["said"] and sh("git branch") == "* main\n"


def test_a_hooks_refusal_goes_to_the_agent_whose_own_message_is_then_used(night, git, sh, workspace):
    (hook := workspace / ".git/hooks/commit-msg").write_text(
        "#!/bin/sh\ngrep -q ^feat: $1 || { echo say feat; exit 1; }"
    )
    hook.chmod(0o755)
    night.script(["write", "a", "a"], DONE, ["bash", "git add a && git commit -qm 'feat: add a'"], DONE)
    result = night.run("Do it", "--check", "true", "--worktree")
    assert subjects(git, result) == ["feat: add a"] and "say feat" in night.prompts[1]


def test_a_worktree_that_was_deleted_is_made_again_and_the_operators_commit_is_built_on(night, git, sh, plan):
    night.script(["write", "a", "a"], DONE, ["write", "b", "b"], DONE)
    first = night.run(*plan("- [ ] One", "- [ ] Two"), "--check", "true", "--worktree", "--max-turns", 1)
    sh(f"cd {first['workspace']} && touch fix && git add fix && git commit -qm Fix")
    shutil.rmtree(first["workspace"])
    result = night.run("--continue", first["session"], "--max-turns", 5)
    assert subjects(git, result) == ["One", "Fix", "Two"], result["said"]


def test_the_markdown_report_is_a_pull_requests_body(night, git, plan):
    options = plan("- [ ] One in `a_b.py`", "- [ ] Two")
    asking = ["finish", "The wall is damp.\n\nRed or blue?"]
    night.script(["write", "a.txt", "a\n"], ["finish", "I wrote a.txt. I doubt the encoding."], asking)
    result = night.run(*options, "--check", "test -e a.txt", "--worktree")
    body = night.command("report", result["session"])[1]
    assert body == Path(result["report"]).with_suffix(".md").read_text() and body.startswith("# Tonight's work\n")
    assert "The wall is damp.\n\nRed or blue?" in body and "✓ One in `a_b.py`" in body
    for text in ("Not done: Two", "a.txt", "+1", "doubt the encoding", "test -e a.txt"):
        assert text in body
    for ours in ("Nobody is watching", "anchor", "Epoch", "Round", result["session"], result["workspace"]):
        assert ours not in body
