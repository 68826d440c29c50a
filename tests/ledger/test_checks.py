import os
import shlex
import subprocess
import sys

import psutil
import pytest

from anchorwatch.ledger import Claim
from anchorwatch.ledger.planning.check_settings import set_checks
from anchorwatch.ledger.tools import describe_round
from anchorwatch.ledger.verifying.suggested_checks import diagnose_checks, propose_checks
from anchorwatch.model.errors import SettingsError
from anchorwatch.session.rounds import run_round
from support.audits import Scripted, python, report
from support.waiting import wait_until


def test_a_failing_check_rejects_whatever_the_verifier_says(session, verifier_settings):
    verifier_settings(checks=["true", "echo 3 failed; exit 4"])
    entry = session.verify()
    assert (entry.control_lines, entry.downgraded) == ("incomplete / clean / aligned", True)
    assert [(check.outcome, check.exit_code) for check in entry.checks] == [("passed", 0), ("failed", 4)]
    assert entry.missing == ("make the check `echo 3 failed; exit 4` pass",)
    assert "failed with exit code 4\n> 3 failed" in session.verifier.prompts[0]
    assert "\n3 failed\n" in describe_round(entry)


def test_only_a_round_without_checks_says_no_tests_run(session, verifier_settings):
    assert session.verify().remarks == ("no tests run",)
    verifier_settings(checks=["true"])
    entry = session.verify()
    assert (entry.progress, entry.remarks) == (True, ())


@pytest.mark.parametrize("command", ["no-such-program --flag", "./not-executable"])
def test_a_check_that_cannot_start_blocks_the_round(session, verifier_settings, command):
    session.put("not-executable", "true")
    verifier_settings(checks=[command])
    entry = session.verify()
    assert (entry.verdict, entry.integrity) == ("blocked", "clean")
    assert entry.reasons == (f"the check `{command}` could not start",)
    assert session.verifier.prompts == []


def test_a_check_that_hangs_times_out_and_rejects(session, verifier_settings):
    verifier_settings(checks=["sleep 600"], timeout=0.2)
    entry = session.verify()
    assert (entry.verdict, entry.reasons) == ("incomplete", ("the check `sleep 600` timed out",))


def test_checks_finish_before_the_guard_looks(session, workspace, verifier_settings):
    verifier_settings(checks=["echo built > out.txt"])
    assert session.verify().progress
    assert (workspace / "out.txt").read_text() == "built\n"


def test_stale_bytecode_cannot_pass_a_check(session, workspace, verifier_settings):
    code = "import sys; sys.path.append('.'); import answer; sys.exit(answer.value != 42)"
    session.put("answer.py", "value = 42")
    assert os.system(f"cd {shlex.quote(str(workspace))} && {shlex.join(python(code))}") == 0
    status = (workspace / "answer.py").stat()
    session.put("answer.py", "value = 41")
    os.utime(workspace / "answer.py", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert os.system(f"cd {shlex.quote(str(workspace))} && {shlex.join(python(code))}") == 0
    verifier_settings(checks=[shlex.join([sys.executable, "-c", code])])
    assert session.verify().checks[0].outcome == "failed"


def test_the_sessions_environment_is_used_and_never_stored(session, store, verifier_settings):
    verifier_settings(checks=['test -n "$ONLY_IN_SESSION"'])
    own = run_round(session.log, Claim("a"), verifier=Scripted(), env={"ONLY_IN_SESSION": "violet-giraffe"})
    borrowed = run_round(session.log, Claim("a"), verifier=Scripted())
    assert (own.progress, own.remarks) == (True, ())
    assert (borrowed.progress, borrowed.remarks) == (
        False,
        ("run in the invoking terminal's environment, not the session's",),
    )
    assert not any(b"violet-giraffe" in path.read_bytes() for path in store.home.rglob("*") if path.is_file())


def test_tokens_are_masked_wherever_they_turn_up(session, store, verifier_settings):
    token = "ghp_" + "a1" * 15
    session.put("leak", token)
    verifier_settings(checks=["cat leak; exit 1"])
    entry = session.verify(f"I used {token}", report(evidence=token), note=token)
    assert (entry.claim, entry.checks[0].output) == ("I used [masked]", "[masked]")
    assert not any(token.encode() in path.read_bytes() for path in store.home.rglob("*") if path.is_file())


def test_a_flood_of_output_keeps_its_end(session, verifier_settings):
    verifier_settings(checks=[r"seq 500000; printf '\033[31mthe end\377'; exit 1"])
    output = session.verify().checks[0].output
    assert output.endswith("500000\nthe end\ufffd")
    assert len(output) < 10_000


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Makes these the only programs on the PATH. Each would leave a file behind if it were run."""

    def install(*names, folder=tmp_path / "bin"):
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            (folder / name).write_text("#!/bin/sh\n: > ran\n")
            (folder / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    return install


def test_only_a_command_that_can_start_is_proposed(workspace, installed):
    (workspace / "test_a.py").write_text("import unittest\n")
    (workspace / "go.mod").touch()
    installed("python3")
    assert propose_checks(str(workspace)) == ["python3 -m unittest"]
    installed("pytest")
    assert propose_checks(str(workspace)) == ["pytest -q"]
    (workspace / "uv.lock").touch()
    installed("uv")
    assert propose_checks(str(workspace)) == ["uv run pytest -q"]
    installed("pytest", folder=workspace / ".venv/bin")
    (workspace / ".venv/pyvenv.cfg").touch()
    assert propose_checks(str(workspace)) == [".venv/bin/pytest -q"]


@pytest.mark.parametrize(
    ("path", "text", "proposed"),
    [
        ("tests/test_a.py", "", ["pytest -q"]),
        ("pyproject.toml", "[tool.pytest.ini_options]", ["pytest -q"]),
        ("pyproject.toml", "[project]", []),
        ("package.json", '\ufeff{"scripts": {"test": "touch ran"}}', ["npm test"]),
        ("package.json", '{"scripts": {"test": "echo \\"Error: no test specified\\""}}', []),
        ("package.json", "[nonsense", []),
        ("Cargo.toml", "", ["cargo test"]),
        ("go.mod", "", ["go test ./..."]),
        ("Makefile", "all:\r\ntest: all\r\n\ttouch ran\r\n", ["make test"]),
        ("Makefile", "test := 1\n", []),
    ],
)
def test_checks_are_proposed_and_not_run(session, store, workspace, installed, path, text, proposed):
    installed("pytest", "npm", "cargo", "go", "make")
    session.put(path, text)
    assert propose_checks(str(workspace)) == proposed
    diagnosis = diagnose_checks(store, str(workspace))[0]
    assert f'anchorwatch plan check "{(proposed or ["COMMAND"])[0]}"' in repr(diagnosis)
    assert not (workspace / "ran").exists()


def test_doctor_finds_a_missing_verifier_program(store, workspace, verifier_settings):
    verifier_settings(command=["no-such-agent"])
    assert "was not found" in repr(diagnose_checks(store, str(workspace)))
    verifier_settings(command=[sys.executable])
    assert "problem" not in repr(diagnose_checks(store, str(workspace)))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_setting_checks_keeps_the_rest_of_the_file(store, workspace, configure, newline):
    configure(f'\ufeff# Mine\nmin_gap = 3\n[workspace."{workspace}/"]\nfeedback = false\n'.replace("\n", newline))
    set_checks(store, str(workspace), ['grep -q "a\\b" c'])
    settings = store.settings(str(workspace))
    assert (settings.min_gap, settings.feedback, settings.verifier.checks) == (3, False, ('grep -q "a\\b" c',))
    assert store.settings().verifier.checks == ()
    assert store.config.path.read_text().startswith("# Mine\n")


def test_a_config_that_does_not_parse_is_left_alone(store, workspace, configure):
    configure("[verifier")
    with pytest.raises(SettingsError, match="not valid TOML"):
        set_checks(store, str(workspace), ["true"])
    assert store.config.path.read_text() == "[verifier"


def test_a_check_ends_when_we_are_killed(tmp_path):
    script = "import os, sys; from anchorwatch.ledger.verifying.checks import run_check as run; "
    script += "run(sys.argv[1], '.', os.environ, 600)"
    with subprocess.Popen([sys.executable, "-c", script, "echo $$ > pid; exec sleep 600"], cwd=tmp_path) as ours:
        wait_until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
        check = psutil.Process(int((tmp_path / "pid").read_text()))
        ours.kill()
    wait_until(lambda: not check.is_running() or check.status() == psutil.STATUS_ZOMBIE)
