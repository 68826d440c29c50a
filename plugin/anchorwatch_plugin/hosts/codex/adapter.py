"""Codex's tool calls as neutral actions, and how its hook events pair up.

Only a success gets a Post, and not even that if it is a patch inside a shell call or a command that nobody polls.
"""

import contextlib
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import psutil
from msgspec.structs import replace

from anchorwatch.model.actions import Action, ActionKind, Outcome
from anchorwatch.model.clock import now_ms
from anchorwatch.model.conversation import Words
from anchorwatch.model.launch import LaunchRecord
from anchorwatch.model.platform import login_shell, words_of
from anchorwatch.model.timeline_events import Failure
from anchorwatch.model.usage import Usage
from anchorwatch.session.pipeline import OpenCall
from anchorwatch_plugin.hosts.codex import daemon, launching
from anchorwatch_plugin.hosts.codex.rewinds import rewound_turns
from anchorwatch_plugin.hosts.codex.transcript import Transcript, meta_of
from anchorwatch_plugin.hosts.command_hooks.payload import POST, PRE, PROMPT, START, Payload, text_of
from anchorwatch_plugin.hosts.generic import describe
from anchorwatch_plugin.hosts.patches.applying import file_edits
from anchorwatch_plugin.hosts.patches.parsing import BadPatch, parse_patch, patch_in_command
from anchorwatch_plugin.hosts.todos import whole_list

_NOTICES = ("<subagent_notification>", "<hook_prompt", "<turn_aborted>", "<goal_context>", "<codex_internal_context")
# Codex may put a namespace in front of these, with no separator.
_WRAPPERS = ("spawn_agent", "resume_agent", "followup_task")
_LEAVE_FILES_ALONE = (
    *("view_image", "update_plan", "tool_search", "web_search", "request_user_input", "curr_time", "sleep"),
    *("list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource", "get_goal", "create_goal"),
    *("update_goal", "wait_agent", "list_agents", "close_agent", "interrupt_agent", "send_input", "send_message"),
)


class Adapter:
    says_goodbye, session_variable = False, "CODEX_SESSION_ID"
    obeys_stop = False

    def __init__(self, owner: int) -> None:
        self._owner, self._model, self._own_log = owner, "", ""
        self._transcripts: dict[str | None, Transcript] = {}
        self._answers_at_pre: dict[str, int] = {}
        self._jobs: dict[str, Transcript] = {}
        self._tasks: dict[str, str] = {}
        self._new_tasks: list[Words] = []
        self._rewound: list[str] = []
        self._folder = ""
        """The session's own, once an event has shown it."""

    def terminal(self, payload: Payload, env: Mapping[str, str], taken: Collection[int]) -> int | None:
        is_new = payload.source not in ("clear", "fork")
        return daemon.terminal_of(self._owner, self.workspace(payload, env), env, taken, is_new)

    def came_from(self, payload: Payload, command: Sequence[str]) -> str:
        return text_of(meta_of(Path(payload.transcript_path)).get("forked_from_id"))

    def workspace(self, event: Payload, env: Mapping[str, str]) -> str:
        return event.workspace_cwd or event.cwd

    def launch(self, command: Sequence[str], cwd: str, env: Mapping[str, str]) -> LaunchRecord:
        return launching.observe(command, cwd, env)

    def observe(self, event: Payload) -> list[str]:
        self._model = event.model or self._model
        if event.name in (START, PROMPT) and event.agent_id is None:
            self._folder = event.cwd
        if event.name == PROMPT and event.agent_id:
            self._tasks.setdefault(event.agent_id, event.prompt)
            self._new_tasks.append(Words(event.prompt, now_ms(), event.agent_id, is_task=True))
        if event.agent_id is None and event.transcript_path not in ("", self._own_log):
            self._own_log = event.transcript_path
            self._transcripts[None] = Transcript(self._own_log)
            self._rewound += rewound_turns(Path(self._own_log))
        if event.agent_id not in self._transcripts:
            self._transcripts[event.agent_id] = Transcript(event.transcript_path)
        for transcript in {self._transcripts[event.agent_id], *self._jobs.values()}:
            transcript.read_on()
        over = [call for call, transcript in self._jobs.items() if transcript.entry(call).status]
        for call in over:
            del self._jobs[call]
        return over

    def interrupted_agents(self) -> list[str | None]:
        return []  # It has an event for that.

    def failure(self, payload: Payload | None) -> Failure | None:
        """No hook fires after an error."""
        if (transcript := self._transcripts.get(None)) is None:
            return None
        transcript.read_on()
        failure, transcript.failure = transcript.failure, None
        return failure

    def usage(self) -> tuple[list[Usage], float | None]:
        found = []
        for agent, transcript in self._transcripts.items():
            transcript.read_on()
            found += [replace(each, agent=agent, model=each.model or self._model) for each in transcript.usage]
            transcript.usage.clear()
        return found, None

    def words(self) -> list[Words]:
        found, self._new_tasks = self._new_tasks, []
        for agent, transcript in self._transcripts.items():
            found += [each._replace(agent=agent) for each in transcript.words]
            transcript.words.clear()
        return found

    def waiting_for(self) -> str | None:
        return None

    def can_ask(self, event: Payload) -> bool:
        return False

    def action(self, event: Payload) -> tuple[Action, str]:
        transcript = self._transcripts[event.agent_id]
        self._answers_at_pre[event.call] = transcript.answers
        folder = self._folder_of(event, transcript.entry(event.call).workdir)
        return to_action(event, folder or event.cwd, knows_folder=folder is not None), folder or event.cwd

    def outcome(self, event: Payload, action: Action) -> Outcome:
        self._answers_at_pre.pop(event.call, None)
        entry = self._transcripts[event.agent_id].entry(event.call)
        return Outcome("ok", entry.exit_code, text_of(event.tool_response))

    def unanswered(self, event: Payload, call: OpenCall, turn_is_over: bool) -> Outcome | None:
        transcript = self._transcripts[call.agent]
        is_patch = call.action.kind is ActionKind.FILES
        # Shell calls of one reply overlap, but a patch runs alone.
        runs_alone = event.name == PRE and (event.tool_name == "apply_patch" or call.action.tool == "apply_patch")
        model_moved_on = transcript.answers > self._answers_at_pre.get(call.call, transcript.answers)
        # At a sibling's Post, this call's own may be on its way.
        if not (turn_is_over or runs_alone or (model_moved_on and event.name != POST)):
            return None
        self._answers_at_pre.pop(call.call, None)
        entry = transcript.entry(call.call)
        if entry.status == "completed" or entry.exit_code is not None:
            return Outcome("ok", entry.exit_code, entry.output)
        if is_patch and entry.status == "failed" and entry.output.startswith("Failed to"):
            return Outcome("error", output=entry.output)
        if call.action.kind is ActionKind.COMMAND and (entry.is_running or self._is_running(call.action.command)):
            self._jobs[call.call] = transcript
            return Outcome(running=True)
        was_turned_down = not is_patch and (entry.status or entry.output)
        return Outcome("refused" if was_turned_down else "interrupted", output=entry.output)

    def is_from_host(self, prompt: Payload) -> bool:
        return is_notice(prompt.prompt)

    def as_typed(self, prompt: str) -> str:
        return prompt

    def withdrawn_prompts(self) -> list[str]:
        found, self._rewound = self._rewound, []
        return found

    def moved(self, event: Payload) -> bool:
        return False

    def task_of(self, event: Payload) -> str | None:
        return self._tasks.get(event.agent_id or "")

    def has_compacted(self, event: Payload) -> bool:
        # A subagent gets no SessionStart. Its handoff goes with its next event.
        return event.name == "PostCompact" if event.agent_id else event.name == START and event.source == "compact"

    def _folder_of(self, event: Payload, workdir: str | None) -> str | None:
        """Some versions put a command's `workdir` into `cwd`, and others leave the session's folder there."""
        if workdir == "" or (self._folder and event.cwd != self._folder):
            return event.cwd
        return os.path.join(self._folder, workdir) if workdir and (self._folder or os.path.isabs(workdir)) else None

    def _is_running(self, command: str) -> bool:
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(self._owner).children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    if command in (words := words_of(child)) or command == " ".join(words):
                        return True
        return False


def is_notice(prompt: str) -> bool:
    return prompt.lstrip().startswith(_NOTICES)


def to_action(event: Payload, cwd: str, knows_folder: bool) -> Action:
    tool, command = event.tool_name, event.arguments.get("command")
    if isinstance(command, str) and not event.tool_target_is_remote:
        with contextlib.suppress(BadPatch):  # Codex will turn it down, unless it has learnt a new syntax.
            if tool == "apply_patch":
                return Action(tool, ActionKind.FILES, file_edits(parse_patch(command), cwd))
            if tool == "Bash" and knows_folder and (found := patch_in_command(command)):
                folder, patch = found
                return Action(tool, ActionKind.FILES, file_edits(parse_patch(patch), os.path.join(cwd, folder)))
        if tool == "Bash":
            return Action.shell(command, tool, run_by=login_shell())  # Whatever SHELL says.
    detail = describe(event.arguments)
    is_builtin = not tool.startswith("mcp__")
    if is_builtin and tool.endswith(_LEAVE_FILES_ALONE):
        return Action.read(tool=tool, detail=detail, todos=whole_list(event.arguments))
    return Action(
        tool, ActionKind.WRAPPER if is_builtin and tool.endswith(_WRAPPERS) else ActionKind.OTHER, detail=detail
    )
