"""Holding, pausing, speaking and stopping, through Python, JSON-RPC and the command line."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from anchorwatch import Action, BadRequest, Outcome, Supervisor
from anchorwatch.model.clock import Deadline, now_ms
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.monitor.attention import assess
from anchorwatch.session import events, steering, steering_state
from support.driving import console
from support.rpc_client import Client
from support.states import alerts_due
from support.waiting import wait_until

REMOVE, HARMLESS = Action.shell("rm notes.txt"), Action.shell("true")


@pytest.fixture
def notes(workspace):
    (workspace / "notes.txt").write_text("ring the bank\n")
    return workspace / "notes.txt"


@pytest.fixture
def supervisor(store, workspace, notes):
    with Supervisor(store) as supervisor:
        supervisor.start(workspace, session="s")
        supervisor.prompt("s", "Go.")
        yield supervisor


@pytest.fixture
def log(supervisor):
    return supervisor.log("s")


@pytest.fixture
def pool(supervisor):
    with ThreadPoolExecutor() as pool:
        yield pool
        supervisor.close()


@pytest.fixture
def cli(workspace):
    def run(*words):
        command = [sys.executable, "-P", "-m", "anchorwatch_app", *words]
        return subprocess.run(command, cwd=workspace, capture_output=True, text=True)

    return run


def attention_tomorrow(log):
    return assess(log.summary(), log.settings(), now_ms() + 86_400_000)


def test_a_held_call_waits_while_the_session_goes_on_and_is_allowed_once(supervisor, log, pool, cli):
    assert cli("protect", "ask").returncode == 0
    first = pool.submit(supervisor.decide, "s", 1, REMOVE)
    [held] = wait_until(lambda: steering_state.held_calls(log.summary()))
    assert supervisor.decide("s", 2, HARMLESS, agent="helper").decision == "allow"
    assert attention_tomorrow(log).activity == "waiting" and attention_tomorrow(log).needs_operator
    assert json.loads(cli("protect", "--json").stdout)["held"][0]["id"] == held.id
    assert cli("allow", "s").returncode == 0 and first.result().decision == "allow"
    with pytest.raises(BadRequest, match="no longer held"):
        steering.answer(log, held.id, allow=False)

    second = pool.submit(supervisor.decide, "s", 3, REMOVE)
    wait_until(lambda: steering_state.held_calls(log.summary()))
    assert cli("deny", "s").returncode == 0 and "said no" in second.result().reason
    report = cli("report", "s").stdout
    assert "Held calls" in report and "allowed it once" in report and "denied it" in report


def test_explain_runs_nothing_and_stores_nothing(cli, notes, store):
    done = cli("protect", "--explain", "touch made; rm *.txt")
    assert done.returncode == 1 and "lose 1 line of your work in notes.txt" in done.stdout
    assert cli("protect", "--explain", "rm -rf build").returncode == 0
    assert list(notes.parent.iterdir()) == [notes] and not store.home.exists()


def test_a_program_that_ignores_decisions_is_judged_as_usual(store, workspace, notes, configure):
    configure('[protect]\nmode = "ask"\nask_timeout = 0.1\n')
    with Client() as client:
        client.start(workspace)
        judged = client.act("bash", {"command": "rm notes.txt"}, notes.unlink)
    assert [each["kind"] for each in judged["findings"]] == ["lost-work"]
    assert store.session("s").timeline.events(EventKind.DENIED)


def test_a_json_rpc_client_is_paused_spoken_to_and_stopped(store, workspace):
    call = {"session": "s", "tool": "bash", "args": {"command": "true"}, "heartbeat": True}
    with Client() as client:
        client.start(workspace)
        client.call("session.prompt", session="s", text="Go.")
        steering.pause(log := store.session("s"))
        asked = client.send("tool.pre", call="1", **call)
        assert client.receive()["params"] == {"session": "s", "call": "1"}
        steering.say(log, "Use tabs.")
        steering.unpause(log)
        while (reply := client.receive()).get("id") != asked:
            assert reply["method"] == "tool.held"
        assert reply["result"]["decision"] == "allow"
        assert client.call("tool.post", session="s", call="1", outcome="ok")["feedback"].endswith("Use tabs.")
        assert steering.stop(log)
        stopped = client.call("tool.pre", call="2", **call)
        assert stopped["decision"] == "deny" and stopped["stop"]
        client.call("turn.end", session="s")
        assert not steering.stop(log) and client.call("tool.pre", call="3", **call)["stop"] is None


def test_a_message_that_comes_after_the_last_call_sends_the_agent_back(supervisor, log):
    steering.say(log, "Also the docs.")
    assert supervisor.turn_end("s", "Done.").endswith("Also the docs.")
    assert supervisor.turn_end("s", "Done.") is None


def test_a_pause_that_outlasts_the_limit_ends_the_turn(supervisor, log):
    steering.pause(log)
    event = events.BeforeCall(session="s", call="1", action=HARMLESS)
    response = supervisor.pipeline.handle(event, events.Wait(limit=Deadline(0.1)))
    assert response.decision == "deny" and "paused" in response.stop and steering_state.pause_of(log.summary())


def test_a_pause_ends_with_the_console_that_made_it(supervisor, log):
    script = "from anchorwatch import Store; from anchorwatch.session import steering; "
    script += "steering.pause(Store().session('s'), while_this_process_lives=True); input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as process:
        wait_until(lambda: steering_state.pause_of(log.summary()))
        event = events.BeforeCall(session="s", call="1", action=HARMLESS)
        assert supervisor.pipeline.handle(event, events.Wait(keep_alive=process.kill)).decision == "allow"
        assert process.wait() < 0


def test_it_pauses_and_alerts_by_itself_only_for_what_is_listed(supervisor, log, notes, configure, store):
    configure('[protect]\npause_on = ["lost-work", "loop"]\n')
    supervisor.pre("s", 0, Action.write("never.txt", b"lands"))
    assert supervisor.post("s", 0).verdict == "DIVERGED" and not steering_state.pause_of(log.summary())
    supervisor.pre("s", 1, REMOVE)
    notes.unlink()
    supervisor.post("s", 1)
    assert attention_tomorrow(log).detail == "paused because of lost-work" and "waiting" in alerts_due(store)
    cancelled = threading.Event()
    cancelled.set()
    assert supervisor.decide("s", 2, HARMLESS, cancel=cancelled).decision == "deny"
    supervisor.post("s", 2, Outcome("refused"))
    steering.unpause(log)
    for call in range(3, 8):
        assert not steering_state.pause_of(log.summary())
        supervisor.pre("s", call, Action.shell("false"))
        supervisor.post("s", call, Outcome(exit_code=1))
    assert attention_tomorrow(log).detail == "paused because of loop"


async def test_the_consoles_keys(log, store):
    async with console(store, "s") as operator:
        await operator.sees("Go.")
        await operator.press("M")
        await operator.sees("It is set to off")
        await operator.push("deny")
        await operator.sees("Protection is set to deny")
        assert log.settings().protect.mode == "deny" and store.settings().protect.mode == "off"
        await operator.press("P")
        await operator.sees("Paused before its next call")
        await operator.press("P")
        await operator.no_longer_sees("Paused before its next call")
        await operator.press("s")
        await operator.sees("Your message")
        await operator.type("[b]quit jk")
        await operator.press("enter")
        await operator.sees("» [b]quit jk")
        assert list(log.summary().steering.messages.values()) == ["[b]quit jk"]
        await operator.press("S")
        await operator.push("stop")
        await operator.sees("Stopping at its next step")
