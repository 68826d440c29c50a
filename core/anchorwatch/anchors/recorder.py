"""Anchoring one session's actions: look before, look after, judge, record."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from anchorwatch.anchors import file_tools
from anchorwatch.anchors.anchoring import Anchoring
from anchorwatch.anchors.attribution import attribute_changes
from anchorwatch.anchors.baseline import Baseline, Gap
from anchorwatch.anchors.call_records import intent_of, pre_of
from anchorwatch.anchors.calls import Call
from anchorwatch.anchors.closing import MANY_CHANGES, Closing, Judgement
from anchorwatch.anchors.commands import Commands
from anchorwatch.anchors.conditions import Conditions, describe_move
from anchorwatch.anchors.loops import Loops
from anchorwatch.anchors.loss_watch import LossWatch
from anchorwatch.anchors.observations import Observations
from anchorwatch.anchors.protection.forecast import Forecast, forecast
from anchorwatch.anchors.record_writer import RecordWriter
from anchorwatch.anchors.unexplained_changes import UnexplainedChanges
from anchorwatch.anchors.verdicts import verdict_of
from anchorwatch.anchors.wiped_store import WipedStore
from anchorwatch.model.actions import Action, ActionKind, Outcome
from anchorwatch.model.clock import NEVER, Deadline
from anchorwatch.model.errors import BadRequest, StoreError
from anchorwatch.model.event_data import EndData, JobData, NoticeData, PromptData
from anchorwatch.model.records import Finding, FindingKind, Verdict
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line, plural
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.shell.parsing import Command
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.observer import OUT_OF_TIME, Observer
from anchorwatch.workspace.process_scope import ProcessScope
from anchorwatch.workspace.processes import identify

MOST_OPEN_CALLS = 256
_SLICE_SECONDS = 0.3
_STILL_JUDGING = "its changes were too many to judge in time; the verdict follows"
_OWN_LOOK = Action("turn-end", ActionKind.READ, detail="the last look of the turn")


class Recorder:
    def __init__(
        self,
        log: SessionLog,
        observer: Observer,
        scope: ProcessScope,
        was_running: bool,
        tell: Callable[[list[str]], None],
        env: Mapping[str, str] | None = None,
    ) -> None:
        """`tell` takes the lines that the agent should hear. `env` is the host's."""
        self.log, self._observer, self.env = log, observer, env
        self.news: list[str] = []
        """What the operator should hear at the host."""
        self.late_judgements: list[Judgement] = []
        self._closing: list[Closing] = []
        self.calls: dict[str, Call] = {}
        self._mutex = threading.RLock()
        self._writer = RecordWriter(log)
        with self._writer.locked(Deadline(60)):
            self._writer.catch_up((), "anchorwatch was restarted before the call's answer came")
        summary = log.summary()
        self._baseline = Baseline(log, observer, summary.head)
        self._baseline.persons_turn = summary.phase == "idle" and summary.turns > 0
        self._baseline.blind = "it was restarted" if was_running else ""
        self._losses = LossWatch(self._baseline)
        self._commands = Commands(self._baseline, scope)
        self._anchoring = Anchoring(self._baseline, self._writer, summary, tell, self.news.append)
        self._wipe = WipedStore(log, observer)
        self._has_acted = False
        self._conditions = Conditions(observer, self._writer, self.news.append)
        with self._writer.locked(Deadline(observer.last_settings.deadline)):
            self._conditions.record_uncovered()

    @property
    def is_in_panic(self) -> bool:
        return self._anchoring.sampling.mode.panic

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
            self._look(None, self._anchoring.carried, deadline, closing=False)
            self._baseline.advance()

        self._losses.await_first_look(call)
        with self._locked() as deadline:
            return forecast(call, self._baseline, self._losses.scenes, look, is_allowed, deadline)

    def pre(self, call_id: str, action: Action, agent: str | None, cwd: str | None, denied: bool = False) -> int | None:
        deadline = Deadline(self._observer.last_settings.deadline)
        call = Call.of(self._observer.root, call_id, action, agent, cwd, self.env)
        call.was_denied, action = denied, call.action
        self._losses.await_first_look(call)
        if call_id in self.calls or len(self.calls) >= MOST_OPEN_CALLS:
            self.abandon([call_id if call_id in self.calls else next(iter(self.calls))])
        with self._locked():
            call.sampled = self._anchoring.sampling.step(action, self._observer.last_settings)
            if action.kind is ActionKind.READ:
                self._baseline.note_reads(call.paths, action.lines)
            if call.sampled or action.kind is not ActionKind.READ:
                self._begin(call, self._at_least_a_moment(deadline))
            self.calls[call_id] = call
            return call.anchor.number if call.anchor else None

    def post(self, call_id: str, outcome: Outcome) -> Judgement:
        with self._locked() as deadline:
            if (call := self.calls.get(call_id)) is None:
                raise BadRequest(f"No call {one_line(call_id)!r} is open in this session: a post needs its pre.")
            closing = Closing(call, outcome)
            try:
                if call.started_ns:
                    self._examine(closing, deadline)
            finally:
                del self.calls[call_id]
            if closing.is_quick:
                return self._anchoring.close(call, outcome, closing.left)
            self._closing.append(closing)
            threading.Thread(target=self._finish, args=(closing,), name="anchorwatch-judge", daemon=True).start()
        closing.done.wait(self._at_least_a_moment(deadline).remaining)
        return closing.judgement or self._answer_without_verdict(closing)

    def abandon(self, call_ids: list[str]) -> None:
        """Settle from the disk calls whose answer will never come."""
        for call_id in call_ids:
            self.post(call_id, Outcome("interrupted"))

    def wait_for_verdicts(self, deadline: Deadline) -> None:
        for closing in list(self._closing):
            closing.done.wait(min(deadline.remaining, threading.TIMEOUT_MAX))

    def prompt(self, text: str, data: PromptData) -> None:
        with self._locked() as deadline:
            self._baseline.persons_turn |= not self._has_acted and not self._baseline.blind
            if self._baseline.persons_turn:
                self._look_between(deadline)
            self._baseline.persons_turn = False
            self._anchoring.loops = Loops()
            self._losses.person_spoke(text)
            self._writer.record(EventKind.PROMPT, text, data=data)

    def checkpoint(self, *, whole_session: bool = False) -> None:
        """Account for everything up to now, since no further action may come to carry it."""
        self.abandon([each.id for each in list(self.calls.values()) if whole_session or each.agent is None])
        self.wait_for_verdicts(NEVER if whole_session else Deadline(self._observer.last_settings.deadline))
        with self._locked() as deadline:
            self._look_between(deadline)
            self._anchoring.record_blind_stretch()
            if verdict_of(self._anchoring.carried.findings) is not Verdict.OK:
                self._anchoring.anchor_without_a_call(_OWN_LOOK)

    def look_now(self) -> None:
        """Bring the record of changes up to date, for a verification that is about to read it."""
        self.wait_for_verdicts(NEVER)
        with self._locked() as deadline:
            self._look_between(deadline)

    def hand_to_person(self, message: str, data: EndData) -> None:
        """Record the end of a turn."""
        with self._locked():
            self._baseline.persons_turn = True
            self._writer.record(EventKind.TURN_END, message, data=data)

    def job_ended(self, call_id: str) -> None:
        with self._locked():
            for job in self._baseline.jobs:
                job.ended |= job.call == call_id
            if (anchor := self._anchoring.sampling.background.pop(call_id, None)) is not None:
                self._writer.record(EventKind.JOB_ENDED, f"The command of #{anchor} ended", data=JobData(anchor))

    def gap(self, reason: str) -> None:
        with self._locked():
            self._baseline.blind = one_line(mask(reason))
            self._writer.record(EventKind.GAP, reason)

    def record(self, kind: EventKind, text: str = "", **fields: Any) -> None:
        with self._locked():
            self._writer.record(kind, text, **fields)

    def close(self) -> None:
        if self._wipe.has_happened:  # Hooks find us through the store, so no answer can come any more.
            self.abandon(list(self.calls))
        self.wait_for_verdicts(NEVER)
        self._wipe.close()
        if any(call.is_free_ranging for call in list(self.calls.values())):
            # It alone says what the files were before this unanswered command.
            self._observer.kept.cache_is_frozen = True
        self._observer.unsubscribe(self._baseline.pending)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[Deadline]:
        with self._mutex:
            deadline = Deadline(self._observer.last_settings.deadline)
            was_wiped = self._wipe.has_happened and self._make_store_anew()
            with self._writer.locked(deadline):
                if was_wiped:
                    self._reopen_anchors()
                self._conditions.record_news()
                unjudged = (*self.calls.values(), *(each.call for each in self._closing))
                running = [call.anchor.number for call in unjudged if call.anchor]
                for event in self._writer.catch_up(running, "its record could not be written whole"):
                    if event.kind != EventKind.OUTSIDE:
                        self._baseline.accept(event)
                    self._anchoring.carried.told += [event.tell] if event.tell else []
                yield deadline
                if not (self.calls or self._closing or self._anchoring.carried.changes or self._anchoring.unrecorded):
                    self._observer.mark_recorded(self._baseline.pending)

    def _at_least_a_moment(self, deadline: Deadline) -> Deadline:
        return Deadline(max(deadline.remaining, min(_SLICE_SECONDS, self._observer.last_settings.deadline)))

    def _make_store_anew(self) -> bool:
        with contextlib.suppress(OSError, StoreError):
            self._wipe.recover()
            self._writer.start_over()
            return True
        return False

    def _reopen_anchors(self) -> None:
        text = "The store was deleted, with every record in it. This session's record begins again here."
        self._writer.record(EventKind.GAP, text)
        self.news.append(f"anchorwatch: {text}")
        for call in self.calls.values():
            if call.anchor and call.is_free_ranging and not call.is_read_only:
                call.observations.find(self._wipe.finding(call.anchor.number - 1))
            if call.anchor:
                call.anchor = self._writer.open(
                    intent_of(call, self._anchoring.sampling.steps), pre_of(call, self._baseline)
                )

    def _look(
        self, call: Call | None, observations: Observations, deadline: Deadline, closing: bool
    ) -> tuple[UnexplainedChanges, Gap | None]:
        if place := self._observer.location.moved_to():
            return UnexplainedChanges(self._baseline, observations), Gap(describe_move(place), concerns_file_tools=True)
        running, behind = list(self.calls.values()), [each for each in self._closing if each.awaits_look]
        owed = call is None or self._anchoring.sampling.owes_sweep(call, closing, self._observer.last_settings)
        idle = not behind and not any(each.is_free_ranging for each in running)
        declaring = [path for each in (*running, call) if each for path in each.paths if each.declares(path)]
        gap = self._baseline.look(declaring, owed or bool(behind), idle, deadline)
        running += [each.call for each in behind]
        unexplained = attribute_changes(self._baseline, running, observations, call if closing else None)
        if not self._baseline.awaits_copies and not (gap and gap.can_be_finished):
            for each in behind:
                each.awaits_look = False
                self._account_for(each)
        return unexplained, gap

    def _look_between(self, deadline: Deadline) -> None:
        """Look with no action to anchor. The changes go on record now; the findings wait for the next anchor."""
        head = self._baseline.head
        self._look(None, self._anchoring.carried, deadline, closing=False)
        self._baseline.advance()
        changes = self._anchoring.carried.changes
        if verdict_of(self._anchoring.carried.findings) is Verdict.OK and (changes or head != self._baseline.head):
            names = ", ".join(change.path for change in changes[:3]) + ", …" * (len(changes) > 3)
            text = f"{plural(len(changes), 'file')} changed between actions: {names}" if changes else "HEAD moved"
            self._writer.record(EventKind.OUTSIDE, text, changes=changes, head=self._baseline.head)
            self._anchoring.carried.changes = []

    def _begin(self, call: Call, deadline: Deadline) -> None:
        self._observer.kept.replace_purged_copies()
        _, gap = self._look(call, self._anchoring.carried, deadline, closing=False)
        if gap and (call.is_free_ranging or gap.concerns_file_tools):
            call.observations.gap(gap.reason)
        if call.action.kind is ActionKind.FILES:
            file_tools.predict(call, self._baseline)
        elif call.is_free_ranging:
            self._commands.before(call, self.calls.values())
        if call.deed and call.is_free_ranging:
            self._wipe.guard(call.deed, Deadline(deadline.remaining / 2))
        if call.is_free_ranging or call.action.kind is ActionKind.FILES:
            self._losses.before(call, deadline)
        self._baseline.advance()
        self._has_acted = True
        if call.agent is None:  # Hosts start turns without a person too, all night long.
            self._baseline.persons_turn = False
        if call.sampled:
            self._anchoring.open(call)
        call.started_ns = time.time_ns()

    def _examine(self, closing: Closing, deadline: Deadline) -> None:
        """All that must be looked at before the next action can run, and as much more as there is time for."""
        call, outcome, ended_ns = closing.call, closing.outcome, time.time_ns()
        observations = call.observations if call.sampled else self._anchoring.carried
        file_tools.follow_new_spellings(call, self._baseline)
        unexplained, gap = self._look(call, observations, deadline, closing=True)
        call.ended_ns = ended_ns
        closing.awaits_look = call.is_free_ranging and (gap.can_be_finished if gap else self._baseline.awaits_copies)
        if gap and not closing.awaits_look and (call.is_free_ranging or gap.concerns_file_tools):
            call.observations.gap(gap.reason)
            closing.all_seen = False
        if self._observer.location.moved_to():
            return
        if call.is_free_ranging:
            overlapping = any(each.is_free_ranging and each is not call for each in self.calls.values())
            closing.left = self._commands.ended(call, outcome, overlapping, deadline)
            closing.awaits_copies = self._losses.ended(call, outcome)
            self._account_for(closing)
        elif call.action.kind is ActionKind.FILES:
            changes = file_tools.conclude(call, outcome, unexplained, self._baseline, list(self.calls.values()))
            closing.judging = self._losses.after(call, outcome, changes)
        self._baseline.advance()

    def _account_for(self, closing: Closing) -> None:
        """Once nothing is awaited any more."""
        if not (closing.awaits_look or closing.awaits_copies):
            changes = self._commands.account_for(closing.call, closing.outcome, closing.left, closing.all_seen)
            closing.judging = self._losses.after(closing.call, closing.outcome, changes)

    def _finish(self, closing: Closing) -> None:
        """In a thread of its own, and mostly without the lock, so that the agent need not wait for it."""
        call = closing.call
        try:
            self._catch_up_with(closing)
            if judging := closing.judging:
                self._losses.report(call, judging, judging.findings())
            with contextlib.suppress(OSError):  # Closing the anchor tries again, and reports it.
                if len(changes := call.observations.changes) >= MANY_CHANGES:
                    self.log.contents.secure(state.hash for each in changes for state in (each.before, each.after))
        except Exception as error:  # Our own fault must not pass for an OK, nor leave the anchor open.
            call.observations.gap(f"its changes could not be judged: {error!r}")
        try:
            with self._locked():
                self._closing.remove(closing)
                closing.judgement = self._anchoring.close(call, closing.outcome, closing.left)
                if closing.is_late:
                    self.late_judgements.append(closing.judgement)
        finally:
            closing.done.set()

    def _catch_up_with(self, closing: Closing) -> None:
        if closing.awaits_copies:
            self._losses.copy_held(closing.call)
            with self._locked():
                closing.awaits_copies = False
                self._account_for(closing)
        while closing.awaits_look:
            time.sleep(0.001)  # Python's locks are not fair; this lets a waiting anchor in.
            if place := self._observer.location.moved_to():
                raise BadRequest(describe_move(place))
            is_swept = self._observer.sweep(Deadline(_SLICE_SECONDS)) != OUT_OF_TIME
            if is_swept and self._observer.kept.release_changes(Deadline(_SLICE_SECONDS)):
                with self._locked():
                    self._look(None, self._anchoring.carried, Deadline(_SLICE_SECONDS * 3), closing=False)
        with self._mutex:  # Another thread's look may be accounting for it still.
            return

    def _answer_without_verdict(self, closing: Closing) -> Judgement:
        closing.is_late = True
        if anchor := closing.call.anchor:
            data = NoticeData(judging=anchor.number, server=identify(os.getpid()))
            # Not through the writer: the judging thread may have that for a long while.
            with contextlib.suppress(OSError, StoreError), self.log.lock(self._observer.last_settings.deadline):
                if closing.judgement is None:
                    self.log.record(EventKind.NOTICE, f"#{anchor.number}: {_STILL_JUDGING}", data=data)
        verdict = Verdict.UNCHECKED if closing.call.sampled else None
        return closing.judgement or Judgement(
            verdict, (Finding(FindingKind.GAP, _STILL_JUDGING),), (), self.is_in_panic
        )
