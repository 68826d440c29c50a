"""From one session's hook payloads to the pipeline's events, and from its responses to the hooks' answers."""

import contextlib
import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

import msgspec
import psutil

from anchorwatch.epochs import epoch_settings
from anchorwatch.ledger import TOOLS
from anchorwatch.model.actions import Outcome
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.launch import LaunchRecord
from anchorwatch.model.text import one_line
from anchorwatch.session import events
from anchorwatch.session.events import HostEvent, Response
from anchorwatch.session.pipeline import OpenCall
from anchorwatch.session.spool import Spooled
from anchorwatch.store.sessions import SessionLog
from anchorwatch_plugin.hosts.command_hooks.adapter import Adapter, is_typed, new_adapter
from anchorwatch_plugin.hosts.command_hooks.payload import BATCH, END, FAILURE, POST, PRE, PROMPT, START, STOP, Payload
from anchorwatch_plugin.hosts.command_hooks.registration import MCP_NAME
from anchorwatch_plugin.hosts.registry import module_of, standalone_verifier

# Past 10,000 characters (Claude Code) or bytes (Codex), the model gets a preview and a file's path instead.
CONTEXT_BYTES = 9_500
REANCHOR_NOTICE = '[epoch] mode = "reanchor" works only in DSH. Here each compaction gets the handoff instead.'
_MOST_NOVELTIES = 50
_CUT_SHORT = ("Interrupt", "StopFailure")
_ENDS_TURN = (STOP, END, "SubagentStop", *_CUT_SHORT)
_CARRIES_CONTEXT = (START, PROMPT, PRE, POST, FAILURE)
_SAYS_NOTHING_MORE = (*_ENDS_TURN, START, PROMPT, PRE, BATCH, "SubagentStart", "PreCompact", "PostCompact")
_LEDGER_TOOLS = frozenset(f"mcp__{MCP_NAME}__{tool.name}" for tool in TOOLS)

Answer = dict[str, Any]


class Caller(NamedTuple):
    host: str
    pid: int
    env: Mapping[str, str]


class _Common(TypedDict):
    session: str
    id: str
    agent: str | None
    room: int


class Translator:
    def __init__(self, caller: Caller, session: str) -> None:
        self.ledger_calls: deque[str] = deque(maxlen=64)
        """Claude Code tells an MCP server only the call's id."""
        self._caller, self._session = caller, session
        self._adapter = new_adapter(caller.host, caller.pid)
        self._novelties: set[str] = set()
        self._trigger = ""

    def start(self, payload: Payload, earlier: SessionLog | None) -> events.Start:
        """A session starts with whichever of its hooks a server sees first."""
        caller, process = self._caller, psutil.Process(self._caller.pid)
        launch = self._adapter.launch([process.exe(), *process.cmdline()[1:]], process.cwd(), caller.env)
        return events.Start(
            session=self._session,
            workspace=earlier.workspace if earlier else _workspace(self._adapter, payload, caller.env),
            host=caller.host,
            pid=caller.pid,
            launch=msgspec.structs.replace(launch, transcript=payload.transcript_path),
            env=caller.env,
            budget=CONTEXT_BYTES,
            deliver_later=True,
            only_if_running=payload.name not in (START, PROMPT, PRE),
        )

    def translate(
        self, payload: Payload, event_id: str, log: SessionLog, open_calls: Sequence[OpenCall]
    ) -> Iterator[HostEvent[Any]]:
        """The response to the last of these events is the hook's answer."""
        yield from self._notices("field", payload.unknown_fields)
        yield from self._ended_silently(payload, open_calls)
        room = CONTEXT_BYTES if payload.name in (*_CARRIES_CONTEXT, STOP) else 0
        common = _Common(session=self._session, id=event_id, agent=payload.agent_id, room=room)
        if payload.name == "PreCompact":
            self._trigger = payload.trigger
        elif payload.name == PRE and payload.tool_name in _LEDGER_TOOLS:
            self.ledger_calls.append(payload.call)
        elif is_typed(self._adapter, payload):
            model, permission, transcript = payload.model, payload.permission_mode, payload.transcript_path
            launch = LaunchRecord(model=model, permission=permission, transcript=transcript)
            yield events.Configured(session=self._session, launch=launch)
        event = self._own_event(payload, common, log, open_calls)
        if event is None and payload.name not in _SAYS_NOTHING_MORE:
            yield from self._notices("event", [payload.name])
        yield event or events.Poll(**common)

    def unreported(self, open_calls: Sequence[OpenCall]) -> Iterator[HostEvent[Any]]:
        """Left until the next prompt, a stopped command would be blamed for what the person does meanwhile."""
        for agent in self._adapter.interrupted_agents():
            yield from self._ended_silently(Payload(self._session, "Interrupt", agent_id=agent), open_calls)
            if agent is None:
                yield events.WasInterrupted(session=self._session)

    def answer(self, payload: Payload, response: Response[Any], log: SessionLog) -> Answer:
        if response.send_back:
            return {"decision": "block", "reason": response.send_back}
        specific = {"additionalContext": response.context} if response.context else {}
        if response.decision == "deny":  # Never "allow": the host would skip its own permission prompt.
            specific |= {"permissionDecision": "deny", "permissionDecisionReason": response.reason}
        answer: Answer = {"hookSpecificOutput": {"hookEventName": payload.name, **specific}} if specific else {}
        if payload.name == START and payload.source != "compact" and epoch_settings(log).mode == "reanchor":
            answer["systemMessage"] = f"anchorwatch: {REANCHOR_NOTICE}"
        return answer

    def _own_event(
        self, payload: Payload, common: _Common, log: SessionLog, open_calls: Sequence[OpenCall]
    ) -> HostEvent[Any] | None:
        adapter, name = self._adapter, payload.name
        opened = next((each for each in open_calls if each.call == payload.call), None)
        if adapter.has_compacted(payload):  # No summary is passed: these hosts keep their own.
            return events.Compacted(
                **common,
                budget=CONTEXT_BYTES,
                trigger=payload.trigger or self._trigger,
                model=payload.model,
                task=adapter.task_of(payload) if payload.agent_id else None,
                deliver_later=True,
            )
        # A ledger tool's record is its round, and a call inside another is part of that one.
        if name == PRE and payload.tool_name not in _LEDGER_TOOLS and not (payload.parent_tool_use_id and opened):
            action, cwd = adapter.action(payload)
            return events.BeforeCall(**common, call=payload.call, action=action, cwd=cwd or None)
        if name in (POST, FAILURE) and opened:
            return events.AfterCall(**common, call=payload.call, outcome=adapter.outcome(payload, opened.action))
        if name in (POST, FAILURE):
            return events.JobEnded(**common, call=payload.call)
        if is_typed(adapter, payload):
            return events.Prompt(**common, text=payload.prompt)
        if name == "PermissionRequest":
            return events.Waiting(**common, reason=one_line(f"The host asks whether {payload.tool_name} may run."))
        if name == STOP:
            verifier = standalone_verifier(log.info)
            return events.TurnEnd(**common, message=payload.last_assistant_message, verifier=verifier)
        if name in _CUT_SHORT and payload.agent_id is None:
            return events.TurnEnd(**common, message=payload.error, interrupted=True)
        return events.End(**common) if name == END else None

    def _ended_silently(self, payload: Payload, open_calls: Sequence[OpenCall]) -> Iterator[HostEvent[Any]]:
        """Close what ended with no event of its own, before the next action can be blamed for its changes."""
        for call in self._adapter.observe(payload):
            yield events.JobEnded(session=self._session, call=call)
        is_over = payload.name in _ENDS_TURN or is_typed(self._adapter, payload)
        for each in open_calls:
            if each.call != payload.call and (each.agent == payload.agent_id or payload.name == END):
                outcome = self._adapter.unanswered(payload, each, is_over)
                if outcome or is_over:
                    outcome = outcome or Outcome("interrupted")
                    yield events.AfterCall(session=self._session, agent=each.agent, call=each.call, outcome=outcome)

    def _notices(self, kind: str, names: Sequence[str]) -> Iterator[events.Notice]:
        for novelty in (f"{kind} {one_line(name, 80)!r}" for name in names):
            if novelty not in self._novelties and len(self._novelties) < _MOST_NOVELTIES:
                self._novelties.add(novelty)
                text = f"Unknown {novelty} from {self._caller.host}; it was skipped."
                yield events.Notice(session=self._session, text=text)


def missed_event(spooled: Spooled) -> events.Missed | None:
    """None if it is not a hook's."""
    if module_of(spooled.host, "rpc"):
        return None
    payload, adapter = msgspec.convert(spooled.event, Payload), new_adapter(spooled.host, spooled.owner)
    kinds: dict[str, Any] = {
        PRE: "before-call",
        POST: "after-call",
        FAILURE: "after-call",
        STOP: "turn-end",
        END: "end",
    }
    prompt = payload.prompt if is_typed(adapter, payload) else ""
    workspace = ""
    with contextlib.suppress(BadRequest):  # A session that is already on record needs none.
        workspace = _workspace(adapter, payload, spooled.env)
    return events.Missed(
        session=payload.session_id,
        id=spooled.id,
        agent=payload.agent_id,
        reason=went_unchecked(spooled.host, payload, spooled.reason),
        host=spooled.host,
        pid=spooled.owner,
        workspace=workspace,
        was="prompt" if prompt else kinds.get(payload.name, "other"),
        call=payload.call,
        prompt=prompt,
    )


def went_unchecked(host: str, payload: Payload, reason: str) -> str:
    tool = f" of {one_line(payload.tool_name, 80)}" if payload.tool_name else ""
    return f"{one_line(payload.name, 80)}{tool} from {host} went unchecked: {reason}"


def failure_answer(payload: Payload, reason: str) -> Answer:
    """Shown to the person. With no session to hold a gap, nothing else would tell them."""
    return {"systemMessage": f"anchorwatch is not recording: {reason}"} if payload.name in (START, PROMPT) else {}


def _workspace(adapter: Adapter, payload: Payload, env: Mapping[str, str]) -> str:
    if not os.path.isabs(folder := adapter.workspace(payload, env)):
        raise BadRequest("the event names no workspace")
    return os.path.realpath(folder)
