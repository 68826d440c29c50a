"""`diff` shows what the agent wrote, wherever it lies, and nothing that git brought."""

import json
import subprocess

import pytest

from anchorwatch import Action
from support.mornings import cli

CART = "".join(f"line {number}\n" for number in range(40))
FIX = "sed -i.bak 's/line 3$/fixed/' cart.py && rm cart.py.bak"
ONLY_THE_FIX = [("cart.py", 1, 1)]


@pytest.fixture
def agent(start, git, workspace, tmp_path, monkeypatch):
    """A teammate has pushed a new file, and a change to the end of cart.py."""
    (workspace / "cart.py").write_text(CART)
    setup = f"""
        git config user.name test; git config user.email test@example.invalid; git checkout -qb main
        git add .; git commit -qm Start; git clone -q --bare . {tmp_path}/origin
        git remote add origin {tmp_path}/origin; git checkout -qb mate
        echo mate >> cart.py; seq 100 > theirs.txt; git add .; git commit -qm Theirs; git push -q origin mate:main
        git checkout -q main; git branch -qD mate
    """
    subprocess.run(["sh", "-ec", setup], cwd=workspace, check=True)
    monkeypatch.chdir(workspace)
    return start()


def shown():
    ran = cli("diff", "--json")
    found = json.loads(ran.out)
    assert not found["omitted"] and not any(each["mixed"] for each in found["files"]), found
    return [(each["path"], each["added"], each["removed"]) for each in found["files"]]


PULL = "git pull -q --rebase origin main"


@pytest.mark.parametrize(
    "commands",
    [
        [PULL, FIX],
        [f"{PULL} && {FIX}"],
        [f"{PULL} && {FIX} && git commit -qam Fix"],
        [FIX, "git commit -qam Fix", PULL],
        [FIX, "git commit -qam Fix", "git pull -q --no-rebase --no-edit origin main"],
        [FIX, "git stash -q && git pull -q origin main && git stash pop -q"],
        [FIX, "git stash -q", PULL, "git stash pop -q"],
        [FIX, "git stash -q"],
        [FIX, "git checkout -qb fix && git commit -qam Fix", "git checkout -q main", PULL],
        [f"git checkout -qb fix && {FIX} && git commit -qam Fix && git checkout -q main"],
        [FIX, "git commit -qam Fix && git branch fix && git reset -q --hard HEAD~"],
        [FIX, "git commit -qam Fix", "git merge --squash origin/main", "git commit -qm Squashed"],
        [FIX, "git commit -qam Fix", "git cherry-pick origin/main"],
        [FIX, "git commit -qam Fix", "git merge --squash origin/main && git commit -qm Squashed"],
        [FIX, "git commit -qam Fix", "git cherry-pick -n origin/main && git commit -qm Picked"],
        ["git checkout origin/main -- cart.py theirs.txt", FIX],
        ["git restore --source=origin/main .", FIX],
        [FIX, "git show origin/main:theirs.txt > theirs.txt"],
        [FIX, "git clone -q ../origin vendor/copy"],
        [f"git diff origin/main; {FIX}"],
        [f"git checkout -qb fix && {FIX} && git commit -qam Fix && git push -q origin fix"],
        [FIX, "git checkout -qb fix && git commit -qam Fix", "git checkout -q main", "git checkout fix -- cart.py"],
        ["git worktree add -q ../side", f"cd ../side && {FIX}"],
        [f"git worktree add -q ../side && cd ../side && {FIX}"],
        [f"git worktree add -q .trees/a && cd .trees/a && {FIX} && git commit -qam Fix"],
        [
            "git worktree add -q ../side",
            f"cd ../side && {FIX} && git commit -qam Fix",
            "git merge -q side",
            "git worktree remove ../side",
        ],
        ["git worktree add -q ../side", f"cd ../side && {FIX} && git commit -qam Fix", "git worktree remove ../side"],
    ],
    ids=" | ".join,
)
def test_a_one_line_fix_shows_as_that(agent, commands):
    for command in commands:
        agent.run(command)
    assert shown() == ONLY_THE_FIX
    assert "1 file" in cli("status", ".").out


@pytest.mark.parametrize(
    "commands",
    [
        [PULL],
        [PULL, "git reset -q --hard ORIG_HEAD"],
        [FIX, "git checkout -q cart.py"],
        [FIX, "git commit -qam Fix", "git reset -q --hard HEAD~"],
        [FIX, "git commit -qam Fix", "git revert --no-edit HEAD"],
        [FIX, "git commit -qam Fix", "git reset -q --hard origin/main"],
        [FIX, "git checkout origin/main -- cart.py"],
        ["git checkout origin/main -- .", "git reset -q --hard"],
        ["git merge --no-ff --no-commit origin/main", "git merge --abort"],
        ["git clone -q ../origin vendor/copy", "rm -rf vendor"],
    ],
    ids=" | ".join,
)
def test_work_that_is_nowhere_does_not_show(agent, commands):
    for command in commands:
        agent.run(command)
    assert shown() == []
    assert not any(line["session"] for line in json.loads(cli("blame", "cart.py", "--json").out))


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        ([PULL, "git revert --no-edit HEAD"], [("cart.py", 0, 1), ("theirs.txt", 0, 100)]),
        ([PULL, "git checkout HEAD~ -- cart.py"], [("cart.py", 0, 1)]),
        ([PULL, "sed -i.bak /mate/d cart.py", FIX], [("cart.py", 1, 2)]),
        (["git worktree add -q ../side", "cd ../side && rm cart.py"], [("cart.py", 0, 40)]),
    ],
)
def test_taking_out_what_a_commit_had_is_work(agent, commands, expected):
    for command in commands:
        agent.run(command)
    assert shown() == expected


def test_what_git_brought_is_named_and_nobody_is_blamed_for_it(agent):
    agent.run("git checkout origin/main -- .").run(FIX)
    assert "not shown: 1 file that git brought: theirs.txt" in cli("diff").err
    assert [each["text"] for each in json.loads(cli("blame", "cart.py", "--json").out) if each["session"]] == ["fixed"]


def test_a_line_that_was_discarded_and_came_back_keeps_its_writer(agent, start):
    agent.run(FIX).run("git commit -qam Fix").end()
    start("later").run("echo broken > cart.py").run("git checkout -q cart.py")
    written = [each for each in json.loads(cli("blame", "cart.py", "--json").out) if each["session"]]
    assert [(each["text"], each["session"] == "later") for each in written] == [("fixed", False)]


def test_its_branches_commits_and_pushes_are_named(agent):
    agent.run(PULL).run(f"git checkout -qb fix && {FIX} && git commit -qam Frist")
    agent.run("git commit -q --amend -m 'Fix the cart' && git push -q origin fix && git checkout -q main")
    assert "1 commit on fix; pushed to origin/fix" in cli("status", "last").out
    report = cli("report").out
    assert "Fix the cart" in report and "Frist" not in report.partition("## Commits")[2].partition("##")[0]


def test_a_commit_that_a_person_makes_during_a_build_is_not_named(agent, git):
    call = agent.begin(Action.shell("make"))
    git("commit", "-q", "--allow-empty", "-m", "Mine")
    agent.finish(call, exit_code=0)
    assert "commit" not in cli("status", ".").out


@pytest.mark.parametrize("how", ["merge", "rebase", "-c merge.conflictStyle=diff3 merge"])
def test_of_a_settled_conflict_only_the_agents_lines_show(agent, how):
    agent.run(FIX).run("echo agent >> cart.py; git commit -qam Fix").run(f"git {how} origin/main")
    agent.run("grep -v '^[<=>|]' cart.py > settled; mv settled cart.py")
    agent.run("git add -A; git commit -qm Settled; git rebase --continue")
    assert shown() == [("cart.py", 2, 1)]
    assert "+mate" not in cli("diff").out
