"""Denied, invalid and interrupted calls leave no anchor open and raise no alarm."""

import contextlib
import json
import signal
import subprocess

import pytest

from anchorwatch.model.timeline_events import EventKind
from support.anthropic_model import ToolCall
from support.codex_rig import patch_text
from support.waiting import wait_until

pytestmark = pytest.mark.host

HANG = "touch started; until test -e stop; do sleep 0.1; done"


def test_denied_and_invalid_calls(hooked_host, workspace):
    rig = hooked_host
    rig.add_other_tool()
    invalid = [rig.edit("a.txt", "not in the file", "y"), ToolCall("no_such_tool", {}), ToolCall("Write", {})]
    rig.run(rig.write("a.txt"), rig.write("a.txt", "DENY-ME\n"), rig.bash("rm a.txt # DENY-ME"), *invalid)
    assert (workspace / "a.txt").read_text() == "x\n"
    first, *others = (verdict.partition(" ")[2] for verdict in rig.verdicts())
    assert first == "OK" and len(others) >= 2 and set(others) == {"OK refused"}
    assert "not on my watch" in rig.anchors()[2].findings[0].message
    assert rig.events(EventKind.GAP, EventKind.NOTICE) == []


def test_a_denied_command_does_not_excuse_the_next_one(hooked_host, workspace):
    rig = hooked_host
    rig.add_other_tool()
    (workspace / "tidy.sh").write_text("rm -f ./*.md\n")
    thinking = [rig.once(lambda: not rig.log().summary().open)] if rig.name == "claude-code" else []
    rig.run(rig.write("notes.md"), rig.bash("true # DENY-ME"), *thinking, rig.bash("sh tidy.sh"))
    assert rig.verdicts()[1:] == ["Bash OK refused", "Bash DIVERGED lost-work"]


def stop_in_a_call(rig, number):
    rig.script += [rig.write("a.txt"), rig.bash(HANG)]
    rig.headless()
    try:
        wait_until((rig.workspace / "started").exists)
        rig.host.send_signal(number)
        return rig.finish()
    finally:
        (rig.workspace / "stop").touch()


def assert_it_ends_its_session(rig, number):
    stop_in_a_call(rig, number)
    wait_until(lambda: rig.log().summary().phase == "ended")
    assert [each.verdict for each in rig.anchors()] == ["OK", "OK"]
    assert rig.log().summary().cut_short


def test_a_host_that_is_interrupted_in_a_call(hooked_host):
    assert_it_ends_its_session(hooked_host, signal.SIGINT)


def test_claude_code_terminated_in_a_call(claude):
    assert_it_ends_its_session(claude, signal.SIGTERM)


def test_codex_dies_of_sigterm_without_an_event_and_its_call_is_closed_all_the_same(codex):
    """By the server where the system tells it the signal, and otherwise by adoption."""
    assert stop_in_a_call(codex, signal.SIGTERM).returncode == -signal.SIGTERM
    assert codex.cli("adopt", codex.root, "--yes").returncode == 0
    _, interrupted = codex.anchors()
    assert interrupted.verdict in ("OK", "UNCHECKED") and interrupted.post.outcome == "interrupted"


class Conversation:
    """Claude Code driven as its SDK drives it, which is how a test can press Escape."""

    def __init__(self, host):
        self.host = host

    def say(self, text):
        self._send("user", message={"role": "user", "content": text})

    def interrupt(self):
        self._send("control_request", request_id="1", request={"subtype": "interrupt"})

    def wait_for_the_turn(self):
        next(line for line in self.host.stdout if json.loads(line)["type"] == "result")

    def _send(self, kind, **fields):
        print(json.dumps({"type": kind, **fields}), file=self.host.stdin, flush=True)


@contextlib.contextmanager
def conversation(claude):
    streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [claude.program, *streams, *claude.options], cwd=claude.workspace, env=claude.env, **pipes
    ) as host:
        yield Conversation(host)
        host.communicate()


def test_after_a_persons_interrupt_the_workspace_is_theirs(claude, workspace):
    def interrupt(_request):
        person.interrupt()
        wait_until((workspace / "edited").exists)
        return "Never heard."

    claude.script += [claude.write("a.txt"), interrupt, claude.bash("true")]
    with conversation(claude) as person:
        person.say("Write it.")
        person.wait_for_the_turn()
        (workspace / "a.txt").write_text("the person's\n")
        (workspace / "edited").touch()
        person.say("Go on.")
        person.wait_for_the_turn()
    assert [each.verdict for each in claude.anchors()] == ["OK", "OK"]
    assert "a.txt was changed" in claude.requests()[-1].text


@pytest.mark.parametrize("in_a_subagent", [False, True])
def test_an_interrupted_command_is_not_blamed_for_what_the_person_does_next(claude, workspace, in_a_subagent):
    hanging = claude.subagent("Wait.", run_in_background=False) if in_a_subagent else claude.bash(HANG)
    claude.script += [claude.write("a.txt"), hanging, claude.bash("true")]
    claude.child_script += [claude.bash(HANG)]
    with conversation(claude) as person:
        person.say("Write it.")
        try:
            wait_until((workspace / "started").exists)
            person.interrupt()
            person.wait_for_the_turn()
        finally:
            (workspace / "stop").touch()
        wait_until(lambda: (now := claude.log().summary()).phase == "idle" and not now.open, "the calls to be closed")
        (workspace / "a.txt").unlink()
        person.say("Go on.")
        person.wait_for_the_turn()
    assert [each.verdict for each in claude.anchors()] == ["OK"] * (3 + in_a_subagent)
    assert ("outside-change", "a.txt") in [(each.kind, each.path) for each in claude.anchors()[-1].findings]
    assert len(claude.events(EventKind.TURN_END)) == 2


def test_a_write_that_needs_permission_and_gets_none(claude, tmp_path):
    claude.run(claude.write(tmp_path / "outside.txt"))
    assert claude.verdicts() == ["Write OK refused"]
    assert [each.text for each in claude.events(EventKind.WAITING)] == ["The host asks whether Write may run."]


def test_another_hook_may_change_the_arguments(claude, workspace):
    claude.add_other_tool()
    claude.run(claude.write("a.txt", "AMEND-ME\n"))
    assert (workspace / "a.txt").read_text() == "amended\n" and claude.verdicts() == ["Write OK"]


def test_a_patch_that_lands_in_part_diverges_and_the_model_is_told(any_codex):
    rig = any_codex
    rig.run(rig.patch("*** Add File: first\n+x\n*** Add File: first/second\n+y\n"), rig.bash("true"))
    assert rig.verdicts() == ["apply_patch DIVERGED tool-error", "Bash OK"]
    assert "landed in part" in rig.requests()[-1].text or "only in part" in rig.requests()[-1].text


def test_a_patch_that_lands_in_part_as_the_last_act_is_not_passed_over(codex):
    codex.run(codex.patch("*** Add File: first\n+x\n*** Add File: first/second\n+y\n"), "All done.")
    assert "landed in part" in codex.requests()[-1].text
    assert [each.text for each in codex.events(EventKind.PROMPT)] == ["Do the task."]


def test_a_patch_inside_a_shell_call_is_followed_into_its_folder(any_codex, workspace):
    rig = any_codex
    (workspace / "outer/inner").mkdir(parents=True)
    patch = patch_text("*** Add File: a.txt\n+x\n")
    rig.run(rig.bash(f"cd inner && apply_patch <<'EOF'\n{patch}EOF", workdir="outer"), rig.bash("true"))
    first = rig.anchors()[0]
    assert rig.verdicts() == ["Bash OK", "Bash OK"]
    assert [(each.path, each.authored) for each in first.changes] == [("outer/inner/a.txt", True)]
    assert first.intent.kind == "files"


def test_a_command_that_never_reports_back(any_codex, workspace):
    rig = any_codex
    late = rig.bash("until test -e go; do sleep 0.1; done; echo late > a.txt; touch over", yield_time_ms=250)
    rig.run(
        rig.write("a.txt"),
        late,
        rig.write("go"),
        rig.once(lambda: "item_completed" in transcript_after(rig, "touch over")),
        rig.bash("true"),
    )
    assert [each.verdict for each in rig.anchors()] == ["OK"] * 4
    assert rig.anchors()[1].post.running and len(rig.events(EventKind.JOB_ENDED)) == 1


def transcript_after(rig, text):
    [path] = rig.home.glob("sessions/**/*.jsonl")
    return next(line for line in reversed(path.read_text().splitlines()) if text in line)
