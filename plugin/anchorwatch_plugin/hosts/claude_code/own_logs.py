"""Claude Code's transcripts, as the events that its hooks would have given."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from anchorwatch.model.actions import Action, ActionKind
from anchorwatch.model.usage import Usage
from anchorwatch.session import events
from anchorwatch.session.events import HostEvent
from anchorwatch.session.importing.contract import Logged, OnBranch, PastSession, Totalled
from anchorwatch_plugin.hosts import log_files
from anchorwatch_plugin.hosts.claude_code import setup, tool_calls
from anchorwatch_plugin.hosts.claude_code.adapter import FINISHED_JOB, failure_of
from anchorwatch_plugin.hosts.claude_code.prompts import Prompts, without_paste_marks
from anchorwatch_plugin.hosts.claude_code.transcript import INTERRUPTED
from anchorwatch_plugin.hosts.claude_code.usage import UsageCounter, of_whole_run
from anchorwatch_plugin.hosts.claude_code.words import words_in
from anchorwatch_plugin.hosts.command_hooks.followed_log import milliseconds
from anchorwatch_plugin.hosts.command_hooks.payload import FAILURE, POST, PRE, PROMPT, Payload, text_of

_SUBAGENTS = re.compile(r"/subagents/(?:.*/)?agent-[^/]*$")
_SLASH_COMMAND = re.compile(r"<command-name>(.*?)</command-name>(?:.*?<command-args>(.*)</command-args>)?", re.DOTALL)
# The host runs these itself, and no hook hears of them: `/clear`, say, or `!ls`.
_LOCAL = ("<command-name>", "<bash-input>", "<bash-stdout>", "<bash-stderr>")


class _Entry(Struct, rename="camel"):
    """What is not named here is never decoded, and that is most of a transcript."""

    type: str = ""
    subtype: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    timestamp: str | None = None
    agent_id: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    prompt_id: str | None = None
    prompt_source: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    error: Any = None
    message: Any = None
    attachment: Any = None
    tool_use_result: Any = None


class _Identity(Struct):
    uuid: str


class ClaudeLogs:
    def places(self) -> list[Path]:
        return [setup.settings_file().parent / "projects"]

    def sessions(self, files: Sequence[Path]) -> Iterator[PastSession]:
        logs = [each for each in files if each.suffix == ".jsonl" and not _SUBAGENTS.search(each.as_posix())]
        beside: dict[str, list[Path]] = {}  # Where older versions keep their subagents' logs.
        openings = [found for path in logs if (found := _opening_of(path))]
        for each in openings:
            if each.path.name.startswith("agent-"):
                beside.setdefault(each.session, []).append(each.path)
        originals: dict[tuple[Path, str], str] = {}
        for each in sorted(openings, key=lambda each: (bool(each.came_from), each.changed_at)):
            if not each.path.name.startswith("agent-"):
                # Where a fork bears no mark, it still opens with the same entry as the session that it came from.
                original = originals.setdefault((each.path.parent, each.first), each.session)
                came_from = each.came_from or (original if original != each.session else "")
                inside = sorted(each.path.with_suffix("").glob("subagents/**/agent-*.jsonl"))
                own = [each.path, *inside, *beside.get(each.session, ())]
                yield log_files.past_session(setup.HOST, each.session, each.folder, own, came_from)

    def replay(self, session: PastSession) -> Iterator[Logged]:
        agents = [None, *(each.stem.removeprefix("agent-") for each in session.files[1:])]
        return log_files.in_order(
            [
                log_files.replayed(log_files.lines_of(path), _Reader(session, agent).take)
                for path, agent in zip(session.files, agents, strict=True)
            ]
        )


class _Opening(NamedTuple):
    path: Path
    session: str
    folder: str
    first: str
    came_from: str
    changed_at: float


def _opening_of(path: Path) -> _Opening | None:
    """From its entries up to the model's first answer."""
    entries = []
    for entry in log_files.opening(log_files.lines_of(path)):
        match entry:
            case {"sessionId": str(), "cwd": str(), "uuid": str()}:
                entries.append(entry)
        if entry.get("type") in ("assistant", "session_meta"):  # The second is Codex's.
            break
    if not entries:
        return None
    first, last = entries[0], entries[-1]
    # A log may open with entries of the session that it came from, and a person's copy may have any name.
    session = path.stem if len(path.stem) == len(first["sessionId"]) else last["sessionId"]
    fork = last["forkedFrom"].get("sessionId") if isinstance(last.get("forkedFrom"), dict) else None
    others = (each for each in (fork, last.get("requestSessionId"), last["sessionId"]) if isinstance(each, str))
    came_from = next((each for each in others if each != session), "")
    return _Opening(path, session, first["cwd"], first["uuid"], came_from, os.path.getmtime(path))


def _entries_of_original(session: PastSession) -> set[str]:
    found: set[str] = set()
    with contextlib.suppress(OSError, ValueError):
        for line in log_files.lines_of(session.files[0].with_name(f"{session.came_from}.jsonl")):
            with contextlib.suppress(*log_files.MISSHAPEN):
                found.add(log_files.decode(line, _Identity).uuid)
    return found


class _Reader:
    def __init__(self, session: PastSession, agent: str | None) -> None:
        self._session, self._agent, self._is_a_fork = session.id, agent, bool(session.came_from)
        self._usage, self._prompts = UsageCounter(session.id), Prompts()
        self._calls: dict[str, tuple[Action, Any]] = {}
        """Each with its arguments."""
        self._seen = _entries_of_original(session) if self._is_a_fork and agent is None else set()
        self._branch: str | None = None

    def take(self, line: bytes) -> Iterator[Logged]:
        entry = log_files.decode(line, _Entry)
        if entry.type == "cost-state":
            yield from self._total(log_files.decode(line, dict[str, Any]))
        elif entry.type in ("user", "assistant", "system", "attachment") and not self._is_a_copy(entry):
            at = milliseconds(entry.timestamp) if entry.timestamp else 0
            agent = self._agent or ((entry.agent_id or "subagent") if entry.is_sidechain else None)
            if agent is None and entry.git_branch not in (self._branch, None):
                self._branch = entry.git_branch or ""
                yield Logged(at, OnBranch(session=self._session, branch="" if self._branch == "HEAD" else self._branch))
            for event in self._events(entry, agent):
                yield Logged(at, event)

    def _total(self, state: dict[str, Any]) -> Iterator[Logged]:
        self._usage.take(state, None)
        if state["sessionId"] == self._session and not self._is_a_fork:  # A fork's takes in the original's.
            models = of_whole_run(state)
            counts = {name: sum(getattr(each, name) for each in models) for name in ("input", "cached", "output")}
            total = replace(Usage(cost=self._usage.total_cost), **counts)
            yield Logged(0, Totalled(session=self._session, total=total))

    def _is_a_copy(self, entry: _Entry) -> bool:
        """A fork repeats the entries of the session that it came from, and a compaction some of its own."""
        is_known = entry.uuid in self._seen
        if entry.uuid:
            self._seen.add(entry.uuid)
        return is_known

    def _events(self, entry: _Entry, agent: str | None) -> Iterator[HostEvent[Any]]:
        session = self._session
        if entry.type == "assistant":
            yield from self._answer(entry, agent)
        elif entry.type == "user":
            content = entry.message["content"]
            results = [each for each in content if each["type"] == "tool_result"] if isinstance(content, list) else []
            yield from (self._result(each, entry, agent) for each in results if each["tool_use_id"] in self._calls)
            if agent and not results:
                plain = {"type": entry.type, "parentUuid": entry.parent_uuid, "message": entry.message}
                yield events.Spoke(session=session, words=words_in(plain | {"timestamp": entry.timestamp}, agent))
            if not (results or agent or entry.is_meta or entry.is_compact_summary):
                yield from self._typed(text_of(content).strip(), entry)
        elif entry.subtype == "compact_boundary":
            yield events.Compacted(session=session, agent=agent)
        elif entry.subtype in ("stop_hook_summary", "turn_duration"):
            yield events.TurnEnd(session=session, agent=agent)
        elif isinstance(entry.attachment, dict) and entry.attachment.get("type") == "queued_command" and not agent:
            yield from self._typed(text_of(entry.attachment.get("prompt")).strip(), entry)

    def _answer(self, entry: _Entry, agent: str | None) -> Iterator[HostEvent[Any]]:
        session, message = self._session, entry.message
        if entry.is_api_error_message:
            failure = failure_of(str(entry.error or "unknown"), text_of(message["content"]))
            yield events.Failed(session=session, agent=agent, failure=failure)
            return
        plain = {"type": entry.type, "message": message, "timestamp": entry.timestamp}
        if words := words_in(plain, agent):
            yield events.Spoke(session=session, words=words)
        for block in message["content"]:
            if block["type"] == "tool_use":
                payload = Payload(session, PRE, tool_name=str(block["name"]), tool_input=block.get("input"))
                self._prompts.observe(payload)
                action = tool_calls.to_action(payload.tool_name, payload.arguments)
                self._calls[block["id"]] = action, payload.arguments
                yield events.BeforeCall(session=session, agent=agent, call=block["id"], action=action, cwd=entry.cwd)
        if answers := self._usage.take(plain, agent):
            yield events.Used(session=session, answers=answers)

    def _result(self, block: dict[str, Any], entry: _Entry, agent: str | None) -> events.AfterCall:
        call, said = block["tool_use_id"], text_of(block.get("content"))
        action, arguments = self._calls.pop(call)
        response = entry.tool_use_result if isinstance(entry.tool_use_result, dict) else {}
        if action.kind is not ActionKind.COMMAND:
            response = response | {"text": said}
        elif "stdout" not in response:  # A subagent's log has only what the model was told.
            response = response | {"stdout": said}
        name, is_interrupt = FAILURE if block.get("is_error") else POST, said.startswith(INTERRUPTED)
        payload = Payload(
            self._session, name, tool_input=arguments, tool_response=response, error=said, is_interrupt=is_interrupt
        )
        return events.AfterCall(
            session=self._session, agent=agent, call=call, outcome=tool_calls.to_outcome(payload, action)
        )

    def _typed(self, text: str, entry: _Entry) -> Iterator[HostEvent[Any]]:
        session, source = self._session, "system" if entry.prompt_source == "system" else ""
        if text.startswith(INTERRUPTED):
            yield events.TurnEnd(session=session, interrupted=True, by_person=True)
        elif self._prompts.is_from_host(Payload(session, PROMPT, prompt=text, source=source)):
            yield from (events.JobEnded(session=session, call=call) for call in FINISHED_JOB.findall(text))
        elif text and not text.startswith(_LOCAL):
            if text.startswith("<command-message>") and (command := _SLASH_COMMAND.search(text)):
                text = " ".join(filter(None, command.groups()))
            yield events.Prompt(session=session, text=without_paste_marks(text), key=entry.prompt_id or "")
