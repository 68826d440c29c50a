"""Importing each real host's own log gives the story that we recorded of the same session."""

import json
import os
import shlex
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest

from anchorwatch import Store
from anchorwatch.model.event_data import EndData
from anchorwatch.session.importing.finding import find_sessions
from anchorwatch.session.importing.running import import_sessions
from anchorwatch_plugin.hosts.registry import all_own_logs
from support.dsh_rig import do

pytestmark = pytest.mark.host

FAILING = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n        assert 1 == 2\n"


def find(rig, store):
    with mock.patch.dict(os.environ, rig.env, clear=True):
        return find_sessions(store, all_own_logs())


def story(log):
    log.summary()
    return {
        "actions": [
            (each.tool, each.intent.kind, each.intent.summary, each.post.exit_code or 0)
            for each in log.timeline.anchors()
        ],
        "prompts": [each.text for each in log.timeline.events("prompt")],
        "first words": log.timeline.events("message")[0].text,
        "claims": [
            (claim.text, claim.evidence, claim.reason)
            for each in log.timeline.events("turn-end")
            for claim in EndData.of(each).claims
        ],
    }


def hosts_own_count(rig, log):
    """From a place other than the lines that we add up, where the host has one."""
    file = Path(log.info.launch["transcript"])
    if rig.name == "opencode":
        with closing(sqlite3.connect(file)) as database:
            return database.execute("SELECT sum(tokens_input + tokens_output) FROM session_v2").fetchone()[0]
    if rig.name == "dsh":
        return rig.log().summary().spent.tokens
    entries = [json.loads(line) for line in file.read_text().splitlines()]
    if rig.name == "codex":
        return [x["payload"]["thread_token_usage"] for x in entries if "usage" in x["type"]][-1]["total_tokens"]
    models = [each for each in entries if each["type"] == "cost-state"][-1]["modelUsage"].values()
    return sum(each["inputTokens"] + each["outputTokens"] for each in models)


def files_of(found):
    folders = {file.parent for each in found.sessions for file in each.files}
    return {file: file.read_bytes() for folder in folders for file in folder.iterdir() if file.is_file()}


def test_an_import_agrees_with_the_live_record(any_host, workspace, configure, tmp_path):
    rig, other = any_host, Store(tmp_path / "other-store")
    configure("feedback = false")
    (workspace / "test_it.py").write_text(FAILING)
    tests = rig.bash(f"{shlex.quote(sys.executable)} -B -m unittest")
    steps = do(rig.write("a.txt", "one\n"), text="First a file."), rig.edit("a.txt", "one", "two"), tests
    rig.run(*steps, "All tests pass.", task="修复 the tests")

    assert find(rig, rig.store).skipped == {"recorded": 1}
    found = find(rig, other)
    logs = files_of(found)
    [result] = import_sessions(other, found)

    assert files_of(found) == logs
    imported = other.session(rig.root)
    assert story(imported) == story(rig.log())
    assert [claim.evidence for claim in result.false_passes] == ["contradicted"] and not result.unreadable
    assert imported.workspace == rig.log().workspace
    assert imported.summary().spent.tokens == hosts_own_count(rig, imported) > 0


def test_a_fork_repeats_nothing_and_an_imported_session_can_be_resumed(hooked_host, workspace):
    rig = hooked_host
    rig.env["ANCHORWATCH_OFF"] = "1"
    rig.run(rig.write("a.txt"), "Wrote it.", task="First")
    first = rig.root
    rig.script += [rig.bash("echo forked"), "Forked."]
    fork = ["exec", *rig.options, "fork", first] if rig.name == "codex" else ["-p", "--resume", first, "--fork-session"]
    rig.start([rig.program, *fork, "Second"])
    assert rig.finish().returncode == 0
    forked = rig.root
    del rig.env["ANCHORWATCH_OFF"]

    results = {each.past.id: each for each in import_sessions(rig.store, find(rig, rig.store))}

    assert [each.intent.summary for each in rig.anchors(forked)] == ["echo forked"]
    assert [each.text for each in rig.events("prompt", session=forked)] == ["Second"]
    assert results[forked].spent.output == results[first].spent.output  # Each had two answers.

    rig.run(rig.write("b.txt"), "Wrote another.", task="Third", resume=first)

    assert [each.verdict for each in rig.anchors(first)] == ["UNCHECKED", "OK"]
    assert [each.id for each in rig.store.sessions_in(rig.log(first).workspace)] == [first]
    assert rig.log(first).summary().spent.output == 2 * results[first].spent.output
    assert "nothing can be restored" in rig.cli("restore", first, "--anchor", "1", "--yes").stderr
    assert rig.cli("restore", first, "--anchor", "2", "--yes").returncode == 0 and not (workspace / "b.txt").exists()
    assert find(rig, rig.store).skipped == {"recorded": 1, "already imported": 1}
