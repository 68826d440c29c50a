"""The `dsh.*` methods. They are private to the bridge, which is installed from the same release."""

import os
from pathlib import Path
from typing import Any

from anchorwatch.ledger import TOOLS
from anchorwatch.model.actions import Outcome
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.text import one_line
from anchorwatch.supervisor import Supervisor
from anchorwatch_plugin.hosts.dsh import epochs, launching, notes, tool_calls
from anchorwatch_plugin.hosts.dsh.child_verifier import ChildVerifier, Mailboxes, Report, why_unavailable
from anchorwatch_plugin.hosts.methods import Call, Method, Name, Params, PathName, Pid, SessionParams
from anchorwatch_plugin.transports.jsonrpc.public_methods import step_aside_if_verifying

BRIEF_BYTES = 24_000
_FROM_EVENTS = ("provider", "model", "permission")
_GRACE_SECONDS = 8  # Beyond an anchor's deadline, before the bridge takes the server for hung.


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


class Failure(Params, frozen=True):
    message: str
    code: str | None = None


class Post(CallParams, frozen=True):
    error: Failure | None = None
    exit_code: int | None = None
    running: bool = False
    output: str = ""


class Waiting(SessionParams, frozen=True):
    tool: str
    reason: str = ""


class Stopping(SessionParams, frozen=True):
    providers: dict[str, bool]
    message: str | None = None


class Interrupted(SessionParams, frozen=True):
    reason: str = ""


class Tool(SessionParams, frozen=True):
    name: str
    providers: dict[str, bool]
    args: Any = None


def methods(supervisor: Supervisor) -> dict[str, Method]:
    bridge = _Bridge(supervisor)
    return {
        "dsh.hello": Method(Params, bridge.hello),
        "dsh.ping": Method(Params, lambda _params, _call: None),
        "dsh.open": Method(Open, bridge.open),
        "dsh.gap": Method(Gap, bridge.gap),
        "dsh.launch": Method(Launch, bridge.launch),
        "dsh.pre": Method(Pre, bridge.pre),
        "dsh.post": Method(Post, bridge.post),
        "dsh.job_ended": Method(CallParams, bridge.job_ended),
        "dsh.waiting": Method(Waiting, bridge.waiting),
        "dsh.stopping": Method(Stopping, bridge.stopping, dies_with_client=True),
        "dsh.interrupted": Method(Interrupted, bridge.interrupted),
        "dsh.tool": Method(Tool, bridge.tool, dies_with_client=True),
        "dsh.report": Method(Report, bridge.report),
        **epochs.methods(supervisor),
    }


class _Bridge:
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._mailboxes: Mailboxes = {}

    def hello(self, _params: Params, _call: Call) -> Any:
        tools = [{"name": each.name, "description": each.description, "parameters": each.schema} for each in TOOLS]
        return {"tools": tools}

    def open(self, params: Open, call: Call) -> Any:
        earlier = self._supervisor.store.find(params.session)
        launch = launching.observe(Path(params.bridge).parent, params.profile, params.app, params.argv, params.cwd)
        kept = {name: value for name, value in (earlier.info.launch if earlier else {}).items() if name in _FROM_EVENTS}
        started = self._supervisor.start(
            params.workspace,
            "dsh",
            session=params.session,
            pid=params.pid,
            launch=kept | launch,
            # DSH's single-file build sets this for its children; a `dsh` that inherits it behaves as plain Node.
            env={name: value for name, value in os.environ.items() if name != "PKG_EXECPATH"},
            budget=BRIEF_BYTES,
        )
        self.gap(Gap(session=params.session, bridge=params.bridge), call)
        if (log := self._supervisor.log(params.session)) is None:
            return {"dir": None}
        patience = round((log.settings().deadline + _GRACE_SECONDS) * 1000)
        return {"dir": str(log.dir), "brief": started.brief, "patience": patience}

    def gap(self, params: Gap, _call: Call) -> None:
        for path, note in notes.gaps(Path(params.bridge)).items():
            if note.session == params.session:
                self._supervisor.gap(params.session, str(note))
                path.unlink(missing_ok=True)

    def launch(self, params: Launch, _call: Call) -> None:
        if log := self._supervisor.log(params.session):
            launch = log.info.launch | {name: value for name in _FROM_EVENTS if (value := getattr(params, name))}
            if launch != log.info.launch:
                log.update_info(launch=launch)

    def pre(self, params: Pre, _call: Call) -> None:
        action = tool_calls.to_action(params.tool, params.args)
        cwd = params.cwd
        match params.args:
            case {"workdir": str(workdir)} if params.tool in tool_calls.SHELLS and "\0" not in workdir:
                cwd = os.path.join(cwd or "", workdir) or None
        self._supervisor.pre(params.session, params.call, action, agent=params.agent, cwd=cwd)

    def post(self, params: Post, _call: Call) -> Any:
        opened = next((each for each in self._supervisor.open_calls(params.session) if each.call == params.call), None)
        if opened is None:
            return None  # Its pre was lost with an earlier server, and that gap is recorded.
        if params.error:
            outcome = Outcome(tool_calls.failure_status(params.error.code, params.error.message), output=params.output)
        else:
            outcome = tool_calls.success(opened.action, params.exit_code, params.output, params.running)
        return {"feedback": self._supervisor.post(params.session, params.call, outcome).feedback}

    def job_ended(self, params: CallParams, _call: Call) -> None:
        self._supervisor.job_ended(params.session, params.call)

    def waiting(self, params: Waiting, _call: Call) -> None:
        self._supervisor.waiting(params.session, one_line(f"DSH asks whether {params.tool} may run. {params.reason}"))

    def stopping(self, params: Stopping, call: Call) -> Any:
        step_aside_if_verifying(self._supervisor, params.session, call)
        verifier = self._verifier(params, call)
        feedback = self._supervisor.turn_end(params.session, params.message, verifier=verifier, cancel=call.cancel)
        return {"feedback": feedback}

    def interrupted(self, params: Interrupted, _call: Call) -> None:
        self._supervisor.turn_end(params.session, params.reason, interrupted=True)

    def tool(self, params: Tool, call: Call) -> Any:
        arguments = params.args if isinstance(params.args, dict) else {}
        call.step_aside()
        try:
            verifier = self._verifier(params, call)
            text = self._supervisor.ledger_tool(
                params.session, params.name, arguments, verifier=verifier, cancel=call.cancel
            )
        except BadRequest as error:  # The model's mistake, which is no gap in the record.
            reason = why_unavailable(params.providers) if "fresh-context verifier" in str(error) else None
            return {"refusal": f"{reason} {error}" if reason else str(error)}
        return {"text": text}

    def report(self, params: Report, _call: Call) -> None:
        if mailbox := self._mailboxes.get(params.child):
            mailbox.put(params)

    def _verifier(self, params: Stopping | Tool, call: Call) -> ChildVerifier | None:
        return None if why_unavailable(params.providers) else ChildVerifier(params.session, call, self._mailboxes)
