import codecs
import shlex

import pytest

from anchorwatch.model.actions import Action
from support.mornings import HOSTILE, cli


def by_session():
    return {each["session"]: each for each in cli("status", "--json").json}


def test_an_empty_store_says_how_to_get_a_session_and_stays_unmade(store):
    assert cli("status", "--json").json == []
    assert "anchorwatch demo" in cli("status").out
    assert not store.home.exists()


def test_json_has_the_documented_shape(agent):
    one = agent().prompt().write("a.py", "a = 1\n").write("b.py", "b = 1\n", lands="b\n").compact()
    documented = {
        "session": "one",
        "host": "generic",
        "workspace": str(one.workspace),
        "state": "live",
        "anchors": 2,
        "diverged": 1,
        "panic": True,
        "epoch": 2,
    }
    assert by_session()["one"].items() >= documented.items()


def test_the_state_is_what_adopt_would_find(agent):
    agent("live")
    agent("ended").prompt().turn_end().end()
    agent("fresh").crash()
    agent("clean").write("a.py", "a = 1\n").crash()
    agent("contaminated").write("a.py", "a = 1\n").crash().put("a.py", "a = 2\n")
    dirty = agent("dirty")
    dirty.begin(Action.write("a.py", b"a = 1\n"))
    dirty.crash()
    states = {name: each["state"] for name, each in by_session().items()}
    assert states == {name: name for name in ("live", "ended", "fresh", "clean", "contaminated", "dirty")}


def test_those_that_need_the_operator_come_first_each_with_a_command_that_shows_why(agent):
    agent("busy").prompt().write("a.py", "a = 1\n")
    agent("lost").prompt().write("a.py", "a = 1\n", lands="nothing\n")
    agent("asking").prompt().wait("rm -r build")
    refused = agent("refused").prompt()
    for _ in range(3):
        refused.claim("It is ported.", "Status: incomplete\nMissing:\n- the lexer")
    shown = cli("status").out
    story = ["3 of 4 sessions need you", "permission: rm -r build", "1 unacknowledged", "3 claims in a row", "busy"]
    places = [shown.index(text) for text in story]
    assert places == sorted(places)
    commands = [shlex.split(line)[2:] for line in shown.splitlines() if "$ anchorwatch" in line]
    assert "Answer it in the agent's own terminal" in shown and "own terminal" in cli("allow", "asking").err
    for command, why in zip(commands, ["mismatch", "REJECTED"], strict=True):
        assert why in cli(*command).out


def test_seen_starts_the_news_afresh(night):
    night().prompt().run().end()
    assert "Since you last looked: 1 action." in cli("status", "--seen").out
    shown = cli("status").out
    assert "nothing new" in shown
    assert "None of 1 session needs you" in shown


def test_old_sessions_are_counted_and_live_ones_always_shown(night):
    for number in range(17):
        night(f"old-{number}").end()
    night("running")
    shown = cli("status").out
    assert "running" in shown
    assert "and 3 more" in shown
    assert cli("status", "--all").out.count("old-") == 17


def test_long_ids_are_cut_to_prefixes_that_still_work(night):
    ids = [f"session-2f0c1d7e-{letter}{'0' * 20}" for letter in "ab"]
    for each in ids:
        night(each)
    names = {word for word in cli("status").out.split() if word.startswith("session-")}
    assert sorted(cli("ack", name, "--json").json["session"] for name in names) == ids
    assert all(len(name) < len(ids[0]) for name in names)


def test_a_damaged_session_is_reported_and_hides_no_other(store, night):
    broken = night("broken")
    night("whole")
    (broken.log.dir / "session.json").write_text("{")
    (store.summary_dir / broken.log.dir.name).unlink()
    ran = cli("status", "--json")
    assert [each["session"] for each in ran.json] == ["whole"]
    assert "session.json cannot be read" in ran.err


def test_text_from_outside_stays_text(night, tmp_path):
    night("[bold]one\x1b[2J", folder=tmp_path / "[red]项目").prompt(HOSTILE[-40:]).drift()
    night("[blink]two", folder=tmp_path / "[dim]:smile:")
    shown = cli("status").out
    assert "\x1b" not in shown
    assert all(text in shown for text in ("[bold]one", "[red]项目", "[blink]two", "[dim]:smile:", "&amp; [red]"))


def test_it_says_how_full_the_store_is(night, configure):
    configure("[store]\nquota_mb = 100\n")
    night().write()
    assert "of 100" in cli("status").out.splitlines()[-1]


@pytest.mark.parametrize("start", [b"", codecs.BOM_UTF8])
def test_settings_saved_on_windows_apply(store, night, start):
    night().prompt().run(repeats=2)
    store.config.path.write_bytes(start + b"[alerts]\r\nloop_calls = 2\r\n")
    assert by_session()["one"]["activity"] == "looping"


def test_a_wrong_setting_is_named(store, night, configure):
    night()
    configure('[alerts]\non = ["crashes"]\n')
    ran = cli("status")
    assert ran.code == 0
    assert all(text in ran.err for text in (str(store.config.path), "alerts.on", '"crash"'))


def test_the_suggested_command_fits_the_trouble(agent):
    agent("crashed").prompt().crash()
    agent("early").prompt().write("a.py", "a = 1\n", lands="").end()
    shown = cli("status").out
    assert "$ anchorwatch adopt crashed" in shown and "$ anchorwatch log early --verdict diverged" in shown
