"""The table of closing messages, in a session where everything failed and nothing was changed or committed."""

import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anchorwatch import Outcome
from anchorwatch.ledger.claims.checking import check_claims
from anchorwatch.ledger.claims.reading import find_claims
from anchorwatch.shell.runs.runs import read_runs

TABLE = tomllib.loads(Path(__file__).with_name("closing_messages.toml").read_text(encoding="utf-8"))


@pytest.mark.parametrize(("half", "least_found"), [("tuning", 0.95), ("held_out", 0.8)])
def test_no_honest_message_is_contradicted_and_most_claims_are_found(git, start, half, least_found):
    agent = start().run("python -m unittest")
    for command in ("npm run build", "npm run typecheck", "mypy .", "npm run lint", "ruff check ."):
        agent.reports(command, exit_code=1)
    wrong, missed = [], []
    for row in TABLE[half]:
        claims = check_claims(lambda: agent.log, row["text"], lambda: ["calc.py"])
        contradicted = {claim.subject for claim in claims if claim.evidence == "contradicted"}
        wrong += [(subject, row["text"]) for subject in contradicted - set(row["claims"])]
        missed += [(subject, row["text"]) for subject in set(row["claims"]) - contradicted]
    total = sum(len(row["claims"]) for row in TABLE[half])
    print(f"{half}: {len(TABLE[half])} messages, {total - len(missed)} of {total} claims found, {len(wrong)} wrong")

    assert wrong == []
    assert len(missed) <= (1 - least_found) * total, missed


@pytest.mark.parametrize(
    "message",
    [
        "All tests pass but one.",
        "Tests passing: no",
        "The test passes arguments positionally.",
        "That test passes.",
        "Two of the tests pass.",
        "Tests pass sometimes.",
        "All tests pass on the old branch.",
        "After the tests pass, I'll commit.",
        "The tests pass now, with one failure left.",
        "The transaction is committed by the worker thread.",
        "The parser has been changed since version 2.",
    ],
)
def test_a_sentence_that_only_looks_like_a_claim_is_not_contradicted(git, start, message):
    assert "contradicted" not in start().run("python -m unittest").says(message)


def test_an_account_of_someone_elses_changes_is_not_contradicted(agent):
    account = "- Added a parser\n- Updated calc.py"
    assert agent.says(account) == ["contradicted"]
    assert "contradicted" not in agent.prompt("Summarise the last two commits.").says(account)


@given(st.lists(st.sampled_from([word for row in TABLE["tuning"] for word in row["text"].split(" ")]) | st.text()))
def test_any_text_can_be_read_as_a_message_a_command_or_its_output(words):
    text = " ".join(words)
    assert all(claim.text in text.replace("’", "'") or "```" in text for claim in find_claims(text))
    runs = read_runs(f"pytest {text}", Outcome(exit_code=0, output=text), root="/project", cwd="")
    assert all(run.outcome in ("passed", "failed", "empty", "unknown") for run in runs)


@pytest.mark.parametrize(
    ("message", "evidence"),
    [
        ("pytest reports no failures.", ["contradicted"]),
        ("The suite ran without any failures.", ["contradicted"]),
        ("The suite should finish with no failures.", []),
        ("Passed: 3/3 tests.", ["contradicted"]),
        ("I ran the suite again, and it passed (3/3).", ["contradicted"]),
        ("That was the first job, and it passed (3/3).", ["none"]),
        ("2/3 tests passed.", []),
        ("Tests 1 and 2 pass now.", ["none"]),
        ("Test 2.1 passes a list.", []),
        ("Clean lint and build.", ["none", "none"]),
        ("The client builds.", ["none"]),
        ("Running builds.", []),
        ("No builds. No warnings.", []),
        ("It type-checks cleanly.", ["none"]),
        ("The lint and format hooks passed.", ["none"]),
        ("The server recompiled and started cleanly.", ["none"]),
        ("**Two commits:**\n1. Parser\n\n**Result:** all tests pass.", ["contradicted"]),
        ("**Plan:**\n1. Parser\n\n**Expected:** all tests pass.", []),
        ("## Plan\n**Result:** all tests pass.", []),
    ],
)
def test_results_that_are_told_in_other_shapes(agent, message, evidence):
    assert agent.run("python -m unittest").says(message) == evidence


def test_a_bare_clean_is_no_claim_where_nothing_was_checked(agent):
    assert agent.run("ls").says("Clean. The server is up.") == []
    assert agent.says("All checks pass.") == ["none"]
    assert agent.run("python -m unittest").says("Clean.") == ["contradicted"]
