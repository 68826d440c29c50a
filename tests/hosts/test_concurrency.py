"""Parallel calls, background work and neighbours."""

import pytest

from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session.epochs import sent_handoff
from support.anthropic_model import ToolCall
from support.claude_rig import ClaudeRig
from support.codex_rig import CodexRig
from support.dsh_rig import do, effect

pytestmark = pytest.mark.host


def test_parallel_calls_raise_no_alarm(hooked_host):
    rig = hooked_host
    overlapping = [rig.bash(f"sleep 0.{4 - number}; echo {number} > {number}.txt") for number in (1, 2, 3)]
    rig.run(rig.write("1.txt"), do(*overlapping, rig.bash("ls"), rig.bash("cat 1.txt"), rig.write("4.txt")))
    assert [(each.verdict, each.findings) for each in rig.anchors()] == [("OK", ())] * 7
    assert {change.path for each in rig.anchors()[1:] for change in each.changes} == {f"{n}.txt" for n in (1, 2, 3, 4)}


def assert_a_background_subagent_raises_no_alarm(rig):
    parent_waits = rig.bash("touch waiting; until test -e child.done; do sleep 0.1; done")
    rig.child_script += [
        rig.once((rig.workspace / "waiting").exists),
        rig.edit("shared.txt", "parent", "child"),
        rig.bash("touch child.done"),
    ]
    has_finished = rig.once(lambda: len(rig.child_requests()) >= 3)
    rig.run(rig.write("shared.txt", "parent\n"), rig.subagent("Edit it."), parent_waits, has_finished, rig.bash("true"))
    assert [each.verdict for each in rig.anchors()] == ["OK"] * 6, rig.verdicts()
    [edit] = [each for each in rig.anchors() if each.intent.agent and each.intent.kind == "files"]
    assert [change.path for change in edit.changes] == ["shared.txt"]
    assert [each.text for each in rig.events(EventKind.PROMPT, EventKind.NOTICE, EventKind.GAP)] == ["Do the task."]


def test_a_background_subagent_of_claude_code(claude):
    assert_a_background_subagent_raises_no_alarm(claude)


def test_a_background_subagent_of_codex(any_codex):
    assert_a_background_subagent_raises_no_alarm(any_codex)


def test_a_background_command_owns_what_it_writes_later(claude, workspace):
    job = claude.bash("until test -e go; do sleep 0.1; done; echo late > a.txt", run_in_background=True)
    has_written = claude.once(lambda: (workspace / "a.txt").read_text() == "late\n")
    claude.run(claude.write("a.txt"), job, claude.write("go"), has_written, claude.bash("sleep 1"), claude.bash("true"))
    assert [each.verdict for each in claude.anchors()] == ["OK"] * 5
    assert len(claude.events(EventKind.JOB_ENDED)) == len(claude.events(EventKind.PROMPT)) == 1


def test_a_subagent_gets_a_handoff_of_its_own(hooked_host):
    rig = hooked_host
    rig.child_script += [*rig.compaction(), rig.bash("true"), effect((rig.folder / "over").touch)]
    rig.run(rig.subagent("Port the lexer."), rig.once((rig.folder / "over").exists))
    [epoch] = rig.events(EventKind.EPOCH)
    handoff = sent_handoff(rig.log(), 2, epoch.agent)
    assert "Port the lexer." in handoff and handoff.strip() in rig.child_requests()[-1].text
    assert rig.log().summary().epoch == 1 and handoff.strip() not in rig.requests()[-1].text


def test_two_hosts_in_one_workspace_name_each_other(tmp_path, workspace):
    with ClaudeRig(tmp_path, workspace) as claude, CodexRig(tmp_path, workspace) as codex:
        codex.script += [codex.edit("shared.txt", "one", "two")]
        claude.run(claude.write("shared.txt", "one\n"), effect(codex.run), claude.bash("true"))
        assert codex.verdicts() == ["apply_patch OK"]
        [finding] = claude.anchors()[1].findings
        assert (finding.kind, finding.path, finding.session) == ("drift", "shared.txt", codex.root)
        assert codex.root in claude.requests()[-1].text


def test_a_subagents_ledger_call_finds_its_session(claude):
    state = claude.ledger("longhorizon_state")
    claude.child_script += [state]
    claude.run(
        claude.write("a.txt"), claude.subagent("Look.", run_in_background=False), ToolCall("Glob", {"pattern": "*"})
    )
    assert "Changed and not yet verified: a.txt" in claude.child_requests()[-1].result_of(state)
    assert claude.verdicts() == ["Write OK", "Agent OK"]
