"""A stand-in for Windows: its platform's name, and none of the signals and modules that only Unix has."""

import subprocess
import sys

import pytest

# Libraries are loaded first, since on a real Windows they have parts of their own for it.
AS_ON_WINDOWS = """
import asyncio, concurrent.futures.process, os, signal, subprocess, sys, sysconfig
import cyclopts, filelock, platformdirs, psutil, rich.console
sysconfig.get_config_vars()
del signal.SIGHUP, signal.SIGKILL, signal.SIGPIPE
sys.modules["fcntl"] = sys.modules["resource"] = None
sys.platform = "win32"
from anchorwatch_app.cli import main
main()
"""


def on_windows(folder, *arguments):
    command = [sys.executable, "-P", "-c", AS_ON_WINDOWS, *arguments]
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done


@pytest.mark.parametrize("command", ["run Task", "install claude-code --yes", "install codex --yes", "demo --night"])
def test_a_command_that_cannot_work_says_to_use_wsl(command, workspace):
    done = on_windows(workspace, *command.split())
    assert done.returncode and "WSL" in done.stdout + done.stderr


@pytest.mark.parametrize("command", ["status", "install dsh --yes", "--help"])
def test_the_others_work(command, workspace):
    done = on_windows(workspace, *command.split())
    assert done.returncode == 0, done.stderr
