"""`run --commit` commits the agent's work alone, or says why not. Git is the judge."""

import pytest

from support.nights import DONE, LINES
from support.waiting import wait_until

PRIVATE = "a private remark of the operator\n"
NEW = ["write", "new.txt", "new\n"]


def work(night, *steps):
    night.script(*steps, DONE)
    result = night.run("Do it", "--check", "true", "--commit")
    assert result["outcome"] == "verified", result
    return result


def add_hook(workspace, name, script):
    (hook := workspace / ".git/hooks" / name).write_text(f"#!/bin/sh\n{script}\n")
    hook.chmod(0o755)


def git_state(workspace):
    files = (path for path in (workspace / ".git").rglob("*") if path.is_file() and "objects" not in path.parts)
    return {path: path.read_bytes() for path in files}


def committed(git):
    return git("show", "--format=", "--name-status", "--no-renames").split()


@pytest.mark.parametrize(
    ("begin", "what"),
    [
        ("git merge --no-commit --no-ff side", "a merge"),
        ("git rebase side", "a rebase"),
        ("git cherry-pick side", "a cherry-pick"),
        ("git revert --no-commit HEAD", "a revert"),
        ("git bisect start", "a bisect"),
        ("git merge --squash side", "conflicts"),
    ],
)
def test_nothing_is_committed_in_the_middle_of_something(night, workspace, sh, begin, what):
    sh("git checkout -qb side && echo side > f && git add f && git commit -qm Side && git checkout -q main")
    sh(f"echo main > f && git add f && git commit -qm Main && {begin}")
    before = git_state(workspace)
    reason = work(night, NEW)["reason"]
    assert "not committed" in reason and what in reason and git_state(workspace) == before


def test_a_submodule_and_a_nested_repository_stay_as_they_are(night, git, sh):
    sh("git init -q ../lib && git -C ../lib commit -qm Lib --allow-empty && git init -q nested")
    sh("git -c protocol.file.allow=always submodule add -q ../lib lib && git commit -qm Lib")
    writes = [["write", path, "x\n"] for path in ("lib/a.txt", "nested/b.txt", "z.local")]
    result = work(night, NEW, *writes)
    assert committed(git) == ["A", "new.txt"] and git("ls-tree", "HEAD", "lib").startswith("160000")
    assert "lib/a.txt, nested/b.txt, z.local" in result["reason"]


@pytest.mark.parametrize("hook", ["git diff --cached --name-only | xargs git add", "git add -A", "git add -u"])
def test_a_hook_that_stages_again_finds_nothing_of_the_operators(night, workspace, git, sh, hook):
    (workspace / "shared.txt").write_text(PRIVATE + LINES)
    sh("echo mine > notes.txt; echo mine > staged.txt; git add staged.txt; mkdir ignored; echo true > ignored/lint")
    add_hook(workspace, "pre-commit", f"sh ignored/lint && {hook}")
    work(night, ["edit", "shared.txt", "line 19", "theirs"])
    assert committed(git) == ["M", "shared.txt"] and PRIVATE not in git("show", "HEAD:shared.txt")
    assert git("status", "--short").splitlines() == [" M shared.txt", "A  staged.txt", "?? notes.txt"]


@pytest.mark.parametrize(
    ("name", "script", "why"),
    [
        ("pre-commit", "echo more >> new.txt; git add new.txt", "changed what was verified: new.txt"),
        ("pre-commit", "git add -f my.local", "changed what was verified: my.local"),
        ("pre-commit", 'test "$(git branch --show-current)" != main || { echo not on main; exit 1; }', "not on main"),
        ("post-commit", "test -e x || { touch x; git add x; git commit -qm More; }", "a commit hook"),
    ],
)
def test_a_hook_that_changes_the_commit_or_refuses_leaves_no_trace(night, workspace, sh, name, script, why):
    sh("echo mine > my.local")
    add_hook(workspace, name, script)
    before = git_state(workspace)
    assert why in work(night, NEW)["reason"]
    assert git_state(workspace) == before and (workspace / "new.txt").read_text() == "new\n"


@pytest.mark.parametrize(
    "command",
    [
        "mv shared.txt moved.txt",
        "git mv shared.txt moved.txt && echo more >> moved.txt",
        "cp shared.txt copy.txt",
        "head -1 shared.txt > part.txt",
        "cat notes.txt >> .gitignore",
        "cp my.local copy.txt",
        "cp ignored/picture copy.bin",
    ],
)
def test_the_operators_unsaved_work_is_not_committed_under_another_name(night, workspace, git, sh, command):
    (workspace / "shared.txt").write_text(PRIVATE + LINES)
    sh("echo private > notes.txt; echo private=1 > my.local; mkdir ignored; printf 'private\\0' > ignored/picture")
    result = work(night, NEW, ["bash", command])
    assert committed(git) == ["A", "new.txt"] and "left uncommitted" in result["reason"]


def test_ordinary_work_is_committed_whole(night, workspace, git, sh):
    sh("mkdir docs; echo a > docs/a; echo b > tool; git add .; git commit -qm More; chmod +x shared.txt")
    (workspace / "scratch.py").write_text("from pathlib import Path\nimport os\nprint(1)\n")
    moves = "cp shared.txt 'c*py.txt'; rm -r docs; echo d > docs; chmod +x tool; ln -s tool link; git add docs"
    program = ["write", "new.py", "from pathlib import Path\nimport os\nprint(2)\n"]
    work(night, ["bash", moves], program, ["edit", "shared.txt", "line 19", "theirs"])
    assert git("status", "--short").splitlines() == [" M shared.txt", "?? scratch.py"]
    assert git("diff", "--summary").split()[:2] == ["mode", "change"] and git("fsck", "--no-dangling") == ""


@pytest.mark.parametrize(
    ("arrange", "is_committed"),
    [
        ("git checkout -q --detach", True),
        ("git config core.autocrlf input; git config core.hooksPath ignored", True),
        ("git config core.worktree $PWD", True),
        ("git config core.worktree $PWD; git config extensions.worktreeConfig true", False),
        ("git sparse-checkout set sub", True),
        ("touch .git/index.lock", False),
    ],
)
def test_a_folder_of_an_unusual_repository(night, workspace, git, sh, arrange, is_committed):
    sh(f"{arrange}; mkdir sub; echo mine >> shared.txt")
    night.workspace = workspace / "sub"
    result = work(night, NEW)
    assert (committed(git) == ["A", "sub/new.txt"]) == is_committed, result["reason"]
    assert git("status", "--short").splitlines() == [" M shared.txt", *([] if is_committed else ["?? sub/"])]


def test_the_first_commit_of_a_repository(night, git):
    work(night, NEW)
    assert git("log", "--format=%s") == "Do it\n" and git("status", "--short") == ""


def test_a_kill_during_a_hook_leaves_the_branch_free(night, workspace, git, sh, tmp_path):
    add_hook(workspace, "pre-commit", f"pwd > {tmp_path}/in; mv {tmp_path}/in {tmp_path}/tree; sleep 600")
    night.script(NEW, DONE)
    process = night.start("Do it", "--check", "true", "--commit")
    wait_until((tmp_path / "tree").exists)
    process.kill()
    wait_until(lambda: not (tmp_path / (tmp_path / "tree").read_text().strip()).exists())
    assert len(git("worktree", "list").splitlines()) == 1 and git("status", "--short") == "?? new.txt\n"
    add_hook(workspace, "pre-commit", "true")
    work(night, ["write", "other.txt", "other\n"])
    assert not (workspace / ".git/anchorwatch-commits").exists()
