"""One session that this process follows: what each event does to it."""

import contextlib
import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any

import msgspec

from anchorwatch.anchors.recorder import Recorder
from anchorwatch.ledger import Claim, Round
from anchorwatch.ledger.claims.checking import check_claims
from anchorwatch.ledger.claims.contradictions import describe_claim, objection_to
from anchorwatch.ledger.tools import answer_tool
from anchorwatch.ledger.verifying.starting_files import remember_start
from anchorwatch.ledger.verifying.verifiers import Verifier
from anchorwatch.model import prompts
from anchorwatch.model.actions import ActionKind, Outcome
from anchorwatch.model.errors import StoreError
from anchorwatch.model.event_data import ContradictionData, EndData, PromptData, WaitData, WithdrawalData
from anchorwatch.model.evidence import CheckedClaim
from anchorwatch.model.questions import question_in
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import for_you, one_line
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session import events
from anchorwatch.session.conversation import Conversation
from anchorwatch.session.epochs import Begun, begin_epoch, open_first_epoch, record_reply
from anchorwatch.session.events import HostEvent, Response, Wait
from anchorwatch.session.gate import STOPPED, Gate, Ruling
from anchorwatch.session.liveness import Liveness
from anchorwatch.session.opening import Opened, find_owner, is_started_by_an_agent, launch_fields
from anchorwatch.session.outbox import Outbox
from anchorwatch.session.rounds import not_recorded, run_round
from anchorwatch.session.turn_end import MAX_HELD, Review, review_turn
from anchorwatch.store.spare import write_problem
from anchorwatch.store.spending import record_hosts_total, record_usage
from anchorwatch.workspace.observer import Observer
from anchorwatch.workspace.process_scope import ProcessScope

_RESPONSES_KEPT = 32


class Supervised:
    def __init__(
        self, opened: Opened, observer: Observer, start: events.Start, on_stoppage: Callable[[str], None]
    ) -> None:
        log, scope = opened.log, start.scope or ProcessScope(opened.owner.pid)
        self.log, self.owner, self.outbox = log, opened.owner, Outbox()
        env = dict(os.environ) if start.pid is None and not start.env else start.env
        self.recorder = Recorder(log, observer, scope, opened.was_running, self.outbox.findings.extend, env)
        self._liveness, self._last_event_at = Liveness(scope, observer), time.monotonic()
        self._on_stoppage, self._stoppage = on_stoppage, ""
        self._is_waiting = False
        self._is_an_agents = is_started_by_an_agent(log, opened.owner)
        self._observer, self._env = observer, env
        self.gate = Gate(self.recorder, observer, start.env)
        self._conversation = Conversation(log)
        self._mutex = threading.Lock()
        self._responses: OrderedDict[str, Response[Any]] = OrderedDict()
        self._times_held = log.summary().times_held
        self._missed_a_call = self._knows_start = False
        self._remember_start()

    def handle(self, event: HostEvent[Any], wait: Wait) -> Response[Any]:
        if isinstance(event, events.Spoke):
            self._conversation.hear(event.words)
            return Response(None)
        if isinstance(event, events.TurnEnd | events.End):
            self._conversation.flush()
        is_new = event.id not in self._responses
        while self.recorder.late_judgements:
            self.gate.pause_if_due(self.recorder.late_judgements.pop(0))
        ruling = self.gate.rule(event, wait) if is_new and isinstance(event, events.BeforeCall) else Ruling()
        with self._mutex:
            if isinstance(event, events.Missed):
                self._missed(event)
                return Response(None)
            if event.id in self._responses:
                return self._responses[event.id]
            self._remember_start()
            if isinstance(event, events.TurnEnd):
                response: Response[Any] = self._end_turn(event, wait)
            else:
                response = self._respond(event, wait, ruling)
            self._last_event_at = time.monotonic()
            if warning := self._warning(event):
                response = replace(response, warning=warning)
            self._responses[event.id] = response
            if len(self._responses) > _RESPONSES_KEPT:
                self._responses.popitem(last=False)
            return response

    def look_for_life(self) -> None:
        """Called in the background, for what no event reports."""
        if not (self._is_waiting or self._liveness.is_due(self._last_event_at)):
            return
        self._is_waiting = False  # Before the reading, so that a wait which begins meanwhile is not forgotten.
        summary = self.log.store.published(self.log.dir.name) or self.log.summary()
        if summary.phase == "waiting":
            self._is_waiting = True
        if summary.phase == "waiting" and summary.open and self._liveness.has_started_a_command():
            self.handle(events.Answered(session=self.log.id), Wait())
        elif summary.phase == "working" and self._liveness.shows_work(summary):
            self.log.note_work()
        elif summary.phase != "working":
            self._liveness.rest()

    def close(self) -> None:
        self.gate.close()
        self._conversation.close()
        self._liveness.rest()
        self.recorder.close()
        with contextlib.suppress(OSError, StoreError):  # The journal then stays, and the records are safe in it.
            self.log.journal.flush()

    def _warning(self, event: HostEvent[Any]) -> str | None:
        """For the person at the host: lost work, what has no copy, and that recording has stopped."""
        if not isinstance(event, events.BeforeCall | events.AfterCall | events.Prompt | events.TurnEnd):
            return None
        news = self.recorder.news
        lines = [self._stoppage_warning(event), *(news.pop(0) for _ in range(len(news)))]
        return for_you("\n".join(filter(None, lines))) or None

    def _stoppage_warning(self, event: HostEvent[Any]) -> str:
        """Said when recording stops, then at each prompt and stop."""
        earlier = self._stoppage
        self._stoppage = write_problem(self.log.dir) if self.recorder.store_failure else ""
        if self._stoppage != earlier:
            self._on_stoppage(self._stoppage)
        is_due = not earlier or isinstance(event, events.Prompt | events.TurnEnd)
        return f"anchorwatch is not recording: {self._stoppage}." if self._stoppage and is_due else ""

    def _respond(self, event: HostEvent[Any], wait: Wait, ruling: Ruling) -> Response[Any]:
        result: Any
        if isinstance(event, events.BeforeCall):
            self._missed_a_call = False
            result = self.recorder.pre(event.call, event.action, event.agent, event.cwd, ruling.decision == "deny")
            if result is not None:
                self._conversation.delegations.note(result, event.action)
        else:
            result = self._apply(event, wait)
        stop = ruling.stop
        if isinstance(event, events.AfterCall):
            self.gate.pause_if_due(result)
            stop = STOPPED if self.gate.is_stopping else None
        if not stop:
            self._collect_messages(event)
        context = None if stop else self.outbox.take(event.agent, event.room)
        return Response(result, decision=ruling.decision, reason=ruling.reason, stop=stop, context=context)

    def _collect_messages(self, event: HostEvent[Any]) -> bool:
        """Put what the operator has said into the outbox, if this answer can carry it to the main agent."""
        messages = self.gate.take_messages() if event.room != 0 and event.agent is None else []
        for text in reversed(messages):
            self.outbox.add(None, text, first=True)
        return bool(messages)

    def _apply(self, event: HostEvent[Any], wait: Wait) -> Any:
        recorder = self.recorder
        match event:
            case events.AfterCall():
                self._note_todos(event)
                return recorder.post(event.call, event.outcome)
            case events.Verify():
                return self._verify(event.claim, event.verifier, wait)
            case events.LedgerTool(verifier=verifier):
                return answer_tool(
                    self.log, event.name, event.arguments, lambda each: self._verify(each, verifier, wait)
                )
            case events.Compacted():
                return self._begin_epoch(event)
            case events.Prompt():
                self._prompt(event.text, event.key)
            case events.Withdrawn():
                self._withdraw(event.keys)
            case events.JobEnded():
                recorder.job_ended(event.call)
            case events.Waiting():
                self._liveness.begin_wait()
                recorder.record(EventKind.WAITING, event.reason, data=WaitData(self._call_that_waits(event)))
                self._is_waiting = True
            case events.Answered() if self.log.summary().phase == "waiting":
                recorder.record(EventKind.ANSWERED, "The question was answered")
            case events.Failed(failure=failure):
                failure = msgspec.structs.replace(failure, cause=one_line(mask(failure.cause), 400))
                recorder.record(EventKind.FAILED, failure.cause, data=failure)
            case events.WasInterrupted():
                recorder.hand_to_person("", EndData(interrupted=True, by_person=True))
            case events.FirstEpoch():
                open_first_epoch(self.log, event.mode, agent=event.agent)
            case events.Replied():
                record_reply(self.log, event.reply, agent=event.agent, reasoning=event.reasoning)
            case events.Used():
                self._count_usage(event)
            case events.Configured():
                self._configure(event)
            case events.Notice():
                recorder.record(EventKind.NOTICE, event.text, agent=event.agent)
            case events.Gap(lost_events=True):
                recorder.gap(event.reason)
            case events.Gap():
                recorder.record(EventKind.GAP, event.reason, agent=event.agent)
            case events.End():
                self._end(event)
        return None

    def _note_todos(self, event: events.AfterCall) -> None:
        call = self.recorder.calls.get(event.call)
        if call and event.outcome.status == "ok" and (change := event.outcome.todos or call.action.todos):
            self._conversation.plan(change, call.agent)

    def _call_that_waits(self, event: events.Waiting) -> str:
        """Empty unless it is clear which: the wrong command beside a request for permission would mislead."""
        if event.command or event.tool is None:
            return one_line(mask(event.command))
        calls = [each for each in list(self.recorder.calls.values()) if event.tool in ("", each.action.tool)]
        calls = [each for each in calls if each.action.kind is not ActionKind.WRAPPER] or calls
        if len(calls) != 1:
            return ""
        return one_line(mask(calls[0].action.command or f"{calls[0].action.tool} {calls[0].summary}"))

    def _prompt(self, text: str, key: str = "") -> None:
        # A person's interrupt may send no event. But what a missed call changed must not pass for theirs.
        is_calling = any(call.agent is None for call in self.recorder.calls.values())
        with contextlib.suppress(StoreError):
            if self.log.summary().phase in ("working", "waiting") and not (self._missed_a_call or is_calling):
                self.recorder.hand_to_person("", EndData(interrupted=True, by_person=True))
        self.recorder.prompt(text, PromptData(key, self._is_an_agents))
        self.gate.begin_turn()
        self._times_held = 0

    def _withdraw(self, keys: Collection[str]) -> None:
        with contextlib.suppress(StoreError):
            standing = prompts.standing(self.log.timeline.events(*prompts.KINDS))
            if taken := {key: each.text for each in standing if (key := PromptData.of(each).key) in keys}:
                text = f"No longer counts as a request: {one_line('; '.join(taken.values()), 300)}"
                self.recorder.record(EventKind.WITHDRAWN, text, data=WithdrawalData(tuple(taken)))

    def _end_turn(self, event: events.TurnEnd, wait: Wait) -> Response[list[CheckedClaim]]:
        self.recorder.checkpoint()
        if self.gate.is_stopping:
            self.recorder.hand_to_person(event.message or "", EndData(event.interrupted, by_person=True))
            return Response([])
        if event.interrupted:
            self.recorder.hand_to_person(event.message or "", EndData(interrupted=True, by_person=event.by_person))
            return Response([])

        def verify(claim: Claim) -> Round:
            return self._verify(claim, event.verifier, wait)

        may_hold, review = self._times_held < MAX_HELD, Review()
        with contextlib.suppress(StoreError), self._recording("The turn's claim"):
            review = review_turn(self.log, event.message, verify if may_hold else None)
        claims, send_back = self._check_claims(event.message or ""), None
        contradiction = objection_to(claims) if self._observer.last_settings.feedback else None
        if may_hold and (review.objection or contradiction or (self.outbox.findings and self.recorder.is_in_panic)):
            self.outbox.add(None, "\n\n".join(filter(None, (contradiction, review.objection))))
            send_back = self.outbox.take(None, event.room)
        is_held = bool(send_back) or review.was_rejected
        self._times_held += is_held
        if self._collect_messages(event):  # They came during the agent's last step, and must not wait for a prompt.
            self.outbox.add(None, send_back)
            send_back = self.outbox.take(None, event.room)
        question = "" if send_back else question_in(mask(event.message or ""))
        self.recorder.hand_to_person(
            event.message or "", EndData(held=is_held, claims=tuple(claims), question=question)
        )
        return Response(claims, send_back=send_back)

    def _check_claims(self, message: str) -> list[CheckedClaim]:
        claims = []
        with contextlib.suppress(StoreError), self._recording("The turn's message"):
            claims = check_claims(lambda: self.log, message, self._observer.paths)
        for claim in claims:
            if claim.evidence == "contradicted":
                data = ContradictionData(claim)
                self.recorder.record(EventKind.CONTRADICTED, f"Contradicted: {describe_claim(claim)}", data=data)
        return claims

    def _end(self, event: events.End) -> None:
        self.recorder.checkpoint(whole_session=True)
        self.recorder.record(EventKind.ENDED, event.reason, data=EndData(by_person=event.by_person))

    def _missed(self, event: events.Missed) -> None:
        if event.reason:
            self.recorder.gap(event.reason)
        self._missed_a_call |= event.was in ("before-call", "after-call")
        if event.id in self._responses:  # It did arrive, only too late for its answer to be of use.
            return
        if event.was == "after-call" and event.call in self.recorder.calls:
            self.recorder.post(event.call, Outcome("interrupted"))
        elif event.was == "prompt":
            self._prompt(event.prompt)
        elif event.was == "turn-end":
            self._end_turn(events.TurnEnd(session=event.session, interrupted=True), Wait())
        elif event.was == "end":
            self._end(events.End(session=event.session))

    def _verify(self, claim: Claim, verifier: Verifier | None, wait: Wait) -> Round:
        self.recorder.look_now()
        wait.step_aside()
        self._mutex.release()  # It may take minutes, while subagents work on.
        try:
            return run_round(self.log, claim, verifier=verifier, env=self._env, cancel=wait.cancel)
        except StoreError as error:
            self.recorder.record(EventKind.GAP, str(error))
            raise
        finally:
            self._mutex.acquire()

    def _begin_epoch(self, event: events.Compacted) -> Begun:
        with self._recording("A new epoch"):
            begun = begin_epoch(
                self.log,
                event.summary,
                agent=event.agent,
                budget=event.budget,
                trigger=event.trigger,
                compaction=event.compaction,
                task=event.task,
                tokens_before=event.tokens_before,
                model=event.model,
                host_settings=event.host_settings,
                tail=event.tail,
                cwd=event.cwd,
            )
        if event.deliver_later:
            self.outbox.add(event.agent, begun.handoff, first=True)
        return begun

    def _count_usage(self, event: events.Used) -> None:
        with contextlib.suppress(OSError, StoreError):  # A store that fails is reported by the next action.
            for usage in event.answers:
                record_usage(self.log, usage)
            if event.total_cost:
                record_hosts_total(self.log, event.total_cost)

    def _configure(self, event: events.Configured) -> None:
        info = self.log.info
        launch, epoch = info.launch | launch_fields(event.launch), event.epoch or info.epoch
        if event.launch.folder not in ("", info.workspace) and self.log.summary().night:
            launch["folder"] = info.workspace  # It is the tree that the run will call verified.
            self.outbox.add(None, f"This run checks only {info.workspace}. Go back there, and bring your work along.")
        self.owner = find_owner(event.pid) if event.pid else self.owner
        if (launch, epoch) != (info.launch, info.epoch) or event.pid:
            self.log.update_info(launch=launch, epoch=epoch, owner=self.owner)

    def _remember_start(self) -> None:
        if not self._knows_start and self._observer.wait_until_ready(0):
            with contextlib.suppress(OSError):
                remember_start(self.log, self._observer)
                self._knows_start = True

    @contextlib.contextmanager
    def _recording(self, what: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            failure = not_recorded(what, error)
            self.recorder.record(EventKind.GAP, str(failure))
            raise failure from error
