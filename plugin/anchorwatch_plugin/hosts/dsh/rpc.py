"""The `dsh.*` methods. They are private to the bridge, though one from an earlier release may be installed."""

import os
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from anchorwatch.model.actions import Outcome
from anchorwatch.model.clock import Deadline, now_ms
from anchorwatch.model.errors import BadRequest, NoVerifier
from anchorwatch.model.launch import LaunchRecord
from anchorwatch.model.records import Natural
from anchorwatch.model.text import one_line
from anchorwatch.model.timeline_events import Failure, FailureKind
from anchorwatch.session import events, spool
from anchorwatch.session.events import Wait
from anchorwatch.session.pipeline import Pipeline
from anchorwatch_plugin.hosts.dsh import epochs, launching, notes, tool_calls
from anchorwatch_plugin.hosts.dsh.child_verifier import ChildVerifier, Mailboxes, Report, why_unavailable
from anchorwatch_plugin.hosts.dsh.token_counts import TokenCounts
from anchorwatch_plugin.hosts.dsh.tool_calls import to_action
from anchorwatch_plugin.hosts.failures import kind_of_status
from anchorwatch_plugin.hosts.javascript import GRACE_SECONDS, hello
from anchorwatch_plugin.hosts.javascript.calls import close_call, open_call
from anchorwatch_plugin.hosts.methods import Call, Method, Name, Params, PathName, Pid, SessionParams

__all__ = ["methods", "to_action"]

BRIEF_BYTES = 24_000
_FAILURES: dict[str, FailureKind] = {
    "RATE_LIMIT": "limit",
    "AUTH": "auth",
    "MISSING_CREDENTIAL": "auth",
    "QUOTA": "credit",
    "SERVER": "outage",
    "TIMEOUT": "outage",
    "TRANSPORT": "outage",
}


class Open(SessionParams, frozen=True):
    workspace: PathName
    pid: Pid
    bridge: PathName
    cwd: PathName
    argv: tuple[str, ...] = ()
    profile: str = ""
    app: str = ""


class Gap(SessionParams, frozen=True):
    bridge: PathName


class Launch(SessionParams, frozen=True):
    provider: str = ""
    model: str = ""
    permission: str = ""


class CallParams(SessionParams, frozen=True):
    call: Name


class Pre(CallParams, frozen=True):
    tool: str
    args: Any = None
    agent: Name | None = None
    cwd: PathName | None = None
    can_wait: bool = False
    """An earlier bridge takes a server that holds a call for hung."""


class ToolError(Params, frozen=True):
    message: str
    code: str | None = None


class Post(CallParams, frozen=True):
    error: ToolError | None = None
    exit_code: int | None = None
    running: bool = False
    output: str = ""


class Waiting(SessionParams, frozen=True):
    tool: str
    reason: str = ""


class Stopping(SessionParams, frozen=True):
    providers: dict[str, bool]
    message: str | None = None


class ModelError(Params, frozen=True):
    code: str = ""
    status: int | None = None
    provider_retry_after_ms: Annotated[float, Meta(ge=0, le=2**40)] = 0

    def failure(self, cause: str) -> Failure:
        kind = _FAILURES.get(self.code) or (kind_of_status(self.status) if self.status else "other")
        delay = round(self.provider_retry_after_ms)
        if self.status == 429 and delay:  # A quota that comes back by itself is a limit.
            kind = "limit"
        return Failure(kind, cause, now_ms() + delay if delay else 0)


class Interrupted(SessionParams, frozen=True):
    reason: str = ""
    error: ModelError | None = None
    by_person: bool = False


class Used(SessionParams, frozen=True):
    usage: TokenCounts
    model: str = ""
    window: Natural = 0
    agent: Name | None = None
    by_verifier: bool = False


class Tool(SessionParams, frozen=True):
    name: str
    providers: dict[str, bool]
    args: Any = None


def methods(pipeline: Pipeline) -> dict[str, Method]:
    bridge = _Bridge(pipeline)
    return {
        "dsh.hello": Method(Params, lambda _params, _call: hello()),
        "dsh.ping": Method(Params, lambda _params, _call: None),
        "dsh.open": Method(Open, bridge.open),
        "dsh.gap": Method(Gap, bridge.gap),
        "dsh.launch": Method(Launch, bridge.launch),
        "dsh.pre": Method(Pre, bridge.pre, dies_with_client=True),
        "dsh.post": Method(Post, bridge.post),
        "dsh.job_ended": Method(CallParams, bridge.job_ended),
        "dsh.waiting": Method(Waiting, bridge.waiting),
        "dsh.answered": Method(SessionParams, bridge.answered),
        "dsh.used": Method(Used, bridge.used),
        "dsh.stopping": Method(Stopping, bridge.stopping, dies_with_client=True),
        "dsh.interrupted": Method(Interrupted, bridge.interrupted),
        "dsh.tool": Method(Tool, bridge.tool, dies_with_client=True),
        "dsh.report": Method(Report, bridge.report),
        **epochs.methods(pipeline),
    }


class _Bridge:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._handle = pipeline, pipeline.handle
        self._mailboxes: Mailboxes = {}

    def open(self, params: Open, call: Call) -> Any:
        event = events.Start(
            session=params.session,
            workspace=params.workspace,
            host="dsh",
            pid=params.pid,
            launch=launching.observe(Path(params.bridge).parent, params.profile, params.app, params.argv, params.cwd),
            # DSH's single-file build sets this for its children; a `dsh` that inherits it behaves as plain Node.
            env={name: value for name, value in os.environ.items() if name != "PKG_EXECPATH"},
            budget=BRIEF_BYTES,
        )
        started = self._handle(event)
        self.gap(Gap(session=params.session, bridge=params.bridge), call)
        if (log := self._pipeline.log(params.session)) is None:
            return {"dir": None, "warning": started.warning}
        patience = round((log.settings().deadline + GRACE_SECONDS) * 1000)
        return {"dir": str(log.dir), "brief": started.context, "warning": started.warning, "patience": patience}

    def gap(self, params: Gap, _call: Call) -> None:
        def missed(spooled: spool.Spooled) -> events.Missed | None:
            gap = notes.gap_in(spooled)
            if gap is None or gap.session != params.session:
                return None
            return events.Missed(session=gap.session, reason=str(gap), host=spooled.host, pid=spooled.owner)

        spool.drain(self._pipeline.store, missed, self._handle)
        for path, gap in notes.gaps_beside(Path(params.bridge)).items():
            if gap.session == params.session:
                self._handle(events.Gap(session=gap.session, reason=str(gap)))
                path.unlink(missing_ok=True)

    def launch(self, params: Launch, _call: Call) -> None:
        launch = LaunchRecord(provider=params.provider, model=params.model, permission=params.permission)
        self._handle(events.Configured(session=params.session, launch=launch))

    def pre(self, params: Pre, call: Call) -> Any:
        action, cwd = to_action(params.tool, params.args), params.cwd
        match params.args:
            case {"workdir": str(workdir)} if params.tool in tool_calls.SHELLS and "\0" not in workdir:
                cwd = os.path.join(cwd or "", workdir) or None
        event = events.BeforeCall(session=params.session, call=params.call, action=action, agent=params.agent, cwd=cwd)
        wait = call.announcing_holds(params.session, params.call) if params.can_wait else Wait(limit=Deadline(1))
        response = self._handle(event, wait)
        return {"denial": response.reason or None, "stop": response.stop, "warning": response.warning}

    def post(self, params: Post, _call: Call) -> Any:
        opened = open_call(self._pipeline, params.session, params.call)
        if opened is None:
            return None  # Its pre was lost with an earlier server, and that gap is recorded.
        if params.error:
            outcome = Outcome(tool_calls.failure_status(params.error.code, params.error.message), output=params.output)
        else:
            outcome = tool_calls.success(opened.action, params.exit_code, params.output, params.running)
        return close_call(self._pipeline, params.session, opened, outcome)

    def job_ended(self, params: CallParams, _call: Call) -> None:
        self._handle(events.JobEnded(session=params.session, call=params.call))

    def waiting(self, params: Waiting, _call: Call) -> None:
        reason = one_line(f"DSH asks whether {params.tool} may run. {params.reason}")
        self._handle(events.Waiting(session=params.session, reason=reason))

    def answered(self, params: SessionParams, _call: Call) -> None:
        self._handle(events.Answered(session=params.session))

    def used(self, params: Used, _call: Call) -> None:
        usage = params.usage.as_usage(params.model)
        usage = replace(usage, window=params.window, agent=params.agent, by_verifier=params.by_verifier)
        self._handle(events.Used(session=params.session, answers=[usage]))

    def stopping(self, params: Stopping, call: Call) -> Any:
        verifier = self._verifier(params, call)
        event = events.TurnEnd(session=params.session, message=params.message, verifier=verifier, room=None)
        return {"feedback": self._handle(event, call).send_back}

    def interrupted(self, params: Interrupted, _call: Call) -> None:
        session = params.session
        self._handle(
            events.TurnEnd(session=session, message=params.reason, interrupted=True, by_person=params.by_person)
        )
        if params.error:
            self._handle(events.Failed(session=session, failure=params.error.failure(params.reason)))

    def tool(self, params: Tool, call: Call) -> Any:
        arguments = params.args if isinstance(params.args, dict) else {}
        verifier = self._verifier(params, call)
        event = events.LedgerTool(session=params.session, name=params.name, arguments=arguments, verifier=verifier)
        try:
            return {"text": self._handle(event, call).result}
        except NoVerifier as error:
            return {"refusal": f"{why_unavailable(params.providers)} {error}"}
        except BadRequest as error:  # The model's mistake, which is no gap in the record.
            return {"refusal": str(error)}

    def report(self, params: Report, _call: Call) -> None:
        if mailbox := self._mailboxes.get(params.child):
            mailbox.put(params)

    def _verifier(self, params: Stopping | Tool, call: Call) -> ChildVerifier | None:
        return None if why_unavailable(params.providers) else ChildVerifier(params.session, call, self._mailboxes)
