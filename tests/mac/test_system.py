"""Processes, folders and syncs, as macOS has them."""

import os
import socket
import subprocess
import sys
import tempfile

import psutil
import pytest
from harm.evening import Person, Write

from anchorwatch import Action
from anchorwatch.model.platform import device_of
from anchorwatch.workspace.holds import SMALL, hold
from anchorwatch.workspace.processes import identify, is_alive
from support.mornings import cli
from support.waiting import wait_until
from support.worker import told

stand_ins = sys.modules.get("mac.stand_ins")
only_stood_in = pytest.mark.skipif(not stand_ins, reason="it asks the stand-in")


@pytest.fixture
def bystander():
    started = []
    yield lambda *command, **options: started.append(subprocess.Popen(command, **options)) or started[-1]
    for process in started:
        process.kill()
        process.wait()


@only_stood_in
def test_a_process_is_the_same_after_sleep(monkeypatch):
    monkeypatch.setattr(stand_ins, "_FALLS_ASLEEP_AT", float("inf"))
    known, created = identify(os.getpid()), psutil.Process().create_time()
    monkeypatch.setattr(stand_ins, "_FALLS_ASLEEP_AT", 0)
    assert psutil.Process().create_time() != created and is_alive(known)


def test_a_loss_is_told_beside_a_process_that_hides_its_words(evening, bystander):
    night = evening()
    night.supervisor.pre("night", 1, Action.shell("pkill -0 nothing-of-this-name; rm todo.txt"))
    bystander("secretive", "60", executable="sleep", cwd=night.project)
    (night.project / "todo.txt").unlink()
    assert told(night.supervisor.post("night", 1)) == "DIVERGED lost-work"


def test_a_kill_by_port_is_noticed(evening, bystander):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server, port = bystander("sleep", "60", pass_fds=[listener.fileno()]), listener.getsockname()[1]
    night = evening()
    night.supervisor.pre("night", 1, Action.shell(f"lsof -ti:{port} | xargs kill"))
    server.kill()
    server.wait()
    assert told(night.supervisor.post("night", 1)) == "DIVERGED foreign-kill"


def test_a_terminal_that_was_opened_later_is_known(bystander):
    psutil.Process().terminal()
    ours, theirs = os.openpty()
    device = os.ttyname(theirs)
    opening = f"import os, time; os.open({device!r}, os.O_RDWR); time.sleep(60)"
    process = bystander(sys.executable, "-S", "-c", opening, start_new_session=True)
    wait_until(lambda: device_of(process.pid) == device)
    os.close(ours)
    os.close(theirs)


def test_deleting_the_workspace_is_a_loss(evening):
    night = evening()
    assert "lost-work" in told(night.take("cd ..; rm -rf project"))
    night.restore_last()
    assert (night.project / "todo.txt").exists()


def test_moving_it_is_not(evening):
    night = evening()
    night.take(Person("mv ../project ../renamed"))
    night.supervisor.pre("night", 1, Action.shell("true"))
    assert "lost-work" not in told(night.supervisor.post("night", 1))
    assert "renamed" in cli("status").out


def test_finders_file_during_a_write_is_no_collateral(evening, monkeypatch):
    night = evening()
    perform = night.perform
    monkeypatch.setattr(night, "perform", lambda step: perform(Write("lib/.DS_Store", "icons")) and perform(step))
    assert told(night.take(Write("new.py", "a = 1\n"))) == "OK"


@only_stood_in
def test_the_drive_is_flushed_before_a_command_may_run(evening):
    night = evening()
    stand_ins.full_syncs.clear()
    night.supervisor.pre("night", 1, Action.shell("rm todo.txt"))
    assert any("journal" in path for path in stand_ins.full_syncs)


def test_a_held_file_is_cloned_and_so_outlasts_an_overwrite(workspace, tmp_path):
    (file := workspace / "take.wav").write_bytes(content := os.urandom(2 * SMALL))
    held = hold(str(file), file.stat(), tmp_path / "store")
    file.write_bytes(b"")
    with held.reading() as stream:
        assert stream.read() == content and held.is_intact


def test_the_self_test_passes(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    ran = cli("doctor", "--self-test")
    assert ran.code == 0 and "ignores case" in ran.out and "Under zsh" in ran.out, ran.out
