"""The `dsh.*` methods that only DSH's bridge has."""

import os
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from anchorwatch.model.actions import Action, Outcome
from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import BadRequest, NoVerifier
from anchorwatch.model.launch import LaunchRecord
from anchorwatch.model.records import Natural
from anchorwatch.model.timeline_events import Failure, FailureKind
from anchorwatch.session import events
from anchorwatch.session.pipeline import Pipeline
from anchorwatch_plugin.hosts.dsh import launching, setup, tool_calls
from anchorwatch_plugin.hosts.dsh.child_verifier import ChildVerifier, Mailboxes, Report, why_unavailable
from anchorwatch_plugin.hosts.dsh.token_counts import TokenCounts
from anchorwatch_plugin.hosts.failures import kind_of_status
from anchorwatch_plugin.hosts.javascript import rpc
from anchorwatch_plugin.hosts.javascript.host import BridgedHost
from anchorwatch_plugin.hosts.methods import Call, Method, Name, Params, PathName, SessionParams
from anchorwatch_plugin.hosts.worktrees import twin_of

_FAILURES: dict[str, FailureKind] = {
    "RATE_LIMIT": "limit",
    "AUTH": "auth",
    "MISSING_CREDENTIAL": "auth",
    "INVALID_CREDENTIAL": "auth",
    "QUOTA": "credit",
    "ACCOUNT_QUOTA": "credit",
    "EMPTY_RESPONSE": "outage",
    "STREAM_CLOSED": "outage",
    "SERVER": "outage",
    "TIMEOUT": "outage",
    "TRANSPORT": "outage",
}


class Open(rpc.Open, frozen=True):
    bridge: PathName
    cwd: PathName
    argv: tuple[str, ...] = ()
    profile: str = ""
    app: str = ""


class ToolError(Params, frozen=True):
    message: str
    code: str | None = None


class Post(rpc.Post, frozen=True, kw_only=True):
    error: ToolError | None = None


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


class DshMethods(rpc.BridgeMethods):
    title = "DSH"

    def __init__(self, host: BridgedHost, pipeline: Pipeline) -> None:
        super().__init__(host, pipeline)
        self._mailboxes: Mailboxes = {}
        self._directories: dict[str, str] = {}
        """By session: its main agent's."""

    def _own_methods(self) -> dict[str, Method]:
        return {
            "open": Method(Open, self.open),
            "post": Method(Post, self.post),
            "used": Method(Used, self.used),
            "interrupted": Method(Interrupted, self.interrupted),
            "report": Method(Report, self.report),
        }

    def open(self, params: Open, call: Call) -> Any:
        home = Path(params.bridge).parent
        launch = launching.observe(home, params.profile, params.app, params.argv, params.cwd)
        # DSH's single-file build sets this for its children; a `dsh` that inherits it behaves as plain Node.
        env = {name: value for name, value in os.environ.items() if name != "PKG_EXECPATH"}
        return self._open(params, call, launch, env, setup.bridge_files(home))

    def pre(self, params: rpc.Pre, call: Call) -> Any:
        """`create_worktree` and `working_directory` move a session, and its checks go with it."""
        session, folder = params.session, params.cwd
        has_moved = params.agent is None and self._directories.get(session) != folder
        if folder and has_moved and (log := self._pipeline.log(session)):
            self._directories[session] = folder
            self._handle(events.Configured(session=session, launch=LaunchRecord(folder=twin_of(log.workspace, folder))))
        return super().pre(params, call)

    def post(self, params: Post, _call: Call) -> Any:
        if (opened := self._open_call(params)) is None:
            return None
        if params.error:
            outcome = Outcome(tool_calls.failure_status(params.error.code, params.error.message), output=params.output)
        else:
            outcome = tool_calls.success(opened.action, params.exit_code, params.output, params.running)
        return self._close_call(params.session, opened, outcome)

    def used(self, params: Used, _call: Call) -> None:
        usage = params.usage.as_usage(params.model)
        usage = replace(usage, window=params.window, agent=params.agent, by_verifier=params.by_verifier)
        self._handle(events.Used(session=params.session, answers=[usage]))

    def interrupted(self, params: Interrupted, _call: Call) -> None:
        session = params.session
        self._handle(
            events.TurnEnd(session=session, message=params.reason, interrupted=True, by_person=params.by_person)
        )
        if params.error:
            self._handle(events.Failed(session=session, failure=params.error.failure(params.reason)))

    def report(self, params: Report, _call: Call) -> None:
        if mailbox := self._mailboxes.get(params.child):
            mailbox.put(params)

    def _folder_of(self, params: rpc.Pre, action: Action) -> str | None:
        match params.args:
            case {"workdir": str(workdir)} if params.tool in tool_calls.SHELLS and "\0" not in workdir:
                return os.path.join(params.cwd or "", workdir) or None
        return params.cwd

    def _refusal(self, params: rpc.Tool, error: BadRequest) -> str:
        return f"{why_unavailable(params.providers)} {error}" if isinstance(error, NoVerifier) else str(error)

    def _verifier(self, params: rpc.MayVerify, call: Call) -> ChildVerifier | None:
        return None if why_unavailable(params.providers) else ChildVerifier(params.session, call, self._mailboxes)
