"""DSH's session logs, as the events that its bridge would have sent."""

import contextlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from anchorwatch.model.actions import Action, ActionKind, Outcome
from anchorwatch.model.conversation import Words
from anchorwatch.session import events
from anchorwatch.session.events import HostEvent
from anchorwatch.session.importing.contract import Logged, PastSession
from anchorwatch_plugin.hosts import log_files
from anchorwatch_plugin.hosts.dsh import setup, tool_calls
from anchorwatch_plugin.hosts.dsh.methods import ModelError
from anchorwatch_plugin.hosts.dsh.token_counts import TokenCounts

_NAME = re.compile(r"session(?:\.v\d+)?\.jsonl(?:\.zstd)?")
_EXIT_CODE = re.compile(r"exit code: (-?\d{1,9})\]?\s*\Z")


class DshLogs:
    def places(self) -> list[Path]:
        return [setup.dsh_home() / "sessions"]

    def sessions(self, files: Sequence[Path]) -> Iterator[PastSession]:
        """Where DSH has upgraded a log, the old one lies beside it. The later name is the newer."""
        found = {
            header["id"]: (path, header) for path in files if _NAME.fullmatch(path.name) and (header := _header(path))
        }
        parents = {
            name: each.get("parentSession") for name, (_, each) in found.items() if each.get("origin") == "subagent"
        }
        for name, own in log_files.families(found, parents).items():
            header = found[name][1]
            came_from = str(header.get("parentSession") or "")
            yield log_files.past_session("dsh", name, header["cwd"], [found[each][0] for each in own], came_from)

    def replay(self, session: PastSession) -> Iterator[Logged]:
        return log_files.in_order(
            [log_files.replayed(log_files.lines_of(path), _Reader(session).take) for path in session.files]
        )


def _header(path: Path) -> dict[str, Any] | None:
    match next(log_files.opening(log_files.lines_of(path)), None):
        case {"type": "session", "id": str(), "cwd": str()} as header:
            return header
    return None


def _text(blocks: Sequence[dict[str, Any]]) -> str:
    return "\n".join(each["text"] for each in blocks if each["type"] == "text")


class _Reader:
    def __init__(self, session: PastSession) -> None:
        self._session, self._folder = session.id, session.workspace
        self._agent: str | None = None
        self._began, self._model, self._window = 0, "", 0
        self._calls: dict[str, Action] = {}
        self._jobs: set[str] = set()
        """The calls whose command still runs."""

    def take(self, line: bytes) -> Iterator[Logged]:
        entry = log_files.decode(line, dict[str, Any])
        if entry.get("type") == "session":
            self._agent = None if entry["id"] == self._session else entry["id"]
            self._began = int(entry["createdAt"]) if entry.get("isSeeded") else 0
        elif isinstance(data := entry.get("data"), dict) and (at := int(entry["time"])) >= self._began:
            # Anything older is a fork's copy of the session that it came from.
            yield from (Logged(at, event) for event in self._events(entry["type"], data))

    def _events(self, kind: str, data: dict[str, Any]) -> Iterator[HostEvent[Any]]:
        session, agent = self._session, self._agent
        if kind in ("assistant/message", "compaction/summary") and data.get("usage"):
            usage = msgspec.convert(data["usage"], TokenCounts).as_usage(self._model)
            yield events.Used(session=session, answers=[replace(usage, window=self._window, agent=agent)])
        match kind:
            case "request/header":
                self._model = str(data["header"]["config"]["model"])
            case "request/context":
                self._window = int(data.get("contextWindow") or 0)
            case "user/message" if agent is None and data["source"]["kind"] == "user":
                yield events.Prompt(session=session, text=_text(data["content"]))
            case "user/message" if agent:
                yield events.Spoke(session=session, words=[Words(_text(data["content"]), 0, agent, is_task=True)])
            case "assistant/message":
                yield events.Spoke(session=session, words=[Words(_text(data["message"]["content"]), 0, agent)])
            case "tool/call":
                yield self._call(str(data["callId"]), str(data["name"]), data["arguments"])
            case "job/registered" if call := data.get("toolCall", {}).get("callId"):
                self._jobs.add(call)
            case "job/settled" if call := data.get("toolCall", {}).get("callId"):
                self._jobs.discard(call)
                if call not in self._calls:
                    yield events.JobEnded(session=session, call=f"{agent or ''}{call}")
            case "tool/result" if (call := data["message"]["toolCallId"]) in self._calls:
                outcome = self._outcome(call, _text(data["message"]["content"]), data)
                yield events.AfterCall(session=session, agent=agent, call=f"{agent or ''}{call}", outcome=outcome)
            case "compaction/summary":
                yield events.Compacted(session=session, agent=agent)
            case "turn/end" if error := data["reason"].get("error"):
                failure = msgspec.convert(error, ModelError).failure(str(error.get("message")))
                yield events.Failed(session=session, agent=agent, failure=failure)
            case "turn/end":
                yield events.TurnEnd(session=session, agent=agent, interrupted=data["reason"]["kind"] != "completed")

    def _call(self, call: str, tool: str, arguments: Any) -> events.BeforeCall:
        with contextlib.suppress(ValueError, TypeError):
            arguments = json.loads(arguments)
        action = self._calls[call] = tool_calls.to_action(tool, arguments)
        workdir = arguments.get("workdir") if action.command else None
        folder = os.path.join(self._folder, workdir) if isinstance(workdir, str) else self._folder
        name = f"{self._agent or ''}{call}"  # The model's own ids can repeat.
        return events.BeforeCall(session=self._session, agent=self._agent, call=name, action=action, cwd=folder)

    def _outcome(self, call: str, output: str, data: dict[str, Any]) -> Outcome:
        action, is_running = self._calls.pop(call), call in self._jobs
        if data["message"].get("isError"):
            status = tool_calls.failure_status((data.get("error") or {}).get("code"), output.removeprefix("Error: "))
            return Outcome(status, output=output)
        code = None
        if action.kind is ActionKind.COMMAND and action.tool in tool_calls.SHELLS and not is_running:
            if found := _EXIT_CODE.search(output):
                code = int(found[1])
            elif not output.rstrip().endswith("]"):  # It names any other ending in brackets.
                code = 0
        return tool_calls.success(action, code, output, is_running)
