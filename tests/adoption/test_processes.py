"""What a session left running. Only processes that these tests started are ever signalled."""

import subprocess
import sys

import pytest
from msgspec.structs import replace

from anchorwatch.model.actions import Action
from anchorwatch.model.clock import now_ms
from anchorwatch.model.records import Intent, Post, Pre, Verdict
from anchorwatch.session import adoption
from anchorwatch.workspace.processes import identify
from support.mornings import cli
from support.waiting import wait_until

WAITING = "print(flush=True); input()"
SERVER = "import socket; s = socket.create_server(('127.0.0.1', 0)); print(s.getsockname()[1], flush=True); input()"
STUBBORN = f"import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN); {WAITING}"
PARENT = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {WAITING!r}])"


@pytest.fixture
def spawn(workspace):
    """A process that has printed its first line, and that ends when its stdin closes."""
    started = []

    def start(code=WAITING, cwd=workspace):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        started.append(process := subprocess.Popen([sys.executable, "-c", code], cwd=cwd, text=True, **pipes))
        process.said = process.stdout.readline().strip()
        return process

    yield start
    for process in started:
        process.communicate()


def left_by(agent, *identities):
    log = agent().crash()
    anchor = log.open_anchor(Intent("", "ok", "bash", summary="npm run dev &"), Pre(now_ms()))
    log.close_anchor(anchor, Post(now_ms(), "ok", processes=identities), Verdict.OK)
    return log


def test_the_list_has_command_ports_memory_and_the_action(agent, spawn):
    server = spawn(SERVER)
    left_by(agent, identify(server.pid))

    (found,) = cli("processes", "night", "--json").json

    assert (found["pid"], found["ports"], found["anchor"]) == (server.pid, [int(server.said)], 1)
    assert "create_server" in found["command"] and found["memory"] > 1_000_000
    assert f"ports {server.said}" in cli("processes", "night").out and found["action"] == "bash npm run dev &"
    assert f"listening on {server.said}" in agent().started.brief
    assert server.poll() is None


def test_only_confirmed_processes_are_stopped_and_the_agent_is_told(agent, spawn, monkeypatch, tmp_path):
    chosen, spared = spawn(), spawn()
    left_by(agent, identify(chosen.pid), identify(spared.pid))
    (tmp_path / "answer").write_text("\n")
    with (tmp_path / "answer").open() as answer:
        monkeypatch.setattr(sys, "stdin", answer)
        assert cli("processes", "night", "--stop").code == 1
    assert chosen.poll() is None

    assert cli("processes", "night", chosen.pid, "--stop", "--yes").code == 0

    assert (chosen.wait(), spared.poll()) == (-15, None)
    brief = agent().started.brief
    assert f"the operator stopped\n- pid {chosen.pid}" in brief and f"still running\n- pid {spared.pid}" in brief


def test_a_process_that_ignores_the_request_is_killed(agent, spawn):
    stubborn = spawn(STUBBORN)
    log = left_by(agent, identify(stubborn.pid))

    stopped = adoption.stop_processes(log, adoption.left_processes(log), grace=0.1)

    assert [each.pid for each in stopped] == [stubborn.pid] and stubborn.wait() == -9


def test_children_are_listed_and_stopped_with_their_parent(agent, spawn):
    log = left_by(agent, identify(spawn(PARENT).pid))
    family = adoption.left_processes(log)

    assert len(family) == 2
    assert adoption.stop_processes(log, family) == family
    assert [identify(each.pid) for each in family] == [None, None]


def test_an_unrelated_process_that_holds_a_recorded_pid_is_never_signalled(agent, spawn):
    stranger = spawn()
    identity = identify(stranger.pid)
    log = left_by(agent, replace(identity, started=identity.started - 1))

    assert cli("processes", "night", "--stop", "--yes", "--json").json == []
    assert "Nothing was signalled" in cli("processes", "night", stranger.pid, "--stop", "--yes").err
    assert adoption.assess(log).processes == ()
    assert stranger.poll() is None


def test_a_pid_that_passed_to_a_stranger_after_the_list_was_shown_is_not_signalled(agent, spawn):
    stranger = spawn()
    log = left_by(agent, identify(stranger.pid))
    (shown,) = adoption.left_processes(log)

    assert adoption.stop_processes(log, [replace(shown, started=shown.started - 1)], grace=0.1) == []
    assert stranger.poll() is None and not log.timeline.events("stopped")


def test_a_command_that_outlived_its_host_is_found_before_and_after_adopting(agent, spawn, tmp_path):
    night = agent()
    night.begin(Action.shell(WAITING))
    survivor = spawn()
    spawn(cwd=tmp_path)
    spawn(SERVER)
    log = night.crash()

    assert [each.pid for each in adoption.adopt(log).processes] == [survivor.pid]
    assert [each.pid for each in adoption.left_processes(agent("heir").log)] == [survivor.pid]
    survivor.kill()
    wait_until(lambda: not adoption.left_processes(log))
