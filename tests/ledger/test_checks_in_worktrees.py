"""A check in a worktree tests that worktree, whatever points at the main checkout."""

import os
import subprocess
import sys

import pytest

from anchorwatch.ledger.verifying.checks import run_check

CHECK = "-c 'import shop; assert shop.WHERE == \"worktree\"'"


@pytest.fixture
def worktree(workspace, git, request):
    (workspace / "src").mkdir()
    (workspace / "src/shop.py").write_text("WHERE = 'main'\n")
    git("add", ".")
    git("commit", "-qm", "Begin")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", workspace / ".venv"], check=True)
    (packages,) = workspace.glob(".venv/lib/*/site-packages")
    (packages / "shop.pth").write_text(f"{workspace}/src\n")
    folder = (workspace / request.param).resolve()
    git("worktree", "add", "-q", str(folder))
    (folder / "src/shop.py").write_text("WHERE = 'worktree'\n")
    return folder


@pytest.mark.parametrize("worktree", ["../beside", ".claude/worktrees/inside"], indirect=True)
def test_an_editable_install_and_absolute_paths_lead_into_the_worktree(worktree, workspace):
    activated = os.environ | {"PATH": f"{workspace}/.venv/bin:{os.environ['PATH']}"}
    for command in (f"python {CHECK}", f"{workspace}/.venv/bin/python {CHECK}", f"grep worktree {workspace}/src/*.py"):
        assert run_check(command, str(worktree), activated, 60).outcome == "passed", command
        assert run_check(command, str(workspace), activated, 60).outcome == "failed", command
