"""An agent's tmux pane, on a tmux server of the test's own."""

import shutil
import subprocess
import sys
import tempfile

import psutil
import pytest

from anchorwatch.supervisor import Supervisor
from anchorwatch.workspace.processes import identify
from anchorwatch.workspace.tmux import pane_of, submit, takes_keys
from support.waiting import wait_until

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")

READS_KEYS = "import os, tty; tty.setraw(0); print('ready', flush=True)\nwhile True: print(os.read(0, 99), flush=True)"


@pytest.fixture
def tmux():
    with tempfile.TemporaryDirectory(prefix="tmux-") as folder:

        def run(*arguments):
            command = ["tmux", "-u", "-f", "/dev/null", "-S", f"{folder}/socket", *arguments]
            return subprocess.run(command, capture_output=True, encoding="utf-8").stdout.strip()

        run("new-session", "-d", "-x", "100", "-y", "24", "sleep", "600")
        yield run
        run("kill-server")


def open_window(tmux, *command):
    pane, pid = tmux("new-window", "-P", "-F", "#{pane_id} #{pane_pid}", *command).split()
    return pane, psutil.Process(int(pid))


def shows(tmux, pane, text):
    wait_until(lambda: text in tmux("capture-pane", "-p", "-t", pane), text)


def test_nothing_is_typed_where_a_shell_would_get_it(tmux, tmp_path):
    (script := tmp_path / "host.py").write_text(READS_KEYS)
    pane, shell = open_window(tmux, "bash", "--norc")
    tmux("send-keys", "-t", pane, f"{sys.executable} {script}", "Enter")
    shows(tmux, pane, "ready")
    [host] = shell.children()
    found = pane_of(identify(host.pid))
    assert found.id == pane and takes_keys(found)
    submit(found, "hi\x1b[201~\x03")
    shows(tmux, pane, "b'\\r'")
    assert "x1b" not in (screen := tmux("capture-pane", "-p", "-t", pane)) and "x03" not in screen
    host.suspend()
    shows(tmux, pane, "Stopped")
    assert not takes_keys(found)

    pane, deaf = open_window(tmux, "sh", "-c", "echo ready; sleep 600")
    shows(tmux, pane, "ready")
    assert not takes_keys(pane_of(identify(deaf.pid)))


def test_one_key_goes_to_the_agents_pane(tmux, store, workspace):
    pane, host = open_window(tmux, "sh", "-c", "echo the agent is here; sleep 600")
    shows(tmux, pane, "the agent is here")
    with Supervisor(store) as supervisor:
        supervisor.start(workspace, pid=host.pid)
        console, _ = open_window(tmux, sys.executable, "-m", "anchorwatch_app")
        shows(tmux, console, "w its pane")
        assert tmux("display-message", "-p", "#{pane_id}") == console
        tmux("send-keys", "-t", console, "w")
        wait_until(lambda: tmux("display-message", "-p", "#{pane_id}") == pane)
