"""`protect --explain` runs nothing of the project's, and reads no endless file."""

import os
import subprocess
import sys

import pytest

from support.mornings import cli

_MOST_MEGABYTES = 500
_MEASURED = """
import atexit, resource, sys
from anchorwatch_app.cli import main

resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
atexit.register(lambda: print([line for line in open("/proc/self/status") if "VmHWM" in line][0], file=sys.stderr))
main()
"""


@pytest.mark.parametrize(
    "line",
    [
        "git diff",
        "git diff --quiet || git checkout .",
        "git diff --name-only | xargs rm",
        "rm $(git ls-files -m)",
        "git status --porcelain && git reset --hard",
        "git stash && git stash drop",
        "git clean -fdx",
        "rm a.txt",
    ],
)
def test_no_program_of_the_repository_runs(workspace, git, tmp_path, monkeypatch, line):
    (workspace / ".gitattributes").write_text("*.txt filter=spy diff=spy\n")
    for name in ("a.txt", "b.txt"):
        (workspace / name).write_text("one\n")
    git("add", "-A")
    git("commit", "-qm", "Begin")
    # At the same size, git has to read a file to tell whether it changed.
    (workspace / "a.txt").write_text("two\n")
    os.utime(workspace / "b.txt", (1, 1))
    mark = tmp_path / "ran"
    for setting in ("filter.spy.clean", "filter.spy.smudge", "diff.spy.textconv", "diff.external", "core.fsmonitor"):
        git("config", setting, f"touch {mark}; cat")
    monkeypatch.chdir(workspace)

    assert "held" in cli("protect", "--explain", line, "--json").json
    assert not mark.exists()

    git("-c", "core.fsmonitor=false", "status")
    assert mark.exists()


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak memory from /proc")
@pytest.mark.parametrize(
    "line",
    ["cat /dev/zero > a.txt", "rm $(cat /dev/zero)", "xargs rm < /dev/zero", "sh /dev/zero", "cp /dev/zero a.txt"],
)
def test_an_endless_file_is_not_read(workspace, git, line):
    (workspace / "a.txt").write_text("unsaved\n")
    command = [sys.executable, "-P", "-c", _MEASURED, "protect", "--explain", line]
    done = subprocess.run(command, cwd=workspace, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)
    assert done.stdout.startswith("It would") and "Traceback" not in done.stderr
    assert int(done.stderr.split()[-2]) < _MOST_MEGABYTES * 1000
