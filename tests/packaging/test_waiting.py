"""A command that has been silent for a second says so on the terminal, and leaves no trace of that."""

import os
import pty
import subprocess
import sys

SLOW = """
import sys
from anchorwatch_app.cli.waiting import showing_waits
with showing_waits():
    sys.stdin.readline()
    print("done")
"""


def test_a_terminal_shows_the_wait_and_then_only_the_answer():
    ours, theirs = pty.openpty()
    streams = {"stdin": subprocess.PIPE, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen([sys.executable, "-c", SLOW], env=os.environ | {"TERM": "xterm"}, **streams) as process:
        shown = b""
        while b"Working" not in shown:
            shown += os.read(ours, 1000)
        process.stdin.close()
        while b"done" not in shown:
            shown += os.read(ours, 1000)
    assert shown.rpartition(b"\r\x1b[K")[2].strip() == b"done"
    os.close(ours), os.close(theirs)


def test_a_pipe_gets_nothing_but_the_answer():
    done = subprocess.run(["sh", "-c", 'sleep 1.5 | "$0" -c "$1"', sys.executable, SLOW], capture_output=True)
    assert (done.stdout, done.stderr) == (b"done\n", b"")
