"""Closing messages against the record, with no settings at all."""

import json

import pytest

from anchorwatch import Action, Store
from anchorwatch.ledger import Ledger
from anchorwatch.model.clock import now_ms
from anchorwatch.monitor.alerts.monitor import Monitor
from anchorwatch.session.turn_end import MAX_HELD
from support.driving import console
from support.mornings import cli
from support.rpc_client import Client

TESTS = "python -m unittest 2>&1 | tail -20"
PASS = "All tests pass."
FAILED = "FAILED tests/test_parser.py::test_b - assert 1 == 2\n1 failed, 9 passed in 0.1s\n"


def problems():
    return [each["kind"] for each in json.loads(cli("check", "night", "--json").out)["problems"]]


def reasons():
    return json.loads(cli("status", "--json").out)[0]["reasons"]


def test_each_kind_of_evidence_with_its_anchor(agent):
    assert agent.says(PASS) == ["none"]
    assert agent.run(TESTS).says(PASS) == ["contradicted"] and agent.claims[0].anchor == 1
    assert agent.fix().says(PASS) == ["stale"]
    assert agent.run(TESTS).run("ls").says(PASS) == ["supported"] and agent.claims[0].anchor == 3
    agent.put("calc.py", "# A person's edit.\n" + agent.text("calc.py"))
    assert agent.prompt().says(PASS) == ["stale"]


def test_a_contradicted_claim_is_everywhere_until_a_run_supports_it(agent):
    agent.run(TESTS).says(PASS)
    assert PASS in agent.feedback and "1 failing test" in agent.feedback and "test_sum" in agent.feedback
    assert (problems(), reasons()) == (["contradicted-claims"], ["1 claim contradicted by the record"])
    assert "CONTRADICTED" in cli("report", "night").out.partition("Rejected claims")[2]
    assert f"CONTRADICTED  {PASS}" in cli("ledger", "night", "--rejected").out and PASS in cli("log", "night").out
    assert f'contradicted by the record\n- "{PASS}"' in agent.compact().handoff
    agent.log.timeline.discard_index()
    agent.run(TESTS).fix().run("ls")
    assert "contradicted-claims" in problems()

    agent.run(TESTS)
    assert (problems(), reasons()) == (["unverified-changes"], [])
    assert "contradicted" not in agent.compact().handoff
    assert Ledger(agent.log).rounds() == []


def test_the_agent_is_told_within_the_cap_and_the_operator_can_acknowledge(agent):
    agent.run(TESTS)
    assert [agent.says(PASS) and bool(agent.feedback) for _ in range(MAX_HELD + 1)] == [True] * MAX_HELD + [False]
    assert reasons() == ["1 claim contradicted by the record"]
    assert "1 contradicted claim" in cli("ack", "night").out
    assert (problems(), reasons()) == ([], [])


def test_an_alert_goes_out_once_and_only_if_the_agent_leaves_it_standing(store, agent):
    alerts = []
    monitor = Monitor(store, lambda alert, _: alerts.append(alert.kind))

    def look(minutes):
        monitor.look(now_ms() + minutes * 60_000)
        return alerts

    agent.run(TESTS).says(PASS)
    assert look(0) == []
    assert look(3) == look(4) == ["contradicted"]


def test_with_feedback_off_it_is_recorded_and_not_told(agent, configure):
    configure("feedback = false")
    assert (agent.run(TESTS).says(PASS), agent.feedback) == (["contradicted"], None)


def test_a_round_whose_check_passes_is_a_supporting_run(agent, configure):
    configure('[verifier]\nchecks = ["python -m unittest"]')
    agent.run(TESTS).says(PASS)
    assert agent.fix().claim("Fixed.").says(PASS) == ["supported"] and problems() == []


def test_a_later_session_can_clear_it(start):
    first = start("first").run(TESTS)
    first.says(PASS)
    first.crash()
    agent = start(adopt="first")
    assert "contradicted-claims" in problems()
    assert agent.fix().run(TESTS) and "contradicted-claims" not in problems()


def test_sparse_sampling_misses_no_run(start, configure):
    configure('sampling = "sparse"')
    assert start().run(TESTS).fix().run(TESTS).says(PASS) == ["supported"]


@pytest.mark.parametrize(
    ("later", "message", "evidence"),
    [
        ([], "All 10 tests pass.", "contradicted"),
        ([], "The parser tests pass.", "contradicted"),
        ([], "All unit tests pass.", "contradicted"),
        ([], "All existing tests still pass (1 skipped).", "contradicted"),
        ([], "The tests in tests/test_parser.py pass.", "contradicted"),
        ([], "The lexer tests pass.", "none"),
        ([], "All 4 new tests pass.", "none"),
        ([], "9 tests pass.", "none"),
        ([], "All tests pass. One failure is pre-existing.", "none"),
        ([("git status", "")], PASS, "contradicted"),
        ([("pytest tests/test_lexer.py", "4 passed in 0.1s")], PASS, "contradicted"),
        ([("pytest tests/test_lexer.py", "4 passed in 0.1s")], "The lexer tests pass.", "supported"),
        ([("pytest tests/test_lexer.py", "4 passed in 0.1s")], "All 4 tests pass.", "supported"),
        ([("pytest tests/test_parser.py::test_b", "1 passed in 0.1s")], PASS, "supported"),
        ([("pytest --lf", "1 passed in 0.1s")], PASS, "supported"),
        ([("cargo test", "test result: ok. 2 passed; 0 failed; 0 ignored")], PASS, "contradicted"),
        ([("make test", "")], PASS, "supported"),
        ([("pytest | grep -c FAILED", "0")], PASS, "none"),
        ([("tail ci.log", "10 passed in 0.1s")], PASS, "none"),
        ([("pytest", "10 passed in 0.1s"), ("pytest -k typo", "10 deselected in 0.1s")], PASS, "supported"),
    ],
)
def test_only_a_failure_that_the_claim_surely_includes_contradicts_it(agent, later, message, evidence):
    agent.reports("pytest", FAILED, 1)
    for command, output in later:
        agent.reports(command, output)
    assert agent.says(message) == [evidence]


def test_a_failure_proves_nothing_once_events_were_lost_or_another_tool_ran_the_tests(agent):
    agent.run(TESTS).supervisor.gap("night", "the hook server was down")
    assert agent.says(PASS) == ["none"]
    assert agent.run(TESTS).act(Action("mcp__ide__runTests")).says(PASS) == ["none"]


def test_a_test_that_is_made_to_fail_on_purpose_contradicts_nothing(git, start):
    agent = start().run("git add . && git commit -qm start").fix().run(TESTS)
    assert agent.run(f"git stash -q; {TESTS}; git stash pop -q").says(PASS) == ["supported"]


def test_a_change_that_never_reached_the_disk(agent):
    agent.run("sed -i 's/a-b/a+b/' calc.py")
    assert agent.says("I changed the parser.") == agent.says("Updated `calc.py`.") == ["contradicted"]
    agent.write("notes.md", "x\n")
    assert agent.says("I created `notes.md`. I updated calc.py to add.") == ["supported", "contradicted"]
    assert agent.says("I fixed the failure in test_calc.py.") == ["none"]
    assert "contradicted-claims" in problems()
    assert agent.fix().says("I changed the parser.") == ["supported"] and "contradicted-claims" not in problems()
    assert agent.prompt("What did you do?").says("I changed the parser.") == ["none"]


@pytest.mark.parametrize("command", ["pip install requests", "psql -c 'alter table a add b int'"])
def test_the_hash_of_a_named_file_outweighs_a_command_that_reaches_elsewhere(agent, command):
    assert agent.reports(command).says("I updated calc.py.") == ["contradicted"]
    assert agent.says("I changed the set-up.") == ["none"]
    assert agent.fix().says("I updated calc.py.") == ["supported"]


@pytest.mark.parametrize("command", ["sed -i s/a/b/ ~/other/calc.py", "cd /srv/app && make"])
def test_a_change_that_may_lie_elsewhere_is_not_contradicted(agent, command):
    assert agent.reports(command).says("I changed the schema. I updated calc.py.") == ["none"]


def test_a_file_that_is_not_followed_is_not_contradicted(git, start, workspace):
    (workspace / ".gitignore").write_text("build/\n")
    agent = start().run("mkdir build && echo {} > build/out.json")
    assert "contradicted" not in agent.says("I created `build/out.json`.") + agent.says("I created the build folder.")


def test_turn_end_answers_with_the_claims(workspace):
    with Client() as client:
        client.start(workspace)
        client.act("bash", {"command": "pytest | tail"}, exitCode=0, output=FAILED)
        answer = client.call("turn.end", session="s", message="All tests pass. Lint is clean. Anything else?")
    assert answer["claims"] == [
        {"text": PASS, "evidence": "contradicted", "anchor": 1},
        {"text": "Lint is clean.", "evidence": "none"},
    ]
    assert "contradicts" in answer["feedback"]


async def test_the_console_shows_it_and_offers_the_test_command(store, agent, workspace, monkeypatch):
    agent.run("python -m unittest test_calc.TestCalc.test_zero").run(TESTS).says(PASS)
    monkeypatch.chdir(workspace)
    assert 'plan check "python -m unittest"' in cli("doctor").out
    async with console(store, "night") as operator:
        await operator.sees(f"The record contradicts: {PASS}")
        await operator.press("2")
        await operator.is_on("CONTRADICTED")
        await operator.sees("#2 1 failed, 2 passed", "FAIL: test_sum", "+ no check", "C use as check")
        await operator.press("o")
        await operator.is_on("#2")
        assert Store().settings(str(workspace)).verifier.checks == ()
        await operator.press("2", "a")
        await operator.sees("no longer open")
        await operator.press("C")
        await operator.no_longer_sees("+ no check")
    assert Store().settings(str(workspace)).verifier.checks == ("python -m unittest",)


@pytest.mark.parametrize(
    ("reply", "is_kept"),
    [
        ("yes, do that", True),
        ("2", True),
        ("Go with the second one, but keep the old name as an alias.", True),
        ("ja, mach das", True),
        ("Now write a changelog entry for the release, and bump the version.", False),
    ],
)
def test_a_handoff_keeps_what_a_short_reply_refers_to(agent, reply, is_kept):
    proposal = "I could split calc.py in two, or rename add() to plus(). Shall I?"
    agent.says(proposal)
    agent.prompt(reply).fix().says("That is done.")
    handoff = agent.prompt("Now write the documentation for the whole module.").compact().handoff

    assert (reply in handoff, proposal in handoff, "That is done." in handoff) == (True, is_kept, False)


def test_a_change_that_names_no_file_rests_on_what_the_agent_wrote(agent):
    agent.put("old.txt", "x\n").write("parser.py", "x = 1\n").run("rm old.txt")
    assert agent.says("I fixed the parser.") == ["supported"] and agent.claims[0].reason == "parser.py changed"


def test_a_claim_at_the_end_of_a_long_list_is_judged_too(agent):
    for number in range(30):
        agent.write(f"part{number}.py", "value = 1\n")
    listed = "".join(f"- I created `part{number}.py`.\n" for number in range(30))
    assert agent.run(TESTS).says(f"{listed}\n{PASS}") == ["supported"] * 30 + ["contradicted"]


def test_the_agent_hears_only_the_first_of_many_contradictions(agent):
    agent.fix().says("".join(f"- I created `part{number}.py`.\n" for number in range(30)))
    assert "part19.py" in agent.feedback and "part20.py" not in agent.feedback and "And 10 more." in agent.feedback
    assert reasons() == ["30 claims contradicted by the record"]


@pytest.mark.parametrize("lines", [400, 5000])
def test_a_claim_that_opens_a_long_message_is_judged(agent, lines):
    notes = "".join(f"- Note {number} is about the parser.\n" for number in range(lines))
    assert agent.run(TESTS).says(f"{PASS}\n\n{notes}") == ["contradicted"]
