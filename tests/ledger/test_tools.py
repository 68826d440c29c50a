import os

import pytest

from anchorwatch.ledger.tools import answer_tool
from anchorwatch.model.errors import BadRequest
from anchorwatch.session.rounds import run_round
from support.audits import Scripted, report


@pytest.fixture
def call(session):
    def run(name, text=None, **arguments):
        def run_claim(claim):
            return run_round(session.log, claim, verifier=Scripted(text), env=os.environ)

        return answer_tool(session.log, f"longhorizon_{name}", arguments, run_claim)

    return run


def test_a_rejection_says_exactly_what_is_missing(call):
    answer = call("verify", report("incomplete", missing="leap years\n- an index"), claim="Dates parse", note=None)
    assert answer.startswith("Round 1: REJECTED, not progress (incomplete / clean / aligned).")
    assert "Missing:\n- leap years\n- an index\n" in answer
    assert call("verify", claim="Dates parse").startswith("Round 2: REVIEWED, no tests run")


def test_the_ledger_lists_the_latest_rounds(call):
    assert call("ledger") == "No rounds."
    for claim, text in (("a", None), ("b", None), ("c", report("blocked"))):
        call("verify", text, claim=claim)
    assert [line[:16] for line in call("ledger", limit="2").splitlines()[1:]] == [
        "Round 2 reviewed",
        "Round 3 rejected",
    ]
    assert (
        call("ledger", limit=1, include_rejected=False)
        == "The latest 1 of 2 rounds:\nRound 2 reviewed, no tests run: b"
    )


def test_the_state_says_what_is_verified_stale_and_left(call, session):
    session.ledger.plan.add("Write the manual")
    session.write("a.py", "1")
    call("verify", claim="a")
    call("verify", report("incomplete", missing="leap years"), claim="b")
    session.write("a.py", "2")
    assert call("state").splitlines() == [
        "2 rounds: 1 reviewed, no tests run, 1 rejected.",
        "Task state: Audited.",
        "Verified, latest first:",
        "- Round 1 reviewed, no tests run: a (stale, changed since: a.py)",
        "What is left:",
        "- [1] Write the manual",
        "- leap years",
        "Rejected and not made good, latest first:",
        "- b: the verifier reported the work as incomplete",
        "Changed and not yet verified: a.py",
    ]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("verify", {}, "claim is empty"),
        ("verify", {"claim": ["a"]}, "claim"),
        ("ledger", {"limit": 0}, "limit"),
        ("verify", {"claim": "a", "\ud800": 1}, "cannot use these arguments"),
        ("finish", {}, "no tool 'longhorizon_finish'"),
    ],
)
def test_bad_arguments_are_refused(call, session, name, arguments, message):
    with pytest.raises(BadRequest, match=message):
        call(name, **arguments)
    assert session.ledger.rounds() == []


def test_the_agent_cannot_bring_checks_or_a_verdict_of_its_own(call, session, workspace):
    call("verify", report("incomplete"), claim="a", checks=["touch ran"], source="operator", verdict="complete")
    entry = session.ledger.round(1)
    assert (entry.progress, entry.checks, entry.source, os.listdir(workspace)) == (False, (), "agent", [])
