"""The installed command in a real terminal."""

import json
import shutil
import subprocess
import sys
import tempfile

import pytest

from anchorwatch.model.actions import Action
from anchorwatch.workspace.processes import identify, is_alive
from support.audits import report
from support.waiting import wait_until

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")

HOST = """
import os, anchorwatch
with anchorwatch.Supervisor() as supervisor:
    session = os.environ["ANCHORWATCH_RESUME"]
    brief = supervisor.start(".", session=session).brief
    print("told that it landed:", "landed. The change is on disk" in brief, flush=True)
    try:
        input("the host has the terminal> ")
    except KeyboardInterrupt:
        name = input("interrupted; which file> ")
    supervisor.pre(session, "last", anchorwatch.Action.write(name, b"done"))
    with open(name, "w") as file:
        file.write("done")
    supervisor.post(session, "last")
    supervisor.end(session)
"""


class Terminal:
    def __init__(self, socket):
        self._socket = socket

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self._socket, *arguments]
        return subprocess.run(command, capture_output=True, encoding="utf-8").stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def sees(self, *texts):
        try:
            wait_until(lambda: all(text in self.tmux("capture-pane", "-p") for text in texts), texts)
        finally:
            print(self.tmux("capture-pane", "-p"))  # Shown when the test fails.


@pytest.fixture
def terminal():
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        opened = Terminal(f"{folder}/tmux")
        yield opened
        opened.tmux("kill-server")


def test_words_that_arrive_in_one_burst_with_the_search_key_are_not_commands(agent, terminal):
    agent.run("echo quAck").write("a.py", "a = 1\n", lands="a = 2\n")
    terminal.tmux("new-session", "-d", "-x", "80", "-y", "24", sys.executable, "-m", "anchorwatch_app", "night")
    terminal.sees("A ack all")
    terminal.press("-l", "/quAck\r")
    terminal.sees("#1 bash")
    assert agent.log.summary().unacknowledged == 1


def test_adopt_restore_and_resume_then_back_to_the_console(start, terminal):
    agent = start(launch={"command": [sys.executable, "-c", HOST]})
    agent.write("settings.py", "b = 1\n").begin(Action.write("rank.py", b"rank = 1\n"))
    agent.put("rank.py", "rank = 1\n")
    agent.crash().put("settings.py", "b = 0\n")

    then_stay = ["sh", "-c", 'trap : INT; "$@"; echo "exited with $?"; read line', "sh"]
    terminal.tmux("new-session", "-d", "-x", "80", "-y", "24", *then_stay, sys.executable, "-m", "anchorwatch_app")
    terminal.sees("† crashed", "dirty", "c adopt")
    terminal.press("c")
    terminal.sees("✓ landed", "● keep")
    terminal.press("Space")
    terminal.sees("● restore")
    terminal.press("Left", "Enter")
    terminal.sees("the console returns when this exits", "told that it landed: True", "the host has the terminal>")
    assert agent.text("settings.py") == "b = 1\n"
    terminal.press("C-c")
    terminal.sees("which file>")
    terminal.press("last.txt", "Enter")
    terminal.sees("The host exited with code 0.", "1 session")
    terminal.press("Enter")
    terminal.sees("write last.txt")
    terminal.press("q")
    terminal.sees("exited with 0")


def test_the_error_of_a_host_that_fails_to_start_stays_until_enter(start, terminal):
    start(launch={"command": [sys.executable, "-c", "exit('no ' + 'key')"]}).write("a.py", "a = 1\n").crash()
    terminal.tmux("new-session", "-d", "-x", "80", "-y", "24", sys.executable, "-m", "anchorwatch_app")
    terminal.sees("c adopt")
    terminal.press("c")
    terminal.sees("Adopt and resume")
    wait_until(lambda: "Judging the disk" not in terminal.tmux("capture-pane", "-p"), "the evidence")
    terminal.press("Left", "Enter")
    terminal.sees("no key", "Press Enter to go back")
    terminal.press("Enter")
    terminal.sees("1 needs you")


@pytest.mark.parametrize("arguments", [["night"], ["verify", "night", "It works."]], ids=["console", "verify"])
def test_closing_the_terminal_ends_a_running_verifier(agent, configure, terminal, tmp_path, arguments):
    agent.write("a.py", "a = 1\n").claim("It works.", report("incomplete"))
    pid_file = tmp_path / "verifier.pid"
    configure(f"[verifier]\ncommand = {json.dumps(['sh', '-c', 'echo $$ > $0; exec sleep 600', str(pid_file)])}\n")
    terminal.tmux("new-session", "-d", "-x", "80", "-y", "24", sys.executable, "-m", "anchorwatch_app", *arguments)
    if arguments == ["night"]:
        terminal.sees("a.py")
        terminal.press("2")
        terminal.sees("v verify")
        terminal.press("v")
    verifier = int(wait_until(lambda: pid_file.exists() and pid_file.read_text(), "the verifier"))
    started = [identify(verifier), identify(int(terminal.tmux("display-message", "-p", "#{pane_pid}")))]
    assert all(map(is_alive, started))

    terminal.tmux("kill-server")

    wait_until(lambda: not any(map(is_alive, started)), "both to exit")
