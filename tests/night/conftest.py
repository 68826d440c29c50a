import subprocess

import pytest

from support.nights import LINES, ScriptedNight


@pytest.fixture
def night(tmp_path, workspace):
    night = ScriptedNight(tmp_path, workspace)
    yield night
    for process in night.processes:
        process.terminate()
        process.wait()


@pytest.fixture
def sh(workspace, git):
    """Runs a shell line in a repository that has one commit."""

    def run(line):
        return subprocess.run(line, shell=True, cwd=workspace, capture_output=True, text=True).stdout

    (workspace / "shared.txt").write_text(LINES)
    run("printf 'ignored/\\n*.local\\n' > .gitignore && git add . && git commit -qm Begin")
    return run


@pytest.fixture
def plan(workspace, sh):
    """Commits a plan with these lines, and returns the options that name it."""

    def write(*lines):
        (workspace / "PLAN.md").write_text("# Tonight's work\n\n" + "".join(f"{line}\n" for line in lines))
        sh("git add PLAN.md && git commit -qm Plan")
        return "--plan", "PLAN.md"

    return write
