"""Codex's rollout files, as the events that its hooks would have given."""

import contextlib
import json
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from msgspec.structs import replace

from anchorwatch.model.actions import Action, ActionKind, FileEdit, Outcome
from anchorwatch.model.conversation import Words
from anchorwatch.session import events
from anchorwatch.session.events import HostEvent
from anchorwatch.session.importing.contract import Logged, OnBranch, PastSession
from anchorwatch_plugin.hosts import log_files
from anchorwatch_plugin.hosts.codex import setup
from anchorwatch_plugin.hosts.codex.adapter import is_notice, to_action
from anchorwatch_plugin.hosts.codex.transcript import Transcript, meta_of, usage_of, words_in
from anchorwatch_plugin.hosts.command_hooks.followed_log import milliseconds
from anchorwatch_plugin.hosts.command_hooks.payload import PRE, Payload, text_of

_SHELLS = ("exec_command", "shell", "shell_command", "container.exec", "local_shell")
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,9})$", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)


class CodexLogs:
    def places(self) -> list[Path]:
        return [setup.codex_home() / name for name in ("sessions", "archived_sessions")]

    def sessions(self, files: Sequence[Path]) -> Iterator[PastSession]:
        metas: dict[str, dict[str, Any]] = {}
        logs = defaultdict(list)
        for path in sorted(files, key=lambda each: each.name):  # Each rewind starts another file.
            if ".jsonl" in path.suffixes and (meta := meta_of(path)):
                metas.setdefault(meta["id"], meta)
                logs[meta["id"]].append(path)
        parents = {name: _parent_of(meta) for name, meta in metas.items()}
        for name, own in log_files.families(metas, parents).items():
            # A log may lie in two folders, or beside its compressed copy.
            paths = {path.name.partition(".jsonl")[0]: path for each in own for path in logs[each]}
            came_from = text_of(metas[name].get("forked_from_id"))
            yield log_files.past_session(setup.HOST, name, metas[name]["cwd"], list(paths.values()), came_from)

    def replay(self, session: PastSession) -> Iterator[Logged]:
        return log_files.in_order(
            [
                log_files.replayed(log_files.lines_of(path), _Reader(session, meta_of(path)).take)
                for path in session.files
            ]
        )


def _parent_of(meta: dict[str, Any]) -> str:
    match meta:
        case {"parent_thread_id": str(parent)} | {
            "source": {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}
        }:
            return parent
    return ""


class _Reader:
    def __init__(self, session: PastSession, meta: dict[str, Any]) -> None:
        self._session, self._folder = session.id, text_of(meta.get("cwd"))
        self._agent: str | None = None if meta.get("id") == session.id else meta.get("id")
        self._fork, self._is_copying = text_of(meta.get("id")) if meta.get("forked_from_id") else "", False
        self._transcript = Transcript("")
        self._calls: dict[str, Action] = {}
        self._polls: dict[str, str] = {}
        """The call that each running command belongs to, by the host's number for it and by each call that polls it."""
        self._outputs: dict[str, str] = {}
        self._total: object = None
        self._has_records = False
        """Newer versions log each answer's tokens. Older ones have only the running count."""

    def take(self, line: bytes) -> Iterator[Logged]:
        entry = log_files.decode(line, dict[str, Any])
        at = milliseconds(entry["timestamp"]) if "timestamp" in entry else 0
        if isinstance(payload := entry.get("payload"), dict) and not self._is_a_copy(payload):
            self._transcript.take(entry)
            if words := [each._replace(agent=self._agent) for each in words_in(entry)]:
                yield Logged(at, events.Spoke(session=self._session, words=words))
            for event in (*self._events(entry.get("type"), payload), *self._used(payload)):
                yield Logged(at, event)

    def _is_a_copy(self, payload: dict[str, Any]) -> bool:
        """A fork may open with the turns of the session that it came from. Ids sort by their time."""
        if self._fork and payload.get("type") == "task_started":
            self._is_copying = str(payload.get("turn_id", self._fork)) < self._fork
        return self._is_copying

    def _events(self, kind: object, payload: dict[str, Any]) -> Iterator[HostEvent[Any]]:
        session, agent = self._session, self._agent
        if kind == "compacted":
            yield events.Compacted(session=session, agent=agent)
        match payload:
            case {"git": {"branch": str(branch)}} if agent is None:
                yield OnBranch(session=session, branch=branch)
            case {"cwd": str(folder)} if kind == "turn_context":
                self._folder = folder
            case {"type": "user_message", "message": content} | {"item": {"type": "UserMessage", "content": content}}:
                text = text_of(content).strip()
                if agent:
                    yield events.Spoke(session=session, words=[Words(text, 0, agent, is_task=True)])
                elif text and not is_notice(text):
                    yield events.Prompt(session=session, text=text)
            case {"type": "function_call", "name": str(tool), "call_id": str(call), "arguments": str(arguments)}:
                yield from self._call(call, tool, json.loads(arguments or "{}"))
            case {"type": "custom_tool_call", "name": "apply_patch", "call_id": str(call), "input": str(patch)}:
                yield from self._call(call, "apply_patch", {"input": patch})
            case {"type": "local_shell_call", "call_id": str(call), "action": dict(arguments)}:
                yield from self._call(call, "local_shell", arguments)
            case {"type": "function_call_output" | "custom_tool_call_output", "call_id": str(call), "output": output}:
                yield from self._answer(call, text_of(output))
            case {"type": "item_completed", "item": {"id": str(call), "status": str()} as item}:
                yield from self._completed(call, item)
            case {"type": "task_complete"} if failure := self._transcript.failure:
                yield events.Failed(session=session, agent=agent, failure=failure)
            case {"type": "task_complete" | "turn_aborted" as ending}:
                was_stopped = ending == "turn_aborted"
                yield from (self._end(call, Outcome(running=True)) for call in list(self._outputs))
                yield events.TurnEnd(session=session, agent=agent, interrupted=was_stopped, by_person=was_stopped)

    def _used(self, payload: dict[str, Any]) -> Iterator[events.Used]:
        answers, self._transcript.usage = self._transcript.usage, []
        self._has_records |= bool(answers)
        match payload:
            case {"type": "token_count", "info": {"total_token_usage": total, "last_token_usage": dict(counts)}}:
                if not self._has_records and total != self._total:  # It is repeated with each news of the limits.
                    answers = [usage_of(counts, self._transcript.model)]
                self._total = total
        if answers := [replace(each, agent=self._agent) for each in answers if each.input or each.output]:
            yield events.Used(session=self._session, answers=answers)

    def _call(self, call: str, tool: str, arguments: dict[str, Any]) -> Iterator[events.BeforeCall]:
        """The log has the model's names for the tools, where the hooks have their own."""
        folder = os.path.join(self._folder, text_of(arguments.get("workdir"))).rstrip("/") or "/"
        if tool == "write_stdin":
            self._polls[call] = self._polls.get(str(arguments.get("session_id")), "")
            return
        if tool in _SHELLS:
            tool, arguments = _as_hooks_have_it(arguments.get("cmd") or arguments["command"])
        elif tool == "apply_patch":
            arguments = {"command": arguments["input"]}
        payload = Payload(self._session, PRE, tool_name=tool, tool_input=arguments)
        yield self._begin(call, to_action(payload, folder, knows_folder=True), folder)

    def _answer(self, call: str, text: str) -> Iterator[events.AfterCall]:
        if (call := self._polls.pop(call, call)) not in self._calls:
            return
        head, found, output = text.partition("\nOutput:\n")
        output = self._outputs.pop(call, "") + (output if found else text)
        code = int(ended[1]) if found and (ended := _EXIT_CODE.search(head)) else None
        if text.startswith('{"output"'):
            with contextlib.suppress(*log_files.MISSHAPEN):
                fields = json.loads(text)
                output, code = text_of(fields["output"]), int(fields["metadata"]["exit_code"])
        if found and (running := _RUNNING.search(head)):
            self._polls[running[1]], self._outputs[call] = call, output
            return
        kind = self._calls[call].kind
        is_refused = (kind is ActionKind.COMMAND and code is None) or (kind is ActionKind.FILES and code != 0)
        was_made = kind is ActionKind.FILES and output.startswith("Success")
        yield self._end(call, Outcome("refused" if is_refused and not was_made else "ok", code, output))

    def _completed(self, call: str, item: dict[str, Any]) -> Iterator[HostEvent[Any]]:
        """In code mode, this is all that the log has of a call."""
        if item["type"] not in ("CommandExecution", "FileChange"):
            return
        if call not in self._calls and item["type"] == "FileChange":
            edits = tuple(FileEdit(path, lambda before: before) for path in item["changes"])
            yield self._begin(call, Action("apply_patch", ActionKind.FILES, edits), self._folder)
        elif call not in self._calls:
            folder = unquote(text_of(item.get("cwd")).removeprefix("file://"))
            yield from self._call(call, "shell", {"command": item["command"], "workdir": folder})
        entry = self._transcript.entry(call)
        has_run = entry.status == "completed" or entry.exit_code is not None
        yield self._end(call, Outcome("ok" if has_run else "refused", entry.exit_code, entry.output))

    def _begin(self, call: str, action: Action, folder: str) -> events.BeforeCall:
        self._calls[call] = action
        return events.BeforeCall(session=self._session, agent=self._agent, call=call, action=action, cwd=folder)

    def _end(self, call: str, outcome: Outcome) -> events.AfterCall:
        self._calls.pop(call, None)
        self._outputs.pop(call, None)
        return events.AfterCall(session=self._session, agent=self._agent, call=call, outcome=outcome)


def _as_hooks_have_it(command: str | list[str]) -> tuple[str, dict[str, Any]]:
    match command:
        case str(line) | [_, "-c" | "-lc" | "-Command", str(line)]:
            return "Bash", {"command": line}
        case ["apply_patch", str(patch)]:
            return "apply_patch", {"command": patch}
    return "Bash", {"command": shlex.join(command)}
