"""Time asleep is no stall, and `run` can keep the machine awake."""

import os
import subprocess
import sys

from anchorwatch.model import platform
from anchorwatch.model.clock import now_ms
from anchorwatch.monitor.attention.assessing import assess
from anchorwatch.session.run.allowance import Allowance, Clock
from anchorwatch.session.run.nights import Limits, Night

HOUR = 3600
AS_ON_A_MAC = """
import platform, time, os
platform.system = lambda: "Darwin"
from anchorwatch.session.awake import kept_awake
with kept_awake() as is_kept_awake:
    while is_kept_awake and not os.path.exists("asked"):
        time.sleep(0.01)
    print(is_kept_awake)
"""


def test_only_time_awake_makes_a_stall(agent, store, monkeypatch):
    def activity(hours_later, hours_asleep):
        monkeypatch.setattr(platform, "seconds_asleep", lambda: hours_asleep * HOUR)
        summary = store.published(agent.log.dir.name)
        return assess(summary, agent.log.settings(), now_ms() + hours_later * HOUR * 1000).activity

    monkeypatch.setattr(platform, "seconds_asleep", lambda: 5 * HOUR)  # Before the session's last step.
    agent.supervisor.prompt(agent.session, "Carry on.")
    assert [activity(1, 5), activity(8, 13), activity(9, 13)] == ["stalled", "working", "stalled"]


def test_the_system_is_asked_to_stay_awake_and_may_refuse(workspace):
    def is_kept_awake():
        environment = os.environ | {"PATH": str(workspace)}
        command = [sys.executable, "-c", AS_ON_A_MAC]
        return subprocess.run(
            command, cwd=workspace, env=environment, capture_output=True, text=True, check=True
        ).stdout

    assert is_kept_awake() == "False\n"
    (workspace / "caffeinate").write_text("#!/bin/sh\n: > asked; exec /bin/cat\n")
    (workspace / "caffeinate").chmod(0o755)
    assert is_kept_awake() == "True\n"


def test_time_asleep_is_not_spent(store):
    class Laptop(Clock):
        slept = worked = 0

        def now(self):
            return (self.slept + self.worked) * HOUR * 1000

        def awake(self):
            return self.worked * HOUR * 1000

    laptop = Laptop()
    allowance = Allowance(store, Night(host="codex", workspace="/", limits=Limits(seconds=2 * HOUR)), laptop)
    laptop.slept, laptop.worked = 8, 1
    assert allowance.exceeded() is None and allowance.seconds_left() == HOUR
    laptop.worked = 2
    assert allowance.exceeded().outcome == "out-of-time"
