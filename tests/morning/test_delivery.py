"""Channels, and the detached monitor itself. Every receiver is the test's own."""

import contextlib
import json
import os
import sys

import psutil
import pytest

from anchorwatch.model.clock import now_ms
from anchorwatch.model.settings.alerts import AlertSettings
from anchorwatch.monitor.alerts.channels import Alert, deliver
from anchorwatch.monitor.alerts.diagnosing import diagnose_alerts, send_test_alert
from anchorwatch.monitor.alerts.launching import ensure_monitor, is_monitor_running
from anchorwatch.monitor.alerts.outbox import Outbox
from support.dsh_rig import Rig, bash, effect, write
from support.mornings import HOSTILE, cli
from support.receiver import receiver
from support.waiting import wait_until

ALERT = Alert("divergence", "-title", HOSTILE, 1, "one", "/project")
RECORDER = """
import json, os, sys
line = {"stdin": json.load(sys.stdin), "message": os.environ["ANCHORWATCH_ALERT_MESSAGE"], "arguments": sys.argv[1:]}
with open(INBOX, "a") as inbox:
    inbox.write(json.dumps(line) + "\\n")
"""


class Inbox:
    def __init__(self, folder):
        self.path, self.script = folder / "inbox.jsonl", folder / "bin" / "notify-send"
        self.path.touch()
        self.script.parent.mkdir()
        self.script.write_text(f"#!{sys.executable}\nINBOX = {str(self.path)!r}{RECORDER}")
        self.script.chmod(0o700)
        self.command = (sys.executable, str(self.script))
        self.setting = f"[alerts]\ncommand = {json.dumps(self.command)}\n"

    def read(self):
        return [json.loads(line) for line in self.path.read_text().splitlines()]

    def kinds(self):
        return [line["stdin"]["kind"] for line in self.read()]


@pytest.fixture
def inbox(tmp_path):
    return Inbox(tmp_path)


@pytest.fixture
def monitors(store, monkeypatch):
    """Lists the processes of this test's own store's monitor."""
    monkeypatch.delenv("ANCHORWATCH_MONITOR")

    def find():
        ours = ["-P", "-m", "anchorwatch.monitor.alerts", str(store.home)]
        return [each for each in psutil.process_iter(["cmdline"]) if (each.info["cmdline"] or [])[1:5] == ours]

    yield find
    for process in find():
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def test_a_command_gets_the_alert_as_data(inbox, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert deliver(ALERT, AlertSettings(command=inbox.command)) == {"command": ""}
    [line] = inbox.read()
    assert (line["stdin"]["message"], line["message"], line["arguments"]) == (HOSTILE, HOSTILE, [])
    assert not (tmp_path / "owned").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="notify-send")
def test_the_desktop_gets_neither_options_nor_markup(inbox, monkeypatch):
    monkeypatch.setenv("PATH", str(inbox.script.parent))
    assert deliver(ALERT, AlertSettings(desktop=True)) == {"desktop": ""}
    *_, separator, title, body = inbox.read()[0]["arguments"]
    assert (separator, title) == ("--", "-title")
    assert body.startswith("&lt;script&gt;")


def test_a_url_gets_the_alert():
    with receiver() as server:
        assert deliver(ALERT, AlertSettings(urls=(f"json://{server.address}/hook",))) == {"url 1": ""}
    [(path, body)] = server.requests
    assert (path, json.loads(body)["message"]) == ("/hook", HOSTILE)


def test_dead_and_slow_channels_cost_the_others_nothing_and_leave_no_process(tmp_path):
    pid_file = tmp_path / "pid"
    slow = (
        sys.executable,
        "-c",
        f"import os, time; print(os.getpid(), file=open({str(pid_file)!r}, 'w'), flush=True); time.sleep(600)",
    )
    with receiver(hang=True) as hung, receiver(status=500) as broken, receiver() as good:
        urls = (*(f"json://{each.address}/SECRET" for each in (hung, broken, good)), "nonsense://SECRET")
        outcomes = deliver(ALERT, AlertSettings(command=slow, urls=urls, timeout=6))
    assert [name for name, problem in outcomes.items() if not problem] == ["url 3"]
    assert "stopped after 6 s" in outcomes["command"]
    assert "SECRET" not in repr(outcomes)
    assert not psutil.pid_exists(int(pid_file.read_text()))


def test_diagnoses(store, configure, inbox, monkeypatch):
    def told(diagnose=diagnose_alerts):
        return "\n".join(f"{each.level}: {each.message}" for each in diagnose(store))

    assert "warning: No channel is set" in told()
    assert "problem: No channel is set" in told(send_test_alert)
    configure(inbox.setting)
    assert "warning" not in told()
    assert inbox.read() == []
    assert told(send_test_alert) == "ok: The test alert was sent on command."
    assert inbox.kinds() == ["test"]
    inbox.script.write_text("raise SystemExit(3)")
    assert "problem: The test alert failed on command" in told(send_test_alert)
    assert "warning: The last alert failed on command" in told()
    configure('[alerts]\ncommand = ["no-such-program"]\nurls = ["nonsense://x"]\n')
    assert "no-such-program was not found" in told()
    assert "url 1: apprise does not understand" in told()
    monkeypatch.setitem(sys.modules, "apprise", None)
    assert "anchorwatch[alerts]" in told()


def test_the_monitor_can_be_kept_from_starting(store, night):
    night()
    ensure_monitor(store)
    assert not (store.home / "alerts").exists()


def test_one_detached_monitor_tells_each_incident_once_and_leaves(store, night, configure, inbox, monitors):
    configure(inbox.setting)
    session = night(mortal=True).prompt()
    assert "No monitor is watching 1 live session" in diagnose_alerts(store)[-1].message
    for _ in range(3):
        ensure_monitor(store)
    session.drift()
    wait_until(lambda: inbox.kinds() == ["divergence"], "the first alert")
    [first] = wait_until(lambda: len(found := monitors()) == 1 and found, "the spare monitors to leave")
    assert os.getpid() not in [parent.pid for parent in first.parents()]

    first.kill()
    wait_until(lambda: not is_monitor_running(store), "the lock to be free")
    ensure_monitor(store)
    session.crash()
    wait_until(lambda: "crash" in inbox.kinds() and not monitors(), "the crash to be told, and the monitor to leave")
    assert inbox.kinds() == ["divergence", "crash"]
    assert (store.home / "alerts" / "monitor.log").read_text() == ""


def test_a_session_starts_the_monitor_and_a_hung_channel_holds_up_nothing(store, monitors, agent, configure, inbox):
    with receiver(hang=True) as hung:
        configure(f'{inbox.setting}urls = ["json://{hung.address}/?rto=600"]\ntimeout = 600\n')
        one = agent().prompt().write("a.py", "a = 1\n", lands="")
        wait_until(lambda: hung.requests, "the first alert to hang")
        one.write("b.py", "b = 1\n", lands="").turn_end().end()
        wait_until(lambda: inbox.kinds() == ["divergence"] * 2, "the second alert")
        assert len(list((store.home / "alerts/owed").glob("*.json"))) == 2
        wait_until(lambda: not is_monitor_running(store), "the monitor to stop watching")


@pytest.mark.host
def test_under_the_real_dsh_a_good_run_is_silent_and_a_death_is_told(tmp_path, workspace, monitors, configure, inbox):
    configure(inbox.setting)
    with Rig(tmp_path, workspace) as rig:
        del rig.env["ANCHORWATCH_MONITOR"]
        rig.run(write("a.py"), effect(wait_until, monitors, "the monitor to start"), bash("exit 1"))
        wait_until(lambda: not monitors(), "the monitor to leave")
        assert inbox.kinds() == []
        rig.script += [write("b.py"), effect(lambda: rig.host.kill())]
        rig.headless()
        rig.finish()
    wait_until(lambda: inbox.kinds() and not monitors(), "the death to be told")
    assert inbox.kinds() == ["crash"]
    assert [(each["activity"], each["state"]) for each in cli("status", "--json").json] == [
        ("crashed", "clean"),
        ("ended", "ended"),
    ]


def test_a_channel_that_failed_is_tried_again_and_the_others_are_not(store, inbox, tmp_path):
    flaky = ("sh", "-c", f'test -e "$0" && exec {inbox.script}; touch "$0"; exit 1', str(tmp_path / "tried"))
    with receiver() as server:
        Outbox(store, pauses=(0, 0, 0)).send(ALERT, AlertSettings(command=flaky, urls=(f"json://{server.address}/",)))
        wait_until(lambda: not list((store.home / "alerts/owed").iterdir()))
        assert inbox.kinds() == ["divergence"] and len(server.requests) == 1


def test_the_next_monitor_sends_what_is_still_owed(store, inbox, configure):
    configure(inbox.setting)
    for alert in (ALERT, Alert("run", "It ended", "", now_ms())):
        Outbox(store).send_now(alert, AlertSettings(command=("false",)))
    Outbox(store).take_over()
    wait_until(lambda: not list((store.home / "alerts/owed").iterdir()))
    assert inbox.kinds() == ["run"]
