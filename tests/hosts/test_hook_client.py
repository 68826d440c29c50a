"""The hook's client, against a server that the test plays."""

import contextlib
import fcntl
import marshal
import os
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from anchorwatch.session import spool
from anchorwatch.store.sessions import Store
from anchorwatch_plugin.hooks import client
from anchorwatch_plugin.hosts.command_hooks import registration
from anchorwatch_plugin.hosts.command_hooks.registration import hook_command

EVENT = b'{"session_id": "night", "hook_event_name": "PreToolUse"}'


class PlayedServer:
    """It holds the lock, so that no hook starts a real one."""

    def __init__(self, stack):
        self._stack, self.folder = stack, Store().home / "run"
        self.folder.mkdir(0o700, parents=True)
        fcntl.flock(stack.enter_context((self.folder / "lock").open("w")), fcntl.LOCK_EX)
        self._threads = stack.enter_context(ThreadPoolExecutor())
        self._listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        with contextlib.chdir(self.folder):
            self._listener.bind("socket")
        self._listener.listen()
        self._listener.settimeout(60)

    def start_hook(self, command, payload=EVENT, shell="/bin/sh"):
        self._hook = self._threads.submit(subprocess.run, [shell, "-c", command], input=payload, capture_output=True)

    def accept(self):
        line = self._stack.enter_context(self._listener.accept()[0])
        with line.makefile("rb") as stream:
            return line, marshal.loads(stream.read(int.from_bytes(stream.read(4))))

    def answer(self, answer=b"{}"):
        """Returns the request."""
        line, request = self.accept()
        with line:
            line.sendall((60).to_bytes(4) + answer + b"\n")
        return request

    def printed(self):
        done = self._hook.result(60)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout


@pytest.fixture
def play():
    with contextlib.ExitStack() as stack:
        yield lambda: PlayedServer(stack)


@pytest.fixture
def server(play):
    return play()


@pytest.fixture
def command():
    return hook_command("codex")


@pytest.mark.parametrize("shell", ["/bin/sh", "/bin/bash"])
def test_any_bytes_arrive_as_they_are_with_the_callers_environment(server, command, shell, monkeypatch):
    odd = b"$(touch x) `touch x` '\"\\\n\xff\xc3\xa9"
    payload = odd + bytes(range(256)) * 20_000 + b"\n\n"
    monkeypatch.setitem(os.environb, b"ODD", odd)
    server.start_hook(command, payload, shell)
    request = server.answer(payload)
    assert server.printed() == payload and request["payload"] == payload
    assert (request["host"], request["owner"], len(request["id"])) == ("codex", os.getpid(), 32)
    assert request["env"][b"ODD"] == odd
    assert request["build"] == os.stat(client.__file__).st_mtime_ns


def test_a_server_that_keeps_the_hook_alive_is_waited_for(server, command):
    server.start_hook(command)
    line, _ = server.accept()
    line.sendall((1).to_bytes(4))
    for _ in range(14):
        time.sleep(0.1)
        line.sendall(b" ")
    line.sendall(b"{}\n")
    line.close()
    assert server.printed().strip() == b"{}"


@pytest.mark.parametrize(("hangs_up", "reason"), [(True, "ended before it answered"), (False, "within 1 s")])
def test_half_an_answer_is_not_printed_and_the_event_is_spooled_under_its_id(server, command, store, hangs_up, reason):
    server.start_hook(command)
    line, request = server.accept()
    line.sendall((1).to_bytes(4) + b'{"decision": "bl')
    if hangs_up:
        line.close()
    assert server.printed() == b""
    [spooled] = spool.waiting(store)
    assert reason in spooled.reason and (spooled.id, spooled.owner) == (request["id"], os.getpid())


@pytest.mark.parametrize("refusal", [b"", bytes(4)])
def test_an_event_that_was_not_taken_is_sent_again_under_its_id(server, command, refusal):
    server.start_hook(command)
    line, first = server.accept()
    line.sendall(refusal)
    line.close()
    second = server.answer()
    assert server.printed() == b"{}" and (second["id"], second["payload"]) == (first["id"], EVENT)


def test_a_server_that_does_not_read_costs_a_bounded_wait(server, command, store):
    server.start_hook(command, EVENT + b" " * 5_000_000)
    assert server.printed() == b""
    assert [each.reason for each in spool.waiting(store)] == ["the hook server could not be reached"]


def test_a_run_folder_that_others_can_enter_is_closed_before_anything_is_sent(server, command):
    server.folder.chmod(0o755)
    server.start_hook(command)
    server.answer()
    assert server.printed() == b"{}" and server.folder.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "env",
    [
        {},
        {"XDG_DATA_HOME": "HERE/data"},
        {"ANCHORWATCH_HOME": "~/s"},
        {"ANCHORWATCH_HOME": "0"},
        {"ANCHORWATCH_HOME": 'HERE/it\'s "é" $x |' + "long" * 40},
        {"ANCHORWATCH_OFF": "0"},
    ],
)
def test_it_finds_the_store_wherever_the_environment_puts_it(play, command, monkeypatch, tmp_path, env):
    monkeypatch.delenv("ANCHORWATCH_HOME")
    monkeypatch.chdir(tmp_path)
    for name, value in env.items():
        monkeypatch.setenv(name, value.replace("HERE", str(tmp_path)))
    server, text = play(), "é\r\n\n".encode()
    server.start_hook(command, text)
    assert server.answer(text)["payload"] == text and server.printed() == text


def test_an_installation_with_an_odd_path_works(server, monkeypatch, tmp_path):
    folder = Path(shutil.copytree(Path(client.__file__).parent, tmp_path / 'it\'s "é" $x/anchorwatch_plugin/hooks'))
    monkeypatch.setattr(registration, "_CLIENT", folder / "client.py")
    server.start_hook(hook_command("codex"))
    assert server.answer()["payload"] == EVENT and server.printed() == b"{}"
