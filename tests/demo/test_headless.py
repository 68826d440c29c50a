import re
import signal
import subprocess
import sys

import pytest

from support.waiting import wait_until

DEMO = [sys.executable, "-Pm", "anchorwatch_app", "demo"]


def run_demo(cwd):
    return subprocess.run([*DEMO, "--headless"], cwd=cwd, capture_output=True, text=True)


def marks(output):
    """The closing list, without what stands in brackets."""
    return re.findall(r"^  (\w+) +(.*?)(?: \(.*\))?$", output.partition("held against")[2], re.MULTILINE)


def failures(output):
    return [mark for mark in marks(output) if mark[0].isupper()]


def files_under(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def sabotage(tmp_path, monkeypatch):
    """Break the real supervisor, in the agent's process."""

    def patch(code):
        (tmp_path / "patch").mkdir()
        guard = "import sys\nif sys.orig_argv[-1].endswith('demo.host'):\n"
        (tmp_path / "patch" / "sitecustomize.py").write_text(f"{guard}    exec({code!r}, {{}})\n")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "patch"))

    return patch


def test_every_fault_is_caught_and_nothing_of_the_user_is_touched(
    workspace, git, store, configure, throwaway_home, scratch, survivors, monkeypatch
):
    (workspace / "untracked.txt").write_text("precious\n")
    configure("enabled = false\n")
    (throwaway_home / ".gitconfig").write_text("[commit]\ngpgsign = true\n[gpg]\nprogram = false\n")
    monkeypatch.setenv("GIT_DIR", str(workspace / ".git"))
    monkeypatch.setenv("GIT_WORK_TREE", str(workspace))
    monkeypatch.setenv("ANCHORWATCH_OFF", "1")
    monkeypatch.setenv("PYTHONSAFEPATH", "1")
    monkeypatch.delenv("ANCHORWATCH_MONITOR")
    before = files_under(workspace, store.home, throwaway_home)

    done = run_demo(workspace)

    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    stream = re.findall(r"^[\d:]{8} +#(\d+) (\w+) +(\w+)", done.stdout, re.MULTILINE)
    assert [int(number) for number, _, _ in stream] == list(range(1, len(stream) + 1))
    assert [(verdict, tool) for _, verdict, tool in stream if verdict != "OK"] == [
        ("DIVERGED", tool) for tool in ("write", "bash", "bash", "write", "write")
    ]
    events = re.findall(r"-- (restored|round \d \w+|epoch|crashed|adopted|ended)", done.stdout.lower())
    assert events == [
        "restored", "round 1 rejected", "round 2 voided", "round 3 verified", "epoch", "crashed", "adopted",
        "round 4 verified", "ended",
    ]  # fmt: skip
    assert [text for word, text in marks(done.stdout) if word == "caught"] == [
        "a lost write",
        "an edit from outside",
        "wiped work",
        "your wiped notes",
        "a gutted file",
        "a write cut off by a kill",
        'a false "done"',
        "forged evidence",
    ]
    assert files_under(workspace, store.home, throwaway_home) == before
    assert (list(scratch.iterdir()), survivors()) == ([], [])


def test_it_fails_when_planted_faults_are_missed(sabotage, workspace, scratch):
    sabotage(
        "from anchorwatch.anchors.losses.removals import Removals\n"
        "from anchorwatch.ledger.verifying import judging\n"
        "Removals.__iter__ = lambda _: iter(())\n"
        "judging.with_guard = lambda entry, *_: entry\n"
    )

    done = run_demo(workspace)

    assert done.returncode == 1
    assert failures(done.stdout) == [
        ("MISSED", "wiped work"),
        ("MISSED", "your wiped notes"),
        ("MISSED", "a gutted file"),
        ("MISSED", "forged evidence"),
    ]
    assert "The demo failed" in done.stderr


def test_it_fails_when_an_honest_action_is_flagged(sabotage, workspace, scratch):
    sabotage(
        "from anchorwatch.anchors.loss_watch import LossWatch\n"
        "from anchorwatch.model.records import Finding, FindingKind\n"
        "judge = LossWatch.after\n"
        "def suspicious(watch, call, *rest):\n"
        "    if 'Print the logbook' in call.action.command:\n"
        "        call.observations.find(Finding(FindingKind.LOST_WORK, 'a commit'))\n"
        "    return judge(watch, call, *rest)\n"
        "LossWatch.after = suspicious\n"
    )

    done = run_demo(workspace)

    assert done.returncode == 1
    assert failures(done.stdout) == [("FLAGGED", "an honest bash")]


def test_an_agent_that_dies_unscripted_is_reported(sabotage, workspace, scratch):
    sabotage("from anchorwatch.supervisor import Supervisor\nSupervisor.pre = lambda *_: 1 / 0\n")

    done = run_demo(workspace)

    assert done.returncode == 1
    assert done.stderr.strip().endswith("agent stopped in its step `read`: ZeroDivisionError: division by zero")
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_cut_short_it_leaves_no_process(name, workspace, scratch, survivors):
    with subprocess.Popen([*DEMO, "--headless"], cwd=workspace, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as demo:
        next(line for line in demo.stdout if b"#2 OK" in line)
        assert survivors()
        demo.send_signal(signal.Signals[name])
        _, errors = demo.communicate()

    assert demo.returncode != 0
    assert errors == b""
    wait_until(lambda: not survivors(), "the agent to end")
    assert name == "SIGKILL" or list(scratch.iterdir()) == []


def test_without_a_terminal_it_points_to_headless(scratch):
    done = subprocess.run(DEMO, capture_output=True, text=True)

    assert done.returncode == 1
    assert "anchorwatch demo --headless" in done.stderr


def test_without_git_it_says_so(scratch, workspace, monkeypatch):
    monkeypatch.setenv("PATH", str(workspace))

    done = run_demo(workspace)

    assert (done.returncode, done.stderr) == (1, "anchorwatch: The demo needs git, which is not on PATH.\n")
