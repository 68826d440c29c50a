"""One session's hook events, turned into calls on the supervisor."""

import threading
from collections import defaultdict, deque
from typing import Any

from anchorwatch.epochs import epoch_settings
from anchorwatch.epochs.facts import size
from anchorwatch.ledger import TOOLS, Verifier
from anchorwatch.model.actions import Outcome
from anchorwatch.model.records import Process
from anchorwatch.model.text import one_line
from anchorwatch.store.sessions import SessionLog
from anchorwatch.supervisor import OpenCall, Supervisor
from anchorwatch_plugin.hosts.command_hooks.adapter import Adapter, is_typed
from anchorwatch_plugin.hosts.command_hooks.launching import record_of
from anchorwatch_plugin.hosts.command_hooks.payload import BATCH, END, FAILURE, POST, PRE, PROMPT, START, STOP, Event
from anchorwatch_plugin.hosts.command_hooks.registration import MCP_NAME
from anchorwatch_plugin.hosts.contract import integration

# Past 10,000 characters (Claude Code) or bytes (Codex), the model gets a preview and a file's path instead.
CONTEXT_BYTES = 9_500
REANCHOR_NOTICE = '[epoch] mode = "reanchor" works only in DSH. Here each compaction gets the handoff instead.'
_MOST_BLOCKS = 5  # For one prompt. Codex would let a hook send the agent back for ever.
_MOST_NOVELTIES = 50
_CUT_SHORT = ("Interrupt", "StopFailure")
_ENDS_TURN = (STOP, END, "SubagentStop", *_CUT_SHORT)
_CARRIES_CONTEXT = (START, PROMPT, PRE, POST, FAILURE)
_LEDGER_TOOLS = frozenset(f"mcp__{MCP_NAME}__{tool.name}" for tool in TOOLS)
Answer = dict[str, Any]


class HookedSession:
    def __init__(
        self, supervisor: Supervisor, log: SessionLog, owner: Process, adapter: Adapter, brief: str | None
    ) -> None:
        self.log, self.owner = log, owner
        self.ledger_calls: deque[str] = deque(maxlen=64)
        """Claude Code tells an MCP server only the call's id."""
        self._supervisor, self._id, self._adapter = supervisor, log.id, adapter
        self._mutex = threading.Lock()
        self._untold: defaultdict[str | None, list[str]] = defaultdict(list, {None: [brief] if brief else []})
        self._novelties: set[str] = set()
        self._trigger = ""
        self._blocks = 0
        self._missed_a_call = False

    def handle(self, event: Event, unknown_fields: list[str], cancel: threading.Event) -> Answer:
        with self._mutex:
            if not self._supervisor.knows(self._id) or not self._supervisor.log(self._id):
                return {}
            self._note_novelty("field", unknown_fields)
            self._catch_up(event)
            self._record(event)
            if event.name != STOP:
                return self._answer(event)
        return self._stop(event, cancel)  # It may verify for minutes, while subagents work on.

    def missed(self, event: Event, description: str) -> None:
        """Put on record an event of which only the outline is known."""
        with self._mutex:
            self._supervisor.gap(self._id, description)
            self._missed_a_call |= event.name in (PRE, POST, FAILURE)
            if event.name in (POST, FAILURE) and any(each.call == event.call for each in self._open_calls()):
                self._post(event.call, event.agent_id, Outcome("interrupted"))
            elif event.name == PROMPT and event.prompt:
                self._prompt(event)
            elif event.name == STOP:
                self._tell(None, self._supervisor.turn_end(self._id, interrupted=True))
            elif event.name == END:
                self._supervisor.end(self._id)

    def notice_interrupts(self) -> None:
        """Left until the next prompt, a stopped command would be blamed for what the person does meanwhile."""
        if not self._mutex.acquire(blocking=False):
            return
        try:
            for agent in self._adapter.interrupted_agents():
                self._catch_up(Event(self._id, "Interrupt", agent_id=agent))
                if agent is None:
                    self._supervisor.hand_over(self._id)
        finally:
            self._mutex.release()

    def verifier(self) -> Verifier | None:
        host = integration(self.log.info.host)
        return host.standalone_verifier(self.log.info) if host else None

    def _open_calls(self) -> list[OpenCall]:
        return self._supervisor.open_calls(self._id)

    def _catch_up(self, event: Event) -> None:
        """Close what ended without an event of its own, before the next action can be blamed for its changes."""
        for call in self._adapter.observe(event):
            self._supervisor.job_ended(self._id, call)
        is_over = event.name in _ENDS_TURN or is_typed(self._adapter, event)
        for each in self._open_calls():
            if each.call != event.call and (each.agent == event.agent_id or event.name == END):
                outcome = self._adapter.unanswered(event, each, is_over)
                if outcome or is_over:
                    self._post(each.call, each.agent, outcome or Outcome("interrupted"))

    def _record(self, event: Event) -> None:
        if self._adapter.has_compacted(event):
            self._begin_epoch(event)
        elif event.name == PRE:
            self._pre(event)
        elif event.name in (POST, FAILURE):
            if opened := next((each for each in self._open_calls() if each.call == event.call), None):
                self._post(event.call, event.agent_id, self._adapter.outcome(event, opened.action))
            else:
                self._supervisor.job_ended(self._id, event.call)
        elif event.name == PROMPT:
            self._prompt(event)
        elif event.name == "PermissionRequest":
            self._supervisor.waiting(self._id, one_line(f"The host asks whether {event.tool_name} may run."))
        elif event.name == "PreCompact":
            self._trigger = event.trigger
        elif event.name in _CUT_SHORT and event.agent_id is None:
            self._supervisor.turn_end(self._id, event.error, interrupted=True)
        elif event.name == END:
            self._supervisor.end(self._id)
        elif event.name not in (*_ENDS_TURN, START, BATCH, "SubagentStart", "PostCompact"):
            self._note_novelty("event", [event.name])

    def _pre(self, event: Event) -> None:
        self._missed_a_call = False
        if event.tool_name in _LEDGER_TOOLS:  # The round is its record.
            self.ledger_calls.append(event.call)
        elif not (event.parent_tool_use_id and any(each.call == event.call for each in self._open_calls())):
            action, cwd = self._adapter.action(event)
            self._supervisor.pre(self._id, event.call, action, agent=event.agent_id, cwd=cwd or None)

    def _post(self, call: str, agent: str | None, outcome: Outcome) -> None:
        self._tell(agent, self._supervisor.post(self._id, call, outcome).feedback)

    def _prompt(self, event: Event) -> None:
        if not is_typed(self._adapter, event):
            return
        # A person's interrupt may send no event. But what a missed call changed must not pass for theirs.
        if self.log.summary().phase in ("working", "waiting") and not self._missed_a_call:
            self._supervisor.hand_over(self._id)
        self._supervisor.prompt(self._id, event.prompt)
        self._blocks = 0
        now = {"model": event.model, "permission": event.permission_mode, "transcript": event.transcript_path}
        record = record_of(self.log.info)
        if changed := {name: value for name, value in now.items() if value and value != getattr(record, name)}:
            self.log.update_info(launch=self.log.info.launch | changed)

    def _begin_epoch(self, event: Event) -> None:
        # No summary is passed: both hosts keep their own.
        handoff = self._supervisor.epoch_begin(
            self._id,
            agent=event.agent_id,
            budget=CONTEXT_BYTES,
            trigger=event.trigger or self._trigger,
            model=event.model,
            task=self._adapter.task_of(event) if event.agent_id else None,
        ).handoff
        self._untold[event.agent_id][:0] = [handoff] if handoff else []

    def _stop(self, event: Event, cancel: threading.Event) -> Answer:
        message = event.last_assistant_message
        feedback = self._supervisor.turn_end(self._id, message, verifier=self.verifier(), cancel=cancel)
        with self._mutex:
            self._tell(None, feedback)
            if not (feedback or self._has_news()) or self._blocks >= _MOST_BLOCKS:
                return {}
            self._blocks += 1
            return {"decision": "block", "reason": self._take(None)}

    def _has_news(self) -> bool:
        """Whether a divergence was found on closing a call that the host never answered."""
        return bool(self._untold[None]) and self.log.summary().panic

    def _tell(self, agent: str | None, text: str | None) -> None:
        if text:
            self._untold[agent].append(text)

    def _take(self, agent: str | None) -> str:
        """As many of the waiting messages as the host will pass on whole. The rest go with the next event."""
        waiting, taken = self._untold[agent], list[str]()
        while waiting and (not taken or size("\n\n".join([*taken, waiting[0]])) <= CONTEXT_BYTES):
            taken.append(waiting.pop(0))
        if not waiting:
            del self._untold[agent]
        return "\n\n".join(taken)

    def _answer(self, event: Event) -> Answer:
        answer: Answer = {}
        if event.name in _CARRIES_CONTEXT and (context := self._take(event.agent_id)):
            answer["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": context}
        if event.name == START and event.source != "compact" and epoch_settings(self.log).mode == "reanchor":
            answer["systemMessage"] = f"anchorwatch: {REANCHOR_NOTICE}"
        return answer

    def _note_novelty(self, kind: str, names: list[str]) -> None:
        for novelty in (f"{kind} {one_line(name, 80)!r}" for name in names):
            if novelty not in self._novelties and len(self._novelties) < _MOST_NOVELTIES:
                self._novelties.add(novelty)
                self._supervisor.notice(self._id, f"Unknown {novelty} from {self.log.info.host}; it was skipped.")
