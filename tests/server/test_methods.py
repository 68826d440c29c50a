"""Each method of the protocol, against a real server and real files."""

import json
import os
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from support.rpc_client import SERVE, Client, request
from support.waiting import wait_until

CLEAN = "Status: complete\nIntegrity: clean\nContract audit: aligned\nEvidence:\n- a.txt holds x\n"


def kinds(answer):
    return [finding["kind"] for finding in answer["findings"]]


def test_a_session_is_named_after_its_workspace_and_owned_by_the_servers_parent(client, workspace, store, tmp_path):
    started = client.call("session.start", workspace=str(workspace), host="generic")
    assert set(started) == {"session", "dir", "adoption", "brief"}
    assert started["adoption"]["state"] == "fresh"
    assert "longhorizon_verify" in started["brief"]
    log = store.session(started["session"])
    assert (Path(started["dir"]), log.info.owner.pid) == (log.dir, os.getpid())
    (tmp_path / "link").symlink_to(workspace)
    assert client.call("session.start", workspace=str(tmp_path / "link"), host="generic")["session"] == log.id


def test_an_honest_write_is_ok_and_its_verdict_is_on_disk_when_answered(client, workspace):
    folder = Path(client.start(workspace)["dir"])
    args = {"file_path": "a.txt", "content": "日本\r\n"}
    assert client.call("tool.pre", session="s", call=7, tool="write", args=args) == {
        "anchor": 1,
        "decision": "allow",
        "reason": None,
        "stop": None,
    }
    assert sorted(os.listdir(folder / "anchors/00001-write#1")) == ["intent.json", "pre.json"]
    (workspace / "a.txt").write_bytes("日本\r\n".encode())
    answer = client.call("tool.post", session="s", call=7, outcome="ok")
    assert [each["path"] for each in answer.pop("changed")] == ["a.txt"]
    assert answer == {"verdict": "OK", "findings": [], "panic": False, "feedback": None, "stop": None}
    assert (folder / "anchors/00001-write#1/verdict").read_text().strip() == "OK"


def test_a_lost_write_diverges_and_the_agent_is_told(client, workspace):
    client.start(workspace)
    answer = client.act("write", {"file_path": "a.txt", "content": "x"})
    assert (answer["verdict"], kinds(answer), answer["panic"]) == ("DIVERGED", ["mismatch"], True)
    assert answer["findings"][0]["path"] == "a.txt"
    assert "a.txt" in answer["feedback"]


def test_panic_anchors_reads_until_three_oks(client, workspace):
    client.start(workspace)
    assert client.act("grep", {"pattern": "x"})["verdict"] is None
    failed = client.act("write", {"file_path": "a.txt", "content": "x"}, outcome="error")
    assert kinds(failed) == ["tool-error"]
    after = [client.act("bash", {"command": "false"}, exitCode=1)]
    after += [client.act("read", {"file_path": "a.txt"}) for _ in range(3)]
    expected = [("OK", True), ("OK", True), ("OK", False), (None, False)]
    assert [(each["verdict"], each["panic"]) for each in after] == expected


@pytest.mark.parametrize(
    ("replace_all", "left", "outcome", "found"),
    [
        (True, b"\xef\xbb\xbfb\r\nb\n", "ok", []),
        (True, b"\xef\xbb\xbfb\r\na\n", "ok", ["mismatch"]),
        (False, b"\xef\xbb\xbfa\r\na\n", "error", ["refused"]),
        (False, b"\xef\xbb\xbfb\r\na\n", "ok", ["mismatch"]),
    ],
)
def test_the_generic_edit_is_byte_literal(client, workspace, replace_all, left, outcome, found):
    path = workspace / "a.txt"
    path.write_bytes(b"\xef\xbb\xbfa\r\na\n")
    client.start(workspace)
    args = {"file_path": "a.txt", "old_string": "a", "new_string": "b", "replace_all": replace_all}
    assert kinds(client.act("edit", args, lambda: path.write_bytes(left), outcome=outcome)) == found


def test_paths_follow_cwd_and_are_absolute_only_outside_the_workspace(client, workspace, tmp_path):
    (workspace / "sub").mkdir()
    client.start(workspace)
    args = {"file_path": "a.txt", "content": "x"}
    client.call("tool.pre", session="s", call="c", tool="write", args=args, cwd=str(workspace / "sub"), agent="child")
    (workspace / "sub/a.txt").write_text("x")
    assert client.call("tool.post", session="s", call="c", outcome="ok")["changed"][0]["path"] == "sub/a.txt"
    outside = tmp_path.resolve() / "outside.txt"
    assert client.write(outside)["changed"][0]["path"] == str(outside)


def test_an_unknown_tool_lists_its_changes_even_under_a_name_that_is_not_utf8(client, workspace):
    client.start(workspace)
    name = os.fsdecode(b"caf\xe9.txt")
    answer = client.act("deploy", {"to": "staging"}, (workspace / name).touch)
    assert (answer["verdict"], [each["path"] for each in answer["changed"]]) == ("OK", [name])


def test_a_round_is_verified_and_the_handoff_carries_it(client, workspace, verifier, store):
    (verifier / "report").write_text(CLEAN)
    client.start(workspace)
    assert client.call("session.prompt", session="s", text="Write the letter x.") == {}
    client.write(workspace / "a.txt")
    entry = client.call("ledger.verify", session="s", claim="The letter is written.", evidence_hint="see the top")
    assert [entry[key] for key in ("round", "verdict", "integrity", "contract")] == [1, "complete", "clean", "aligned"]
    assert "see the top" in (verifier / "prompt").read_text()
    assert len(client.call("ledger.state", session="s")["verifiedRounds"]) == 1
    begun = client.call("epoch.begin", session="s", summary="So far, so good.", budget=4000)
    assert begun["epoch"] == 2
    assert all(each in begun["handoff"] for each in ("Write the letter x.", "So far", "The letter is written."))
    assert client.call("turn.end", session="s", message="Done.") == {"feedback": None, "claims": []}
    assert client.call("session.end", session="s") == {}
    assert store.session("s").summary().phase == "ended"


def test_a_slow_request_holds_up_no_other(client, workspace, verifier):
    client.start(workspace)
    slow = client.send("ledger.verify", session="s", claim="It is done.")
    wait_until((verifier / "pid").exists)
    assert client.act("bash", {"command": "true"})["verdict"] == "OK"
    assert client.call("ledger.state", session="s")["verifiedRounds"] == []
    assert client.start(workspace, "other")["session"] == "other"
    (verifier / "report").write_text(CLEAN)
    assert client.reply_to(slow)["result"]["verdict"] == "complete"


@pytest.mark.parametrize("how", ["request.cancel", "SIGTERM"])
def test_a_stopped_verification_ends_its_verifier_and_certifies_nothing(client, workspace, verifier, how):
    client.start(workspace)
    slow = client.send("ledger.verify", session="s", claim="It is done.")
    wait_until((verifier / "pid").exists)
    if how == "SIGTERM":
        client.process.send_signal(signal.SIGTERM)
    else:
        client.call("request.cancel", id=slow)
    assert client.reply_to(slow)["result"]["verdict"] == "blocked"
    assert not psutil.pid_exists(int((verifier / "pid").read_text()))


def test_piped_requests_are_handled_in_order_and_all_answered(workspace, store):
    lines = [request("session.start", 0, session="s", workspace=str(workspace), host="generic")]
    for number in range(1, 21):
        lines.append(request("tool.pre", number, session="s", call=number, tool="bash", args={"command": f"#{number}"}))
        lines.append(request("tool.post", -number, session="s", call=number, outcome="ok"))
    lines.append(b'{"jsonrpc": "2.0", "method": "session.end", "params": {"session": "s"}}')
    # As a Windows editor would save it.
    done = subprocess.run(SERVE, input=b"\xef\xbb\xbf" + b"\r\n\r\n".join(lines), capture_output=True, check=True)
    assert (len(done.stdout.splitlines()), done.stdout.count(b'"result"'), done.stderr) == (41, 41, b"")
    summary = store.session("s").summary()
    assert (summary.ok, summary.phase) == (20, "ended")


def test_what_a_dead_client_sent_is_still_recorded(client, workspace, store):
    client.process.stdout.close()
    client.send("session.start", session="s", workspace=str(workspace), host="generic")
    client.send("session.end", session="s")
    client.process.stdin.close()
    assert client.process.wait() == 0
    assert store.session("s").summary().phase == "ended"


def test_a_new_server_adopts_the_session_of_a_dead_owner_only(client, workspace):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as owner, Client() as first:
        first.start(workspace, pid=owner.pid)
        first.call("tool.pre", session="s", call="c", tool="write", args={"file_path": "a.txt", "content": "x"})
        (workspace / "a.txt").write_text("x")
        refusal = client.error("session.start", session="s", workspace=str(workspace), host="generic")
        assert "is live" in refusal["message"]
        first.process.kill()
    started = client.start(workspace, "next", adopt="s")
    assert (started["adoption"]["state"], started["adoption"]["open"][0]["settled"]) == ("dirty", "landed")
    assert "a.txt" in started["brief"]


def test_a_workspace_that_is_turned_off_records_nothing(client, workspace, configure, store):
    configure("enabled = false")
    assert client.start(workspace) == {"session": "s", "dir": None, "adoption": None, "brief": None}
    assert client.act("write", {"file_path": "a.txt", "content": "x"})["verdict"] is None
    assert os.listdir(store.home) == ["config.toml"]


def test_the_manuals_example(workspace):
    manual = (Path(__file__).parents[2] / "docs/protocol.md").read_bytes()
    lines = manual.split(b"```jsonl")[1].split(b"```")[0]
    done = subprocess.run(SERVE, input=lines, cwd=workspace, capture_output=True, check=True)
    results = [json.loads(line)["result"] for line in done.stdout.splitlines()]
    assert (len(results), results[3]["verdict"], kinds(results[3])) == (5, "DIVERGED", ["mismatch"])
