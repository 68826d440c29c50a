"""Crowds, clocks that jump, and caches that vanish."""

import contextlib
import os
import pty
import random
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from anchorwatch import Action, Store, Supervisor
from anchorwatch.history.upkeep import collect
from anchorwatch.session.adoption import session_state
from support.rpc_client import Client
from support.shift import Shift
from support.waiting import wait_until
from support.worker import Worker, told


@contextlib.contextmanager
def console(*arguments):
    """The real console in a terminal. Yields what it has drawn."""
    ours, theirs = pty.openpty()
    command = [sys.executable, "-P", "-m", "anchorwatch_app", *arguments]
    environment = os.environ | {"TERM": "xterm-256color", "COLUMNS": "120", "LINES": "70"}
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment)
    os.close(theirs)
    drawn = bytearray()

    def listen():
        with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(65536):
                drawn.extend(chunk)

    threading.Thread(target=listen, daemon=True).start()
    try:
        yield drawn
        assert process.poll() is None, drawn[-3000:].decode(errors="replace")
    finally:
        process.kill()
        process.wait()


def test_twenty_sessions_two_consoles_and_gc_at_once(store, workspace):
    def work(number):
        session, path = f"agent{number}", workspace / f"of{number}.txt"
        with servers[number % 4] as client:
            client.start(workspace, session)
            client.call("session.prompt", session=session, text=f"Task{number}")
        for step in range(8):
            args = {"file_path": path.name, "content": f"{number} {step}"}
            with servers[number % 4] as client:
                client.call("tool.pre", session=session, call=step, tool="write", args=args)
            path.write_text(args["content"])
            with servers[number % 4] as client:
                assert client.call("tool.post", session=session, call=step, outcome="ok")["verdict"] == "OK"

    with contextlib.ExitStack() as stack:
        servers = [Shared(stack.enter_context(Client())) for _ in range(4)]
        work(0)
        overview, timeline = stack.enter_context(console()), stack.enter_context(console("agent0"))
        wait_until(lambda: b"Task0" in overview and b"of0.txt" in timeline, "both consoles")
        with ThreadPoolExecutor(19) as pool:
            working = [pool.submit(work, number) for number in range(1, 20)]
            while not all(each.done() for each in working):
                collect(store, down_to=0)
        for each in working:
            each.result()
        wait_until(lambda: b"Task19" in overview, "the last session on screen")
    for number in range(20):
        log = store.session(f"agent{number}")
        assert (log.summary().ok, log.summary().damaged) == (8, 0)
        assert log.contents.get(log.timeline.file(f"of{number}.txt").state.hash) == f"{number} 7".encode()


class Shared:
    def __init__(self, client):
        self._client, self._lock = client, threading.Lock()

    def __enter__(self):
        self._lock.acquire()
        return self._client

    def __exit__(self, *failure):
        self._lock.release()


def test_clock_jumps_cost_neither_order_nor_detection(store, workspace, monkeypatch):
    real, chance, offset = time.time_ns, random.Random(5), 0
    monkeypatch.setattr(time, "time_ns", lambda: real() + offset)
    with Supervisor(store) as supervisor:
        agent = Worker(supervisor, workspace)
        for step in range(12):
            offset = chance.choice([-400, -1, 0, 1, 400]) * 86_400 * 10**9
            supervisor.prompt("night", f"Step {step}")
            assert agent.write("a.txt", f"{step:04}").verdict == told(agent.bash(f"echo {step} > b.txt")) == "OK"
            agent.put("a.txt", "torn")
            assert told(agent.bash("true")) == "DIVERGED drift"
        assert session_state(agent.log) == "live"
    live = [(row.kind, row.anchor) for row in agent.log.timeline.rows()]
    agent.log.timeline.discard_index()
    agent.log.summary()
    assert [(row.kind, row.anchor) for row in agent.log.timeline.rows()] == live


def delete(path):
    path.unlink()


def empty(path):
    path.write_bytes(b"")


def garble(path):
    with path.open("r+b") as stream:
        stream.write(random.Random(1).randbytes(path.stat().st_size))


def garble_the_middle(path):
    with path.open("r+b") as stream:
        stream.seek(size := path.stat().st_size // 3)
        stream.write(b"\xff" * size)


def caches(home):
    files = [path for path in home.rglob("*") if path.is_file() and not path.name.endswith("-shm")]
    return [path for path in files if "cache" in path.relative_to(home).parts or path.name == "fingerprints"]


@pytest.mark.parametrize("harm", [delete, empty, garble, garble_the_middle])
def test_a_harmed_cache_loses_nothing(store, workspace, harm):
    with Supervisor(store) as supervisor:
        shift = Shift(supervisor, workspace)
        shift.work()
        rows = shift.agent.log.timeline.rows()
        shift.agent.log.close()
    for path in caches(store.home):
        harm(path)
    assert [summary.anchors for summary in Store().summaries()] == [3]
    assert shift.check_acknowledged(store.home).timeline.rows() == rows
    with Supervisor(Store()) as supervisor:
        judged = Worker(supervisor, workspace).write("c.txt", "more")
    assert (told(judged), judged.panic) == ("OK", True)


def test_caches_deleted_under_a_running_session(store, workspace):
    with Supervisor(store) as supervisor:
        agent = Worker(supervisor, workspace)
        for step in range(4):
            call = agent.begin(Action.write("a.txt", b"%d" % step))
            for folder in list(store.home.rglob("cache")):
                shutil.rmtree(folder)
            agent.put("a.txt", str(step))
            assert told(agent.finish(call)) == "OK"
    assert Store().session("night").summary().ok == 4
