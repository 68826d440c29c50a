"""One item in one lane: turns and rounds, until it is delivered or set aside."""

import contextlib
import os
import shlex

from anchorwatch.ledger import Claim, Plan, PlanItem, Round
from anchorwatch.ledger.rounds.records import MAX_CLAIM
from anchorwatch.ledger.verifying.review import open_flags
from anchorwatch.model.errors import StoreError
from anchorwatch.model.progress import REVIEWED
from anchorwatch.model.questions import question_in
from anchorwatch.model.text import one_line, plural
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session.rounds import overrule, run_round
from anchorwatch.session.run import course, nights, prompts
from anchorwatch.session.run.allowance import Over
from anchorwatch.session.run.context import Context
from anchorwatch.session.run.nights import Night
from anchorwatch.session.run.places.checkout import Checkout
from anchorwatch.session.run.places.place import Delivered, Place, Refused
from anchorwatch.session.run.places.worktree import Worktree
from anchorwatch.session.run.turns import Turns
from anchorwatch.store.sessions import SessionLog, Store

_LONGEST_SUMMARY = 6000


class Worker:
    def __init__(self, context: Context, number: int) -> None:
        self._context, self._night = context, context.night
        self._number, self._lane = number, context.night.lanes[number]
        self._turns = Turns(context, number)
        self.place: Place = Worktree(context, number, self._turns.say) if self._night.origin else Checkout(context)

    def recover(self) -> None:
        """From a kill."""
        self._turns.follow_earlier_host()
        if self._lane.is_clearing:
            self._clear(self._context.plan.find(self._lane.item))

    def work_on(self, item: PlanItem) -> None:
        attempts = self._night.items[item.id]
        if self._lane.item != item.id:
            self._begin(item)
        while not (attempts.verified_by or attempts.is_set_aside):
            self._context.check_limits()
            log = self._turns.log if attempts.awaits_round else None
            if log := log or self._take_turn(item):
                self._judge(item, log)
        if log := self._turns.log:
            nights.record_state(log, self._night.state("working", "Between items"))

    def _begin(self, item: PlanItem) -> None:
        attempts = self._night.items[item.id]
        if self._lane.item:
            self._clear(self._context.plan.find(self._lane.item))
        if attempts.merges and attempts.lane is None:  # The operator's changes to the tests are not the agent's.
            self._turns.leave_session("The run goes on in a new session")
        self.place.pick_up(item)
        attempts.awaits_round &= attempts.lane == self._number
        self._lane.item, self._lane.interruption, attempts.lane = item.id, "", self._number
        self._context.save()

    def _take_turn(self, item: PlanItem) -> SessionLog | None:
        """None if the item was set aside."""
        night, attempts = self._night, self._night.items[item.id]
        with self._context.mutex:
            step = course.next_step(night, item)
        if step == "set-aside":
            self._set_aside(item, attempts.reason)
            if night.set_aside_in_a_row >= course.MOST_SET_ASIDE_IN_A_ROW:
                raise Over("no-progress", f"several items in a row stayed blocked; last {attempts.reason}")
            return None
        if step == "fresh":
            self._turns.say("Nothing has improved for several turns. Trying a fresh session, with a handoff.")
        earlier, plan = course.latest_round(self._turns.log, item), self._context.plan.read()
        rejected = earlier if earlier and not earlier.progress else None

        def prompt(interruption: str) -> str:
            return prompts.work_on(night, plan, item, rejected, interruption)

        log = self._turns.work_until_it_stops(item.label, prompt, fresh=step == "fresh")
        message = _closing_message(log)
        attempts.summary, attempts.news = message[:_LONGEST_SUMMARY], ""
        if question := question_in(message):
            attempts.question = question
            self._set_aside(item, f"the agent asks: {question}")
            return None
        attempts.awaits_round = True
        self._context.save()
        return log

    def _judge(self, item: PlanItem, log: SessionLog) -> None:
        night = self._night
        entry = self._agents_own_round(item, log) or self._verify(item, log)
        if not entry.progress:
            self._count_rejection(item, entry)
        elif untold := [flag for flag in open_flags(log) if flag not in night.told_flags]:
            night.told_flags += untold
            self._turns.say(f"Sending it back over {plural(len(untold), 'weakened test')}.")
            night.items[item.id].news, night.items[item.id].awaits_round = prompts.mend_tests(untold), False
        elif flags := open_flags(log):
            accepting = f"anchorwatch verify {shlex.quote(log.id)} --accept-tests {max(flags.values())}"
            count = plural(len(flags), "test flag")
            self._set_aside(item, f"the checks pass, but {count} must be accepted: {accepting}")
        else:
            self._deliver(item, log, entry)

    def _agents_own_round(self, item: PlanItem, log: SessionLog) -> Round | None:
        """One from this turn, if no file has changed since it began."""
        entry = course.latest_round(log, item)
        if not (entry and entry.progress and entry.source != "run" and entry.started >= self._lane.turn_began):
            return None
        since = log.timeline.changes_after(entry.last_anchor)
        if entry.session != log.id or any(each.change.is_work for each in since):
            return None
        self._night.rounds += 1
        return entry

    def _verify(self, item: PlanItem, log: SessionLog) -> Round:
        self._turns.announce("verifying", f"Verifying {one_line(item.label, 80)}")
        claim = Claim(item.text, acceptance=item.details[:MAX_CLAIM], item=item.id, source="run")
        verifier = self._context.host.standalone_verifier(log.info)
        with self.place.checking():
            entry = run_round(log, claim, verifier=verifier, env=os.environ, cancel=self._context.halt)
        if entry.interrupted:
            self._context.check_limits()
        self._count_round(entry)
        return entry

    def _count_round(self, entry: Round) -> None:
        with self._context.mutex:
            self._night.rounds += 1
            started = (check.command for check in entry.checks if check.outcome != "not-started")
            self._night.tried = list(dict.fromkeys((*self._night.tried, *started)))
        passed = f"{REVIEWED}." if entry.is_only_reviewed else "verified."
        self._turns.say(f"Round {entry.round}: {passed if entry.progress else _why_rejected(entry)}")

    def _count_rejection(self, item: PlanItem, entry: Round, *, is_its_doing: bool = True) -> None:
        attempts = self._night.items[item.id]
        with self._context.mutex:
            attempts.awaits_round, attempts.reason = False, _why_rejected(entry)
            if is_its_doing:
                course.count_rejection(self._night, item, entry)
            self._context.save()

    def _deliver(self, item: PlanItem, log: SessionLog, entry: Round) -> None:
        context = self._context
        with context.delivering:
            context.check_limits()
            if self._night.commits:
                self._turns.announce("verifying", f"Checking the commit for {one_line(item.label, 80)}")
            try:
                delivered = self.place.deliver(item, log, context.plan.checks_for(item))
            except Refused as refusal:
                context.check_limits()  # A check that was cancelled says nothing.
                overruling = overrule(log, entry, str(refusal), refusal.checks)
                self._count_round(overruling)
                self._count_rejection(item, overruling, is_its_doing=refusal.is_its_doing)
                return
            self._record(item, entry, delivered)
            self.place.settle()
            context.save()
        if delivered.commit:
            self._turns.say(f"Committed {delivered.commit[:8]}.")
        if delivered.left_out:
            reasons = "; ".join(f"{path} ({reason})" for path, reason in delivered.left_out.items())
            self._turns.say(f"Left uncommitted: {one_line(reasons, 1000)}")

    def _record(self, item: PlanItem, entry: Round, delivered: Delivered) -> None:
        night, attempts = self._night, self._night.items[item.id]
        with self._context.mutex:
            attempts.verified_by, attempts.reason, attempts.parked = (entry.session, entry.round), "", ""
            attempts.commit, attempts.left_out = delivered
            if night.origin:
                night.tip = delivered.commit or night.tip
            else:
                attempts.shelf = ""
            self._lane.item, self._context.has_proved = "", True
            course.count_progress(night, item)
            self._context.save()
        mark_verified(self._context.store, night, in_workspace=not night.origin)

    def _set_aside(self, item: PlanItem, reason: str) -> None:
        attempts = self._night.items[item.id]
        attempts.is_set_aside, attempts.reason = True, reason
        self._turns.say(f"Setting aside {one_line(item.label, 80)}: {one_line(reason, 300)}")
        if len(self._night.items) > 1:  # The work on a run's only item is in nothing's way.
            self._clear(item)
        self._context.save()

    def _clear(self, item: PlanItem) -> None:
        self._lane.is_clearing = True
        self._context.save()
        self.place.shelve(item)
        self._lane.item, self._lane.is_clearing = "", False
        self._context.save()


def mark_verified(store: Store, night: Night, *, in_workspace: bool) -> None:
    """In the night's own plan. `in_workspace`: also in the workspace's, if the items came from there."""
    own, shared = nights.plan_of(store, night), Plan(store, night.home)
    marks = {item: night.items[item.id].verified_by for item in own.items()}
    own.mark_delivered(marks)
    if in_workspace and night.has_workspaces_items:
        with contextlib.suppress(StoreError):
            shared.mark_delivered(marks)


def _closing_message(log: SessionLog) -> str:
    return next((event.text for event in log.timeline.events(EventKind.TURN_END, last=1)), "").strip()


def _why_rejected(entry: Round) -> str:
    unpassed = [check.summary for check in entry.checks if check.outcome != "passed" and entry.missing]
    return f"rejected: {one_line([*unpassed, *entry.missing, *entry.reasons][0], 400)}"
