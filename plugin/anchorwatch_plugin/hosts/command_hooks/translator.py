"""From one session's hook payloads to the pipeline's events, and from its responses to the hooks' answers."""

import contextlib
import signal
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

import msgspec
import psutil

from anchorwatch.ledger.tools import TOOLS
from anchorwatch.model.actions import Outcome
from anchorwatch.model.clock import now_ms
from anchorwatch.model.launch import LaunchRecord, record_of
from anchorwatch.model.platform import words_of
from anchorwatch.model.text import one_line
from anchorwatch.session import events
from anchorwatch.session.epochs import epoch_settings
from anchorwatch.session.events import HostEvent, Response
from anchorwatch.session.opening import is_running_under
from anchorwatch.session.pipeline import OpenCall
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.workspace.process_scope import ProcessScope
from anchorwatch.workspace.processes import identify, is_alive
from anchorwatch_plugin.hosts.command_hooks.adapter import is_typed, workspace_of
from anchorwatch_plugin.hosts.command_hooks.host import hooked_host
from anchorwatch_plugin.hosts.command_hooks.ownership import Ownership
from anchorwatch_plugin.hosts.command_hooks.payload import (
    BATCH,
    END,
    FAILURE,
    POST,
    PRE,
    PROMPT,
    START,
    STOP,
    Payload,
    text_of,
)
from anchorwatch_plugin.hosts.command_hooks.registration import MCP_NAME
from anchorwatch_plugin.hosts.worktrees import twin_of

# Past 10,000 characters (Claude Code) or bytes (Codex), the model gets a preview and a file's path instead.
CONTEXT_BYTES = 9_500
REANCHOR_NOTICE = '[epoch] mode = "reanchor" works only in DSH. Here each compaction gets the handoff instead.'
_MOST_NOVELTIES = 50
_CUT_SHORT = ("Interrupt", "StopFailure")
_ENDS_TURN = (STOP, END, "SubagentStop", *_CUT_SHORT)
_CARRIES_CONTEXT = (START, PROMPT, PRE, POST, FAILURE)
_SAYS_NOTHING_MORE = (
    *_ENDS_TURN,
    START,
    PROMPT,
    PRE,
    BATCH,
    "SubagentStart",
    "PreCompact",
    "PostCompact",
    "Notification",
)
_NEEDS_AN_ANSWER = ("permission_prompt", "agent_needs_input", "elicitation_dialog", "elicitation_url_dialog")
_CLOSED_BY_PERSON = ("prompt_input_exit", "clear", "resume", "logout")
# A dialog opens a moment after its hook.
_DIALOG_DELAY_MS = 1500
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
        self._host = hooked_host(caller.host)
        self._adapter = self._host.adapter(caller.pid)
        self._novelties: set[str] = set()
        self._trigger, self._counted_until, self._heard_until = "", 0, 0
        self._is_interactive = self._was_told_to_stop = False
        self._ownership: Ownership | None = None

    def start(self, payload: Payload, store: Store) -> events.Start:
        """A session starts with whichever of its hooks a server sees first."""
        caller, adapter, earlier = self._caller, self._adapter, store.find(self._session)
        is_ours = earlier is not None and not earlier.info.is_imported
        workspace = earlier.workspace if earlier and is_ours else workspace_of(adapter, payload, caller.env)
        others = [each for each in store.sessions_in(workspace) if each is not earlier]
        owner = self._owner(payload, earlier, others)
        process = psutil.Process(owner)
        command = [process.exe(), *words_of(process)[1:]]
        launch = adapter.launch(command, process.cwd(), caller.env)
        self._is_interactive = not launch.headless
        self._ownership = None if adapter.says_goodbye else Ownership(self._session, owner, caller.pid)
        began_by = payload.source if payload.name == START and payload.source in ("clear", "fork") else ""
        before = [each for each in others if began_by and each.info.owner == identify(owner)]
        in_same_terminal = max(before, key=lambda each: each.summary().last_at).id if before else ""
        mark = (adapter.session_variable, self._session) if owner != caller.pid else None
        return events.Start(
            session=self._session,
            workspace=workspace,
            host=caller.host,
            pid=owner,
            scope=ProcessScope(caller.pid, mark, has_shell_per_command=True),
            came_from=began_by and (in_same_terminal or adapter.came_from(payload, command)),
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
        if self._adapter.moved(payload):
            moved = LaunchRecord(transcript=payload.transcript_path, folder=twin_of(log.workspace, payload.cwd))
            yield events.Configured(session=self._session, launch=moved)
        yield from self._ended_silently(payload, open_calls)
        if keys := self._adapter.withdrawn_prompts():
            yield events.Withdrawn(session=self._session, keys=keys)
        if payload.name in (STOP, END, "PreCompact"):
            yield from self._used(log)
        if payload.name in (PROMPT, END, "StopFailure") and payload.agent_id is None:
            yield from self._failed(payload, log)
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

    def unreported(self, log: SessionLog, open_calls: Callable[[], list[OpenCall]]) -> Iterator[HostEvent[Any]]:
        """What has happened with no hook to say so. Each event is to be handled before the next is taken."""
        # Left until the next prompt, a stopped command would be blamed for what the person does meanwhile.
        for agent in self._adapter.interrupted_agents():
            yield from self._ended_silently(Payload(self._session, "Interrupt", agent_id=agent), open_calls())
            if agent is None:
                yield events.WasInterrupted(session=self._session)
        yield from self._used(log)
        yield from self._failed(None, log)
        summary = log.store.published(log.dir.name) or log.summary()
        asking = self._adapter.waiting_for()
        if asking and summary.phase == "working" and open_calls():
            # In auto mode, Claude Code asks about a call with no hook.
            yield events.Waiting(session=self._session, reason=asking, tool="")
        elif asking == "" and summary.phase == "waiting" and now_ms() - summary.phase_since > _DIALOG_DELAY_MS:
            yield events.Answered(session=self._session)
        if self._ownership:
            yield from self._ownership.news(is_in_turn=summary.phase in ("working", "waiting"))

    def consequences(self, payload: Payload, response: Response[Any]) -> Iterator[HostEvent[Any]]:
        """What the host will do with this response, and report late or never."""
        if response.decision == "deny":
            outcome = Outcome("refused", output="denied by anchorwatch")
            yield events.AfterCall(session=self._session, agent=payload.agent_id, call=payload.call, outcome=outcome)
        if payload.name == PROMPT:
            self._was_told_to_stop = False
        if not response.stop or payload.agent_id is not None:
            return
        if self._adapter.obeys_stop:
            yield events.TurnEnd(session=self._session, message=response.stop, interrupted=True)
        elif payload.name == PRE:
            if self._was_told_to_stop and not self._is_interactive:
                self._interrupt()
            self._was_told_to_stop = True

    def answer(self, payload: Payload, response: Response[Any], log: SessionLog) -> Answer:
        if response.send_back:
            return {"decision": "block", "reason": response.send_back}
        specific = {"additionalContext": response.context} if response.context else {}
        if response.decision != "allow":  # Never "allow": the host would skip its own permission prompt.
            specific |= {"permissionDecision": response.decision, "permissionDecisionReason": response.reason}
        answer: Answer = {"hookSpecificOutput": {"hookEventName": payload.name, **specific}} if specific else {}
        if response.stop and self._adapter.obeys_stop:
            answer |= {"continue": False, "stopReason": f"anchorwatch: {response.stop}"}
        if warnings := list(self._warnings(payload, response, log)):
            answer["systemMessage"] = "\n".join(warnings)
        return answer

    def _warnings(self, payload: Payload, response: Response[Any], log: SessionLog) -> Iterator[str]:
        """For the person at the host's terminal."""
        if response.warning:
            yield response.warning
        if payload.name == START and payload.source != "compact":
            if epoch_settings(log).mode == "reanchor":
                yield f"anchorwatch: {REANCHOR_NOTICE}"
            if self._host.has_outdated_hooks(self._caller.env):
                yield self._host.outdated_warning

    def _interrupt(self) -> None:
        """As Ctrl-C does: the host ends its turn, and can resume it."""
        with contextlib.suppress(psutil.Error):
            psutil.Process(self._caller.pid).send_signal(signal.SIGINT)

    def _owner(self, payload: Payload, earlier: SessionLog | None, others: Sequence[SessionLog]) -> int:
        taken = {each.info.owner.pid for each in others if each.info.owner and is_alive(each.info.owner)}
        terminal = self._adapter.terminal(payload, self._caller.env, taken)
        if (
            terminal
            and earlier
            and is_running_under(earlier, known := earlier.info.owner)
            and known
            and is_alive(known)
        ):
            return known.pid  # Only our server has been restarted.
        return terminal or self._caller.pid

    def _used(self, log: SessionLog) -> Iterator[events.Used | events.Spoke]:
        # A log also holds the answers that an earlier server counted, and those of the session that it was forked from.
        self._counted_until = self._counted_until or log.usage.spent().at or log.info.created
        answers, total_cost = self._adapter.usage()
        answers = [each for each in answers if each.at > self._counted_until]
        if answers or total_cost:
            yield events.Used(session=self._session, answers=answers, total_cost=total_cost)
        self._heard_until = self._heard_until or log.summary().heard_until or log.info.created
        if words := [each for each in self._adapter.words() if each.at > self._heard_until]:
            yield events.Spoke(session=self._session, words=sorted(words, key=lambda each: each.at))

    def _failed(self, payload: Payload | None, log: SessionLog) -> Iterator[HostEvent[Any]]:
        if failure := self._adapter.failure(payload):
            if log.summary().phase in ("working", "waiting"):
                yield events.TurnEnd(session=self._session, message=failure.cause, interrupted=True)
            yield events.Failed(session=self._session, failure=failure)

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
            can_ask = adapter.can_ask(payload) and self._is_interactive
            return events.BeforeCall(**common, call=payload.call, action=action, cwd=cwd or None, host_can_ask=can_ask)
        if name in (POST, FAILURE) and opened:
            return events.AfterCall(**common, call=payload.call, outcome=adapter.outcome(payload, opened.action))
        if name in (POST, FAILURE):
            return events.JobEnded(**common, call=payload.call)
        if is_typed(adapter, payload):
            key = payload.prompt_id or payload.turn_id
            return events.Prompt(**common, text=adapter.as_typed(payload.prompt), key=key)
        if name == "PermissionRequest":
            reason = one_line(f"The host asks whether {payload.tool_name} may run.")
            command = text_of(payload.arguments.get("command")) if payload.tool_name == "Bash" else ""
            return events.Waiting(**common, reason=reason, tool=payload.tool_name, command=command)
        if name == "Notification" and payload.notification_type in _NEEDS_AN_ANSWER:
            tool = "" if payload.notification_type == "permission_prompt" else None
            is_news = log.summary().phase == "working"
            return events.Waiting(**common, reason="The host is asking you.", tool=tool) if is_news else None
        if name == STOP:
            verifier = self._host.standalone_verifier(log.info)
            return events.TurnEnd(**common, message=payload.last_assistant_message, verifier=verifier)
        if name == "Interrupt" and payload.agent_id is None:
            return events.TurnEnd(**common, interrupted=True, by_person=not record_of(log.info).headless)
        return events.End(**common, by_person=payload.reason in _CLOSED_BY_PERSON) if name == END else None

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
