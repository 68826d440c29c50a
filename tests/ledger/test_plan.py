from concurrent.futures import ThreadPoolExecutor

import pytest

from anchorwatch.ledger import Claim, Plan
from anchorwatch.ledger.notice import opening_notice
from anchorwatch.ledger.tools import answer_tool
from anchorwatch.model.errors import BadRequest, StoreError
from anchorwatch.session.rounds import run_round
from support.audits import Audited, report


@pytest.fixture
def plan(session):
    session.ledger.plan.extend(["Parse dates", "Write the manual"])
    return session.ledger.plan


def test_what_is_left_is_what_no_session_verified_plus_what_was_missing(session, plan, store, workspace, tmp_path):
    Audited(store, workspace, "other").verify("dates parse", item="parse DATES")
    session.verify("the manual", report("incomplete", missing="an index"), item=2)
    assert session.ledger.state().open_items == ["Write the manual", "an index"]
    session.verify("the manual, whole", item="2")
    assert session.ledger.state().open_items == []
    assert session.ledger.made_good_by(session.ledger.round(1)).round == 2
    assert session.ledger.tally() == (1, 1, 2, 2, 1)
    assert Plan(store, str(tmp_path)).items() == []


def test_the_same_words_about_another_item_make_nothing_good(session, plan):
    rejected = session.verify("done", report("incomplete", missing="leap years"), item=1)
    session.verify("done", item=2)
    assert session.ledger.state().open_items == ["Parse dates", "leap years"]
    assert session.ledger.made_good_by(rejected) is None


def test_a_blocked_round_leaves_standing_what_was_missing(session):
    session.verify("Dates parse.", report("incomplete", missing="leap years"))
    session.verify("dates parse", "")
    state = session.ledger.state()
    assert (state.open_items, [each.round for each in state.pending_claims]) == (["leap years"], [2])


@pytest.mark.parametrize("change", [{"text": "Parse times"}, {"check": "true"}])
def test_asking_for_something_else_opens_the_item_again(session, plan, change):
    session.verify(item=1)
    assert [item.id for item in plan.remaining()] == ["2"]
    plan.edit(1, **change)
    assert [item.id for item in plan.remaining()] == ["1", "2"]


def test_an_old_round_cannot_vouch_for_a_new_item(session, plan):
    session.verify(item=1)
    plan.clear()
    assert [plan.add("Parse dates")] == plan.remaining()


def test_an_items_own_check_needs_no_verifier_and_certifies_only_the_item(session, plan):
    item = plan.add("Ship the notes", check="test -f NOTES")
    assert not run_round(session.log, Claim("notes", item=item.id)).progress
    session.put("NOTES", "")
    entry = run_round(session.log, Claim("everything is done", item=item.id))
    assert (entry.progress, entry.claim, entry.verifier_provider) == (True, "Ship the notes", "checks")
    assert session.ledger.state().open_items == ["Parse dates", "Write the manual"]
    with pytest.raises(BadRequest, match="no fresh-context verifier"):
        run_round(session.log, Claim("dates", item=1))


def test_an_items_check_overrules_neither_the_other_checks_nor_a_verifier(session, plan, verifier_settings):
    item = plan.add("Ship", check="true")
    assert not session.verify(text=report("incomplete"), item=item.id).progress
    verifier_settings(checks=["false"])
    assert not run_round(session.log, Claim("shipped", item=item.id)).progress


def test_the_agent_is_told_when_to_verify_and_what_is_left(session, plan):
    session.verify(item=1)
    when, _, left, done = opening_notice(session.log).splitlines()
    assert "call longhorizon_verify" in when
    assert (left, done) == ("- [2] Write the manual", "Plan items already verified: [1] Parse dates")


@pytest.mark.parametrize("text", ["", " \n", "x" * 2001])
def test_a_bad_text_changes_nothing(plan, text):
    with pytest.raises(BadRequest, match="needs a text"):
        plan.extend(["fine", text])
    assert len(plan.items()) == 2


def test_a_damaged_plan_is_reported_kept_and_stops_no_round(session, plan):
    plan.path.write_text('{"items": [')
    with pytest.raises(StoreError, match="cannot be read"):
        plan.add("more")
    assert plan.path.read_text() == '{"items": ['
    assert session.verify().progress
    assert "longhorizon_verify" in opening_notice(session.log)
    assert "plan.json cannot be read" in answer_tool(session.log, "longhorizon_state", {}, None)


def test_concurrent_edits_are_all_kept(store, workspace):
    with ThreadPoolExecutor(4) as pool:
        added = list(pool.map(lambda number: Plan(store, str(workspace)).add(f"Item {number}"), range(20)))
    assert sorted(added, key=lambda item: int(item.id)) == Plan(store, str(workspace)).items()
