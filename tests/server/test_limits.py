"""Past a limit comes a refusal, from a server whose memory and processor time are capped."""

import threading

import pytest

from anchorwatch_plugin.transports.jsonrpc.lanes import MAX_SLOW, MAX_WAITING, Job, Lanes
from anchorwatch_plugin.transports.jsonrpc.wire import MAX_REQUEST_BYTES, Refusal
from support.rpc_client import SERVE, Client, request
from support.waiting import wait_until

MIB = 2**20
CAP_MIB = 512


@pytest.fixture
def capped(workspace):
    with Client(["sh", "-c", f'ulimit -d {CAP_MIB * 1024} && ulimit -t 30 && exec "$@"', "sh", *SERVE]) as client:
        client.start(workspace)
        yield client
        assert client.write(workspace / "afterwards.txt")["verdict"] == "OK"


def test_a_line_larger_than_the_servers_memory_is_refused_before_it_ends(capped):
    stream = capped.process.stdin
    stream.write(b'{"jsonrpc": "2.0", "id": "big", "method": "session.prompt", "params": {"text": "')
    stream.write(b"x" * MAX_REQUEST_BYTES)
    stream.flush()
    error = capped.reply_to("big")["error"]
    assert (error["code"], "32 MiB" in error["message"]) == (-32002, True)
    for _ in range(CAP_MIB):
        stream.write(b"x" * MIB)
    capped.send_line(b'"}}')


def test_a_large_write_within_the_limit_is_judged(capped, workspace):
    assert capped.write(workspace / "large.txt", "0123456789abcde\n" * (29 * MIB // 16))["verdict"] == "OK"


@pytest.mark.parametrize(
    ("piece", "times", "cause"),
    [(b"[", 30 * MIB, "100 deep"), (b'{"a":', 101, "100 deep"), (b"{},", 10 * MIB, "values"), (b'"",', MIB, "values")],
)
def test_nesting_and_values_are_counted_before_parsing(capped, piece, times, cause):
    capped.send_line(b'{"jsonrpc": "2.0", "id": "bad", "method": "tool.pre", "params": [' + piece * times)
    error = capped.reply_to("bad")["error"]
    assert (error["code"], cause in error["message"]) == (-32002, True)


@pytest.mark.parametrize(("count", "size"), [(MAX_WAITING + 500, 0), (CAP_MIB // 4, 4 * MIB)])
def test_a_flood_is_refused_while_earlier_requests_wait(capped, workspace, verifier, count, size):
    capped.start(workspace, "busy")
    slow = capped.send("ledger.verify", session="busy", claim="It is done.")
    wait_until((verifier / "pid").exists)
    capped.send("session.end", session="busy")  # It waits for the verifier, and the flood waits behind it.
    line = request("session.prompt", "flood", session="busy", text="x" * size)
    flood = threading.Thread(target=lambda: [capped.send_line(line) for _ in range(count)])
    flood.start()
    error = capped.receive()["error"]
    assert (error["code"], "too fast" in error["message"]) == (-32002, True)
    (verifier / "report").write_text("Status: incomplete")
    replies = [capped.receive() for _ in range(count + 1)]
    flood.join()
    assert slow in [each["id"] for each in replies]
    assert {each["error"]["code"] for each in replies if each["id"] == "flood"} == {-32001, -32002}


def test_a_flood_of_sessions_is_answered_once_each(capped):
    lines = b"\n".join(request("ledger.state", number, session=f"nobody-{number}") for number in range(5000))
    flood = threading.Thread(target=capped.send_line, args=(lines,))
    flood.start()
    replies = [capped.receive() for _ in range(5000)]
    flood.join()
    assert sorted((each["id"], each["error"]["code"]) for each in replies) == [(n, -32001) for n in range(5000)]


def test_slow_jobs_are_limited_so_that_quick_ones_always_run():
    lanes, release, refusals = Lanes(), threading.Event(), []

    def slow(job):
        try:
            lanes.step_aside(job)
        except Refusal as refusal:
            refusals.append(refusal.code)
        else:
            release.wait()

    for _ in range(MAX_SLOW + 3):
        lanes.add(Job("one", 0, slow))
    lanes.add(Job("one", 0, lambda _: release.set()))
    lanes.drain()
    assert refusals == [-32002] * 3
