"""The A/B presets: their commands, and what the real DSH sends under each."""

import json
import re
import shlex
import sys

import pytest

from anchorwatch.session.epochs import compare_arms, measure_epochs
from anchorwatch_app.cli import presets as commands
from anchorwatch_plugin.hosts.dsh.epochs import presets
from support.dsh_rig import do
from support.epoch_rig import SHORT_TAIL, SMALL_WINDOW, drive_web, gates, only_text, padded, pressure, shell

ARMS = ("reanchor", "reanchor-reasoning")


@pytest.fixture
def rig(rig):
    rig.patch([SMALL_WINDOW, SHORT_TAIL])
    presets.plan_install(rig.dsh_home).apply()
    return rig


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("DSH_HOME", str(tmp_path / "dsh"))
    return tmp_path / "dsh"


def states(capsys):
    capsys.readouterr()
    commands.status(json=True)
    return [each["state"] for each in json.loads(capsys.readouterr().out)]


@pytest.mark.host
def test_the_arms_differ_only_by_tail_reasoning(rig):
    sessions = []
    for arm in ARMS:
        rig.env[presets.CHOICE_VARIABLE] = arm
        rig.run(padded(), pressure(think="We should check.\nThen go on."), do(shell("true")))
        sessions.append(rig.root)

    plain, reasoned = (rig.requests(session) for session in sessions)
    assert gates(plain) == gates(reasoned) == ["pair", "full", "pair", "full"]
    reasoning = "[1] reasoning\n> We should check.\n> Then go on.\n"
    assert reasoning in only_text(reasoned[2]) and only_text(reasoned[2]).replace(reasoning, "") == only_text(plain[2])
    assert reasoned[0].body == plain[0].body and reasoned[2].body | {"messages": 0} == plain[2].body | {"messages": 0}
    assert re.findall("^## (.*)", only_text(plain[2]), re.MULTILINE) == [
        "The user's request, word for word",
        "Notes on the work so far",
        "The latest steps, in order",
    ]
    comparison = compare_arms([measure_epochs(rig.log(session)) for session in sessions])
    assert [(arm.name, arm.sessions, arm.epochs) for arm in comparison.arms] == [(arm, 1, 1) for arm in ARMS]
    assert not any("differ in" in warning for warning in comparison.warnings)

    rig.run(task="Go on.", resume=sessions[0])  # With the other arm still chosen in the environment.
    assert rig.log(sessions[0]).info.epoch.tail_reasoning is False


@pytest.mark.host
def test_the_web_profile_offers_both_and_manual_compaction_works_in_every_mode(rig):
    prompts = ["Port the parser.", "/compact", "Go on."]
    last_reply = do(text="Paused.", think="Private thoughts.")
    rig.script += [padded(), last_reply, "Done."]
    rig.child_script += [padded(), last_reply, "Done."] * 2  # The rig takes later sessions for children.
    offered = drive_web(
        rig,
        [
            {"id": "a", "preset": "reanchor", "prompts": prompts},
            {"id": "b", "preset": "standard", "switchTo": "reanchor-reasoning", "prompts": prompts},
            {"id": "c", "preset": "standard", "prompts": prompts},
        ],
    )

    assert set(ARMS) <= {each["id"] for each in offered if "broken" not in each}
    a, b, c = (rig.requests(session) for session in "abc")
    assert gates(a) == gates(b) == ["pair", "full", "pair"] and gates(c) == ["full"] * 3
    assert set(a[1].tools) == {*c[1].tools, "str_replace_editor"}
    for sent in (a, b):
        assert [each["role"] for each in sent[2].body["messages"]] == ["user"]
        assert "Port the parser." in sent[2].text and sent[2].text.endswith("Go on.")
    assert "Private thoughts." in b[2].text and "Private thoughts." not in a[2].text
    assert "# Handoff from anchorwatch" in c[2].text and "<compacted-summary>" in c[2].text
    measured = [measure_epochs(rig.log(session)) for session in "abc"]
    assert [(each.arm, each.epochs[1].trigger) for each in measured] == [(arm, "manual") for arm in (*ARMS, "handoff")]


@pytest.mark.host
def test_the_presets_are_there_once_dsh_has_loaded_however_slow_the_server(rig):
    slow_python = rig.folder / "slow-python"
    slow_python.write_text(
        "#!/bin/sh\n"
        "while IFS= read -r line; do\n"
        "  case $line in *dsh.epoch.presets*) sleep 5;; esac\n"
        "  printf '%s\\n' \"$line\"\n"
        f'done | {shlex.quote(sys.executable)} "$@"\n'
    )
    slow_python.chmod(0o755)
    rig.patch([{"id": "anchorwatch", "config": {"python": str(slow_python)}}])

    assert set(ARMS) <= {each["id"] for each in drive_web(rig, []) if "broken" not in each}


@pytest.mark.host
def test_an_unknown_preset_is_reported_and_the_settings_apply(rig):
    rig.env[presets.CHOICE_VARIABLE] = "reanchr"
    rig.run()

    log = rig.log()
    assert gates(rig.requests()) == ["full"] and measure_epochs(log).arm == "handoff"
    assert any("no preset 'reanchr'" in event.text for event in rig.events("notice"))


def test_install_status_and_remove(home, capsys):
    assert states(capsys) == ["missing", "missing"] and not home.exists()
    assert commands.install(yes=True) == 0 and "anchorwatch install dsh" in capsys.readouterr().out
    assert states(capsys) == ["installed", "installed"]
    one, other = (json.loads(each.path.read_text()) for each in presets.status(home))
    assert {key for key in one if one[key] != other[key]} == {"tail_reasoning"} and one["facts"] is False
    assert not presets.plan_install(home).pending
    assert commands.remove(yes=True) == 0 and states(capsys) == ["missing", "missing"]


def test_an_edited_preset_is_named_and_backed_up(home, capsys):
    commands.install(yes=True)
    one, other = (each.path for each in presets.status(home))
    one.write_bytes(b"\xef\xbb\xbf" + one.read_bytes().replace(b"\n", b"\r\n").rstrip())
    assert states(capsys) == ["installed", "installed"]
    one.write_text(other.read_text())
    other.write_text("{")
    assert states(capsys) == ["modified", "damaged"]

    commands.install(yes=True)
    assert states(capsys) == ["installed", "installed"]
    assert "{" in [path.read_text() for path in one.parent.glob("*.bak")]
