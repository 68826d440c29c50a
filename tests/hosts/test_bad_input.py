"""Payloads from a newer host, huge ones, and ones that make no sense."""

import json

import pytest

from anchorwatch.model.timeline_events import EventKind
from anchorwatch_plugin.hooks.client import PAYLOAD_LIMIT
from support.codex_rig import patch_text
from support.hook_driver import HookDriver
from support.waiting import wait_until


def test_unknown_events_fields_and_tools_are_recorded_as_such(hooks, workspace):
    hooks.send("SessionStart")
    hooks.send("Daydream")
    hooks.send("Daydream")
    hooks.write("a.txt", mood="calm", model={"name": "a new shape"})
    hooks.call("Teleport", {"to": "b.txt"}, (workspace / "b.txt").touch)
    appending = {"file_path": str(workspace / "a.txt"), "content": "y\n", "append": True}
    hooks.call("Write", appending, lambda: (workspace / "a.txt").write_text("x\ny\n"))
    notices = [text.partition(" from")[0] for text in hooks.texts(EventKind.NOTICE)]
    assert notices == ["Unknown event 'Daydream'", "Unknown field 'mood'", "Unknown field 'model'"]
    assert hooks.verdicts() == ["OK"] * 3
    found = [(each.tool, each.intent.kind, each.changes[0].path) for each in hooks.log.timeline.anchors(1)]
    assert found == [("Teleport", "other", "b.txt"), ("Write", "other", "a.txt")]


def test_a_payload_of_many_megabytes_works(hooks):
    hooks.write("big.txt", "a line of a generated file\n" * 400_000)
    assert hooks.verdicts() == ["OK"] and hooks.texts(EventKind.GAP) == []


def test_a_payload_past_the_limit_becomes_a_gap(hooks, workspace):
    hooks.write("a.txt")
    call = {"tool_name": "Bash", "tool_input": {"command": "touch b.txt"}}
    hooks.send("PreToolUse", **call, tool_use_id="big")
    (workspace / "b.txt").touch()
    hooks.send("PostToolUse", **call, tool_response={"stdout": "x" * (PAYLOAD_LIMIT + 3_000_000)}, tool_use_id="big")
    wait_until(lambda: not hooks.log.summary().open)
    [gap] = hooks.texts(EventKind.GAP)
    assert "PostToolUse of Bash" in gap and "limit of 64 MiB" in gap
    hooks.write("c.txt")
    assert hooks.verdicts()[-1] == "OK" and not any("DIVERGED" in each for each in hooks.verdicts())


def test_a_payload_that_does_not_parse_is_a_gap_where_its_session_can_be_told(hooks):
    hooks.send("SessionStart")
    deep = b'{"session_id": "night", "hook_event_name": "Stop", "x": ' + b"[" * 200_000
    for payload in (b"", b"[]", b"\xff\x00", b'{"session_id": "night", "hook_event_name": "PreToolUse", "tool', deep):
        assert hooks.send_bytes(payload) == {}
    cut_short, nested = hooks.texts(EventKind.GAP)
    assert "not JSON" in cut_short and "nested more than 100 deep" in nested
    assert (hooks.run_folder / "server.log").read_text().count("belongs to no session") == 3
    hooks.write("a.txt")
    assert hooks.verdicts() == ["OK"]


def test_odd_values_are_never_fatal(hooks, store, workspace):
    hooks.session = "../../escape"
    hooks.send("SessionStart")
    for arguments in (None, "text", {"file_path": 7}, {"file_path": "a\0b", "content": "\ud800"}):
        hooks.call("Write", arguments)
    hooks.call("Edit", {"file_path": "a.txt", "old_string": None})
    hooks.send("PostToolUse", tool_use_id="never opened")
    hooks.send("PostToolBatch", tool_calls=[7, {}])
    assert hooks.verdicts() == ["OK"] * 5 and hooks.texts(EventKind.GAP) == []
    assert hooks.log.dir.parent == store.sessions_dir


def test_a_newer_codex_reports_a_patch_inside_a_shell_call_as_one_action(hooks, store, workspace):
    codex, patch = HookDriver(store, workspace, "codex"), patch_text("*** Add File: a.txt\n+x\n")
    command = f"apply_patch <<'EOF'\n{patch}EOF"
    codex.send("PreToolUse", tool_name="Bash", tool_use_id="outer", tool_input={"command": command})
    codex.call(
        "apply_patch", {"command": patch}, lambda: (workspace / "a.txt").write_text("x\n"), parent_tool_use_id="outer"
    )
    assert codex.verdicts() == ["OK"] and codex.log.timeline.file("a.txt").authored


def test_a_newer_codex_names_a_commands_folder_only_in_its_transcript(hooks, store, workspace):
    codex, transcript = HookDriver(store, workspace, "codex"), workspace.parent / "rollout.jsonl"
    call = {"type": "function_call", "name": "exec_command", "call_id": "1", "arguments": '{"workdir": "inner"}'}
    transcript.write_text(json.dumps({"payload": call}) + "\n")
    codex.send("SessionStart", transcript_path=str(transcript))
    codex.call("Bash", {"command": "true"}, tool_use_id="1")
    assert [each.intent.cwd for each in codex.log.timeline.anchors()] == [str(workspace / "inner")]


def test_without_codexs_transcript_the_disk_settles_its_calls(hooks, store, workspace):
    codex, transcript = HookDriver(store, workspace, "codex"), workspace.parent / "rollout.jsonl"
    transcript.write_text(f"not JSON\n[]\n{json.dumps({'payload': {'type': 'item_completed', 'item': 7}})}\n")
    patches = (patch_text("*** Update File: a.txt\n@@\n-x\n+y\n"), "*** A syntax of the future")
    for number, patch in enumerate(patches):
        call = {"tool_name": "apply_patch", "tool_use_id": str(number), "tool_input": {"command": patch}}
        codex.send("PreToolUse", **call, transcript_path=str(transcript))
    codex.send("Stop", transcript_path=None)
    assert codex.verdicts() == ["OK refused"] * 2


@pytest.mark.parametrize("junk", [b"\xff\xfe not UTF-8", b"", b"[]", b'{"host": "codex", "reason": "", "event": {}}'])
def test_a_damaged_spool_file_costs_its_own_event_alone(hooks, junk):
    hooks.run_folder.mkdir(0o700, parents=True)
    (spool := hooks.run_folder / "spool").mkdir()
    (spool / "1.json").write_bytes(junk)
    event = {"session_id": "night", "cwd": str(hooks.workspace), "hook_event_name": "UserPromptSubmit", "prompt": "Go."}
    (spool / "2.json").write_text(json.dumps({"host": "claude-code", "owner": 1, "reason": "down", "event": event}))
    hooks.send("PostToolBatch", tool_calls=[])
    assert hooks.texts(EventKind.PROMPT) == ["Go."] and list(spool.iterdir()) == []
