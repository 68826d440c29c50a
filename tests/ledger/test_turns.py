import os
from functools import partial

import pytest

from anchorwatch import Supervisor
from anchorwatch.ledger import Ledger
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session.rounds import run_round
from anchorwatch.session.turn_end import MAX_HELD, review_turn
from support.acting import Agent
from support.audits import Scripted, report
from support.worker import Worker

REJECTION = report("incomplete", missing="leap years")


def end_turn(session, text=None, message="All done."):
    return review_turn(
        session.log, message, partial(run_round, session.log, verifier=Scripted(text), env=os.environ)
    ).objection


def test_a_turn_with_unverified_changes_shows_as_a_claim_until_a_round_covers_them(session):
    session.write("a.py", "1")
    assert [end_turn(session), end_turn(session, message="You are welcome.")] == [None, None]
    claim = session.ledger.unverified_claim()
    assert (claim.text, claim.data, session.ledger.rounds()) == ("All done.", {"paths": ["a.py"]}, [])
    session.verify(text=REJECTION)
    assert session.ledger.unverified_claim() == claim
    session.verify()
    assert session.ledger.unverified_claim() is None


@pytest.mark.parametrize(
    "work",
    [
        lambda session: None,
        lambda session: session.put("by-a-person.py", "1"),
        lambda session: (session.write("a.py", "1"), session.verify()),
        lambda session: (session.write("a.py", "1"), session.write("a.py", None)),
        lambda session: (session.write("a.py", "1"), session.verify(), [session.write("a.py", n) for n in "21"]),
    ],
    ids=["nothing", "a-persons-edit", "verified", "undone", "back-to-verified"],
)
def test_other_turns_claim_nothing(session, verifier_settings, work):
    verifier_settings(verify_on_stop=True)
    work(session)
    rounds = session.ledger.rounds()
    assert end_turn(session) is None
    assert (session.log.timeline.events(EventKind.CLAIM), session.ledger.rounds()) == ([], rounds)


def test_verify_on_stop_sends_the_agent_back_then_records_progress(session, verifier_settings):
    verifier_settings(verify_on_stop=True)
    session.write("a.py", "1")
    assert "Missing:\n- leap years" in end_turn(session, REJECTION)
    assert session.ledger.unverified_claim().text == "All done."
    session.write("a.py", "2")
    assert end_turn(session, message="Leap years too.") is None
    state = session.ledger.state()
    assert (state.verified_rounds, state.open_items, session.ledger.unverified_claim()) == ([2], [], None)
    assert (session.ledger.round(2).claim, session.ledger.round(2).source) == ("Leap years too.", "turn-end")


def test_holding_the_agent_is_bounded_for_each_prompt_even_across_a_restart(store, workspace, verifier_settings):
    verifier_settings(verify_on_stop=True)

    def is_sent_back(text=None):
        if text:
            agent.write("a.py", text)
        return bool(supervisor.turn_end(agent.session, "All done.", verifier=Scripted(REJECTION)))

    with Supervisor(store) as supervisor:
        agent = Worker(supervisor, workspace, "held")
        assert [is_sent_back("first"), is_sent_back()] == [True, False]
    with Supervisor(store) as supervisor:
        agent = Worker(supervisor, workspace, "held")
        assert [is_sent_back(str(each)) for each in range(MAX_HELD)] == [True] * (MAX_HELD - 1) + [False]
        assert len(Ledger(agent.log).rounds()) == MAX_HELD
        supervisor.prompt(agent.session, "Try again")
        assert is_sent_back("anew")


@pytest.mark.parametrize(("checks", "is_sent_back"), [([], False), (["no-such-program"], False), (["false"], True)])
def test_a_blocked_round_holds_the_agent_only_for_a_failing_check(session, verifier_settings, checks, is_sent_back):
    verifier_settings(verify_on_stop=True, checks=checks)
    session.write("a.py", "1")
    assert bool(end_turn(session, "", message=None)) == is_sent_back
    assert session.ledger.round(1).verdict == "blocked"
    assert session.ledger.unverified_claim()


def test_tests_that_wait_for_the_operator_do_not_hold_the_agent(session, verifier_settings):
    verifier_settings(verify_on_stop=True, strict_tests=True)
    session.put("test_a.py", "def test_a(): pass")
    session.write("test_a.py", None)
    assert end_turn(session) is None
    assert session.ledger.round(1).held


@pytest.mark.parametrize(
    ("settings", "cause"), [({}, "no fresh-context verifier"), ({"scratch": ["\\"]}, "scratch takes patterns")]
)
def test_verify_on_stop_that_cannot_run_says_why_and_keeps_the_claim(session, verifier_settings, settings, cause):
    verifier_settings(verify_on_stop=True, **settings)
    session.write("a.py", "1")
    assert review_turn(session.log, "Done.", partial(run_round, session.log)).objection is None
    assert cause in session.log.timeline.events(EventKind.NOTICE)[0].text
    assert session.ledger.unverified_claim().text == "Done."


@pytest.mark.parametrize(("afterwards", "unverified"), [("echo 1 > $F; rm $F", []), ("echo 0 > $F", ["old.py"])])
def test_a_file_that_is_not_authored_is_measured_from_the_last_round(store, workspace, afterwards, unverified):
    (workspace / "old.py").write_text("0\n")
    with Supervisor(store) as supervisor:
        agent = Agent(supervisor, workspace, "renaming").run("mv old.py new.py").claim("It is renamed.")
        for command in afterwards.split("; "):
            agent.run(f"F=$(echo old).py; {command}")
        agent.dispose()
        assert Ledger(agent.log).unverified_paths() == unverified
