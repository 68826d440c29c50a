import json

import pytest

from anchorwatch import Supervisor
from anchorwatch.history.search import search
from support.acting import Agent
from support.mornings import cli
from support.transcripts import MARCH, Transcript


def found(store, text, **options):
    return [(hit.kind, hit.text) for hit in search(store, text, **options).hits]


def test_it_finds_each_kind_in_recorded_and_imported_sessions(store, past, workspace, bring_in):
    past.prompt("Add a Rate\n  limit.").say("The rate limit is next.").bash("grep 'rate limit' -r .").write(
        "rate limit.md"
    )
    bring_in()
    with Supervisor(store) as supervisor:
        agent = Agent(supervisor, workspace, "live").prompt("Raise the RATE LIMIT.")
        assert len(found(store, "rate limit")) == 5
        agent.write("rate limit.py", "x = 1\n")  # After a search has made its cache.
        hits = json.loads(cli("search", "rate", "limit", "--json").out)

    assert [(each["session"], each["kind"], each["text"]) for each in hits] == [
        ("live", "path", "rate limit.py"),
        ("live", "prompt", "Raise the RATE LIMIT."),
        (past.id, "path", "rate limit.md"),
        (past.id, "command", "grep 'rate limit' -r ."),
        (past.id, "message", "The rate limit is next."),
        (past.id, "prompt", "Add a Rate limit."),
    ]
    assert hits[-1]["at"] == (MARCH + 2) * 1000
    assert found(store, "rate limit", kind="command") == [("command", "grep 'rate limit' -r .")]


@pytest.mark.parametrize(
    ("text", "is_found"),
    [
        ("限流", True),
        ("流", True),
        ("加限流,", True),
        ("api", True),
        ("STRASSE", True),
        ("100%_(", True),
        ("限速", False),
        (".*", False),
    ],
)
def test_any_script_and_any_character_is_taken_as_it_is(store, past, bring_in, text, is_found):
    past.prompt("ß" * 500 + " 请给ＡＰＩ加限流，Straße 100%_( " + "x" * 500)
    bring_in()

    assert [len(shown) < 250 and "加限流" in shown for _, shown in found(store, text)] == [True] * is_found


def test_the_newest_are_shown_and_the_rest_counted(store, workspace, tmp_path, bring_in):
    for day in range(4):
        Transcript(workspace if day < 3 else tmp_path / "other", at=MARCH + day * 86_400).prompt(f"day {day}")
    bring_in()

    done = cli("search", "day", "--limit", "2", "--project", str(workspace))

    assert [line.split()[-1] for line in done.out.splitlines() if "prompt" in line] == ["2", "1"]
    assert "the newest 2 of 3 matches in 3 sessions" in done.err
    assert cli("search", "night").code == 1 and "nothing to search for" in cli("search", " ").err


def test_a_damaged_cache_or_session_costs_no_other_answer(store, past, workspace, bring_in):
    past.prompt("needle \x1b]0;title\x07\x1b[2J")
    broken = Transcript(workspace).prompt("needle")
    bring_in()
    cache = store.session(past.id).dir / "search.cache"
    cache.write_bytes(cache.read_bytes().replace(b"needle", b"noodle"))
    for name in ("search.cache", "session.json"):
        (store.sessions_dir / broken.id / name).write_text("{")
    problems = []

    assert found(store, "needle", problems=problems) == [("prompt", "needle")]
    assert len(problems) == 1 and broken.id in problems[0]


def test_a_files_history_reaches_back_into_imported_sessions(past, workspace, bring_in, monkeypatch):
    past.write("cart.py").write("old/cart.py").call("Read", file_path=str(workspace / "cart.py")).say("Done.")
    bring_in()
    monkeypatch.chdir(workspace)
    rows = json.loads(cli("log", "--path", "cart.py", "--json").out)
    assert [(each["session"], each["verdict"]) for each in rows] == [(past.id, "UNCHECKED")]
