"""How Claude Code's hook events pair up."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from anchorwatch.model.actions import Action, ActionKind, Outcome
from anchorwatch.model.conversation import Words
from anchorwatch.model.launch import LaunchRecord
from anchorwatch.model.timeline_events import Failure, FailureKind
from anchorwatch.model.usage import Usage
from anchorwatch.session.pipeline import OpenCall
from anchorwatch_plugin.hosts.claude_code import launching, status, tool_calls
from anchorwatch_plugin.hosts.claude_code.prompts import Prompts, without_paste_marks
from anchorwatch_plugin.hosts.claude_code.transcript import Transcript
from anchorwatch_plugin.hosts.claude_code.usage import UsageReader
from anchorwatch_plugin.hosts.command_hooks.launching import options_in
from anchorwatch_plugin.hosts.command_hooks.payload import BATCH, END, POST, PRE, PROMPT, START, STOP, Payload, text_of

_FAILURES: dict[str, FailureKind] = {
    "rate_limit": "limit",
    "authentication_failed": "auth",
    "oauth_org_not_allowed": "auth",
    "account_on_hold": "auth",
    "verification_required": "auth",
    "cloud_credential_error": "auth",
    "billing_error": "credit",
    "server_error": "outage",
    "overloaded": "outage",
}
FINISHED_JOB = re.compile(r"<tool-use-id>([^<]+)</tool-use-id>(?:(?!</task-notification>).)*?<status>", re.DOTALL)


class Adapter:
    says_goodbye, session_variable = True, ""
    obeys_stop = True

    def __init__(self, owner: int) -> None:
        self._owner = owner
        self._usage: UsageReader | None = None
        self._prompts, self._home = Prompts(), ""
        self._status_file: Path | None = None
        self._limit: tuple[Failure, Transcript] | None = None
        """A usage limit whose reset time the transcript may yet give."""
        self._jobs: dict[str, str] = {}
        """The call that started each background command, by the host's id for the job."""
        self._transcripts: dict[str | None, Transcript] = {}

    def terminal(self, payload: Payload, env: Mapping[str, str], taken: Collection[int]) -> int | None:
        return None

    def came_from(self, payload: Payload, command: Sequence[str]) -> str:
        return next((value for _, value in options_in(command, {"--resume": 1}, {"-r": "--resume"})), "")

    def workspace(self, event: Payload, env: Mapping[str, str]) -> str:
        return env.get("CLAUDE_PROJECT_DIR") or event.cwd  # `cwd` follows the shell's.

    def launch(self, command: Sequence[str], cwd: str, env: Mapping[str, str]) -> LaunchRecord:
        self._status_file = status.file_of(self._owner, env)
        if "--bg-spare" in command:
            command = [command[0], *status.background_options(env)]
        return launching.observe(command, cwd, env)

    def observe(self, event: Payload) -> list[str]:
        self._prompts.observe(event)
        if event.name in (PROMPT, PRE):
            self._transcripts[event.agent_id] = Transcript(event)
        elif event.name in (STOP, "SubagentStop"):
            self._transcripts.pop(event.agent_id, None)
        if event.name == PROMPT and self.is_from_host(event):
            return FINISHED_JOB.findall(event.prompt)
        match event.name == POST and event.tool_response:
            case {"backgroundTaskId": str(job)} | {"taskId": str(job)} if "command" in event.arguments:
                self._jobs[job] = event.call
            case {"task_id": str(job)} if event.tool_name == "TaskStop" and job in self._jobs:
                return [self._jobs.pop(job)]
        return []

    def interrupted_agents(self) -> list[str | None]:
        agents = [agent for agent, transcript in self._transcripts.items() if transcript.shows_an_interrupt()]
        for agent in agents:
            del self._transcripts[agent]
        return agents

    def failure(self, payload: Payload | None) -> Failure | None:
        if payload and payload.name == "StopFailure":
            failure = failure_of(payload.error, payload.last_assistant_message)
            transcript = self._transcripts.pop(None, None)
            self._limit = (failure, transcript) if transcript and failure.kind == "limit" else None
            return self._with_reset_time() or failure
        if payload and payload.name == END and (transcript := self._transcripts.pop(None, None)):
            # A headless host does not wait for its StopFailure hook, and kills it when it exits.
            error = transcript.last_error()
            return failure_of(error.code, error.message, error.resets_at) if error else None
        if payload and payload.name == PROMPT:
            self._limit = None
        return self._with_reset_time()

    def usage(self) -> tuple[list[Usage], float | None]:
        if self._usage is None:
            return [], None
        found = self._usage.read_on()
        total, self._usage.counter.total_cost = self._usage.counter.total_cost, None
        return found, total

    def words(self) -> list[Words]:
        if self._usage is None:
            return []
        found, self._usage.words = self._usage.words, []
        return found

    def waiting_for(self) -> str | None:
        return status.waiting_for(self._status_file) if self._status_file else None

    def can_ask(self, event: Payload) -> bool:
        """In the other modes, the person has said that they will not be there to ask."""
        return event.permission_mode in ("default", "acceptEdits", "plan")

    def action(self, event: Payload) -> tuple[Action, str]:
        return tool_calls.to_action(event.tool_name, event.arguments), event.cwd

    def outcome(self, event: Payload, action: Action) -> Outcome:
        return tool_calls.to_outcome(event, action)

    def unanswered(self, event: Payload, call: OpenCall, turn_is_over: bool) -> Outcome | None:
        if event.name == BATCH and isinstance(event.tool_calls, list):
            for each in event.tool_calls:
                if isinstance(each, dict) and each.get("tool_use_id") == call.call:
                    return Outcome("refused", output=text_of(each.get("tool_response")))
        # A file tool runs alone. This does not wait for the batch, which is delivered in the background.
        runs_alone = call.action.kind is ActionKind.FILES or event.tool_name in tool_calls.FILE_TOOLS
        if event.name == PRE and runs_alone and call.action.kind is not ActionKind.WRAPPER:
            return Outcome("interrupted")
        return None

    def is_from_host(self, prompt: Payload) -> bool:
        return self._prompts.is_from_host(prompt)

    def as_typed(self, prompt: str) -> str:
        return without_paste_marks(prompt)

    def withdrawn_prompts(self) -> list[str]:
        return self._prompts.withdrawn()

    def moved(self, event: Payload) -> bool:
        """The transcript goes with the session into a worktree, and back. A late event may name where it was."""
        path = event.transcript_path
        if not path or path == self._home or (self._home and not os.path.exists(path)):
            return False
        self._usage = self._usage or UsageReader(path, event.session_id)
        self._usage.follow(path)
        self._prompts.follow(path)
        if event.agent_id:  # Its folder may be a worktree of its own.
            return False
        self._home = path
        if None in self._transcripts:
            self._transcripts[None] = Transcript(event)
        return True

    def task_of(self, event: Payload) -> str | None:
        """No event ties a subagent to its task while it runs, but its transcript opens with it."""
        return Transcript(event).first_message()

    def has_compacted(self, event: Payload) -> bool:
        return event.name == START and event.source == "compact"

    def _with_reset_time(self) -> Failure | None:
        error = self._limit and self._limit[1].last_error()
        if not (self._limit and error and error.resets_at):
            return None
        failure, self._limit = self._limit[0], None
        return replace(failure, resets_at=error.resets_at)


def failure_of(code: str, message: str, resets_at: int = 0) -> Failure:
    """The code names the cause, where the message is only the service's."""
    kind, named = _FAILURES.get(code, "other"), code.replace("_", " ")
    says_more = kind in ("auth", "other") and code != "unknown" and message
    return Failure(kind, f"{named}: {message}" if says_more else message or named, resets_at)
