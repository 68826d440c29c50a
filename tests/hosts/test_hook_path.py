"""The hook client and its server, when things go wrong."""

import os
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session import spool
from anchorwatch.store.sessions import Store
from anchorwatch_plugin.hooks import client
from anchorwatch_plugin.hooks.fallback import server_is_running
from anchorwatch_plugin.hosts.registry import find_host
from support.hook_driver import HookDriver
from support.waiting import wait_until


def test_the_client_imports_nothing_that_is_written_in_python(hooks):
    def imported(*arguments):
        command = [sys.executable, "-S", "-I", "-X", "importtime", *arguments]
        event = b'{"session_id": "night", "hook_event_name": "PreCompact"}'
        return {
            line.split()[-1] for line in subprocess.run(command, input=event, capture_output=True).stderr.splitlines()
        }

    hooks.send("SessionStart")
    assert imported(client.__file__, "claude-code") - imported("-c", "pass") == {b"_socket"}


@pytest.mark.parametrize(
    "env", [{}, {"XDG_DATA_HOME": "/data"}, {"ANCHORWATCH_HOME": "~/s"}, {"ANCHORWATCH_HOME": "s"}]
)
def test_the_client_finds_the_store_where_the_library_does(monkeypatch, env):
    monkeypatch.delenv("ANCHORWATCH_HOME")
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(client.posix, "environ", dict(os.environb))
    assert Path(os.fsdecode(client.run_folder())) == Store().home / "run"


def test_racing_hooks_share_one_server_that_only_its_owner_can_reach(hooks, store, workspace):
    drivers = [HookDriver(store, workspace, session=f"s{number}") for number in range(3)]
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda driver: driver.send("SessionStart"), drivers))
    assert all("longhorizon_verify" in each["hookSpecificOutput"]["additionalContext"] for each in answers)
    wait_until(lambda: len(hooks.servers()) == 1, "the losers to exit")
    assert [stat.S_IMODE(each.stat().st_mode) for each in (hooks.run_folder, hooks.run_folder / "socket")] == [
        0o700,
        0o600,
    ]
    assert hooks.servers()[0].net_connections("inet") == []


def test_the_server_stays_for_a_live_session_and_exits_when_idle(hooks):
    hooks.run_folder.mkdir(0o700, parents=True)
    code = "from anchorwatch_plugin.transports.hooks.server import serve; serve(idle_seconds=3)"
    with subprocess.Popen([sys.executable, "-c", code], cwd=hooks.run_folder) as server:
        wait_until((hooks.run_folder / "socket").exists)
        hooks.send("SessionStart")
        with pytest.raises(subprocess.TimeoutExpired):
            server.wait(4)
        hooks.send("SessionEnd")
        assert server.wait(60) == 0
    assert not (hooks.run_folder / "socket").exists()


@pytest.mark.parametrize("in_place", [True, False])
def test_an_upgrade_replaces_the_server_between_calls(hooks, tmp_path, in_place):
    def upgrade():
        (hooks.workspace / "b.txt").touch()
        if in_place:
            os.utime(older, (2, 2))
        else:
            hooks.command = current

    (installed := tmp_path / "older/anchorwatch_plugin/hooks").mkdir(parents=True)
    current, older = hooks.command, str(shutil.copy(client.__file__, installed))
    os.utime(older, (1, 1))
    hooks.command = current.replace(os.path.dirname(client.__file__), str(installed))
    hooks.run_folder.mkdir(0o700, parents=True)
    code = f"from anchorwatch_plugin.hooks import client; client.__file__ = {older!r}\n"
    code += "from anchorwatch_plugin.transports.hooks.server import serve; serve()"
    old = subprocess.Popen([sys.executable, "-c", code], cwd=hooks.run_folder)
    wait_until((hooks.run_folder / "socket").exists)
    hooks.write("a.txt")
    hooks.call("Bash", {"command": "touch b.txt"}, upgrade)
    assert old.poll() is None and hooks.servers() == []
    hooks.write("a.txt", "y\n")
    assert old.wait(60) == 0
    [new] = hooks.servers()
    hooks.write("a.txt", "z\n")
    assert hooks.servers() == [new]
    assert hooks.verdicts() == ["OK"] * 4 and hooks.texts(EventKind.GAP) == []


def test_a_killed_server_is_started_again_and_settles_the_open_call(hooks):
    path = hooks.workspace / "a.txt"

    def write_and_kill():
        path.write_text("x\n")
        hooks.servers()[0].kill()
        wait_until(lambda: not server_is_running(hooks.run_folder))

    hooks.call("Write", {"file_path": str(path), "content": "x\n"}, write_and_kill)
    hooks.write("b.txt")
    assert hooks.verdicts() == ["OK", "OK"] and hooks.texts(EventKind.CRASHED) == []


def test_while_the_server_is_down_events_are_spooled_and_become_gaps(hooks):
    hooks.write("a.txt")
    [server] = hooks.servers()
    server.suspend()
    (hooks.run_folder / "down").touch()
    try:
        hooks.write("a.txt", "written unseen\n")
        hooks.send("UserPromptSubmit", prompt="Also use token=abcdef123456.")
        assert len(spool.waiting(hooks.store)) == 3
    finally:
        server.resume()
    wait_until(lambda: not spool.waiting(hooks.store) and not (hooks.run_folder / "down").exists())
    hooks.write("b.txt")
    assert hooks.texts(EventKind.GAP)[0].startswith("PreToolUse of Write from claude-code went unchecked")
    assert hooks.texts(EventKind.PROMPT) == ["Also use token=[masked]"]
    assert hooks.verdicts() == ["OK", "UNCHECKED gap"]


def test_with_a_server_that_cannot_listen_the_gap_still_reaches_the_session(hooks, store):
    (hooks.run_folder / "socket").mkdir(parents=True)
    find_host("claude-code").plan_install().apply()
    assert hooks.send("SessionStart") == {}
    wait_until(lambda: store.find("night") and hooks.texts(EventKind.GAP) and not hooks.servers())
    assert "could not be reached" in hooks.texts(EventKind.GAP)[0]
    assert "problem" in [each.level for each in find_host("claude-code").diagnose(store)]

    (hooks.run_folder / "socket").rmdir()
    (hooks.run_folder / "down").unlink()
    answer = hooks.send("UserPromptSubmit", prompt="Go on.")
    assert "longhorizon_verify" in answer["hookSpecificOutput"]["additionalContext"]


def test_broken_settings_are_shown_to_the_person_and_stop_nothing(hooks, configure):
    configure("min_gap = [")
    assert "config.toml" in hooks.send("SessionStart")["systemMessage"]
    assert hooks.write("a.txt") == {}
    configure("")
    hooks.write("b.txt")
    assert hooks.verdicts() == ["OK", "OK"]


def test_anchorwatch_off_starts_no_server(hooks, store, monkeypatch):
    monkeypatch.setenv("ANCHORWATCH_OFF", "1")
    assert hooks.send("SessionStart") == {} and not store.home.exists()


def test_a_late_event_does_not_bring_an_ended_session_back(hooks):
    hooks.send("SessionStart")
    hooks.send("SessionEnd")
    hooks.send("PostToolBatch", tool_calls=[])
    assert hooks.log.summary().phase == "ended"


def test_a_write_that_reports_success_and_lands_otherwise_diverges(hooks):
    path = hooks.workspace / "a.txt"
    answer = hooks.call("Write", {"file_path": str(path), "content": "whole\n"}, lambda: path.write_text("wh"))
    assert hooks.verdicts() == ["DIVERGED mismatch"] and "a.txt" in answer["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize(
    ("error", "verdict"),
    [("ENOSPC: no space left on device, write", "DIVERGED tool-error"), ("File has been modified", "OK refused")],
)
def test_a_failed_write_diverges_only_if_it_was_tried(hooks, error, verdict):
    call = {"tool_name": "Write", "tool_use_id": "1", "tool_input": {"file_path": "a.txt", "content": "x"}}
    hooks.send("PreToolUse", **call)
    hooks.send("PostToolUseFailure", **call, error=error)
    assert hooks.verdicts() == [verdict]
