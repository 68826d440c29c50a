import json
import sys

import pytest

from anchorwatch_app.cli import doctor
from support.mornings import cli
from support.receiver import receiver


@pytest.fixture(autouse=True)
def no_host_on_the_path(monkeypatch, workspace):
    monkeypatch.setenv("PATH", str(workspace))
    monkeypatch.chdir(workspace)


def said(*arguments):
    ran = cli("doctor", "--json", *arguments)
    assert ran.code == any(each["level"] == "problem" for each in ran.json)
    return "\n".join(f"{each['level']} {each['subject']}: {each['message']}" for each in ran.json)


def test_a_new_machine_has_no_problem_and_is_warned_that_nothing_would_reach_it(store):
    found = said()
    assert "problem" not in found
    assert "warning alerts: No channel is set" in found
    assert all(f" {subject}: " in found for subject in ("settings", "store", "checks", "dsh", "claude-code", "codex"))
    assert "0 problems" in cli("doctor").out


def test_wrong_settings_are_one_problem(configure):
    configure("min_gapp = 3\n")
    found = said()
    assert "Did you mean min_gap?" in found
    assert found.count("problem ") == 1


def test_keys_that_clash_are_a_problem(configure):
    configure('[keys]\nquit = "f10"\n')
    assert "is valid" in said()
    configure('[keys]\nquit = "j"\n')
    assert "is valid" not in said() and "is given to both" in said()


@pytest.mark.parametrize("cause", ["enabled = false", "ANCHORWATCH_OFF"])
def test_being_turned_off_is_a_warning(configure, monkeypatch, cause):
    assert "Nothing is recorded" not in said()
    configure(cause) if "=" in cause else monkeypatch.setenv(cause, "1")
    assert any("Nothing is recorded" in line and cause in line for line in said().splitlines())


def test_a_test_alert_is_sent_only_when_asked_for(configure):
    with receiver() as server:
        configure(f'[alerts]\nurls = ["json://{server.address}/hook"]\n')
        assert "ok alerts: Channels set: url 1." in said()
        assert server.requests == []
        assert "ok alerts: The test alert was sent on url 1." in said("--test-alert")
    assert [json.loads(body)["title"] for _, body in server.requests] == ["anchorwatch: test alert"]


def test_a_failed_test_alert_is_a_problem(configure):
    configure(f"[alerts]\ncommand = {json.dumps([sys.executable, '-c', 'exit(3)'])}\n")
    assert "problem alerts: The test alert failed on command" in said("--test-alert")


def test_a_part_that_fails_costs_only_itself(monkeypatch):
    monkeypatch.setattr(doctor, "diagnose_store", lambda _: 1 / 0)
    found = said()
    assert "problem store: The check itself failed: ZeroDivisionError" in found
    assert "warning alerts" in found
