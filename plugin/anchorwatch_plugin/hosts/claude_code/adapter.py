"""How Claude Code's hook events pair up."""

import re
from collections.abc import Mapping, Sequence

from anchorwatch.model.actions import Action, ActionKind, Outcome
from anchorwatch.model.launch import LaunchRecord
from anchorwatch.session.pipeline import OpenCall
from anchorwatch_plugin.hosts.claude_code import launching, tool_calls
from anchorwatch_plugin.hosts.claude_code.transcript import Transcript
from anchorwatch_plugin.hosts.command_hooks.payload import BATCH, POST, PRE, PROMPT, START, STOP, Payload, text_of

_NOTICES = ("<task-notification>", "<system-reminder>", "<teammate-message", "<local-command-")
_FINISHED_JOB = re.compile(r"<tool-use-id>([^<]+)</tool-use-id>(?:(?!</task-notification>).)*?<status>", re.DOTALL)


class Adapter:
    def __init__(self, owner: int) -> None:
        self._jobs: dict[str, str] = {}
        """The call that started each background command, by the host's id for the job."""
        self._transcripts: dict[str | None, Transcript] = {}

    def workspace(self, event: Payload, env: Mapping[str, str]) -> str:
        return env.get("CLAUDE_PROJECT_DIR") or event.cwd  # `cwd` follows the shell's.

    def launch(self, command: Sequence[str], cwd: str, env: Mapping[str, str]) -> LaunchRecord:
        return launching.observe(command, cwd, env)

    def observe(self, event: Payload) -> list[str]:
        if event.name in (PROMPT, PRE):
            self._transcripts[event.agent_id] = Transcript(event)
        elif event.name in (STOP, "SubagentStop"):
            self._transcripts.pop(event.agent_id, None)
        if event.name == PROMPT and self.is_from_host(event.prompt):
            return _FINISHED_JOB.findall(event.prompt)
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

    def is_from_host(self, prompt: str) -> bool:
        return prompt.lstrip().startswith(_NOTICES)

    def task_of(self, event: Payload) -> str | None:
        """No event ties a subagent to its task while it runs, but its transcript opens with it."""
        return Transcript(event).first_message()

    def has_compacted(self, event: Payload) -> bool:
        return event.name == START and event.source == "compact"
