"""The methods that any agent can call."""

import os
from collections.abc import Callable
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from anchorwatch.ledger import Claim
from anchorwatch.model.actions import Action, Outcome
from anchorwatch.model.errors import BadRequest
from anchorwatch.session.opening import default_session
from anchorwatch.supervisor import Supervisor
from anchorwatch_plugin.hosts import generic
from anchorwatch_plugin.hosts.dsh import tool_calls
from anchorwatch_plugin.hosts.methods import Call, Method, Name, Params, PathName, Pid, SessionParams

_ADAPTERS: dict[str, Callable[[str, dict[str, Any]], Action]] = {
    "generic": generic.to_action,
    "dsh": tool_calls.to_action,
}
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


class Pre(SessionParams, frozen=True):
    call: Name | int
    tool: Name
    args: dict[str, Any] = {}
    agent: Name | None = None
    cwd: PathName | None = None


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

    def start(params: Start, _call: Call) -> Any:
        if params.host not in _ADAPTERS:
            raise BadRequest(f"`host` must be {' or '.join(map(repr, _ADAPTERS))}. Nothing was recorded.")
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
        return {"session": started.session, "dir": folder, "adoption": started.adoption, "brief": started.brief}

    def pre(params: Pre, _call: Call) -> Any:
        if (log := supervisor.log(params.session)) is None:
            return {"anchor": None}
        action = _ADAPTERS.get(log.info.host, generic.to_action)(params.tool, params.args)
        return {"anchor": supervisor.pre(params.session, str(params.call), action, agent=params.agent, cwd=params.cwd)}

    def post(params: Post, _call: Call) -> Any:
        outcome = Outcome(params.outcome, params.exit_code, params.output)
        judged = supervisor.post(params.session, str(params.call), outcome)
        return {
            "verdict": judged.verdict,
            "findings": judged.findings,
            "changed": judged.changed,
            "panic": judged.panic,
            "feedback": judged.feedback,
        }

    def verify(params: Verify, call: Call) -> Any:
        item = None if params.item is None else str(params.item)
        claim = Claim(params.claim, params.acceptance or "", params.evidence_hint or "", params.note or "", item)
        call.step_aside()
        return supervisor.verify(params.session, claim, cancel=call.cancel)

    def turn_end(params: TurnEnd, call: Call) -> Any:
        step_aside_if_verifying(supervisor, params.session, call)
        return {"feedback": supervisor.turn_end(params.session, params.message, cancel=call.cancel)}

    def epoch_begin(params: EpochBegin, _call: Call) -> Any:
        begun = supervisor.epoch_begin(params.session, params.summary, agent=params.agent, budget=params.budget)
        return {"epoch": begun.epoch, "handoff": begun.handoff}

    def end(params: SessionParams, call: Call) -> None:
        call.wait_for_slow()
        supervisor.end(params.session)

    return {
        "session.start": Method(Start, start),
        "session.prompt": Method(Prompt, lambda params, _: supervisor.prompt(params.session, params.text)),
        "tool.pre": Method(Pre, pre),
        "tool.post": Method(Post, post),
        "ledger.verify": Method(Verify, verify),
        "ledger.state": Method(SessionParams, lambda params, _: supervisor.ledger_state(params.session)),
        "turn.end": Method(TurnEnd, turn_end),
        "epoch.begin": Method(EpochBegin, epoch_begin),
        "session.end": Method(SessionParams, end),
    }


def step_aside_if_verifying(supervisor: Supervisor, session: str, call: Call) -> None:
    """A turn's end keeps its place before the next prompt, unless it may have a verification to run."""
    if (log := supervisor.log(session)) and log.settings().verifier.verify_on_stop:
        call.step_aside()
