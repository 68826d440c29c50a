"""The Python API: a method for each event of the pipeline."""

import os
import threading
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Self

import msgspec

from anchorwatch.anchors.closing import Judgement
from anchorwatch.ledger import Claim, Ledger, LedgerState, Round
from anchorwatch.ledger.verifying.verifiers import Verifier
from anchorwatch.model.actions import Action, Outcome
from anchorwatch.model.clock import now_ms
from anchorwatch.model.conversation import Words
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.launch import LaunchRecord
from anchorwatch.model.session_info import EpochSettings
from anchorwatch.monitor.alerts.launching import ensure_monitor
from anchorwatch.monitor.alerts.stoppage import report_stoppage
from anchorwatch.session import events
from anchorwatch.session.epochs import Begun
from anchorwatch.session.events import Started, Wait
from anchorwatch.session.opening import default_session
from anchorwatch.session.pipeline import NO_LEDGER, Pipeline
from anchorwatch.store.sessions import SessionLog, Store

__all__ = ["Claim", "Decision", "Judgement", "Started", "Supervisor"]

_DONE = Outcome()


class Decision(NamedTuple):
    anchor: int | None
    decision: str
    """`allow` or `deny`."""
    reason: str | None
    """For the model, in place of the tool's result."""
    stop: str | None
    """Why the turn is to end now."""


class Supervisor:
    """Safe to call from any thread. A session that is never ended is left as crashed, for adoption."""

    def __init__(self, store: Store | None = None) -> None:
        self.store = store or Store()
        self.pipeline = Pipeline(self.store, on_start=lambda: ensure_monitor(self.store), on_stoppage=self._report)

    def start(
        self,
        workspace: str | os.PathLike[str],
        host: str = "generic",
        *,
        session: str | None = None,
        pid: int | None = None,
        adopt: str | None = None,
        launch: Mapping[str, Any] | None = None,
        env: Mapping[str, str] | None = None,
        epoch: EpochSettings | None = None,
        budget: int | None = None,
    ) -> Started:
        """Begin a session, or carry on with it. One whose owner has gone is adopted first.

        `pid` is the owner, by default this process. `budget` bounds the brief, in bytes.
        """
        event = events.Start(
            session=default_session(workspace) if session is None else session,
            workspace=os.fspath(workspace),
            host=host,
            pid=pid,
            adopt=adopt,
            launch=msgspec.convert(launch or {}, LaunchRecord),
            env=env,
            epoch=epoch,
            budget=budget,
        )
        return self.pipeline.handle(event).result

    def log(self, session: str) -> SessionLog | None:
        """None if supervision is turned off."""
        return self.pipeline.log(session)

    def prompt(self, session: str, text: str) -> None:
        """What a person typed."""
        self.pipeline.handle(events.Prompt(session=session, text=text))

    def message(self, session: str, text: str, agent: str | None = None) -> None:
        """What the agent has just written, between its calls."""
        self.pipeline.handle(events.Spoke(session=session, words=[Words(text, now_ms(), agent)]))

    def subagent(self, session: str, agent: str, task: str) -> None:
        """A subagent begins. Its calls and messages are shown under this task."""
        self.pipeline.handle(events.Spoke(session=session, words=[Words(task, now_ms(), agent, is_task=True)]))

    def pre(
        self, session: str, call: str | int, action: Action, *, agent: str | None = None, cwd: str | None = None
    ) -> int | None:
        """Just before the tool runs. Returns the anchor's number, if the call gets one. It denies nothing."""
        event = events.BeforeCall(
            session=session, call=str(call), action=action, agent=agent, cwd=cwd, can_be_denied=False
        )
        return self.pipeline.handle(event).result

    def decide(
        self,
        session: str,
        call: str | int,
        action: Action,
        *,
        agent: str | None = None,
        cwd: str | None = None,
        cancel: threading.Event | None = None,
    ) -> Decision:
        """In place of `pre`, for an agent that obeys protection. It may wait for the operator."""
        event = events.BeforeCall(session=session, call=str(call), action=action, agent=agent, cwd=cwd)
        response = self.pipeline.handle(event, Wait(cancel or threading.Event()))
        return Decision(response.result, response.decision, response.reason or None, response.stop)

    def post(self, session: str, call: str | int, outcome: Outcome = _DONE) -> Judgement:
        response = self.pipeline.handle(events.AfterCall(session=session, call=str(call), outcome=outcome, room=None))
        return replace(response.result, feedback=response.context, stop=response.stop)

    def waiting(self, session: str, reason: str = "") -> None:
        """The host is waiting for a person's permission."""
        self.pipeline.handle(events.Waiting(session=session, reason=reason))

    def gap(self, session: str, reason: str) -> None:
        """Events were lost, so what changed since the last look proves nothing against the agent."""
        self.pipeline.handle(events.Gap(session=session, reason=reason))

    def verify(
        self, session: str, claim: Claim, *, verifier: Verifier | None = None, cancel: threading.Event | None = None
    ) -> Round:
        event = events.Verify(session=session, claim=claim, verifier=verifier)
        return self.pipeline.handle(event, Wait(cancel or threading.Event())).result

    def ledger_state(self, session: str) -> LedgerState:
        if (log := self.log(session)) is None:
            raise BadRequest(NO_LEDGER)
        return Ledger(log).state()

    def turn_end(
        self,
        session: str,
        message: str | None = None,
        *,
        interrupted: bool = False,
        verifier: Verifier | None = None,
        cancel: threading.Event | None = None,
    ) -> str | None:
        """Close unanswered calls and take a last look. Returns what should send the agent back to work."""
        event = events.TurnEnd(session=session, message=message, interrupted=interrupted, verifier=verifier, room=None)
        return self.pipeline.handle(event, Wait(cancel or threading.Event())).send_back

    def epoch_begin(
        self,
        session: str,
        summary: str | None = None,
        *,
        agent: str | None = None,
        budget: int | None = None,
        **details: Any,
    ) -> Begun:
        """The host has compacted the conversation."""
        event = events.Compacted(session=session, summary=summary, agent=agent, budget=budget, **details)
        return self.pipeline.handle(event).result

    def end(self, session: str) -> None:
        self.pipeline.handle(events.End(session=session))

    def release(self, session: str) -> None:
        """Stop following a session without ending it."""
        self.pipeline.release(session)

    def close(self) -> None:
        self.pipeline.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _report(self, problem: str) -> None:
        if problem:  # Sending an alert takes time.
            threading.Thread(target=report_stoppage, args=(self.store, problem)).start()
        else:
            report_stoppage(self.store, problem)
