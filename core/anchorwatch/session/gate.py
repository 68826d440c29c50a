"""Deciding whether a call runs. The gate holds none of the session's locks while it waits for a person."""

import math
import os
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

from anchorwatch.anchors.calls import Call
from anchorwatch.anchors.closing import Judgement
from anchorwatch.anchors.recorder import Recorder
from anchorwatch.model.clock import Deadline, now_ms
from anchorwatch.model.event_data import AnswerData, PauseData
from anchorwatch.model.secrets import mask
from anchorwatch.model.settings.protect import mode_in
from anchorwatch.model.steering import HeldCall
from anchorwatch.model.summary import Summary
from anchorwatch.model.text import for_you, one_line
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session.events import BeforeCall, Decision, Wait
from anchorwatch.session.protection import Objection, examine
from anchorwatch.session.steering_state import pause_of
from anchorwatch.workspace.observer import Observer
from anchorwatch.workspace.processes import identify, is_alive

MOST_DENIALS = 3
STOPPED = "The operator has stopped this turn."
_STILL_PAUSED = "The operator has paused this session, and has not come back in time."
_REPEATED = f"anchorwatch has denied this call {MOST_DENIALS} times, so it needs the operator."
_END_THE_TURN = "Make no more calls. End your turn now."
_POLL_SECONDS = 0.05


class Ruling(NamedTuple):
    decision: Decision = "allow"
    reason: str = ""
    stop: str | None = None

    @classmethod
    def ending_the_turn(cls, why: str, reason: str = "") -> "Ruling":
        return cls("deny", f"{reason}\n{why} {_END_THE_TURN}".strip(), why)


class Gate:
    def __init__(self, recorder: Recorder, observer: Observer, env: Mapping[str, str] | None) -> None:
        self._recorder, self._log, self._observer = recorder, recorder.log, observer
        self._mode_of_run, self.warning = mode_in(env or os.environ)
        self._denials: Counter[str] = Counter()
        self._delivered: set[str] = set()
        self._closed = threading.Event()

    @property
    def is_stopping(self) -> bool:
        return self._published().steering.stopping

    def rule(self, event: BeforeCall, wait: Wait) -> Ruling:
        try:
            return self._steered(event, wait) or self._protected(event, wait)
        except Exception as error:  # Our own fault never stops the agent.
            self._recorder.record(EventKind.GAP, f"{event.action.tool} was allowed unexamined: {error!r}")
            return Ruling()

    def begin_turn(self) -> None:
        self._denials.clear()

    def take_messages(self) -> list[str]:
        """What the operator has said since the last time, as the model should read it."""
        taken = []
        for name, text in self._published().steering.messages.items():
            if name not in self._delivered:
                self._delivered.add(name)
                self._recorder.record(EventKind.DELIVERED, "The message was passed to the agent", data=AnswerData(name))
                taken.append(f"The operator says, through anchorwatch:\n{text}")
        return taken

    def pause_if_due(self, judgement: Judgement) -> None:
        settings = self._observer.last_settings
        if not settings.protect.pause_on:
            return
        summary = self._published()
        found = {str(finding.kind) for finding in judgement.findings}
        # Once let go, a loop gets as many steps again.
        if summary.repeats and summary.repeats % max(settings.alerts.loop_calls, 2) == 0:
            found.add("loop")
        if not pause_of(summary) and (cause := next((each for each in settings.protect.pause_on if each in found), "")):
            self._recorder.record(EventKind.PAUSED, f"Paused because of {cause}", data=PauseData(cause))

    def close(self) -> None:
        """End every wait."""
        self._closed.set()

    def _published(self) -> Summary:
        """This takes no lock, so a store that is busy does not hold the agent."""
        return self._log.store.published(self._log.dir.name) or Summary()

    def _steered(self, event: BeforeCall, wait: Wait) -> Ruling | None:
        summary = self._published()
        if pause_of(summary):
            if not self._wait_until(lambda now: not pause_of(now), wait, math.inf):
                self._recorder.record(EventKind.DENIED, f"{event.action.tool}: still paused", agent=event.agent)
                return Ruling.ending_the_turn(_STILL_PAUSED)
            summary = self._published()
        return Ruling.ending_the_turn(STOPPED) if summary.steering.stopping else None

    def _protected(self, event: BeforeCall, wait: Wait) -> Ruling:
        settings = self._observer.last_settings.protect
        mode = self._mode_of_run or settings.mode
        if mode == "off" or not event.can_be_denied:
            return Ruling()
        call = Call.of(
            self._observer.root, event.call, event.action, event.agent, event.cwd, self._recorder.env, unroll=True
        )
        objection = examine(call, self._recorder, settings)
        shown = one_line(mask(f"{event.action.tool} {call.summary[:2000]}"), 300)
        if not objection.harms:
            self._denials.pop(shown, None)
            if objection.gap:
                self._recorder.record(EventKind.GAP, f"{shown} was allowed unexamined: {objection.gap}")
            return Ruling()
        text = f"{shown}: it would {'; '.join(objection.harms)}"
        if mode == "deny" or objection.is_forbidden or self._recorder.store_failure:
            return self._deny(event, shown, objection.reason(), text)
        if event.host_can_ask:
            self._recorder.record(EventKind.HELD, f"{text}. The host asks its user", agent=event.agent)
            return Ruling("ask", for_you(f"anchorwatch: this would {'; '.join(objection.harms)}."))
        return self._ask(event, shown, objection, text, wait)

    def _ask(self, event: BeforeCall, shown: str, objection: Objection, text: str, wait: Wait) -> Ruling:
        seconds = min(self._observer.last_settings.protect.ask_timeout, wait.limit.remaining)
        held = HeldCall(
            id=uuid.uuid4().hex[:8],
            call=shown,
            harms=objection.harms,
            since=now_ms(),
            until=now_ms() + round(seconds * 1000),
            server=identify(os.getpid()),
        )
        self._recorder.record(EventKind.HELD, text, agent=event.agent, data=held)
        self._wait_until(lambda now: held.id in now.steering.answers or now.steering.stopping, wait, seconds)
        steering = self._published().steering
        is_allowed = steering.answers.get(held.id)
        if is_allowed:
            self._denials.pop(shown, None)
            return Ruling()
        if is_allowed is not None:
            return self._deny(event, shown, objection.reason("The operator was asked, and said no."))
        reason = objection.reason("The operator was asked, and did not answer.")
        ruling = self._deny(event, shown, reason, f"{shown}: no answer came", held_id=held.id)
        return Ruling.ending_the_turn(STOPPED) if steering.stopping else ruling

    def _deny(self, event: BeforeCall, shown: str, reason: str, text: str = "", held_id: str = "") -> Ruling:
        """`text` is for the timeline, unless the operator's answer stands there already."""
        self._denials[shown] += 1
        if is_repeated := self._denials[shown] >= MOST_DENIALS:
            text = f"{text or shown}. Denied {self._denials[shown]} times"
        if text:
            data = AnswerData(held_id, shown if is_repeated else None)
            self._recorder.record(EventKind.DENIED, text, agent=event.agent, data=data)
        return Ruling.ending_the_turn(_REPEATED, reason) if is_repeated else Ruling("deny", reason)

    def _wait_until(self, is_over: Callable[[Summary], bool], wait: Wait, seconds: float) -> bool:
        wait.step_aside()
        limit, next_sign = Deadline(min(seconds, wait.limit.remaining)), Deadline(0)
        while not is_over(summary := self._published()):
            is_orphan = summary.info is not None and not is_alive(summary.info.owner)
            if limit.passed or wait.cancel.is_set() or self._closed.is_set() or is_orphan:
                return False
            if next_sign.passed:
                wait.keep_alive()
                next_sign = Deadline(1)
            time.sleep(_POLL_SECONDS)
        return True
