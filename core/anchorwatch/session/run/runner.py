"""The loop of a night: handing items to its lanes, keeping its limits, and ending it."""

import contextlib
import os
from collections.abc import Callable, Sequence
from concurrent import futures
from functools import partial

from msgspec.structs import replace

from anchorwatch.model.clock import Deadline
from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.model.text import one_line, plural
from anchorwatch.session.awake import kept_awake
from anchorwatch.session.run import course, nights, prompts
from anchorwatch.session.run.allowance import Clock, Ending, Over, spent_by
from anchorwatch.session.run.context import Context
from anchorwatch.session.run.contract import Assessor, Headless
from anchorwatch.session.run.nights import Attempts, Night
from anchorwatch.session.run.outcome import Result, item_outcomes, leading_session
from anchorwatch.session.run.places import branch, worktrees
from anchorwatch.session.run.requests import Requests
from anchorwatch.session.run.worker import Worker, mark_verified
from anchorwatch.store.sessions import Store
from anchorwatch.workspace.processes import identify

MOST_JOBS = 16
_FINAL_ITEM = "The checks pass on the finished work"
_LOOK_EVERY_SECONDS, _SAVE_EVERY_SECONDS = 0.2, 10
_STOPPED = Ending("stopped", "you stopped it")


class Runner:
    def __init__(
        self,
        store: Store,
        night: Night,
        host: Headless,
        words: Sequence[str],
        assessor: Assessor,
        say: Callable[[str], None],
        clock: Clock | None = None,
    ) -> None:
        """`words` are the night's own, unmasked."""
        self._store, self._night, self._requests = store, night, Requests(store, night.id)
        self._context = Context(store, night, host, words, assessor, say, clock or Clock())
        self._workers = [Worker(self._context, number) for number in range(len(night.lanes))]
        self._busy: dict[int, tuple[str, futures.Future[None]]] = {}
        """By lane, its item and the work on it."""
        self._pool = futures.ThreadPoolExecutor(MOST_JOBS)

    def stop(self) -> None:
        """Safe to call from a signal handler or another thread."""
        self._context.end_with(_STOPPED)

    def run(self) -> Result:
        """Raises BadRequest, having started nothing, if another run has the night or its session."""
        night, context = self._night, self._context
        with kept_awake(), contextlib.ExitStack() as last_look, context.locks:
            context.locks.enter_context(nights.exclusively(self._store.run_dir(night.id), "this session"))
            for log in filter(None, (self._store.find(lane.session) for lane in night.lanes if lane.session)):
                context.take_session(log)
            self._requests.take_stop()
            self._guarded(self._begin)
            while not context.ending:
                self._keep_lanes_busy()
                last_look.enter_context(self._requests.lock.held())
                if self._take_answers():
                    last_look.close()
                else:
                    context.end_with(self._how_it_ended())
            self._keep_lanes_busy()
            self._pool.shutdown()
            return self._conclude()

    def _begin(self) -> None:
        night = self._night
        if night.origin:
            branch.take_the_branch(night)
        night.process, night.outcome, night.is_discarded = identify(os.getpid()), "", False
        self._context.save()
        mark_verified(self._store, night, in_workspace=not night.origin)
        for number, worker in enumerate(self._workers):
            self._start(number, "", worker.recover)

    def _keep_lanes_busy(self) -> None:
        """Until none has anything left to do. Limits are kept here, so that they also cut short a turn or a round."""
        context, next_save = self._context, Deadline(_SAVE_EVERY_SECONDS)
        while True:
            for number, (_, work) in list(self._busy.items()):
                if work.done():
                    del self._busy[number]
                    work.result()
            if not context.ending:
                self._guarded(self._hand_out)
            if not self._busy:
                return
            futures.wait([work for _, work in self._busy.values()], _LOOK_EVERY_SECONDS, futures.FIRST_COMPLETED)
            if next_save.passed:
                next_save = Deadline(_SAVE_EVERY_SECONDS)
                self._guarded(context.save)

    def _hand_out(self) -> None:
        night, context = self._night, self._context
        if self._requests.take_stop():
            raise Over(*_STOPPED)
        night.jobs = self._requests.take_jobs() or night.jobs
        self._take_answers()
        if self._busy:
            context.check_limits()
        plan = context.plan.read()
        for number in range(max(night.jobs, len(night.lanes))):
            under_way = [item for item, _ in self._busy.values()]
            if number not in self._busy and (item := course.next_item(night, plan, number, under_way)):
                while number >= len(night.lanes):
                    night.lanes.append(worktrees.new_lane(night))
                    self._workers.append(Worker(context, len(self._workers)))
                self._start(number, item.id, partial(self._workers[number].work_on, item))
        if not (self._busy or context.has_proved) and all(each.verified_by for each in night.items.values()):
            self._start(0, "", self._prove_finished_work)

    def _start(self, lane: int, item: str, work: Callable[[], None]) -> None:
        self._busy[lane] = item, self._pool.submit(self._guarded, work)

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Over as over:
            self._context.end_with(over.ending)
        except (AnchorwatchError, OSError) as error:
            self._context.end_with(Ending("failed", str(error)))
        except BaseException:
            self._context.halt.set()  # The other lanes' hosts must not be left at work.
            raise

    def _prove_finished_work(self) -> None:
        """For a night that is continued with nothing left to do. The files or the checks may have changed."""
        failures = self._workers[0].place.failures()
        self._context.check_limits()
        self._context.has_proved = not failures
        if failures:
            with self._context.mutex:
                item = self._context.plan.add(_FINAL_ITEM)
                self._night.items[item.id] = Attempts(news=prompts.failures(failures))
                self._context.save()

    def _take_answers(self) -> bool:
        busy = {item for item, _ in self._busy.values()}
        answers = {item: self._requests.answer_to(item) for item in self._night.questions if item not in busy}
        for item, answer in answers.items():
            if answer:
                attempts = self._night.items[item]
                attempts.answers = [*attempts.answers, prompts.answered(attempts.question, answer)]
                attempts.question, attempts.reason, attempts.is_set_aside, attempts.fruitless = "", "", False, 0
                self._context.save()
                self._requests.forget_answer(item)
                self._context.say(f"Item {item} has its answer.")
        return any(answers.values())

    def _how_it_ended(self) -> Ending:
        night = self._night
        if blocked := [each for each in night.items.values() if each.is_set_aside]:
            reasons = [f"{plural(len(night.questions), 'question')} for you"] if night.questions else []
            if others := [each for each in blocked if not each.question]:
                reasons.append(f"{plural(len(others), 'item')} set aside; last {others[-1].reason}")
            return Ending("no-progress", "; ".join(reasons))
        if not all(each.verified_by for each in night.items.values()):
            return Ending("failed", "the items that are left wait for each other")
        reason = "every item is verified, and the checks pass on the final tree"
        reason = reason if night.tried else "every item is reviewed, and no tests were run"
        if left_out := sorted({path for each in night.items.values() for path in each.left_out}):
            reason += f"; left uncommitted: {one_line(', '.join(left_out))}"
        if night.commit_problem:
            reason += f"; but it is not committed: {night.commit_problem}"
        return Ending("verified", reason)

    def _conclude(self) -> Result:
        night, context, items = self._night, self._context, []
        assert context.ending is not None
        outcome, reason = context.ending
        try:
            if night.origin:
                branch.hand_back_the_branch(night)
            night.outcome = outcome
        except (AnchorwatchError, OSError) as error:
            context.say(f"The worktree was not tidied: {error}")
        with contextlib.suppress(AnchorwatchError, OSError):  # The store itself may be why it failed.
            items, night.process = item_outcomes(night, context.plan.read()), None
            context.save()
            state = replace(night.state("over", f"Run {night.outcome_in_words or outcome}: {reason}"), outcome=outcome)
            for log in filter(None, (self._store.find(lane.session) for lane in night.lanes if lane.session)):
                nights.record_state(log, state)
        tokens, cost = spent_by(self._store, night)
        return Result(
            session=leading_session(night),
            outcome=outcome,
            reason=reason,
            rounds=night.rounds,
            restarts=night.restarts,
            tokens=tokens,
            cost=cost,
            left=[item.label for item in items if item.state != "verified"],
            branch=night.branch or None,
            items=items,
            question=next(iter(night.questions.values()), None),
        )
