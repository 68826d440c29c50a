"""Protection over submodules and patches, with the real command as the judge; and a git that cannot answer."""

import os
import shutil
import subprocess

import pytest

from anchorwatch import Action, Outcome
from anchorwatch.model.timeline_events import EventKind
from support.worker import told

WORK = "".join(f"the operator's unsaved line {number}\n" for number in range(5))
SETUP = """
export GIT_ALLOW_PROTOCOL=file
for name in deep part; do git init -q ../$name; seq 30 > ../$name/code.txt; git -C ../$name add .; done
git -C ../deep commit -qm Start; git -C ../part submodule -q add ../deep deep; git -C ../part commit -qm Start
mkdir lib; seq 30 > lib/code.txt; git submodule -q add ../part part; git add .; git commit -qm Start
git submodule -q update --init --recursive
git config alias.co checkout; git config alias.wipe '!git co --'; git config alias.round round
"""
LINES = {
    "part/code.txt": [
        "git submodule update --force",
        "git submodule update --init -f -- part",
        "git submodule update --init --recursive",
        "git reset --hard --recurse-submodules",
        "git reset --hard",
        "git checkout -f --recurse-submodules main",
        "git checkout --recurse-submodules main",
        "git restore --recurse-submodules .",
        "git restore --recurse-submodules lib",
        "git submodule foreach git reset --hard",
        "git submodule foreach 'git status; git checkout -- .'",
        "git submodule foreach git status",
        "git -c submodule.recurse reset --hard",
        "git -c submodule.recurse=no reset --hard",
        "export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=Submodule.Recurse GIT_CONFIG_VALUE_0=on; git reset --hard",
        "git config submodule.recurse true && git reset --hard",
        "git config submodule.recurse true && git -c submodule.recurse=false reset --hard",
        "git -c alias.fresh='submodule update -f' fresh",
    ],
    "part/deep/code.txt": [
        "git submodule update --force --recursive",
        "git submodule foreach --recursive git reset --hard",
        "git submodule foreach git reset --hard",
    ],
    "lib/code.txt": [
        "git diff | git apply -R",
        "git diff -R HEAD -- lib | git apply",
        "cd lib && git diff -U1 | cat | git apply --reverse -",
        "git diff | patch -R -p1",
        "git diff | git apply -R --check",
        "git diff | git apply -R --exclude='lib/*'",
        "git diff | git apply",
        "git read-tree -u --reset HEAD",
        "git checkout-index -f -a",
        "git co -- lib",
        "git co -b other",
        "cd part && git -C .. wipe lib",
        "git round",
        "git -c alias.status='reset --hard' -c alias.add='reset --hard' add -n .",
    ],
}


def shell(line, folder):
    return subprocess.run(["bash", "-c", line], cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)


@pytest.fixture
def decide(supervisor, configure, git, workspace):
    assert shell(f"set -e{SETUP}", workspace).returncode == 0
    configure('deadline = 60\n[protect]\nmode = "deny"\n')

    def decision(line):
        decided = supervisor.decide("night", "call", Action.shell(line))
        supervisor.post("night", "call", Outcome("refused"))
        return decided.decision

    return decision


@pytest.mark.parametrize("path", LINES)
def test_a_line_is_held_if_running_it_loses_the_work(path, decide, start, workspace, tmp_path):
    with (workspace / path).open("a") as file:
        file.write(WORK)
    start()
    held, losing = [], []
    for number, line in enumerate(LINES[path]):
        copy = shutil.copytree(workspace, tmp_path / f"copy-{number}")
        shell(line, copy)
        losing += [line] if WORK not in (copy / path).read_text() else []
        held += [line] if decide(line) == "deny" else []
    assert held == losing and 0 < len(held) < len(LINES[path])


def test_the_setting_that_recurses_counts_and_clean_submodules_are_let_through(decide, start, git, workspace):
    git("config", "submodule.recurse", "true")
    start()
    assert {decide(line) for lines in LINES.values() for line in lines} == {"allow"}
    (workspace / "part/code.txt").write_text(WORK)
    assert decide("git reset --hard") == "deny"
    assert decide("git reset --hard --no-recurse-submodules") == "allow"


@pytest.mark.parametrize("trouble", ["settings", "index", "missing"])
def test_when_git_cannot_answer_that_is_a_gap(trouble, agent, workspace, configure, monkeypatch, tmp_path):
    assert told(agent.bash("git show no-such-commit; git branch one")) == "OK"
    if trouble == "missing":
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/bash").symlink_to(shutil.which("bash"))
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    else:
        (workspace / ".git" / {"settings": "config", "index": "index"}[trouble]).write_text("[damaged" * 10)
    (workspace / ".git/refs/heads/one").unlink()
    configure('deadline = 60\n[protect]\nmode = "deny"\n')
    for _ in range(2):
        judgement = agent.bash("git reset --hard")
        assert told(judgement) == "UNCHECKED gap" and "git could not answer" in judgement.findings[0].message


@pytest.mark.parametrize(("written", "decision", "is_told"), [("denny", "deny", True), ("OFF", "allow", False)])
def test_a_mistyped_mode_in_the_environment_protects_and_is_told(written, decision, is_told, start, workspace):
    (workspace / "notes.txt").write_text(WORK)
    agent = start(env=os.environ | {"ANCHORWATCH_PROTECT": written})
    assert agent.supervisor.decide("night", "call", Action.shell("rm notes.txt")).decision == decision
    assert any(written in each.text for each in agent.log.timeline.events(EventKind.NOTICE)) == is_told
