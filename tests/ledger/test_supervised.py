"""The ledger over anchors that the real recorder wrote."""

import subprocess

import pytest

from anchorwatch import Action, Claim, Outcome, Supervisor
from support.audits import Scripted, report

SUITE = "def test_add():\n    assert add(1, 2) == 3\n"


@pytest.fixture
def supervisor(store, workspace, git):
    (workspace / "test_add.py").write_text(SUITE)
    with Supervisor(store) as supervisor:
        for name in ("night", "other"):
            supervisor.start(workspace, session=name)
        supervisor.prompt("night", "Write add")
        yield supervisor


@pytest.fixture
def shell(supervisor, workspace):
    def run(command, session="night"):
        supervisor.pre(session, command, Action.shell(command))
        done = subprocess.run(command, shell=True, cwd=workspace)
        return supervisor.post(session, command, Outcome(exit_code=done.returncode))

    return run


def test_a_night_from_false_done_to_stale_progress(supervisor, shell, verifier_settings):
    verifier_settings(verify_on_stop=True, checks=["grep -q return add.py"])
    shell("echo 'def add(a, b): pass' > add.py")
    assert "make the check" in supervisor.turn_end("night", "Done.", verifier=Scripted())
    shell("echo 'def add(a, b): return a + b' > add.py")
    assert supervisor.turn_end("night", "Now it is done.", verifier=Scripted()) is None
    shell("echo '# More' >> add.py")
    state = supervisor.ledger_state("night")
    assert (state.rejected_rounds, state.verified_rounds, state.stale_rounds, state.open_items) == ([1], [2], [2], [])


def test_a_test_that_a_command_removed_is_flagged(supervisor, shell):
    shell("find . -name 'test_*' -delete")
    entry = supervisor.verify("night", Claim("The tests pass"), verifier=Scripted())
    assert [flag.key for flag in entry.flagged_tests] == ["test_add.py: 1 test deleted or renamed: test_add"]


def test_a_test_weakened_after_the_last_anchor_is_flagged(supervisor, shell, workspace):
    shell("true")
    (workspace / "test_add.py").write_text(SUITE.replace("assert ", ""))
    entry = supervisor.verify("night", Claim("The tests pass"), verifier=Scripted())
    assert [flag.kind for flag in entry.flagged_tests] == ["assertions"]


def test_another_sessions_commit_accuses_no_one_and_the_retry_verifies(supervisor, shell):
    commands = ["mkdir lib && echo 1 > lib/b.py && git add -A && git commit -qm b"]
    verifier = Scripted(does=lambda: commands and shell(commands.pop(), "other"))
    assert supervisor.verify("night", Claim("It works"), verifier=verifier).progress
    state = supervisor.ledger_state("night")
    assert (state.rejected_rounds, state.verified_rounds, state.pending_claims) == ([1], [2], [])


def test_reopening_a_session_reopens_its_run(supervisor, store, workspace):
    supervisor.verify("night", Claim("a"), verifier=Scripted(report("incomplete", missing="leap years")))
    supervisor.end("night")
    with Supervisor(store) as later:
        later.start(workspace, session="night")
        assert later.ledger_state("night").open_items == ["leap years"]
        assert later.verify("night", Claim("a"), verifier=Scripted()).round == 2
