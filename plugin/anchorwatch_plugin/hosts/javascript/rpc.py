"""The methods that every bridge calls. Each host's own extend them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from anchorwatch.ledger.tools import TOOLS
from anchorwatch.ledger.verifying.verifiers import Verifier
from anchorwatch.model.actions import Action, Outcome
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.launch import LaunchRecord
from anchorwatch.model.text import one_line
from anchorwatch.session import events, spool
from anchorwatch.session.pipeline import OpenCall, Pipeline
from anchorwatch_plugin.hosts.javascript.gaps import gap_in
from anchorwatch_plugin.hosts.javascript.host import BridgedHost
from anchorwatch_plugin.hosts.methods import Call, Method, Name, Params, PathName, Pid, SessionParams
from anchorwatch_plugin.installing import Replacement

BRIEF_BYTES = 24_000
GRACE_SECONDS = 8
"""Beyond an anchor's deadline, before a bridge takes the server for hung."""


class Who(SessionParams, frozen=True):
    agent: Name | None = None


class Open(SessionParams, frozen=True):
    workspace: PathName
    pid: Pid


class Model(SessionParams, frozen=True):
    provider: str = ""
    model: str = ""
    permission: str = ""


class ToolCall(Who, frozen=True, kw_only=True):
    call: Name


class Pre(ToolCall, frozen=True, kw_only=True):
    tool: str
    args: Any = None
    cwd: PathName | None = None


class Post(ToolCall, frozen=True, kw_only=True):
    exit_code: int | None = None
    running: bool = False
    output: str = ""


class Waiting(SessionParams, frozen=True):
    reason: str = ""
    tool: str | None = None


class MayVerify(SessionParams, frozen=True, kw_only=True):
    providers: dict[str, bool] = {}
    """The host's kinds of subagent, and whether each starts without the conversation."""


class Stopping(MayVerify, frozen=True, kw_only=True):
    message: str | None = None


class Tool(MayVerify, frozen=True, kw_only=True):
    name: str
    args: Any = None


class BridgeMethods(ABC):
    title: str
    """The host's name in a sentence."""

    def __init__(self, host: BridgedHost, pipeline: Pipeline) -> None:
        self._host, self._pipeline, self._handle = host, pipeline, pipeline.handle

    def table(self) -> dict[str, Method]:
        shared = {
            "hello": Method(Params, self.hello),
            "ping": Method(Params, lambda _params, _call: None),
            "gap": Method(SessionParams, self.gap),
            "launch": Method(Model, self.launch),
            "pre": Method(Pre, self.pre, dies_with_client=True),
            "job_ended": Method(ToolCall, self.job_ended),
            "waiting": Method(Waiting, self.waiting),
            "answered": Method(SessionParams, self.answered),
            "stopping": Method(Stopping, self.stopping, dies_with_client=True),
            "tool": Method(Tool, self.tool, dies_with_client=True),
            "end": Method(SessionParams, self.end),
        }
        return {f"{self._host.name}.{name}": method for name, method in (shared | self._own_methods()).items()}

    def hello(self, _params: Params, _call: Call) -> Any:
        tools = [{"name": each.name, "description": each.description, "parameters": each.schema} for each in TOOLS]
        return {"tools": tools}

    def gap(self, params: SessionParams, _call: Call) -> None:
        """Move the session's gaps from the spool into its record."""

        def missed(spooled: spool.Spooled) -> events.Missed | None:
            gap = gap_in(spooled, self._host.name)
            if gap is None or gap.session != params.session:
                return None
            return events.Missed(
                session=gap.session,
                reason=gap.describe(self.title),
                host=spooled.host,
                pid=spooled.owner,
                was="prompt" if gap.prompt else "other",
                prompt=gap.prompt,
            )

        spool.drain(self._pipeline.store, missed, self._handle)

    def launch(self, params: Model, _call: Call) -> None:
        launch = LaunchRecord(provider=params.provider, model=params.model, permission=params.permission)
        self._handle(events.Configured(session=params.session, launch=launch))

    def pre(self, params: Pre, call: Call) -> Any:
        action = self._host.to_action(params.tool, params.args)
        cwd = self._folder_of(params, action)
        event = events.BeforeCall(session=params.session, call=params.call, action=action, agent=params.agent, cwd=cwd)
        response = self._handle(event, call.announcing_holds(params.session, params.call))
        return {"denial": response.reason or None, "stop": response.stop, "warning": response.warning}

    def job_ended(self, params: ToolCall, _call: Call) -> None:
        self._handle(events.JobEnded(session=params.session, call=params.call))

    def waiting(self, params: Waiting, _call: Call) -> None:
        self._handle(events.Waiting(session=params.session, reason=one_line(params.reason), tool=params.tool))

    def answered(self, params: SessionParams, _call: Call) -> None:
        self._handle(events.Answered(session=params.session))

    def stopping(self, params: Stopping, call: Call) -> Any:
        verifier = self._verifier(params, call)
        event = events.TurnEnd(session=params.session, message=params.message, verifier=verifier, room=None)
        return {"feedback": self._handle(event, call).send_back}

    def tool(self, params: Tool, call: Call) -> Any:
        arguments = params.args if isinstance(params.args, dict) else {}
        verifier = self._verifier(params, call)
        event = events.LedgerTool(session=params.session, name=params.name, arguments=arguments, verifier=verifier)
        try:
            return {"text": self._handle(event, call).result}
        except BadRequest as error:  # The model's mistake, which is no gap in the record.
            return {"refusal": self._refusal(params, error)}

    def end(self, params: SessionParams, call: Call) -> None:
        self._pipeline.end_holds(params.session)
        call.wait_for_slow()
        self._handle(events.End(session=params.session))

    @abstractmethod
    def _own_methods(self) -> dict[str, Method]:
        """At least `open` and `post`."""

    @abstractmethod
    def _folder_of(self, params: Pre, action: Action) -> str | None:
        """Where the call runs. None is the workspace."""

    @abstractmethod
    def _verifier(self, params: MayVerify, call: Call) -> Verifier | None: ...

    def _refusal(self, params: Tool, error: BadRequest) -> str:
        return str(error)

    def _open(
        self, params: Open, call: Call, launch: LaunchRecord, env: dict[str, str], bridge: Sequence[Replacement]
    ) -> dict[str, Any]:
        """The answer to `open`. `bridge` is what installing would do to the bridge's files."""
        event = events.Start(
            session=params.session,
            workspace=params.workspace,
            host=self._host.name,
            pid=params.pid,
            launch=launch,
            env=env,
            budget=BRIEF_BYTES,
        )
        started = self._handle(event)
        self.gap(params, call)
        if (log := self._pipeline.log(params.session)) is None:
            return {"dir": None, "warning": started.warning}
        warnings = [started.warning] if started.warning else []
        if any(each.before != each.after for each in bridge):
            warnings.append(self._host.outdated_warning)
        return {
            "dir": str(log.dir),
            "brief": started.context,
            "warning": "\n".join(warnings) or None,
            "patience": round((log.settings().deadline + GRACE_SECONDS) * 1000),
        }

    def _open_call(self, params: ToolCall) -> OpenCall | None:
        """None if it is closed already, or its `pre` was lost with an earlier server, whose gap is recorded."""
        return next((each for each in self._pipeline.open_calls(params.session) if each.call == params.call), None)

    def _close_call(self, session: str, opened: OpenCall, outcome: Outcome, room: int | None = None) -> dict[str, Any]:
        """The answer to `post`."""
        event = events.AfterCall(session=session, call=opened.call, agent=opened.agent, outcome=outcome, room=room)
        response = self._handle(event)
        return {"feedback": response.context, "stop": response.stop, "warning": response.warning}
