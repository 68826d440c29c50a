"""dev.py up to the point where it would install, and the rule that CI skips no host test."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def script(pytestconfig):
    return pytestconfig.rootpath / "dev.py"


def test_a_clone_under_tmp_gets_its_environment_where_a_sandbox_can_see_it(script, monkeypatch):
    monkeypatch.setenv("HOME", "/home/operator")
    venv_for = runpy.run_path(script)["venv_for"]

    assert venv_for(Path("/srv/tmp/clone")) == Path("/srv/tmp/clone/.venv")
    assert venv_for(Path("/tmp/one")).is_relative_to("/home/operator/.cache")
    assert venv_for(Path("/tmp/one")) != venv_for(Path("/tmp/two"))


def test_missing_system_packages_are_named_and_stop_ci(script, tmp_path):
    (tmp_path / "tmux").touch(0o755)
    environment = {**os.environ, "PATH": str(tmp_path), "CI": "true"}

    done = subprocess.run([sys.executable, script, "test"], env=environment, capture_output=True, text=True)

    assert done.returncode == 1
    assert "apt-get install bubblewrap chromium npm zsh\n" in done.stderr


@pytest.mark.parametrize("arguments", [(), ("tset",), ("lint", "--fix")])
def test_an_unknown_task_gets_the_usage(script, arguments):
    done = subprocess.run([sys.executable, script, *arguments], capture_output=True, text=True)

    assert done.returncode == 2
    assert "python3 dev.py test" in done.stderr


@pytest.mark.parametrize(
    ("source", "outcome"),
    [
        ("@pytest.mark.host\ndef test_it(): pytest.skip('no host')", "1 failed"),
        ("@pytest.mark.host\n@pytest.mark.skip\ndef test_it(): pass", "1 error"),
        ("pytest.importorskip('a_host_that_is_not_installed')", "1 error"),
        ("def test_it(): pytest.skip('not as root')", "1 skipped"),
        ("@pytest.mark.host\ndef test_it(): pass", "1 passed"),
    ],
)
def test_in_ci_a_skipped_host_test_fails(pytestconfig, workspace, source, outcome):
    (workspace / "test_it.py").write_text(f"import pytest\n{source}\n")
    environment = {**os.environ, "PYTHONPATH": str(pytestconfig.rootpath / "tests")}
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "support.no_skipped_hosts", "-o", "markers=host"]

    done = subprocess.run(command, cwd=workspace, env=environment, capture_output=True, text=True)

    assert done.stdout.splitlines()[-1].startswith(outcome)
    assert (done.returncode == 0) == (outcome in ("1 skipped", "1 passed"))
