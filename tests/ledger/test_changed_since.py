import json
from functools import partial

import pytest

from anchorwatch.ledger import read_run
from anchorwatch.ledger.verifying.review import changes_of
from anchorwatch.session.rounds import run_round
from anchorwatch.session.turn_end import review_turn
from support.audits import report


@pytest.fixture(autouse=True)
def first_round(session):
    session.put("cited.txt", "1")
    session.put("other.txt", "1")
    session.write("a.py", "1")
    session.verify("a", report(evidence="`cited.txt:1` says so, unlike ../outside.txt"))


@pytest.mark.parametrize(
    ("path", "text", "stale"),
    [
        ("a.py", "2", {1: ["a.py"]}),
        ("a.py", None, {1: ["a.py"]}),
        ("cited.txt", "2", {1: ["cited.txt"]}),
        ("a.py", "1", {}),
        ("other.txt", "2", {}),
    ],
)
def test_a_round_is_stale_once_its_files_change_and_stays_progress(session, path, text, stale):
    session.put(path, text)
    state = session.ledger.state()
    assert (session.ledger.stale(), state.stale_rounds, state.verified_rounds) == (stale, [*stale], [1])


def test_only_a_verified_round_that_covers_the_file_clears_the_mark(session):
    session.write("a.py", "2")
    session.verify("a again", report("incomplete"))
    assert session.ledger.state().stale_rounds == [1]
    session.verify("a again")
    assert session.ledger.state().stale_rounds == []
    session.put("a.py", "3")
    assert session.ledger.state().stale_rounds == [3]


def test_a_round_about_something_else_does_not_cover_a_persons_edit(session):
    session.put("a.py", "edited by hand")
    session.write("b.py", "1")
    assert list(session.verify("b").rests_on) == ["b.py"]
    assert session.ledger.state().stale_rounds == [1]
    session.verify("a still holds", report(evidence="a.py"))
    assert session.ledger.state().stale_rounds == []


def test_every_round_that_rests_on_the_same_content_is_marked(session):
    session.verify("b", report(evidence="a.py"))
    session.put("a.py", "2")
    assert session.ledger.state().stale_rounds == [1, 2]


def test_a_round_rests_on_the_files_as_they_were_when_it_began(session, verifier_settings):
    verifier_settings(checks=["echo rewritten > b.py"])
    session.write("b.py", "1")
    session.verify("b")
    assert session.ledger.stale() == {2: ["b.py"]}


def test_a_file_name_that_is_not_utf_8_is_followed_too(session):
    session.write("caf\udce9.py", "1")
    entry = session.verify("caf\udce9")
    assert read_run(session.log.dir)[1][-1] == entry
    session.put("caf\udce9.py", "2")
    assert session.ledger.stale() == {2: ["caf\udce9.py"]}


def test_state_json_shows_the_mark_once_the_turn_ends(session):
    session.write("a.py", "2")
    review_turn(session.log, "Done.", partial(run_round, session.log))
    assert json.loads((session.log.dir / "state.json").read_text())["staleRounds"] == [1]


def test_a_rounds_diff_runs_from_the_last_verified_round_to_its_own_start(session):
    for path, text in [("a.py", "2"), ("a.py", "3"), ("undone.py", "x"), ("undone.py", None)]:
        session.write(path, text)
    entry = session.verify("b", report("incomplete"))
    session.write("later.py", "1")
    (change,) = changes_of(session.log, entry)
    assert [session.log.contents.get(state.hash) for state in (change.before, change.after)] == [b"1", b"3"]
    assert (change.path, entry.first_anchor, entry.last_anchor) == ("a.py", 2, 5)
