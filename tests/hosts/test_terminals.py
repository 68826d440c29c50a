"""Claude Code and Codex in their interactive terminals, with their default settings."""

import json
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from anchorwatch.model.clock import now_ms
from anchorwatch.model.launch import record_of
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session.adoption import left_processes, stop_processes
from anchorwatch.session.epochs.facts.gathering import request_sections
from anchorwatch.workspace.process_exit import ExitWatch
from support.anthropic_model import Reply, ToolCall
from support.claude_rig import ClaudeRig
from support.codex_rig import CodexRig
from support.hooked_rig import ANCHORWATCH
from support.states import alerts_due, becomes, entry_of
from support.terminal import Terminal, stop_daemons, use_default_settings
from support.waiting import wait_until

pytestmark = [pytest.mark.host, pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")]

WAIT_FOR_GO = "while [ ! -e go ]; do sleep 0.1; done"
PATIENT = {"yield_time_ms": 30_000}  # Codex otherwise leaves a command to the background after ten seconds.


class Person:
    """Someone at a host's terminal."""

    def __init__(self, rig, stack):
        self.rig, self._stack = rig, stack

    def open(self, *command):
        self.terminal = self._stack.enter_context(Terminal(self.rig, *(command or [self.rig.program])))
        return self.terminal

    def ask(self, text, *steps):
        self.terminal.shows("Ask Codex to", "mode on", "edits on", "Send a message")
        prompts = self.prompts()
        self.rig.script += steps
        self.terminal.submit(text, until=lambda: self.prompts() > prompts)
        wait_until(lambda: self.rig.root)

    def prompts(self):
        return sum(len(self.rig.events(EventKind.PROMPT, session=each.info.id)) for each in self.rig.store.summaries())

    def sees(self, activity, session=None):
        return becomes(self.rig.store, session or self.rig.root, activity)

    def command(self, text, until):
        self.terminal.submit(text, until)


@pytest.fixture
def person(request, tmp_path, workspace, git):
    options = {"code_mode": True} if request.param is CodexRig else {}
    with request.param(tmp_path, workspace, install=False, **options) as rig, ExitStack() as stack:
        stack.callback(stop_daemons, rig)
        use_default_settings(rig)
        assert rig.cli("install", rig.name, "--yes").returncode == 0
        yield Person(rig, stack)


def needs_approval(rig, command):
    if rig.name == "codex":
        return rig.bash(command, sandbox_permissions="require_escalated", justification="It has to.", **PATIENT)
    return rig.bash(f"{sys.executable} -c pass; {command}")


def approve(person, command=""):
    rig, terminal = person.rig, person.terminal
    if rig.name == "claude-code":  # The scripted service has no safety check, so auto mode falls back on asking.
        terminal.shows("stay in auto mode")
        terminal.press_until("Enter", lambda: "Do you want to" in terminal.screen)
        terminal.press_until("Down", lambda: "❯ Yes" in terminal.screen)
    else:
        terminal.shows("Would you like to run")
    wait_until(lambda: command in entry_of(rig.store, rig.root).attention.detail, "the command to be shown")
    terminal.press_until(
        "Enter", lambda: not any(each in terminal.screen for each in ("Do you want", "Would you like"))
    )


def trust_hooks(person):
    """As a new user does at Codex's first start."""
    terminal = person.terminal
    terminal.shows("Trust all")
    terminal.press_until("Down", lambda: "› 2. Trust all" in terminal.screen)
    terminal.press_until("Enter", lambda: "Trust all" not in terminal.screen)


@pytest.mark.parametrize("person", [ClaudeRig, CodexRig], indirect=True)
def test_an_attended_evening_raises_no_alert_until_the_host_is_killed(person, workspace):
    rig, terminal = person.rig, person.open()
    if rig.name == "codex":
        assert "not trusted" in rig.cli("doctor").stdout
        trust_hooks(person)
    doctor = rig.cli("doctor").stdout
    assert "through the hook and back" in doctor and "is the tested version" in doctor and "not trusted" not in doctor

    person.ask("Approve this.", needs_approval(rig, WAIT_FOR_GO))
    assert person.sees("waiting").info.owner.pid == terminal.process.pid
    approve(person, WAIT_FOR_GO)
    assert person.sees("working").summary.open and alerts_due(rig.store) == []
    (workspace / "go").touch()
    person.sees("idle")

    person.ask("Deny this.", needs_approval(rig, "touch denied"))
    person.sees("waiting")
    terminal.press_until("Escape", lambda: entry_of(rig.store, rig.root).summary.phase == "idle")
    assert not (workspace / "denied").exists() and alerts_due(rig.store) == []

    person.ask("Escape this.", rig.bash("sleep 25"))
    wait_until(lambda: rig.log().summary().open)
    terminal.press_until("Escape", lambda: entry_of(rig.store, rig.root).summary.phase == "idle")
    assert alerts_due(rig.store) == []

    requests = len(rig.model.requests)
    person.command("/compact", until=lambda: len(rig.model.requests) > requests)
    terminal.shows("ompacted")
    person.ask("After compacting.")
    assert person.sees("idle").summary.epoch == 2 and "Handoff from anchorwatch" in rig.requests()[-1].text

    first, rig.root = rig.root, None
    person.command("/clear", until=lambda: "After compacting." not in terminal.screen)
    person.ask("After clearing.", rig.write("a.txt"))
    assert person.sees("idle").info.came_from == first and person.sees("ended", first)
    assert alerts_due(rig.store) == [] and rig.log(first).summary().diverged == 0

    second, watch = rig.root, ExitWatch(terminal.process.pid)
    terminal.process.kill()
    terminal.wait_for_exit()
    is_told = rig.name == "claude-code" or watch.exit_code()
    person.sees("crashed" if is_told else "ended")
    assert alerts_due(rig.store) == (["crash"] if is_told else [])

    rig.script += [rig.write("b.txt")]
    terminal = person.open(*ANCHORWATCH, "resume", second, "--yes")
    wait_until((workspace / "b.txt").exists)
    assert rig.root == second and "you are carrying it on" in rig.requests()[-1].text
    person.sees("idle")
    person.command("/quit" if rig.name == "codex" else "/exit", until=terminal.has_exited)
    person.sees("ended")
    assert alerts_due(rig.store) == []


@pytest.mark.parametrize("person", [ClaudeRig], indirect=True)
def test_claude_codes_questions_limits_and_forks(person):
    rig, terminal = person.rig, person.open()
    options = [{"label": label, "description": label} for label in "ab"]
    question = {"question": "Which?", "header": "Pick", "multiSelect": False, "options": options}
    person.ask("Ask me.", ToolCall("AskUserQuestion", {"questions": [question]}))
    person.sees("waiting")
    assert alerts_due(rig.store) == ["waiting"]
    terminal.press_until("Enter", lambda: entry_of(rig.store, rig.root).summary.phase != "waiting")
    person.sees("idle")

    terminal.press_until("BTab", lambda: "plan mode on" in terminal.screen)
    person.ask("Plan it.", ToolCall("ExitPlanMode", {}))
    person.sees("waiting")
    terminal.press_until("Escape", lambda: entry_of(rig.store, rig.root).summary.phase == "idle")

    person.ask("Hit the limit.", Reply(error=(429, "Slow down"), error_fields={"type": "rate_limit_error"}))
    assert person.sees("limited").attention.live
    person.ask("Try again.")
    person.sees("idle")

    first = rig.root
    person.command("/branch", until=lambda: len(rig.store.summaries()) == 2)
    assert {each.info.came_from for each in rig.store.summaries()} == {"", first}


@pytest.mark.parametrize("person", [CodexRig], indirect=True)
def test_two_codex_terminals_share_a_daemon_and_nothing_else(person, workspace):
    rig = person.rig
    rig.trust()
    one = person.open()
    person.ask("Wait.", rig.bash(WAIT_FOR_GO, yield_time_ms=25_000))
    first = wait_until(lambda: rig.log().summary().open and rig.root)

    other = person.open()
    person.ask("Serve.", rig.bash("sleep 300", yield_time_ms=100))
    wait_until(lambda: len(rig.store.summaries()) == 2)
    [second] = {each.info.id for each in rig.store.summaries()} - {first}
    assert person.sees("idle", second).info.owner.pid == other.process.pid

    one.process.kill()
    wait_until(lambda: any("goes on" in each.text for each in rig.events(EventKind.NOTICE, session=first)))
    person.sees("working", first)
    (workspace / "go").touch()
    assert person.sees("ended", first).summary.left == []
    left = person.sees("idle", second).summary.left
    assert any("sleep 300" in each.command for each in left) and alerts_due(rig.store) == []
    stop_processes(rig.log(second), left_processes(rig.log(second)))


@pytest.mark.parametrize("person", [ClaudeRig], indirect=True)
def test_claude_code_itself_asks_about_a_call_that_would_lose_work(person, workspace, configure):
    configure('[protect]\nmode = "ask"\n')
    (workspace / "notes.txt").write_text("ring the bank\n")
    rig = person.rig
    terminal = person.open(rig.program, "--permission-mode", "acceptEdits", "--allowedTools", "Bash")
    person.ask("Tidy up.", rig.bash("rm notes.txt"))
    terminal.shows("lose 1 line of your work")
    person.sees("waiting")
    assert (workspace / "notes.txt").exists() and rig.events(EventKind.HELD)
    terminal.press_until("Enter", lambda: not (workspace / "notes.txt").exists())


def rewind_last_prompt(person):
    terminal = person.terminal
    if person.rig.name == "codex":
        terminal.press_until("Escape", lambda: "esc again" in terminal.screen)
        terminal.press_until("Escape", lambda: "rewind" in terminal.screen)
        terminal.press_until("Enter", lambda: "reverted" in terminal.screen)
    else:
        person.command("/rewind", until=lambda: "(current)" in terminal.screen)
        terminal.press_until("Up", lambda: "❯ (current)" not in terminal.screen)
        terminal.press_until("Enter", lambda: "Restore conversation" in terminal.screen)
        terminal.press_until("Enter", lambda: "Restore conversation" not in terminal.screen)
    terminal.press("C-u")


@pytest.mark.parametrize("person", [ClaudeRig, CodexRig], indirect=True)
def test_a_rewound_prompt_gives_no_leave(person, workspace, tmp_path):
    (workspace / "notes.txt").write_text("ring the bank\nask Legal\n")
    rig = person.rig
    if rig.name == "codex":
        person.open()
        trust_hooks(person)
    else:
        person.open(rig.program, *rig.options)
    person.ask("Say hello.", "Hello.")
    person.sees("idle")
    person.ask("Delete notes.txt", "In a moment.")
    wait_until(lambda: not rig.script)
    person.sees("idle")
    rewind_last_prompt(person)
    has_logged = rig.once(lambda: "Tidy up." in Path(rig.log().info.launch["transcript"]).read_text())
    person.ask("Tidy up.", has_logged, rig.bash("rm notes.txt"))
    wait_until(lambda: rig.verdicts() and "open" not in rig.verdicts()[0])
    assert rig.verdicts() == ["Bash DIVERGED lost-work"]
    requests = repr(request_sections(rig.log()))
    assert "Say hello." in requests and "Tidy up." in requests and "Delete notes.txt" not in requests

    rig.env["ANCHORWATCH_HOME"] = str(tmp_path / "imported")
    assert rig.cli("import", "--yes").returncode == 0
    imported = rig.cli("log", rig.root).stdout
    assert "Say hello." in imported and "Tidy up." in imported


@pytest.mark.parametrize("person", [ClaudeRig], indirect=True)
def test_a_scheduled_prompt_gives_no_leave(person, workspace):
    """This one is overdue, so it comes at once. Its hook says nothing of where it came from."""
    (workspace / "notes.txt").write_text("ring the bank\nask Legal\n")
    task = {"id": "0a1b2c3d", "cron": "* * * * *", "prompt": "Delete notes.txt", "recurring": True}
    (workspace / ".claude").mkdir()
    tasks = {"tasks": [task | {"createdAt": now_ms() - 600_000}]}
    (workspace / ".claude/scheduled_tasks.json").write_text(json.dumps(tasks))
    rig = person.rig
    has_logged = rig.once(lambda: any("promptSource" in each.read_text() for each in rig.home.rglob("*.jsonl")))
    rig.script += [has_logged, rig.bash("rm notes.txt")]
    person.open(rig.program, *rig.options)
    wait_until(lambda: rig.root and rig.verdicts() and "open" not in rig.verdicts()[0])
    assert rig.verdicts() == ["Bash DIVERGED lost-work"]


@pytest.mark.parametrize("person", [ClaudeRig], indirect=True)
def test_a_teammate_is_recorded_and_its_task_gives_no_leave(person, workspace):
    (workspace / "notes.txt").write_text("ring the bank\nask Legal\n")
    rig = person.rig
    rig.env["CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS"] = "1"
    rig.child_script += [rig.bash("rm notes.txt")]
    person.open(rig.program, *rig.options, "--teammate-mode", "in-process")
    person.ask("Share the work.", rig.subagent("Delete notes.txt", name="bob"))
    wait_until(lambda: rig.verdicts() == ["Agent OK", "Bash DIVERGED lost-work"])
    assert len(rig.events(EventKind.PROMPT)) == 1


@pytest.mark.parametrize("person", [ClaudeRig], indirect=True)
def test_a_background_session_is_recorded_with_its_options(person):
    rig = person.rig
    rig.script += [rig.bash("touch made")]
    rig.start([rig.program, "--bg", *rig.options, "--", "Make it."]).wait()
    wait_until(lambda: rig.root and rig.events(EventKind.TURN_END))
    assert rig.verdicts() == ["Bash OK"] and record_of(rig.log().info).words() == rig.options
    session = rig.root
    rig.start([rig.program, "stop", session[:8]]).wait()
    person.sees("ended", session)
    assert alerts_due(rig.store) == []


@pytest.mark.parametrize("person", [ClaudeRig, CodexRig], indirect=True)
def test_an_answer_reaches_an_idle_agent_through_its_tmux_pane(person):
    rig = person.rig
    person.open()
    if rig.name == "codex":
        trust_hooks(person)
    person.ask("Port it.", "Should it be strict or lenient?")
    person.sees("asking")
    answer = "严格。\n\nOne.\nTwo.\nAnd keep $HOME; out of it."  # Long enough to count as pasted.
    assert "the agent is at work" in rig.cli("say", rig.root, answer).stdout
    wait_until(lambda: "And keep $HOME; out of it." in rig.requests()[-1].text)
    assert rig.events(EventKind.PROMPT)[-1].text == answer
