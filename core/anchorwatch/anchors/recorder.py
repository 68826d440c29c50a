"""Anchoring one session's actions: look before, look after, judge, record."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from anchorwatch.analysis.secrets import mask
from anchorwatch.analysis.shell import Command
from anchorwatch.anchors import file_tools
from anchorwatch.anchors.attribution import attribute_changes
from anchorwatch.anchors.baseline import Baseline, Gap
from anchorwatch.anchors.call_records import intent_of, post_of, pre_of
from anchorwatch.anchors.calls import Call
from anchorwatch.anchors.command_paths import CommandPaths
from anchorwatch.anchors.commands import Commands
from anchorwatch.anchors.conditions import Conditions, describe_move
from anchorwatch.anchors.forecast import Forecast, forecast
from anchorwatch.anchors.loops import Loops
from anchorwatch.anchors.loss_watch import LossWatch
from anchorwatch.anchors.observations import Observations
from anchorwatch.anchors.record_writer import RecordWriter
from anchorwatch.anchors.sampling import Sampling
from anchorwatch.anchors.unexplained_changes import UnexplainedChanges
from anchorwatch.anchors.verdicts import verdict_of
from anchorwatch.model.actions import Action, ActionKind, Outcome
from anchorwatch.model.clock import Deadline
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.records import Change, Finding, Process, Verdict
from anchorwatch.model.text import one_line, plural
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.observer import Observer
from anchorwatch.workspace.process_scope import ProcessScope

MOST_OPEN_CALLS = 256
_OWN_LOOK = Action("turn-end", ActionKind.READ, detail="the last look of the turn")
_BLIND_STRETCH = Action("gap", ActionKind.READ, detail="what happened while nothing could be recorded")


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict | None = None
    """None if the call had no anchor."""
    findings: tuple[Finding, ...] = ()
    changed: tuple[Change, ...] = ()
    panic: bool = False
    feedback: str | None = None
    """To be passed to the agent."""
    stop: str | None = None
    """Why the turn is to end now."""


class Recorder:
    def __init__(
        self,
        log: SessionLog,
        observer: Observer,
        scope: ProcessScope,
        was_running: bool,
        tell: Callable[[list[str]], None],
    ) -> None:
        """`tell` takes the lines that the agent should hear."""
        self.log, self._observer, self._tell = log, observer, tell
        self.calls: dict[str, Call] = {}
        self._mutex = threading.RLock()
        self._writer = RecordWriter(log)
        with self._writer.locked(Deadline(60)):
            self._writer.catch_up((), "anchorwatch was restarted before the call's answer came")
        summary = log.summary()
        self._sampling = Sampling(summary)
        self._baseline = Baseline(log, observer, summary.head)
        self._baseline.persons_turn = summary.phase == "idle" and summary.turns > 0
        self._baseline.blind = "it was restarted" if was_running else ""
        self._losses = LossWatch(self._baseline)
        self._commands = Commands(self._baseline, self._losses, scope)
        self._carried = Observations()
        """Found when there was no anchor to put it on."""
        self._unrecorded: Observations | None = None
        """What actions did while the store could not take their anchors."""
        self._loops = Loops()
        self._has_acted = False
        self._conditions = Conditions(observer, self._writer)

    @property
    def is_in_panic(self) -> bool:
        return self._sampling.mode.panic

    @property
    def store_failure(self) -> str:
        return self._writer.failure

    def is_enabled(self) -> bool:
        """By the settings as they stand. What changes while it is turned off proves nothing afterwards."""
        with self._mutex:
            enabled = self._observer.settings().enabled
            if not enabled:
                self._baseline.blind = "it was turned off"
                self.calls.clear()
            return enabled

    def foresee(self, call: Call, is_allowed: Callable[[Command], bool]) -> Forecast:
        """What the call would lose if it ran now. It gets no anchor."""

        def look() -> None:
            self._look(None, self._carried, deadline, closing=False)
            self._baseline.advance()

        self._losses.await_first_look(call)
        with self._locked() as deadline:
            return forecast(call, self._baseline, self._losses, look, is_allowed, deadline)

    def pre(self, call_id: str, action: Action, agent: str | None, cwd: str | None, denied: bool = False) -> int | None:
        call = Call.of(self._observer.root, call_id, action, agent, cwd)
        call.was_denied, action = denied, call.action
        self._losses.await_first_look(call)
        with self._mutex:
            if call_id in self.calls or len(self.calls) >= MOST_OPEN_CALLS:
                self.abandon([call_id if call_id in self.calls else next(iter(self.calls))])
            with self._locked() as deadline:
                call.sampled = self._sampling.step(action, self._observer.last_settings)
                if action.kind is ActionKind.READ:
                    self._baseline.note_reads(call.paths)
                if call.sampled or action.kind is not ActionKind.READ:
                    self._begin(call, deadline)
                self.calls[call_id] = call
                return call.anchor.number if call.anchor else None

    def post(self, call_id: str, outcome: Outcome) -> Judgement:
        with self._locked() as deadline:
            if (call := self.calls.get(call_id)) is None:
                raise BadRequest(f"No call {one_line(call_id)!r} is open in this session: a post needs its pre.")
            try:
                left = self._examine(call, outcome, deadline) if call.started_ns else []
            finally:
                del self.calls[call_id]
            return self._conclude(call, outcome, left)

    def abandon(self, call_ids: list[str]) -> None:
        """Settle from the disk calls whose answer will never come."""
        with self._mutex:
            for call_id in call_ids:
                self.post(call_id, Outcome("interrupted"))

    def prompt(self, text: str) -> None:
        with self._locked() as deadline:
            self._baseline.persons_turn |= not self._has_acted and not self._baseline.blind
            if self._baseline.persons_turn:
                self._look_between(deadline)
            self._baseline.persons_turn = False
            self._loops = Loops()
            self._losses.person_spoke(text)
            self._writer.record(EventKind.PROMPT, text)

    def checkpoint(self, *, whole_session: bool = False) -> None:
        """Account for everything up to now, since no further action may come to carry it."""
        with self._mutex:
            self.abandon([each.id for each in self.calls.values() if whole_session or each.agent is None])
            with self._locked() as deadline:
                self._look_between(deadline)
                self._record_blind_stretch()
                if verdict_of(self._carried.findings) is not Verdict.OK:
                    self._anchor_without_a_call(_OWN_LOOK)

    def look_now(self) -> None:
        """Bring the record of changes up to date, for a verification that is about to read it."""
        with self._locked() as deadline:
            self._look_between(deadline)

    def hand_to_person(self, message: str, data: dict[str, Any]) -> None:
        """Record the end of a turn."""
        with self._locked():
            self._baseline.persons_turn = True
            self._writer.record(EventKind.TURN_END, message, data=data)

    def job_ended(self, call_id: str) -> None:
        with self._locked():
            for job in self._baseline.jobs:
                job.ended |= job.call == call_id
            if (anchor := self._sampling.background.pop(call_id, None)) is not None:
                self._writer.record(EventKind.JOB_ENDED, f"The command of #{anchor} ended", data={"anchor": anchor})

    def gap(self, reason: str) -> None:
        with self._locked():
            self._baseline.blind = one_line(mask(reason))
            self._writer.record(EventKind.GAP, reason)

    def record(self, kind: EventKind, text: str = "", **fields: Any) -> None:
        with self._locked():
            self._writer.record(kind, text, **fields)

    def close(self) -> None:
        if any(call.is_free_ranging for call in list(self.calls.values())):
            self._observer.freeze_cache()  # It alone says what the files were before this unanswered command.
        self._observer.unsubscribe(self._baseline.pending)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[Deadline]:
        with self._mutex:
            deadline = Deadline(self._observer.last_settings.deadline)
            with self._writer.locked(deadline):
                self._conditions.record_news()
                running = [call.anchor.number for call in self.calls.values() if call.anchor]
                for event in self._writer.catch_up(running, "its record could not be written whole"):
                    if event.kind != EventKind.OUTSIDE:
                        self._baseline.accept(event)
                    self._carried.told += [event.tell] if event.tell else []
                yield deadline

    def _look(
        self, call: Call | None, observations: Observations, deadline: Deadline, closing: bool
    ) -> tuple[UnexplainedChanges, Gap | None]:
        if place := self._observer.location.moved_to():
            return UnexplainedChanges(self._baseline, observations), Gap(describe_move(place), concerns_file_tools=True)
        running = list(self.calls.values())
        owed = call is None or self._sampling.owes_sweep(call, closing, self._observer.last_settings)
        idle = not any(each.is_free_ranging for each in running)
        declaring = [path for each in (*running, call) if each for path in each.paths if each.declares(path)]
        gap = self._baseline.look(declaring, owed, idle, deadline)
        return attribute_changes(self._baseline, running, observations, call if closing else None), gap

    def _look_between(self, deadline: Deadline) -> None:
        """Look with no action to anchor. The changes go on record now; the findings wait for the next anchor."""
        head = self._baseline.head
        self._look(None, self._carried, deadline, closing=False)
        self._baseline.advance()
        changes = self._carried.changes
        if verdict_of(self._carried.findings) is Verdict.OK and (changes or head != self._baseline.head):
            names = ", ".join(change.path for change in changes[:3]) + ", …" * (len(changes) > 3)
            text = f"{plural(len(changes), 'file')} changed between actions: {names}" if changes else "HEAD moved"
            self._writer.record(EventKind.OUTSIDE, text, changes=changes, head=self._baseline.head)
            self._carried.changes = []

    def _begin(self, call: Call, deadline: Deadline) -> None:
        _, gap = self._look(call, self._carried, deadline, closing=False)
        if gap and (call.is_free_ranging or gap.concerns_file_tools):
            call.observations.gap(gap.reason)
        if call.action.kind is ActionKind.FILES:
            file_tools.predict(call, self._baseline)
        elif call.is_free_ranging:
            self._commands.before(call, self.calls.values())
        if call.is_free_ranging or call.action.kind is ActionKind.FILES:
            self._losses.before(call, deadline)
        self._baseline.advance()
        self._has_acted = True
        if call.agent is None:  # Hosts start turns without a person too, all night long.
            self._baseline.persons_turn = False
        if call.sampled:
            self._open_anchor(call)
        call.started_ns = time.time_ns()

    def _anchor_without_a_call(self, action: Action) -> None:
        call = Call("", action, None, "", CommandPaths(self._observer.root), [], sampled=True)
        self._open_anchor(call)
        self._conclude(call, Outcome(), [])

    def _record_blind_stretch(self) -> None:
        """Give what could not be recorded an anchor of its own, so that the next action is not blamed for it."""
        if self._unrecorded:
            later, self._carried, self._unrecorded = self._carried, self._unrecorded, None
            self._anchor_without_a_call(_BLIND_STRETCH)
            self._carried = later

    def _open_anchor(self, call: Call) -> None:
        self._record_blind_stretch()
        if self._writer.failure:
            self._carried.gap(f"an action could not be recorded ({self._writer.failure})")
        self._carried.absorb(call.observations)
        call.observations, self._carried = self._carried, Observations()
        call.anchor = self._writer.open(intent_of(call, self._sampling.steps), pre_of(call, self._baseline))

    def _examine(self, call: Call, outcome: Outcome, deadline: Deadline) -> list[Process]:
        observations = call.observations if call.sampled else self._carried
        unexplained, gap = self._look(call, observations, deadline, closing=True)
        left: list[Process] = []
        if gap and (call.is_free_ranging or gap.concerns_file_tools):
            call.observations.gap(gap.reason)
        if self._observer.location.moved_to():
            return []
        if call.is_free_ranging:
            overlapping = any(each.is_free_ranging and each is not call for each in self.calls.values())
            left = self._commands.after(call, outcome, unexplained, overlapping, not gap, deadline)
        elif call.action.kind is ActionKind.FILES:
            changes = file_tools.conclude(call, outcome, unexplained, self._baseline, list(self.calls.values()))
            self._losses.after(call, outcome, changes, deadline)
        self._baseline.advance()
        return left

    def _conclude(self, call: Call, outcome: Outcome, left: list[Process]) -> Judgement:
        observations, sampling = call.observations, self._sampling
        repeats = self._loops.count(call, outcome)
        if self._observer.last_settings.feedback:
            self._tell([*self._carried.told, *observations.told])
        self._carried.told = []
        if not call.sampled:
            self._carried.changes += [msgspec.structs.replace(change, late=True) for change in observations.changes]
            losses = [finding for finding in observations.findings if finding.loss]
            self._carried.findings += [msgspec.structs.replace(finding, late=True) for finding in losses]
            self._writer.free_step(one_line(mask(f"{call.action.tool} {call.summary[:1000]}")), repeats, call.agent)
            return Judgement(panic=sampling.mode.panic)
        if call.anchor is None:
            observations.gap(f"an action could not be recorded ({self._writer.failure})")
            self._unrecorded = stretch = self._unrecorded or Observations()
            stretch.findings += [each for each in observations.findings if each not in stretch.findings]
            stretch.changes += observations.changes
        findings = observations.listed_findings()
        verdict = verdict_of(findings)
        post = post_of(call, outcome, self._baseline, left=left, mode=sampling.mode.after(verdict), repeats=repeats)
        if call.anchor and outcome.running:
            sampling.background[call.id] = call.anchor.number
        if call.anchor and not self._writer.close(call.anchor, post, verdict):
            observations.gap(f"the verdict could not be recorded ({self._writer.failure})")
            findings = observations.listed_findings()
            verdict = verdict_of(findings)
        sampling.mode = sampling.mode.after(verdict)
        return Judgement(verdict, findings, post.changes, sampling.mode.panic)
