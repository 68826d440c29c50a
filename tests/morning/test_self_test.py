"""`doctor --self-test` passes where anchorwatch works, fails where it does not, and touches nothing of the user's."""

import os
import tempfile

from anchorwatch.workspace.watching.hints import Hints
from anchorwatch.workspace.watching.inotify import InotifyWatcher
from support.mornings import cli

PARTS = ("watcher", "loss", "names", "protection", "crash")


def levels(ran):
    return {each["subject"]: each["level"] for each in ran.json if each["subject"] in PARTS}


def test_it_passes_and_leaves_nothing(tmp_path, workspace, monkeypatch):
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    monkeypatch.setenv("ANCHORWATCH_OFF", "1")
    monkeypatch.setenv("GIT_DIR", str(workspace))
    monkeypatch.chdir(workspace)
    before, variables = set(tmp_path.rglob("*")), dict(os.environ)
    ran = cli("doctor", "--self-test", "--json")
    assert (ran.code, levels(ran)) == (0, dict.fromkeys(PARTS, "ok")), ran.out
    assert set(tmp_path.rglob("*")) == before and dict(os.environ) == variables


def test_it_fails_on_a_machine_whose_watcher_is_deaf_and_whose_processes_change(monkeypatch):
    monkeypatch.setattr(InotifyWatcher, "poll", lambda _: Hints())
    monkeypatch.setattr("anchorwatch.workspace.processes.boot_id", lambda: "another boot")
    ran = cli("doctor", "--self-test", "--json")
    assert ran.code == 1
    assert {"watcher", "loss", "crash"} <= {part for part, level in levels(ran).items() if level == "problem"}
