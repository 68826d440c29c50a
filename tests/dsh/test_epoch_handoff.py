"""The default and observing modes, and crashes, judged by what the real DSH sends to the model."""

import json
import sys
from pathlib import Path

import filelock
import pytest

from anchorwatch.session.epochs import current_gate, epochs_without_progress, measure_epochs, sent_handoff
from support.anthropic_model import Reply, ToolCall
from support.dsh_rig import do, is_summary, session_of, write
from support.epoch_rig import (
    OVERFLOW,
    SHORT_TAIL,
    SMALL_WINDOW,
    THRESHOLD,
    drive_web,
    gates,
    only_text,
    padded,
    pressure,
    raw_log,
    shell,
)
from support.waiting import wait_until

pytestmark = pytest.mark.host

TASK = "Port the parser.\n  Keep   the spacing, and `tests/` green."
HEADING = "# Handoff from anchorwatch"
VERIFIER = """
import sys
status = "incomplete" if "The printer is ported" in sys.stdin.read() else "complete"
print(f"Status: {status}\\nIntegrity: clean\\nContract audit: aligned\\nEvidence:\\n- lexer.py")
print("Missing:\\n- printer.py" if status == "incomplete" else "")
"""


@pytest.fixture
def rig(rig):
    rig.patch([SMALL_WINDOW, SHORT_TAIL])
    return rig


def test_the_request_and_the_rounds_survive_twenty_compactions(rig, configure):
    configure(f"[verifier]\ncommand = {json.dumps([sys.executable, '-c', VERIFIER])}\n")
    claims = [ToolCall("longhorizon_verify", {"claim": f"The {part} is ported"}) for part in ("lexer", "printer")]
    rig.run(write("lexer.py"), *claims, *[padded(), pressure()] * 19, padded(), do(shell("true")), OVERFLOW, task=TASK)

    last, log = rig.requests()[-1], rig.log()
    handoffs = [sent_handoff(log, epoch) for epoch in range(2, 22)]
    assert handoffs[-1] in last.text and last.text.count(HEADING) == 1 and "<compacted-summary>" in last.text
    assert f"```\n{TASK}\n```" in handoffs[-1] and "A summary of the work" not in handoffs[-1]
    assert "## Verified\n- Round 1: The lexer is ported\n" in handoffs[-1]
    assert "## Claimed, and rejected\n- Round 2: The printer is ported (rejected: " in handoffs[-1]
    assert "## What is left\n- printer.py" in handoffs[-1]
    assert len({text.partition("\n")[2] for text in handoffs}) == 1
    assert set(gates(rig.requests())) == {"full"} and current_gate(log) is None
    assert [each.trigger for each in measure_epochs(log).epochs] == ["start", *["pressure"] * 19, "overflow"]
    assert epochs_without_progress(log) == 19


def test_observing_records_the_epoch_and_adds_nothing(rig, configure):
    configure('[epoch]\nmode = "observe"\n')
    rig.run(padded(), pressure(), padded(), do(shell("true")), OVERFLOW, task=TASK)
    headless = rig.root
    rig.script += [padded(), "Paused.", "Done."]
    drive_web(rig, [{"id": "web", "preset": "standard", "prompts": [TASK, "/compact", "Go on."]}])

    for session, triggers in ((headless, ["start", "pressure", "overflow"]), ("web", ["start", "manual"])):
        last, epochs = rig.requests(session)[-1], measure_epochs(rig.log(session)).epochs
        assert "<compacted-summary>" in last.text and HEADING not in last.text and TASK not in last.text
        assert [(each.trigger, each.handoff_bytes) for each in epochs] == [(trigger, 0) for trigger in triggers]


def test_a_failed_compaction_opens_no_epoch(rig):
    rig.summaries += [Reply(error=(400, "no summary today"))]
    rig.run(padded(), pressure(), task=TASK)

    assert any(map(is_summary, rig.model.requests)) and HEADING not in rig.requests()[-1].text
    assert rig.log().summary().epoch == 1


@pytest.mark.parametrize("mode", ["handoff", "reanchor"])
def test_a_request_as_long_as_the_threshold_is_cut_and_causes_no_loop(rig, configure, mode):
    configure(f'[epoch]\nmode = "{mode}"\n')
    task = "FIRST words. " + "word " * (THRESHOLD * 3 // 4) + "LAST words."
    rig.script += [pressure(), do(shell("true")), do(shell("true"))]
    with rig.sdk() as dsh:
        assert dsh.run(task, session_id="s").finish_reason == "completed"

    log = rig.log()
    handoff = sent_handoff(log, 2)
    assert log.summary().epoch == 2 and all(handoff in each.text for each in rig.requests()[-3:])
    assert not any(map(is_summary, rig.model.requests[-3:]))
    assert mode == "handoff" or only_text(rig.requests()[-3]) == handoff
    assert "FIRST words" in handoff and "LAST words" not in handoff
    assert "[Left out to fit: part of the first prompt" in handoff
    assert task in Path(handoff.rpartition("The whole text is in ")[2].removesuffix("]")).read_text()


def test_a_child_gets_its_own_task_back(rig):
    rig.child_script += [padded(), pressure(), "Reviewed."]

    def wait_for_the_child(_):
        wait_until(lambda: len(rig.child_requests()) == 3, "the child")

    rig.run(ToolCall("subagent", {"description": "a review", "prompt": "Review it."}), wait_for_the_child, task=TASK)

    first, _, last = rig.child_requests()
    handoff = sent_handoff(rig.log(), 2, session_of(first))
    assert handoff in last.text and "```\nReview it.\n" in handoff and "send_message" in handoff
    assert TASK not in handoff and rig.log().summary().epoch == 1


def test_when_our_side_fails_the_compaction_stands_and_the_gap_is_recorded(rig, configure):
    configure('[epoch]\nmode = "reanchor"\n')

    def block_the_handoff(_):
        (rig.log().dir / "epochs" / "main" / "00002.handoff.txt").mkdir()

    rig.run(padded(), block_the_handoff, pressure(), do(shell("true")), task=TASK)

    sent, log = rig.requests(), rig.log()
    assert all("<compacted-summary>" in each.text and "This reply stays" in each.text for each in sent[2:])
    assert len(sent) == 4 and log.summary().epoch == 1
    assert "00002.handoff.txt" in rig.events("gap")[0].text


def test_a_server_killed_during_the_compaction_costs_no_handoff(rig, configure):
    configure('[epoch]\nmode = "reanchor"\n')

    def kill_the_server(_):
        [server] = rig.servers()
        server.kill()
        wait_until(lambda: server not in rig.servers() and not server.is_running(), "the server's death")

    rig.summaries += [kill_the_server]
    rig.run(padded(), pressure(), do(shell("true")), task=TASK)

    sent, log = rig.requests(), rig.log()
    assert gates(sent) == ["pair", "full", "pair", "full"] and only_text(sent[2]) == sent_handoff(log, 2)
    assert TASK in sent[2].text


@pytest.mark.parametrize("mode", ["reanchor", "handoff"])
def test_a_kill_between_compaction_and_handoff_recovers(rig, configure, mode):
    configure(f'deadline = 60\n[epoch]\nmode = "{mode}"\n')
    held = []

    def hold_the_session_lock(_):  # From the summary request on, so that no handoff can be made.
        held.append(filelock.FileLock(rig.log().dir / "lock", thread_local=False))
        held[0].acquire()

    rig.summaries += [hold_the_session_lock, "The lexer is ported."]
    rig.script += [padded(), pressure()]
    rig.headless(TASK)
    wait_until(lambda: held and any(event["type"] == "compaction/end" for event in raw_log(rig)), "the compaction")
    session, before = rig.root, raw_log(rig)
    rig.host.kill()
    if mode == "reanchor":  # Otherwise the server outlives DSH, and stores a handoff that is never delivered.
        for server in rig.servers():
            server.kill()
    held[0].release()
    rig.finish()
    assert len(rig.requests()) == 2

    rig.run(do(shell("true")), task="Go on.", resume=session)

    first, second = rig.requests(session)[2:]
    log = rig.log(session)
    assert sent_handoff(log, 2) in first.text and TASK in first.text and "The lexer is ported." in first.text
    assert [event.data["epoch"] for event in rig.events("epoch")] == [2]
    assert raw_log(rig)[: len(before)] == before
    if mode == "reanchor":
        assert gates([first, second]) == ["pair", "full"] and "<compacted-summary>" not in first.text
        assert [each["role"] for each in first.body["messages"]] == ["user"]


def test_the_gate_and_the_arm_hold_across_resumes(rig, configure):
    configure('[epoch]\nmode = "reanchor"\n')
    rig.run(padded(), pressure(), "Paused.", task=TASK)
    session = rig.root
    configure('[epoch]\nmode = "observe"\n')
    rig.run(do(shell("true")), task="Go on.", resume=session)
    rig.run(task="And again.", resume=session)

    sent = rig.requests(session)
    assert gates(sent) == ["pair", "full", "pair", "pair", "full", "full"]
    assert all(each.text.startswith(only_text(sent[2])) for each in sent[3:])
    assert sent[4].body["tools"] == sent[5].body["tools"] and sent[5].text.startswith(sent[4].text)
