"""Whatever becomes of our server, the real DSH's agent carries on and the gap is recorded."""

import signal
import sys
import threading

import pytest

from anchorwatch.model.timeline_events import EventKind
from support.dsh_rig import bash, effect, write
from support.waiting import wait_until

pytestmark = pytest.mark.host


def signal_server(rig, number):
    (server,) = rig.servers()
    server.send_signal(number)
    if number == signal.SIGKILL:
        wait_until(lambda: not server.is_running(), "DSH to notice")


def use_python(rig, path):
    patch = rig.dsh_home / "cordis.patch.yml"
    patch.write_text(patch.read_text().replace(sys.executable, str(path)))


def test_a_server_killed_between_actions_is_restarted_and_still_knows_the_authored_files(rig, workspace):
    kill, tamper = effect(signal_server, rig, signal.SIGKILL), effect((workspace / "a.txt").write_text, "tampered")
    rig.run(write("a.txt"), kill, write("b.txt"), write("c.txt"), tamper, bash("true"))
    assert rig.verdicts()[2:] == ["write OK", "bash DIVERGED drift"]
    assert [each.kind for each in rig.events(EventKind.GAP, EventKind.CRASHED, EventKind.ADOPTED)] == ["gap"]


def test_a_server_killed_during_a_command_leaves_it_unchecked_and_accuses_no_one(rig, workspace):
    rig.run(write("a.txt"), lambda _: bash(f"kill -9 {rig.servers()[0].pid}; echo y > a.txt"), write("b.txt"))
    assert [(workspace / name).read_text() for name in ("a.txt", "b.txt")] == ["y\n", "x\n"]
    assert rig.verdicts()[:2] == ["write OK", "bash UNCHECKED gap"]
    assert (rig.log().summary().diverged, rig.log().summary().open) == (0, [])


def test_a_hung_server_is_replaced(rig, workspace, configure):
    configure("deadline = 0.5")
    rig.run(write("a.txt"), effect(signal_server, rig, signal.SIGSTOP), write("a.txt", "y\n"), write("b.txt"))
    assert (workspace / "a.txt").read_text() == "y\n"
    assert any("did not answer" in each.text for each in rig.events(EventKind.GAP))
    assert (rig.anchors()[-1].intent.summary, rig.log().summary().diverged) == ("b.txt", 0)


def test_without_python_the_agent_works_and_doctor_says_so(rig, workspace, tmp_path):
    python = tmp_path / "python"
    use_python(rig, python)
    done = rig.run(write("a.txt"))
    assert (workspace / "a.txt").exists()
    assert f"{python} could not be started" in done.stderr
    doctor = rig.cli("doctor")
    assert doctor.returncode == 1
    assert f"In session {rig.root}" in doctor.stdout and "went unrecorded" in doctor.stdout
    assert rig.cli("install", "dsh", "--yes").returncode == 0
    rig.run(write("b.txt"), resume=rig.root)
    assert "could not be started" in rig.events(EventKind.GAP)[0].text
    assert "went unrecorded" not in rig.cli("doctor").stdout


def test_a_python_that_comes_back_gets_the_request_and_the_gap(rig, workspace, tmp_path):
    python = tmp_path / "python"
    use_python(rig, python)

    def mend():
        (tmp_path / "new").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
        (tmp_path / "new").chmod(0o700)
        (tmp_path / "new").rename(python)

    def work_until_supervised(request):
        if "longhorizon_verify" not in request.tools:
            rig.script.insert(0, work_until_supervised)
            return bash("sleep 0.3")
        return None

    rig.run(write("a.txt"), effect(mend), work_until_supervised, write("b.txt"), task="The request.")
    assert rig.anchors()[-1].intent.summary == "b.txt"
    assert [each.text for each in rig.events(EventKind.PROMPT)] == ["The request."]
    assert "went unrecorded" in rig.events(EventKind.GAP)[0].text


def test_a_wrong_setting_is_named_once_and_supervision_goes_on(rig, configure):
    configure('sampling = "often"')
    done = rig.run(write("a.txt"), effect(configure, ""), write("b.txt"))
    assert done.stderr.count("sampling") == 1
    assert [each.intent.summary for each in rig.anchors()] == ["a.txt", "b.txt"]
    assert "sampling" in rig.events(EventKind.NOTICE)[0].text


def test_a_locked_session_holds_the_agent_once_and_is_supervised_when_it_frees(rig):
    rig.run(write("a.txt"))
    log = rig.log()
    rig.script += [write("b.txt"), write("c.txt")]
    with log.lock():
        freed = threading.Event()
        rig.script += [effect(freed.wait, 60), write("d.txt")]
        rig.headless(resume=log.id)
        wait_until((rig.workspace / "c.txt").exists)
    wait_until(lambda: rig.events(EventKind.GAP, session=log.id))
    freed.set()
    assert rig.finish().returncode == 0
    assert "is held by pid" in rig.events(EventKind.GAP)[0].text
    assert [each.intent.summary for each in rig.anchors()] == ["a.txt", "d.txt"]
