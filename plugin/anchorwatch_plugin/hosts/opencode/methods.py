"""The `opencode.*` methods that only opencode's bridge has."""

import os
from typing import Any

from msgspec.structs import replace

from anchorwatch.ledger.verifying.verifiers import Verifier
from anchorwatch.model.actions import Action, Outcome
from anchorwatch.model.event_data import PromptData
from anchorwatch.model.launch import LaunchRecord
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session import events
from anchorwatch.session.pipeline import Pipeline
from anchorwatch.workspace.processes import is_alive
from anchorwatch_plugin.hosts.javascript import rpc
from anchorwatch_plugin.hosts.javascript.host import BridgedHost
from anchorwatch_plugin.hosts.methods import Call, Method, SessionParams
from anchorwatch_plugin.hosts.opencode import launching, setup
from anchorwatch_plugin.hosts.opencode.reports import ModelError, Tokens
from anchorwatch_plugin.hosts.opencode.tool_calls import failure_status
from anchorwatch_plugin.hosts.worktrees import twin_of

_HANDOFF_BYTES = 32_000


class Post(rpc.Post, frozen=True, kw_only=True):
    error: str | None = None
    interrupted: bool = False


class Message(rpc.Who, frozen=True, kw_only=True):
    message: str = ""
    """Its id. Later messages have greater ones."""
    text: str = ""


class Used(rpc.Who, frozen=True, kw_only=True):
    tokens: Tokens
    cost: float | None = None
    model: str = ""


class Interrupted(rpc.Who, frozen=True):
    error: ModelError | None = None
    by_person: bool = False


class Compacted(rpc.Who, frozen=True):
    summary: str | None = None
    trigger: str = ""


class OpencodeMethods(rpc.BridgeMethods):
    title = "opencode"

    def __init__(self, host: BridgedHost, pipeline: Pipeline) -> None:
        super().__init__(host, pipeline)
        self._directory = ""
        """opencode loads the plugin once for each folder, and each has a server of its own."""

    def _own_methods(self) -> dict[str, Method]:
        return {
            "open": Method(rpc.Open, self.open),
            "prompt": Method(Message, self.prompt),
            "reverted": Method(Message, self.reverted),
            "release": Method(SessionParams, lambda params, _: self._pipeline.release(params.session)),
            "post": Method(Post, self.post),
            "used": Method(Used, self.used),
            "interrupted": Method(Interrupted, self.interrupted),
            "compacted": Method(Compacted, self.compacted),
        }

    def open(self, params: rpc.Open, call: Call) -> Any:
        """A session that was moved here from another folder keeps its record, and its workspace."""
        self._directory, earlier = params.workspace, self._pipeline.store.find(params.session)
        if earlier and not earlier.info.is_imported:
            params = replace(params, workspace=earlier.workspace)
        answer = self._open(params, call, launching.observe(params.pid), dict(os.environ), setup.bridge_files())
        if earlier and answer["dir"]:
            moved = LaunchRecord(folder=twin_of(earlier.workspace, self._directory))
            self._handle(events.Configured(session=params.session, launch=moved))
        return answer

    def prompt(self, params: Message, _call: Call) -> None:
        self._handle(events.Prompt(session=params.session, text=params.text, key=params.message))

    def reverted(self, params: Message, _call: Call) -> None:
        """/undo has taken back this message, and all after it."""
        if params.agent is None and params.message and (log := self._pipeline.log(params.session)):
            keys = [PromptData.of(each).key for each in log.timeline.events(EventKind.PROMPT)]
            if log.summary().phase == "working":  # It is the next prompt that makes an undo final.
                del keys[-1:]
            self._handle(events.Withdrawn(session=params.session, keys=[key for key in keys if key >= params.message]))

    def pre(self, params: rpc.Pre, call: Call) -> Any:
        answer = super().pre(params, call)
        if params.tool == "question" and not answer["denial"]:
            self._handle(events.Waiting(session=params.session, reason="opencode asks a question"))
        return answer

    def post(self, params: Post, _call: Call) -> Any:
        """A failed call is reported twice: by its hook, unless it was interrupted, and then as an event."""
        opened = self._open_call(params)
        if opened is None or self._is_orphaned(params.session):
            return None
        if opened.action.tool == "question":
            self._handle(events.Answered(session=params.session))
        outcome = Outcome("ok", params.exit_code, params.output, params.running)
        if params.error is not None:
            outcome = Outcome(
                "interrupted" if params.interrupted else failure_status(params.error), output=params.error
            )
        room = 0 if params.interrupted else None
        return self._close_call(params.session, opened, outcome, room)

    def used(self, params: Used, _call: Call) -> None:
        usage = params.tokens.as_usage(params.model, params.cost, params.agent)
        self._handle(events.Used(session=params.session, answers=[usage]))

    def interrupted(self, params: Interrupted, _call: Call) -> None:
        if params.agent or self._is_orphaned(params.session):
            return
        self._handle(events.TurnEnd(session=params.session, interrupted=True, by_person=params.by_person))
        if params.error:
            self._handle(events.Failed(session=params.session, failure=params.error.failure()))

    def compacted(self, params: Compacted, _call: Call) -> Any:
        event = events.Compacted(
            session=params.session,
            agent=params.agent,
            summary=params.summary,
            trigger=params.trigger,
            budget=_HANDOFF_BYTES,
        )
        return {"handoff": self._handle(event).result.handoff}

    def end(self, params: SessionParams, call: Call) -> None:
        if not self._is_orphaned(params.session):
            super().end(params, call)

    def _is_orphaned(self, session: str) -> bool:
        """When opencode is killed, its private server still closes in good order. That must not hide the crash."""
        log = self._pipeline.log(session)
        return log is not None and not is_alive(log.info.owner)

    def _folder_of(self, params: rpc.Pre, action: Action) -> str | None:
        match params.args:
            case {"workdir": str(workdir)} if action.command and workdir and "\0" not in workdir:
                return os.path.join(self._directory, os.path.expanduser(workdir))
        return self._directory or None

    def _verifier(self, params: rpc.MayVerify, call: Call) -> Verifier | None:
        return self._host.standalone_verifier(log.info) if (log := self._pipeline.log(params.session)) else None
