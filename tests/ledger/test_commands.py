"""`anchorwatch ledger`, `verify` and `plan`, each run as a process of its own."""

import json
import subprocess
from functools import partial

import pytest

from anchorwatch.session.rounds import run_round
from anchorwatch.session.turn_end import review_turn
from support.audits import ANCHORWATCH, anchorwatch, python, report
from support.waiting import wait_until


def answering(text):
    return python(f"print({text!r})")


def refusal(*arguments, **options):
    done = anchorwatch(*arguments, **options)
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (1, "", False)
    return done.stderr


@pytest.fixture
def night(session, verifier_settings):
    session.ledger.plan.add("Write the manual")
    session.write("dates.py", "days = 364\n")
    verifier_settings(checks=["grep 365 dates.py || { echo off by one; exit 1; }"])
    session.verify("Dates [red]parse\x1b[2J", report("incomplete", missing="leap years") + "Between us: sloppy.")
    session.write("dates.py", "days = 365\n")
    session.verify("Dates [red]parse\x1b[2J")
    session.write("dates.py", "days = 366\n")
    review_turn(session.log, "All done.", partial(run_round, session.log))


def test_ledger_answers_the_mornings_questions(night):
    shown = anchorwatch("ledger", "ni").stdout
    for expected in (
        "2 rounds, 1 verified, 1 rejected",
        "Round 1 REJECTED  Dates [red]parse\n",
        "made good by round 2",
        "stale, changed since: dates.py",
        "UNVERIFIED  All done.",
        "What is left:\n  - Write the manual",
    ):
        assert expected in shown


def test_ledger_shows_all_about_one_round(night):
    shown = anchorwatch("ledger", "night", "--round", 1).stdout
    for expected in ("Status: ✗ incomplete", "leap years", "│ off by one", "Between us", "+days = 364", "#1 to #1"):
        assert expected in shown
    assert "\x1b" not in shown
    assert "no finished round 9" in refusal("ledger", "night", "--round", 9)


@pytest.mark.parametrize(("flags", "numbers"), [([], [1, 2]), (["--rejected"], [1]), (["--search", "LEAP"], [1])])
def test_ledger_as_json(night, flags, numbers):
    printed = json.loads(anchorwatch("ledger", "night", "--json", *flags).stdout)
    assert [(each["round"], each["progress"]) for each in printed["rounds"]] == [(n, n == 2) for n in numbers]
    assert (printed["state"]["staleRounds"], printed["warnings"]) == ([2], [])


def test_ledger_reads_a_foreign_run_without_writing(tmp_path):
    run = tmp_path / "w-0123456789ab"
    run.mkdir()
    line = {"schemaVersion": 1, "eventId": f"{run.name}:000001", "ts": 1, "type": "round", "verdict": "complete"}
    lines = [line | {"round": n, "integrity": "clean", "contract": c} for n, c in ((1, "aligned"), (2, "unknown"))]
    (run / "ledger.jsonl").write_text("".join(f"{json.dumps(each)}\r\n" for each in lines) + '{"type":')
    printed = json.loads(anchorwatch("ledger", run, "--json").stdout)
    assert (printed["state"]["runId"], printed["state"]["verifiedRounds"]) == (run.name, [1])
    assert "line 3 is damaged" in printed["warnings"][0]
    assert [path.name for path in run.iterdir()] == ["ledger.jsonl"]
    assert "nor a dsh-longhorizon run" in refusal("ledger", tmp_path / "home")
    assert "no session 'nobody'" in refusal("ledger", "nobody")


def test_ledger_says_that_an_anchor_tree_verifies_nothing(tmp_path):
    (tmp_path / "tree" / "00001-write#1").mkdir(parents=True)
    done = anchorwatch("ledger", tmp_path / "tree")
    assert (done.returncode, "what is verified is unknown" in done.stdout) == (0, True)


def test_verify_exits_zero_only_for_progress(session, verifier_settings):
    verifier_settings(command=answering(report("incomplete", missing="leap years")))
    rejected = anchorwatch("verify", "night", "Dates parse", "--acceptance", "all years")
    assert (rejected.returncode, "leap years" in rejected.stdout) == (1, True)
    assert "invoking terminal's environment" in rejected.stdout
    verifier_settings(command=answering(report()))
    again = anchorwatch("verify", "night", "--again", 1, "--json")
    wanted = {"round": 2, "claim": "Dates parse", "acceptance": "all years", "source": "operator", "progress": True}
    assert (again.returncode, json.loads(again.stdout).items() >= wanted.items()) == (0, True)


def test_verify_defaults_to_the_unverified_claim_or_the_item(session, verifier_settings):
    session.ledger.plan.add("Ship", check="true")
    assert anchorwatch("verify", "night", "--item", 1).returncode == 0
    verifier_settings(command=answering(report()))
    session.write("a.py", "1")
    review_turn(session.log, "All done.", partial(run_round, session.log))
    assert anchorwatch("verify", "night").returncode == 0
    assert [entry.claim for entry in session.ledger.rounds()] == ["Ship", "All done."]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no unverified claim"),
        ([""], "claim is empty"),
        (["a"], "no fresh-context verifier"),
        (["a", "--item", 4], "no item '4'"),
        (["a", "--again", 1], "only one of"),
        (["--accept-tests", 1], "no finished round 1"),
    ],
)
def test_verify_refuses_bad_input(session, arguments, message):
    assert message in refusal("verify", "night", *arguments)
    assert session.ledger.rounds() == []


def test_verify_accepts_tests_only_when_confirmed(session, verifier_settings):
    verifier_settings(strict_tests=True)
    session.put("test_a.py", "def test_a(): pass")
    session.write("test_a.py", None)
    session.verify()
    assert "1 test deleted" in refusal("verify", "night", "--accept-tests", 1, answer="\n")
    assert session.ledger.state().verified_rounds == []
    assert anchorwatch("verify", "night", "--accept-tests", 1, "--yes").returncode == 0
    assert session.ledger.state().verified_rounds == [1]


def test_a_running_verification_is_shown_and_a_signal_cancels_it(session, verifier_settings):
    verifier_settings(command=["sleep", "600"])
    with subprocess.Popen([*ANCHORWATCH, "verify", "night", "Slow"], stdout=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: [each for each in session.ledger.running() if each.stage == "verifier"])
            assert "Round 1 RUNNING  Slow\n    verifier, " in anchorwatch("ledger", "night").stdout
        finally:
            process.terminate()
    assert (process.returncode, session.ledger.round(1).reasons) == (1, ("the verification was cancelled",))


def test_plan_is_edited_in_the_store_and_not_the_workspace(session, workspace):
    for arguments in (["add", "One"], ["add", "Two"], ["add", "Three"], ["remove", "one"], ["edit", 2, "--text", "2"]):
        assert anchorwatch("plan", *arguments, cwd=workspace).returncode == 0
    session.verify(item=3)
    items = json.loads(anchorwatch("plan", "-w", workspace, "--json").stdout)["items"]
    assert [(each["id"], each["text"], each["round"]) for each in items] == [("2", "2", None), ("3", "Three", 1)]
    assert "open     [2] 2\nREVIEWED [3] Three (no tests run)" in anchorwatch("plan", cwd=workspace).stdout
    assert "no item '1'" in refusal("plan", "remove", 1, cwd=workspace)
    assert "not a folder" in refusal("plan", "-w", workspace / "nowhere")
    assert "Add --yes" in refusal("plan", "clear", cwd=workspace)
    anchorwatch("plan", "clear", "--yes", cwd=workspace)
    assert (session.ledger.plan.items(), list(workspace.iterdir())) == ([], [])


def test_plan_offers_to_run_a_new_check_and_warns_if_it_fails(store, workspace):
    check = "touch ran; exit 3"
    assert anchorwatch("plan", "check", check, cwd=workspace).returncode == 0
    assert (store.settings(str(workspace)).verifier.checks, (workspace / "ran").exists()) == ((check,), False)
    assert "Warning: it already fails" in anchorwatch("plan", "check", check, cwd=workspace, answer="y\n").stderr
    passing = anchorwatch("plan", "add", "Ship", "--check", "true", "--yes", cwd=workspace).stderr
    assert passing == "`true` passed, so it cannot tell when the item is done.\n"
    anchorwatch("plan", "check", check, "--remove", cwd=workspace)
    assert store.settings(str(workspace)).verifier.checks == ()


def test_plan_imports_a_list_as_people_save_it(session, workspace, tmp_path):
    text, file = "# Tonight\n\n- [ ] Café menu\n2) [ ] Second\n\n---\n* [ ] Café menu", tmp_path / "todo.md"
    for encoding in ("utf-16", "utf-16-le", "cp1252"):
        file.write_text(text, encoding)
        assert "Save it as UTF-8" in refusal("plan", "import", file, cwd=workspace)
    file.write_text(text, "utf-8-sig", newline="\r\n")
    anchorwatch("plan", "import", file, cwd=workspace)
    assert "no new item" in anchorwatch("plan", "import", file, cwd=workspace).stdout
    assert [item.text for item in session.ledger.plan.items()] == ["Café menu", "Second"]
