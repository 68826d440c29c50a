"""What is particular to opencode. The scenarios that every host passes are in test_scenarios.py."""

import json
import random

import pytest

from anchorwatch.model.timeline_events import EventKind
from anchorwatch_plugin.hosts.opencode import byte_rules
from support.anthropic_model import ToolCall
from support.audits import report
from support.codex_rig import patch_text
from support.crashes import snapshot
from support.dsh_rig import do, effect
from support.waiting import wait_until

pytestmark = pytest.mark.host

BOM = "\ufeff"
EDITS = [
    ("a\r\nb\r\n", "a\nb", "a\nx\nb"),
    (f"{BOM}one\n", "one", "two"),
    ("say \u201chi\u201d \u2014 now\n", 'say "hi" - now', "bye"),
    ("a  \nb\t\nc\n", "a\nb\n", "x\n"),
    ("a  \nb\t\nc", "a\nb", "x"),
    ("a\r\nb\nc\r\n", "a\nb\nc", "a\nb\nx\nc"),
    ("a\r\nb\r\n", "\r\n", "\n"),
    ("\U0001f600 $& x\n", "x", "$1"),
]


def random_edits(count):
    chance = random.Random(1)
    for _ in range(count):
        ending = chance.choice(["\n", "\r\n"])
        lines = [chance.choice(["a", "b ", "  c", "\u2018d\u2019", "", "é\u00a0"]) for _ in range(6)]
        start = chance.randrange(5)
        old = "\n".join(chance.choice([str, str.rstrip])(line) for line in lines[start : start + 2])
        yield ending.join(lines) + chance.choice(["", ending]), old + chance.choice(["", "\n"]), "new\nlines"


def test_its_edits_leave_the_bytes_that_we_predict(opencode, workspace):
    cases = [*EDITS, *random_edits(25)]
    for number, (before, _, _) in enumerate(cases):
        (workspace / f"{number}.txt").write_bytes(before.encode())
    (workspace / "marked.txt").write_text(f"{BOM}old\n")
    calls = [opencode.edit(f"{number}.txt", *case[1:], replaceAll=True) for number, case in enumerate(cases)]
    opencode.run(do(*calls), opencode.edit("marked.txt", "old", "newer"), opencode.write("marked.txt", "new\n"))
    findings = [finding for anchor in opencode.anchors() for finding in anchor.findings]
    assert [each.message for each in findings if each.kind not in ("lost-work", "refused")] == []
    changed = [(workspace / f"{number}.txt").read_bytes() != case[0].encode() for number, case in enumerate(cases)]
    assert all(changed[: len(EDITS)]) and sum(changed) > 25


def test_its_looseness_excuses_no_other_content():
    assert byte_rules.same_but_for_mixed_endings(b"a\r\nb\n", b"a\nb\r\n")
    assert not byte_rules.same_but_for_mixed_endings(b"a\nb\n", b"a\r\nb\r\n")
    assert not byte_rules.same_lines(b"a\nb\n", b"a\n")


def test_a_patch_is_compared_file_by_file(opencode, workspace):
    opencode.options = ["--model", "anthropic/gpt-5"]
    (workspace / "crlf.txt").write_bytes(b"keep  \r\nold\r\nend")
    patches = [
        "*** Add File: a.txt\n+one\n+two\n*** Add File: b.txt\n+gone\n",
        "*** Update File: a.txt\n*** Move to: c.txt\n@@\n one\n-two\n+three\n*** Delete File: b.txt\n",
        "*** Update File: crlf.txt\n@@\n keep\n-old\n+new\n",
    ]
    opencode.run(*(ToolCall("patch", {"patchText": patch_text(each)}) for each in patches))
    assert [each.verdict for each in opencode.anchors()] == ["OK"] * 3
    assert [len(each.intent.targets) for each in opencode.anchors()] == [2, 3, 1]
    assert (workspace / "c.txt").read_text() == "one\nthree\n" and "new" in (workspace / "crlf.txt").read_text()


def test_subagents_jobs_and_a_verifier_that_can_only_read(opencode, workspace):
    rig = opencode
    rig.child_script += [rig.write("part.txt"), "The part is done.", report()]
    job = rig.bash("until test -e go; do sleep 0.1; done; echo late > late.txt", background=True)
    job_has_ended = rig.once(lambda: rig.events(EventKind.JOB_ENDED))
    verify = rig.ledger("longhorizon_verify", claim="It is written.")
    rig.run(rig.subagent("Write a part."), job, rig.bash("touch go"), job_has_ended, verify)
    assert {each.verdict for each in rig.anchors()} == {"OK"}
    assert [bool(each.intent.agent) for each in rig.anchors() if each.tool == "write"] == [True]
    assert rig.log().timeline.file("late.txt") and len(rig.events(EventKind.PROMPT)) == 1
    assert sorted(rig.child_requests()[-1].tools) == ["glob", "grep", "read", "skill"]


def test_with_our_server_killed_the_work_goes_on_and_a_gap_shows(opencode, workspace):
    rig = opencode
    rig.run(rig.write("a.txt"), effect(lambda: rig.servers()[0].kill()), rig.write("b.txt"), rig.write("c.txt"))
    assert (workspace / "b.txt").exists() and rig.anchors()[-1].verdict == "OK"
    assert rig.events(EventKind.GAP) and rig.log().summary().phase == "ended"


def test_its_background_service_is_supervised_too(opencode):
    rig = opencode
    rig.script += [rig.write("a.txt")]
    try:
        assert rig.start([rig.program, "run", "Write it."]).wait(120) == 0
        wait_until(lambda: rig.log().summary().phase == "idle")
        assert rig.verdicts() == ["write OK"]
    finally:
        session = rig.root
        rig.start([rig.program, "service", "stop"]).wait(120)
    wait_until(lambda: rig.log(session).summary().phase == "ended")


def test_uninstall_leaves_no_file_and_doctor_knows_each_state(opencode):
    def problems():
        found = json.loads(opencode.cli("doctor", "--json").stdout)
        return [each["message"] for each in found if each["subject"] == "opencode" and each["level"] != "ok"]

    assert problems() == []
    (opencode.home / "anchorwatch" / "link.mjs").unlink()
    assert "missing, changed" in problems()[0]
    assert opencode.cli("uninstall", "opencode", "--yes").returncode == 0
    assert list(snapshot(opencode.home)) == ["opencode.json"] and "not installed" in problems()[0]
