"""Limits, stopping and carrying on."""

import json
import re
import signal

import psutil
import pytest

from anchorwatch.session.run.requests import request_stop
from support.audits import anchorwatch
from support.nights import DONE
from support.waiting import wait_until

TASK = ("Write a.txt", "--check", "test -e a.txt")
SLEEP = ["bash", "echo $$ > pid; exec sleep 300"]
SOLVE = [["write", "a.txt", "a"], DONE]
CRASH = ["die_writing", "b.txt", "half done"]


def asleep(night):
    """The sleeping command, and its session."""
    file = night.workspace / "pid"
    wait_until(lambda: file.exists() and file.read_text())
    (log,) = night.store.sessions_in(str(night.workspace))
    return psutil.Process(int(file.read_text())), log


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("limit", "steps", "outcome", "turns"),
    [
        (["--max-turns", 2], [], "out-of-budget", 2),
        (["--max-tokens", 1000], [["spend", 600, 1], DONE, ["spend", 600, 1], SLEEP], "out-of-budget", 2),
        (["--max-cost", 5], [["spend", 1, 3], DONE, ["spend", 1, 3], SLEEP], "out-of-budget", 2),
        (["--max-cost", 5], [["spend", 1, None], SLEEP], "failed", 1),
        (["--max-restarts", 1], [CRASH, CRASH], "failed", 2),
        (["--for", "2h"], [["fail", "limit", "429", 3 * 3600]], "out-of-time", 1),
        (["--for", "10m"], [["fail", "outage", "529"]] * 9, "out-of-time", 5),
        ([], [["fail", "credit", "No credit"]], "failed", 1),
    ],
    ids=["turns", "tokens", "cost", "unknown price", "restarts", "reset too late", "outage", "credit"],
)
def test_each_limit_holds(night, limit, steps, outcome, turns):
    night.script(*steps, *([] if limit[:1] == ["--max-turns"] else SOLVE))
    result = night.run(*TASK, *limit)
    assert (result["exit"], result["outcome"], len(night.prompts)) == (1, outcome, turns), result["said"]


def test_a_reset_that_is_days_away_is_told_with_its_day(night):
    night.script(["fail", "limit", "429", 3 * 24 * 3600])
    assert re.search(r"until \w+ \d\d \w+ \d\d:\d\d", night.run(*TASK)["reason"])


def test_continuing_tries_at_once_whatever_reset_was_stated(night):
    night.script(["fail", "limit", "429", 5 * 86_400], *SOLVE)
    assert night.run("--continue", night.run(*TASK)["session"])["outcome"] == "verified"


def test_time_runs_out_in_mid_turn(night):
    night.script(SLEEP)
    assert night.run(*TASK, "--for", "2s")["outcome"] == "out-of-time"


@pytest.mark.parametrize(
    ("limit", "steps"),
    [
        (["--for", "2h"], [["fail", "limit", "429", 9000]]),
        (["--max-turns", 1], [DONE]),
        (["--max-tokens", 1000], [["spend", 1500, 1], SLEEP]),
    ],
    ids=["time", "turns", "tokens"],
)
def test_the_advice_at_the_end_works(night, limit, steps):
    night.script(*steps, *SOLVE)
    first = night.run(*TASK, *limit)
    advice = re.search(r"Carry on +anchorwatch run (.*)", first["said"])[1]
    assert first["outcome"].startswith("out-of") and night.run(*advice.split())["outcome"] == "verified"


@pytest.mark.parametrize("how", ["Ctrl-C", "request"])
def test_a_stopped_run_leaves_nothing_running_and_can_be_continued(night, how):
    night.script(SLEEP, *SOLVE)
    process = night.start(*TASK)
    command, log = asleep(night)
    second = night.run("--continue", log.id)
    assert second["exit"] == 2 and "Another `anchorwatch run`" in second["said"]
    process.send_signal(signal.SIGINT) if how == "Ctrl-C" else request_stop(log)
    assert night.finish(process)["outcome"] == "stopped"
    wait_until(lambda: has_ended(command))
    assert night.run("--continue", log.id)["outcome"] == "verified"
    assert "cut short: the run was stopped" in night.prompts[1]


def test_after_a_kill_it_carries_on_with_its_limits_and_what_was_spent(night, monkeypatch):
    monkeypatch.setenv("ANCHORWATCH_HOME", str(night.store.home))
    night.script(["spend", 600, 1], SLEEP, DONE, ["spend", 600, 1], ["bash", "sleep 300"])
    process = night.start(*TASK, "--max-tokens", 1000)
    command, log = asleep(night)
    process.kill()
    process.wait()
    assert "run: died" in anchorwatch("status").stdout
    second = night.start("--continue", log.id)
    assert any("still at work" in line for line in second.stderr)
    command.kill()
    result = night.finish(second)
    assert (result["outcome"], result["tokens"], result["cost"]) == ("out-of-budget", 1200, 2)
    assert not night.had_two_hosts


def test_it_ends_with_a_report_and_one_alert(night):
    alerts = night.folder / "alerts"
    night.configure(f"[alerts]\ncommand = {json.dumps(['sh', '-c', f'cat >> {alerts}'])}")
    night.env["ANCHORWATCH_MONITOR"] = "1"
    night.script(["bash", "kill -9 $PPID"], ["fail", "limit", "429", 600], *SOLVE)
    result = night.run(*TASK)
    assert "Write a.txt" in (night.folder / result["report"]).read_text()
    (alert,) = map(json.loads, alerts.read_text().splitlines())
    assert alert["kind"] == "run" and "“Write a.txt” ended verified" in alert["title"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "nothing to do"),
        (["Do it", "--for", "tonight"], "--for takes a time"),
        (["Do it", "--max-cost", "0"], "above 0"),
        (["Do it", "--commit"], "git repository"),
        (["--plan", "missing.md"], "missing.md"),
    ],
)
def test_wrong_usage_starts_nothing(night, arguments, cause):
    result = night.run(*arguments)
    assert result["exit"] == 2 and cause in result["said"]
    assert not (night.store.home / "runs").exists()


def test_with_no_host_it_does_not_run_blind(workspace):
    done = anchorwatch("run", "Do it", cwd=workspace)
    assert done.returncode == 2 and "anchorwatch install" in done.stderr
