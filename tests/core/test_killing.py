"""Ending a command's processes without letting the rest of its line run."""

import contextlib
import subprocess

import psutil

from anchorwatch.workspace.process_scope import kill_together
from support.waiting import wait_until


def test_no_shell_goes_on_to_its_next_command(workspace):
    def settled(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)
        return True

    class Sleeper(psutil.Process):
        def kill(self):
            super().kill()
            wait_until(lambda: settled(parent))  # Time for the shell to act on it, if it still can.

    with subprocess.Popen(["sh", "-c", "sleep 300; touch next"], cwd=workspace) as shell:
        parent = psutil.Process(shell.pid)
        [child] = wait_until(parent.children)
        kill_together([Sleeper(child.pid), parent])
    assert not (workspace / "next").exists()
    wait_until(lambda: settled(child))
