"""The `opencode.*` methods, which are private to its plugin."""

import os
from typing import Any

from anchorwatch.ledger import Verifier
from anchorwatch.model.actions import Outcome
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.launch import LaunchRecord
from anchorwatch.model.text import one_line
from anchorwatch.session import events, spool
from anchorwatch.session.pipeline import Pipeline
from anchorwatch.workspace.processes import is_alive
from anchorwatch_plugin.hosts.javascript import GRACE_SECONDS, hello
from anchorwatch_plugin.hosts.javascript.calls import close_call, open_call
from anchorwatch_plugin.hosts.methods import Call, Method, Name, Params, PathName, Pid, SessionParams
from anchorwatch_plugin.hosts.opencode import launching
from anchorwatch_plugin.hosts.opencode.integration import HOST, standalone_verifier
from anchorwatch_plugin.hosts.opencode.reports import ModelError, Tokens
from anchorwatch_plugin.hosts.opencode.tool_calls import failure_status, to_action

__all__ = ["methods", "to_action"]

_BRIEF_BYTES, _HANDOFF_BYTES = 24_000, 32_000


class Who(SessionParams, frozen=True):
    agent: Name | None = None


class Open(SessionParams, frozen=True):
    workspace: PathName
    pid: Pid


class Model(SessionParams, frozen=True):
    provider: str
    model: str


class ToolCall(Who, frozen=True, kw_only=True):
    call: Name


class Pre(ToolCall, frozen=True, kw_only=True):
    tool: str
    args: Any = None


class Post(ToolCall, frozen=True, kw_only=True):
    error: str | None = None
    interrupted: bool = False
    exit_code: int | None = None
    running: bool = False
    output: str = ""


class Waiting(SessionParams, frozen=True):
    reason: str


class Used(Who, frozen=True, kw_only=True):
    tokens: Tokens
    cost: float | None = None
    model: str = ""


class Stopping(SessionParams, frozen=True):
    message: str


class Interrupted(Who, frozen=True):
    error: ModelError | None = None
    by_person: bool = False


class Compacted(Who, frozen=True):
    summary: str | None = None
    trigger: str = ""


class Tool(SessionParams, frozen=True):
    name: str
    args: Any = None


def methods(pipeline: Pipeline) -> dict[str, Method]:
    plugin = _Plugin(pipeline)
    table = {
        "hello": Method(Params, lambda _params, _call: hello()),
        "ping": Method(Params, lambda _params, _call: None),
        "open": Method(Open, plugin.open),
        "launch": Method(Model, plugin.launch),
        "pre": Method(Pre, plugin.pre, dies_with_client=True),
        "post": Method(Post, plugin.post),
        "job_ended": Method(ToolCall, plugin.job_ended),
        "waiting": Method(Waiting, plugin.waiting),
        "answered": Method(SessionParams, plugin.answered),
        "used": Method(Used, plugin.used),
        "stopping": Method(Stopping, plugin.stopping, dies_with_client=True),
        "interrupted": Method(Interrupted, plugin.interrupted),
        "compacted": Method(Compacted, plugin.compacted),
        "tool": Method(Tool, plugin.tool, dies_with_client=True),
        "end": Method(SessionParams, plugin.end),
    }
    return {f"{HOST}.{name}": method for name, method in table.items()}


class _Plugin:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._handle = pipeline, pipeline.handle

    def open(self, params: Open, _call: Call) -> Any:
        event = events.Start(
            session=params.session,
            workspace=params.workspace,
            host=HOST,
            pid=params.pid,
            launch=launching.observe(params.pid),
            env=dict(os.environ),
            budget=_BRIEF_BYTES,
        )
        started = self._handle(event)
        spool.drain(self._pipeline.store, lambda spooled: _missed(spooled, params.session), self._handle)
        if (log := self._pipeline.log(params.session)) is None:
            return {"dir": None, "warning": started.warning}
        return {
            "dir": str(log.dir),
            "brief": started.context,
            "warning": started.warning,
            "patience": (log.settings().deadline + GRACE_SECONDS) * 1000,
        }

    def launch(self, params: Model, _call: Call) -> None:
        launch = LaunchRecord(provider=params.provider, model=params.model)
        self._handle(events.Configured(session=params.session, launch=launch))

    def pre(self, params: Pre, call: Call) -> Any:
        action, cwd = to_action(params.tool, params.args), None
        match params.args:
            case {"workdir": str(workdir)} if action.command and workdir and "\0" not in workdir:
                cwd = os.path.expanduser(workdir)
        event = events.BeforeCall(session=params.session, call=params.call, action=action, agent=params.agent, cwd=cwd)
        response = self._handle(event, call)
        if params.tool == "question" and not response.reason:
            self._handle(events.Waiting(session=params.session, reason="opencode asks a question"))
        return {"denial": response.reason or None, "stop": response.stop, "warning": response.warning}

    def post(self, params: Post, _call: Call) -> Any:
        """A failed call is reported twice: by its hook, unless it was interrupted, and then as an event."""
        opened = open_call(self._pipeline, params.session, params.call)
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
        return close_call(self._pipeline, params.session, opened, outcome, room=room)

    def job_ended(self, params: ToolCall, _call: Call) -> None:
        self._handle(events.JobEnded(session=params.session, call=params.call))

    def waiting(self, params: Waiting, _call: Call) -> None:
        self._handle(events.Waiting(session=params.session, reason=one_line(params.reason)))

    def answered(self, params: SessionParams, _call: Call) -> None:
        self._handle(events.Answered(session=params.session))

    def used(self, params: Used, _call: Call) -> None:
        usage = params.tokens.as_usage(params.model, params.cost, params.agent)
        self._handle(events.Used(session=params.session, answers=[usage]))

    def stopping(self, params: Stopping, call: Call) -> Any:
        verifier = self._verifier(params.session)
        event = events.TurnEnd(session=params.session, message=params.message, verifier=verifier, room=None)
        return {"feedback": self._handle(event, call).send_back}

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

    def tool(self, params: Tool, call: Call) -> Any:
        arguments, verifier = params.args if isinstance(params.args, dict) else {}, self._verifier(params.session)
        event = events.LedgerTool(session=params.session, name=params.name, arguments=arguments, verifier=verifier)
        try:
            return {"text": self._handle(event, call).result}
        except BadRequest as error:  # The model's mistake, which is no gap in the record.
            return {"refusal": str(error)}

    def end(self, params: SessionParams, call: Call) -> None:
        if not self._is_orphaned(params.session):
            call.wait_for_slow()
            self._handle(events.End(session=params.session))

    def _is_orphaned(self, session: str) -> bool:
        """When opencode is killed, its private server still closes in good order. That must not hide the crash."""
        log = self._pipeline.log(session)
        return log is not None and not is_alive(log.info.owner)

    def _verifier(self, session: str) -> Verifier | None:
        return standalone_verifier(log.info) if (log := self._pipeline.log(session)) else None


def _missed(spooled: spool.Spooled, session: str) -> events.Missed | None:
    if spooled.host != HOST or spooled.event.get("session") != session:
        return None
    prompt = str(spooled.event.get("prompt") or "")
    return events.Missed(
        session=session,
        reason=f"events of opencode went unrecorded: {one_line(spooled.reason, 400)}",
        host=HOST,
        pid=spooled.owner,
        was="prompt" if prompt else "other",
        prompt=prompt,
    )
