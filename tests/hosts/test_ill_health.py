"""When anchorwatch itself cannot record."""

import contextlib
import json
import os
import shutil
import subprocess
import sys

import pytest

from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.spare import spare_folder, write_problem
from anchorwatch_plugin.hosts.claude_code.own_files import same_memory
from support.hooked_rig import ANCHORWATCH
from support.waiting import wait_until


@contextlib.contextmanager
def read_only(folder):
    """Root ignores permissions, so for root the files are made immutable."""
    tool, on, off = ("chattr", "+i", "-i") if os.geteuid() == 0 else ("chmod", "u-w", "u+w")
    paths = [folder, *(path for path in folder.rglob("*") if path.is_dir() or path.is_file())]
    # SQLite has this one mapped, and a process that touches an immutable mapping is killed.
    paths = [path for path in paths if not path.name.endswith("-shm")]
    try:
        subprocess.run([tool, on, *paths], capture_output=True)
        if not write_problem(folder):
            pytest.skip("this file system cannot be made read-only")
        yield
    finally:
        subprocess.run([tool, off, *paths], capture_output=True)


@pytest.fixture
def sent(configure, store, tmp_path):
    """The titles of the alerts that were sent."""
    file = tmp_path / "alerts"
    file.touch()
    command = [sys.executable, "-c", f"import sys; open({str(file)!r}, 'a').write(sys.stdin.read())"]
    configure(f"[alerts]\ncommand = {json.dumps(command)}\n")
    yield lambda: [json.loads(line)["title"] for line in file.read_text().splitlines()]
    if spare := spare_folder(store.home):
        shutil.rmtree(spare)


def assert_everyone_is_told(sent):
    status, doctor = (
        subprocess.run([*ANCHORWATCH, each], capture_output=True, text=True) for each in ("status", "doctor")
    )
    assert "Recording has stopped" in status.stdout and "None of" not in status.stdout
    assert "Recording has stopped" in doctor.stdout and doctor.returncode == 1
    assert wait_until(sent) == ["anchorwatch: recording has stopped"]


def test_a_store_that_is_read_only_from_the_start(hooks, store, sent):
    with read_only(store.home):
        assert "not recording" in hooks.send("SessionStart")["systemMessage"]
        assert "not recording" in hooks.send("UserPromptSubmit", prompt="The request.")["systemMessage"]
        hooks.write("a.txt")
        hooks.write("b.txt")
        assert_everyone_is_told(sent)
    hooks.write("c.txt")
    assert len(hooks.texts(EventKind.GAP)) == 1 and hooks.texts(EventKind.PROMPT) == ["The request."]
    assert [[change.path for change in each.changes] for each in hooks.log.timeline.anchors()] == [["c.txt"]]


def test_a_store_that_turns_read_only_midway_leaves_one_gap_that_blames_no_action(hooks, store, workspace, sent):
    hooks.write("a.txt")
    with read_only(store.home):
        said = hooks.send("PreToolUse", tool_name="Bash", tool_input={"command": "./build"}, tool_use_id="1")
        assert "not recording" in said["systemMessage"]
        (workspace / "built.txt").write_text("x")
        hooks.send("PostToolUse", tool_name="Bash", tool_use_id="1")
        hooks.write("a.txt", "unseen\n")
        assert_everyone_is_told(sent)
    assert hooks.write("c.txt") == {}
    anchors = [
        (each.tool, each.verdict, sorted(c.path for c in each.changes)) for each in hooks.log.timeline.anchors(1)
    ]
    assert anchors == [("gap", "UNCHECKED", ["a.txt", "built.txt"]), ("Write", "OK", ["c.txt"])]
    assert "stopped" not in subprocess.run([*ANCHORWATCH, "status"], capture_output=True, text=True).stdout


def test_a_frozen_server_is_replaced_and_leaves_a_gap(hooks):
    hooks.write("a.txt")
    [frozen] = hooks.servers()
    frozen.suspend()
    hooks.send("UserPromptSubmit", prompt="Go on.")
    hooks.write("a.txt", "seen\n")
    assert hooks.servers() != [frozen] and hooks.verdicts() == ["OK", "OK"]
    assert hooks.texts(EventKind.GAP) == ["The hook server was frozen, and has been replaced"]
    assert hooks.texts(EventKind.PROMPT) == ["Go on."]


def test_a_payload_with_too_many_values_is_a_gap(hooks):
    hooks.send("SessionStart")
    assert hooks.send("PreToolUse", tool_name="Bash", tool_input=[0] * 600_000) == {}
    assert "more than 500,000 values" in hooks.texts(EventKind.GAP)[0]


@pytest.mark.parametrize(
    ("found", "is_same"),
    [
        (b"---\nname: a\nmetadata:\n  node_type: memory\n---\n\nBody\n", True),
        (b"---\nname: a\nmetadata:\n  node_type: memory\n---\n\nBo", False),
        (b"---\nname: other\n---\nBody\n", False),
    ],
)
def test_only_the_hosts_stamp_excuses_a_changed_memory(found, is_same):
    assert same_memory(b"---\nname: a\n---\nBody\n", found) == is_same
