"""Stalls, loops, fruitless sessions and what a session leaves behind, under the real supervisor."""

import socket
import subprocess
import sys

import pytest

from anchorwatch import Action
from anchorwatch.model.clock import now_ms
from support.hooked_rig import ANCHORWATCH
from support.states import alerts_due, becomes, entry_of
from support.waiting import wait_until


def run_for_ever(night, tmp_path, code):
    """Begin a call whose command, a child of the session's owner, never ends."""
    (script := tmp_path / "job.py").write_text(f"import os, time\n{code}\n")
    night.prompt().begin(Action.shell("python job.py"))
    night.spawn(f"{sys.executable} {script}")


def test_a_hung_command_is_a_stall_that_names_it(agent, store, configure, tmp_path):
    configure("[alerts]\nstall_after = 1\n")
    run_for_ever(agent(), tmp_path, "time.sleep(600)")
    assert "python job.py" in becomes(store, "one", "stalled").attention.reasons[0]
    assert alerts_due(store) == ["stall"]


@pytest.mark.parametrize(
    "work",
    [
        "pass",
        "os.write(2, b'.'); time.sleep(0.1)",
        "os.rename(*sorted('ab', key=os.path.exists)[::-1]); time.sleep(0.37)",
    ],
    ids=["computing", "printing", "changing-files"],
)
def test_a_command_that_is_at_work_keeps_showing_it(agent, store, configure, tmp_path, work):
    configure("[alerts]\nstall_after = 1\n")
    run_for_ever(agent(), tmp_path, f"open('a', 'w')\nwhile True: {work}")
    for _ in range(2):
        since = now_ms() + 1200
        wait_until(lambda: entry_of(store, "one").summary.busy_at > since)  # noqa: B023


def test_a_server_that_is_merely_up_hides_no_stall_and_is_listed_once_the_session_is_over(agent, store, configure):
    configure("[alerts]\nstall_after = 1\n")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    night = agent().prompt().leave_running(f"{sys.executable} -m http.server --bind 127.0.0.1 {port}")
    wait_until(night.left[0].net_connections)
    becomes(store, "one", "stalled")
    night.turn_end().end()
    for command in (["status"], ["check", "one"], ["report", "one"]):
        assert f"listening on {port}" in subprocess.run([*ANCHORWATCH, *command], capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    ("versions", "activity"),
    [("ABABAB", "looping"), ("ABCABCA", "looping"), ("ABACAD", "working"), ("ABCDEF", "working")],
)
def test_a_file_that_keeps_returning_to_earlier_contents_is_a_loop(agent, store, versions, activity):
    night = agent().prompt()
    for version in versions:
        night.write("a.py", f"value = '{version}'\n").run("date +%N; false")
    assert entry_of(store, "one").attention.activity == activity


@pytest.mark.parametrize(("second", "activity"), [("echo same", "looping"), ("date +%N", "working")])
def test_a_cycle_of_calls_with_the_same_results_is_a_loop(agent, store, second, activity):
    night = agent().prompt()
    for _ in range(5):
        night.run("echo one").run(second).read("a.py")
    assert entry_of(store, "one").attention.activity == activity


@pytest.mark.parametrize("step", [lambda night: night.compact(), lambda night: night.prompt().turn_end()])
def test_going_on_for_long_with_nothing_to_show_needs_the_operator(agent, store, configure, step):
    configure("[alerts]\nfruitless_turns = 4\nfruitless_epochs = 4\n")
    night = agent().prompt()
    for number in range(6):
        step(night.write("a.py", str(number)) if number % 3 == 0 else night)
    assert not entry_of(store, "one").attention.needs_operator
    step(night)
    assert "no change and nothing verified" in entry_of(store, "one").attention.reasons[0]
    assert alerts_due(store) == ["loop"]


def test_a_wait_ends_when_the_approved_command_starts(agent, store):
    night = agent().prompt()
    night.begin(Action.shell("sleep 600"))
    night.wait("May it run?")
    assert entry_of(store, "one").attention.activity == "waiting"
    night.spawn("sleep 600")
    becomes(store, "one", "working")
