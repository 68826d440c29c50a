"""The methods that any agent can call."""

import os
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from anchorwatch.ledger import Claim
from anchorwatch.model.actions import Outcome
from anchorwatch.model.errors import BadRequest
from anchorwatch.session import events
from anchorwatch.session.opening import default_session
from anchorwatch.supervisor import Decision, Supervisor
from anchorwatch_plugin.hosts import generic
from anchorwatch_plugin.hosts.javascript.host import bridged_hosts
from anchorwatch_plugin.hosts.methods import Call, Method, Name, Params, PathName, Pid, SessionParams

Budget = Annotated[int, Meta(ge=0)]


class Start(Params, frozen=True):
    workspace: PathName
    host: str
    session: Name | None = None
    pid: Pid | None = None
    adopt: Name | None = None
    budget: Budget | None = None

    def lane(self) -> str:
        return self.session or default_session(self.workspace)


class Prompt(SessionParams, frozen=True):
    text: str


class Message(SessionParams, frozen=True):
    text: str
    agent: Name | None = None


class Subagent(SessionParams, frozen=True):
    agent: Name
    task: str


class Pre(SessionParams, frozen=True):
    call: Name | int
    tool: Name
    args: dict[str, Any] = {}
    agent: Name | None = None
    cwd: PathName | None = None
    heartbeat: bool = False


class Post(SessionParams, frozen=True):
    call: Name | int
    outcome: Literal["ok", "error", "refused"]
    exit_code: Annotated[int, Meta(ge=-(2**32), le=2**32)] | None = None
    output: str = ""


class Verify(SessionParams, frozen=True):
    claim: str
    acceptance: str | None = None
    evidence_hint: str | None = msgspec.field(default=None, name="evidence_hint")
    note: str | None = None
    item: str | int | None = None


class TurnEnd(SessionParams, frozen=True):
    message: str | None = None


class EpochBegin(SessionParams, frozen=True):
    summary: str | None = None
    agent: Name | None = None
    budget: Budget | None = None


def methods(supervisor: Supervisor) -> dict[str, Method]:
    parent = os.getppid()  # Taken now: once the parent has died, this is another process.
    handle = supervisor.pipeline.handle
    tools = {"generic": generic.to_action} | {host.name: host.to_action for host in bridged_hosts()}

    def start(params: Start, _call: Call) -> Any:
        if params.host not in tools:
            raise BadRequest(f"`host` must be {' or '.join(map(repr, tools))}. Nothing was recorded.")
        started = supervisor.start(
            params.workspace,
            params.host,
            session=params.session,
            pid=params.pid or parent,
            adopt=params.adopt,
            env=dict(os.environ),
            budget=params.budget,
        )
        folder = started.dir and str(started.dir)
        answer = {"session": started.session, "dir": folder, "adoption": started.adoption, "brief": started.brief}
        warning = supervisor.store.config.warning()
        return answer | {"warning": warning} if warning else answer

    def pre(params: Pre, call: Call) -> Any:
        if (log := supervisor.log(params.session)) is None:
            return {"anchor": None, "decision": "allow", "reason": None, "stop": None}
        action = tools.get(log.info.host, generic.to_action)(params.tool, params.args)
        event = events.BeforeCall(
            session=params.session, call=str(params.call), action=action, agent=params.agent, cwd=params.cwd
        )
        response = handle(event, call.announcing_holds(params.session, params.call) if params.heartbeat else call)
        return Decision(response.result, response.decision, response.reason or None, response.stop)._asdict()

    def post(params: Post, _call: Call) -> Any:
        return supervisor.post(params.session, params.call, Outcome(params.outcome, params.exit_code, params.output))

    def verify(params: Verify, call: Call) -> Any:
        item = None if params.item is None else str(params.item)
        claim = Claim(params.claim, params.acceptance or "", params.evidence_hint or "", params.note or "", item)
        return handle(events.Verify(session=params.session, claim=claim), call).result

    def turn_end(params: TurnEnd, call: Call) -> Any:
        response = handle(events.TurnEnd(session=params.session, message=params.message, room=None), call)
        claims = [
            {"text": each.text, "evidence": each.evidence} | ({"anchor": each.anchor} if each.anchor else {})
            for each in response.result or ()
        ]
        return {"feedback": response.send_back, "claims": claims}

    def epoch_begin(params: EpochBegin, _call: Call) -> Any:
        begun = supervisor.epoch_begin(params.session, params.summary, agent=params.agent, budget=params.budget)
        return {"epoch": begun.epoch, "handoff": begun.handoff}

    def end(params: SessionParams, call: Call) -> None:
        supervisor.pipeline.end_holds(params.session)
        call.wait_for_slow()
        supervisor.end(params.session)

    return {
        "session.start": Method(Start, start),
        "session.prompt": Method(Prompt, lambda params, _: supervisor.prompt(params.session, params.text)),
        "agent.message": Method(
            Message, lambda params, _: supervisor.message(params.session, params.text, params.agent)
        ),
        "agent.start": Method(
            Subagent, lambda params, _: supervisor.subagent(params.session, params.agent, params.task)
        ),
        "tool.pre": Method(Pre, pre, dies_with_client=True),
        "tool.post": Method(Post, post),
        "ledger.verify": Method(Verify, verify),
        "ledger.state": Method(SessionParams, lambda params, _: supervisor.ledger_state(params.session)),
        "turn.end": Method(TurnEnd, turn_end),
        "epoch.begin": Method(EpochBegin, epoch_begin),
        "session.end": Method(SessionParams, end),
    }
