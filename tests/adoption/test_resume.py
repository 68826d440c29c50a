"""`resume`, with a small real agent as the host."""

import json
import subprocess
import sys

import pytest

from anchorwatch.session import adoption
from anchorwatch.session.adoption import resuming
from anchorwatch_plugin.hosts.registry import find_host
from support.crashes import records
from support.mornings import cli

HOST = """
import json, os, pathlib, sys
from anchorwatch import Supervisor

fresh = os.environ["ANCHORWATCH_FRESH"] == "1"
with Supervisor() as supervisor:
    started = supervisor.start(".", session="heir" if fresh else os.environ["ANCHORWATCH_RESUME"])
heard = {"brief": started.brief, "prompt": os.environ["ANCHORWATCH_PROMPT"], "arguments": sys.argv[1:]}
pathlib.Path("heard.json").write_text(json.dumps(heard))
sys.exit(7)
"""
ODD_ARGUMENT = "two words; $(touch owned) 'q'"


def crash(agent, command=(sys.executable, "-c", HOST, ODD_ARGUMENT), **options):
    night = agent(launch={"command": list(command)} if command else None, **options)
    night.prompt("Port the parser.")
    return night.die_writing("a.py", "a = 1\n", lands="a = 1\n")


def heard(workspace):
    return json.loads((workspace / "heard.json").read_text())


def test_it_shows_the_command_adopts_and_runs_the_host_in_its_workspace(agent, workspace):
    log = crash(agent)

    ran = cli("resume", "night", "--prompt", "Go on.")

    assert ran.code == 7 and f"cd {workspace} && ANCHORWATCH_RESUME=night" in ran.out
    assert (heard(workspace)["prompt"], heard(workspace)["arguments"]) == ("Go on.", [ODD_ARGUMENT])
    assert "#1 write a.py: landed" in heard(workspace)["brief"]
    assert log.summary().open == [] and adoption.successor_of(log) is None


def test_fresh_starts_a_new_session_that_continues_the_old_one(agent, workspace):
    log = crash(agent)

    assert cli("resume", "night", "--fresh").code == 7

    assert adoption.successor_of(log).id == "heir" and "Port the parser." in heard(workspace)["brief"]
    assert "continued by heir" in cli("resume", "night").err


def test_a_dry_run_changes_nothing_and_its_line_works_in_a_shell(agent, store, workspace):
    log = crash(agent)
    before = records(store)

    assert cli("resume", "night", "--dry-run", "--json").json["command"][-1] == ODD_ARGUMENT
    assert records(store) == before

    assert subprocess.run(["sh", "-c", resuming.plan_resume(log, None).line]).returncode == 7
    assert heard(workspace)["arguments"] == [ODD_ARGUMENT] and not (workspace / "owned").exists()


def test_the_host_is_pointed_at_a_store_that_is_not_the_default(agent, store, workspace, monkeypatch):
    log = crash(agent)
    monkeypatch.delenv("ANCHORWATCH_HOME")

    assert resuming.resume(log, resuming.plan_resume(log, None)) == 7
    assert "landed" in heard(workspace)["brief"]


@pytest.mark.parametrize(
    ("command", "printed", "advice"),
    [
        (["no-such-host", "--go"], "no-such-host --go", "put it on PATH"),
        ([], "is dirty", "then start it yourself"),
        ([sys.executable, "--api-key=sk-abcdefghijklmnopqrstuvwx"], "[masked]", "held a secret"),
    ],
)
def test_where_it_cannot_launch_it_prints_what_to_do_and_changes_nothing(agent, store, command, printed, advice):
    log = crash(agent, command)
    before = records(store)

    ran = cli("resume", "night", "--yes")

    assert ran.code == 1 and printed in ran.out and advice in ran.err
    assert records(store) == before
    assert "sk-abc" not in (log.dir / "session.json").read_text()


def test_a_host_that_lost_its_own_log_is_resumed_fresh(agent, tmp_path):
    home = tmp_path / "dsh"
    log = agent(host="dsh", launch={"home": str(home), "profile": "work", "app": "headless"}).crash()
    lost = resuming.plan_resume(log, find_host("dsh"))
    (folder := home / "sessions" / "project" / "night").mkdir(parents=True)
    (folder / "session.v1.jsonl").touch()
    kept = resuming.plan_resume(log, find_host("dsh"))

    assert lost.fresh and "no longer has its own log" in lost.note and "--session-id" not in lost.line
    assert not kept.fresh and "--profile work" in kept.line and "--session-id=night" in kept.line


def test_a_live_session_is_not_resumed(agent, workspace):
    agent(launch={"command": [sys.executable, "-c", HOST]})

    assert "is live" in cli("resume", "night").err
    assert not (workspace / "heard.json").exists()


@pytest.mark.parametrize("fresh", [[], ["--fresh"]])
@pytest.mark.parametrize("program", [HOST, "raise SystemExit(7)"], ids=["takes-it-up", "fails"])
def test_a_host_that_never_takes_the_session_up_leaves_it_needing_the_operator(agent, program, fresh):
    crash(agent, (sys.executable, "-c", program))

    assert cli("resume", "night", *fresh).code == 7

    assert ("Resuming failed: the host exited with code 7" in cli("log", "night").out) == (program != HOST)
    [night] = [each for each in cli("status", "--json").json if each["session"] == "night"]
    assert program == HOST or "its host died" in night["reasons"][0]
