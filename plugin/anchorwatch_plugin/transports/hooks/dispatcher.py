"""Passing each hook through its session's translator, one at a time."""

import contextlib
import logging
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from anchorwatch.model.errors import AnchorwatchError, UnknownSession
from anchorwatch.model.records import Process
from anchorwatch.model.text import one_line
from anchorwatch.session import events, spool
from anchorwatch.session.events import Wait
from anchorwatch.session.pipeline import Pipeline
from anchorwatch.workspace.processes import identify
from anchorwatch_plugin.hosts.command_hooks.missed import failure_answer, missed_event, went_unchecked
from anchorwatch_plugin.hosts.command_hooks.payload import PROMPT, START, STOP, Payload
from anchorwatch_plugin.hosts.command_hooks.translator import Answer, Caller, Translator
from anchorwatch_plugin.hosts.registry import standalone_verifier

NO_LIMIT = 7 * 24 * 3600  # The ledger has time limits of its own.
_GRACE_SECONDS = 8
_OPENING_SECONDS = 30
_logger = logging.getLogger(__name__)


@dataclass
class _Lane:
    """One session's hooks."""

    mutex: threading.Lock = field(default_factory=threading.Lock)
    parent: Process | None = None
    """The process that runs the hooks."""
    translator: Translator | None = None


class Dispatcher:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._lanes: dict[str, _Lane] = {}

    @property
    def has_sessions(self) -> bool:
        return bool(self._followed())

    @property
    def has_open_calls(self) -> bool:
        return any(map(self._pipeline.open_calls, self._followed()))

    def patience(self, payload: Payload) -> int:
        """How many seconds the hook should wait for this event's answer."""
        with contextlib.suppress(UnknownSession):
            if log := self._pipeline.log(payload.session_id):
                settings = log.settings()
                if payload.name == STOP and settings.verifier.verify_on_stop:
                    return NO_LIMIT
                return min(round(settings.deadline) + _GRACE_SECONDS, NO_LIMIT)
        return _OPENING_SECONDS

    def handle(self, caller: Caller, payload: Payload, event_id: str, wait: Wait) -> Answer:
        self.drain_spool()
        with self._pipeline.within_deadline(payload.session_id, payload.cwd):
            return self._answer_or_gap(caller, payload, event_id, wait)

    def _answer_or_gap(self, caller: Caller, payload: Payload, event_id: str, wait: Wait) -> Answer:
        session = payload.session_id
        try:
            return self._answer(caller, payload, event_id, wait)
        except Exception as error:
            _logger.exception("%s of session %s was not recorded", one_line(payload.name), one_line(session))
            reason = one_line(str(error) if isinstance(error, AnchorwatchError | OSError) else repr(error), 500)
            with contextlib.suppress(AnchorwatchError, OSError):
                self._pipeline.handle(events.Gap(session=session, reason=went_unchecked(caller.host, payload, reason)))
            return failure_answer(payload, reason)

    def ledger_tool(self, call: Mapping[str, Any], cancel: threading.Event) -> Answer:
        """Answer an MCP call in its session's environment. Empty if it comes from none of these sessions."""
        for session, translator in self._followed().items():
            if session == call["session"] or call["call"] in translator.ledger_calls:
                try:
                    log = self._pipeline.log(session)
                    verifier = standalone_verifier(log.info) if log else None
                    tool, arguments = call["tool"], call["arguments"]
                    event = events.LedgerTool(session=session, name=tool, arguments=arguments, verifier=verifier)
                    return {"text": self._pipeline.handle(event, Wait(cancel)).result}
                except (AnchorwatchError, OSError) as error:
                    return {"error": str(error)}
        return {}

    def drain_spool(self) -> None:
        spool.drain(self._pipeline.store, missed_event, self._pipeline.handle)

    def tick(self) -> None:
        """Pass on what no hook reports, and let go of the sessions that are over."""
        self.drain_spool()
        for session, lane in list(self._lanes.items()):
            if lane.mutex.acquire(blocking=False):
                try:
                    with self._pipeline.within_deadline(session):
                        self._catch_up(session, lane)
                except Exception:
                    _logger.exception("The state of session %s was not recorded", one_line(session))
                finally:
                    lane.mutex.release()

    def _catch_up(self, session: str, lane: _Lane) -> None:
        pipeline = self._pipeline
        was_dead = pipeline.has_lost_its_owner(session)
        if lane.translator and pipeline.knows(session) and (log := pipeline.log(session)):
            for event in lane.translator.unreported(log, lambda: pipeline.open_calls(session)):
                pipeline.handle(event)
        if was_dead and pipeline.has_lost_its_owner(session):
            pipeline.release(session)  # It is left as it is, for adoption.
        if not pipeline.knows(session):
            lane.translator = None

    def _followed(self) -> dict[str, Translator]:
        lanes = list(self._lanes.items())
        return {name: lane.translator for name, lane in lanes if lane.translator and self._pipeline.knows(name)}

    def _answer(self, caller: Caller, payload: Payload, event_id: str, wait: Wait) -> Answer:
        session, pipeline = payload.session_id, self._pipeline
        lane = self._lanes.setdefault(session, _Lane())
        with contextlib.ExitStack() as held:
            held.enter_context(lane.mutex)
            if pipeline.has_lost_its_owner(session):
                self._catch_up(session, lane)
            translator, warning = self._translator(lane, caller, payload)
            if translator is None or (log := pipeline.log(session)) is None:
                return {"systemMessage": warning} if warning and payload.name in (START, PROMPT) else {}
            for event in translator.translate(payload, event_id, log, pipeline.open_calls(session)):
                response = pipeline.handle(event, replace(wait, step_aside=held.close))
            for event in () if wait.cancel.is_set() else translator.consequences(payload, response):
                pipeline.handle(event)
            return translator.answer(payload, replace(response, warning=response.warning or warning), log)

    def _translator(self, lane: _Lane, caller: Caller, payload: Payload) -> tuple[Translator | None, str | None]:
        """None if the pipeline does not take the session. With it, any warning from the session's start."""
        session, parent = payload.session_id, identify(caller.pid)
        if parent is None:
            return None, None
        warning = None
        if not (lane.translator and lane.parent == parent and self._pipeline.knows(session)):
            translator = Translator(caller, session)
            started = self._pipeline.handle(translator.start(payload, self._pipeline.store))
            warning = started.warning
            if not started.result.dir:
                return None, warning
            lane.translator, lane.parent = translator, parent
        return lane.translator, warning
