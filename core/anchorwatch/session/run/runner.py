"""The loop of a night: work on an item, verify it, and deal with whatever stops the host."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from anchorwatch.ledger import Claim, Ledger, PlanItem, Round
from anchorwatch.ledger.verifying.review import open_flags
from anchorwatch.model.clock import time_of_day
from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.model.text import one_line, plural
from anchorwatch.model.timeline_events import Failure, NightState
from anchorwatch.session.rounds import run_round
from anchorwatch.session.run import commits, nights, prompts
from anchorwatch.session.run.allowance import Allowance, Clock, Ending, Outcome
from anchorwatch.session.run.contract import Assessor, Headless
from anchorwatch.session.run.course import Course, latest_rounds
from anchorwatch.session.run.host_process import HostProcess
from anchorwatch.session.run.nights import Night
from anchorwatch.session.run.turns import TurnEnd, Turns
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.workspace.processes import identify, is_alive

_BACK_OFF_SECONDS = (5, 15, 60, 180, 600, 900)
_AFTER_RESET_MS = 2000
_MOST_ERRORS_IN_A_ROW = 3
_LIMITS_EVERY_SECONDS, _SAVE_EVERY_SECONDS = 0.2, 10


class Result(NamedTuple):
    session: str | None
    outcome: Outcome
    reason: str
    rounds: int
    restarts: int
    tokens: int
    cost: float | None
    left: list[str]
    """The items that are not verified."""


class _Over(Exception):
    def __init__(self, outcome: Outcome, reason: str) -> None:
        self.ending = Ending(outcome, reason)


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
        self._store, self._night, self._host, self._words, self._say = store, night, host, words, say
        self._clock, self._course = clock or Clock(), Course(store, night)
        self._halt, self._saving, self._locks = threading.Event(), threading.Lock(), contextlib.ExitStack()
        self._assessor = assessor
        self._turns = Turns(store, night, host, assessor, self._halt, self._save)
        self._turns.on_session = self._take_session
        self._ending: Ending | None = None
        self._interruption, self._waits_in_a_row, self._errors_in_a_row = "", 0, 0
        self._last_rejection = self._commit_problem = ""
        self._left_out: set[str] = set()
        self.log: SessionLog | None = None

    def stop(self) -> None:
        """Safe to call from a signal handler or another thread."""
        self._end_with(Ending("stopped", "the operator stopped it"))

    def run(self) -> Result:
        """Raises BadRequest, having started nothing, if another run has the night or its session."""
        night, folder = self._night, nights.night_folder(self._store, self._night.id)
        with self._locks:
            self._locks.enter_context(nights.exclusively(folder, "this session"))
            if night.sessions:
                self._take_session(self._store.session(night.sessions[-1]))
            night.process, self._allowance = identify(os.getpid()), Allowance(self._store, night, self._clock)
            self._save()
            (keeper := threading.Thread(target=self._keep_limits)).start()
            try:
                self._end_with(self._work())
            except _Over as over:
                self._end_with(over.ending)
            except (AnchorwatchError, OSError) as error:
                self._end_with(Ending("failed", str(error)))
            finally:
                self._halt.set()
                keeper.join()
            return self._conclude()

    def _work(self) -> Ending:
        night, course = self._night, self._course
        if night.host_process and is_alive(night.host_process):
            self._say("The host is still at work from before, and is followed from here.")
            self._deal_with(self._turns.watch(HostProcess(night.host_process)))
        while True:
            self._check_limits()
            if item := course.next_to_work_on(self.log):
                self._advance(item)
            elif left := course.unverified(self.log):
                return Ending("no-progress", f"{plural(len(left), 'item')} stayed blocked{self._last_rejection}")
            elif self.log and (item := course.next_to_prove()):
                self._verify(self.log, item)
            elif self.log and (flags := open_flags(self.log)):
                return Ending("no-progress", f"the checks pass, but {plural(len(flags), 'test flag')} must be accepted")
            else:
                reason = "every item is verified, and the checks pass on the final tree"
                if self._left_out:
                    reason += f"; left uncommitted: {one_line(', '.join(sorted(self._left_out)))}"
                return Ending("verified", reason + self._commit_problem)

    def _advance(self, item: PlanItem) -> None:
        step = self._course.next_step(item)
        if step == "give-up":
            raise _Over("no-progress", f"several items in a row stayed blocked{self._last_rejection}")
        if step == "set-aside":
            self._say(f"Setting aside {one_line(item.label, 80)}: it stays blocked.")
            return
        if step == "fresh":
            self._say("Nothing has improved for several turns. Trying a fresh session, with a handoff.")
        earlier = latest_rounds(self.log).get(item.id)
        task = self._night.task if item.id == next(iter(self._night.items)) else ""
        rejected = earlier if earlier and not earlier.progress else None
        log = self._work_until_it_stops(item, lambda why: prompts.work_on(item, task, rejected, why), step == "fresh")
        entry = latest_rounds(log).get(item.id)
        if entry and entry != earlier and entry.progress:  # The agent has had it verified itself.
            self._night.rounds += 1
            self._course.count(item, entry)
            self._course.agent_has_worked()
        else:
            entry = self._verify(log, item)
        flags = [flag for flag in open_flags(log) if flag not in self._night.told_flags]
        if entry.progress and flags:
            self._night.told_flags += flags
            self._say(f"Sending it back over {plural(len(flags), 'weakened test')}.")
            self._verify(self._work_until_it_stops(item, lambda _: prompts.mend_tests(flags), False), item)
        elif entry.progress:
            self._commit(log, item)

    def _work_until_it_stops(self, item: PlanItem, prompt: Callable[[str], str], fresh: bool) -> SessionLog:
        """Start the host again and again, until one turn runs to its end."""
        night = self._night
        while True:
            self._wait()
            self._check_limits()
            if night.limits.turns is not None and night.turns >= night.limits.turns:
                raise _Over("out-of-budget", f"it has had {plural(night.turns, 'turn')} (--max-turns)")
            night.turns += 1
            self._course.agent_has_worked()
            self._announce("working", f"Turn {night.turns}: working on {one_line(item.label, 80)}")
            ended = self._turns.take(self._words, prompt(self._interruption), self.log, fresh=fresh)
            if ended.how == "unrecorded" and self.log and not fresh:  # A crash can leave the host's own log unusable.
                self._say("The host could not resume the session. Starting a fresh one, with a brief.")
                ended = self._turns.take(self._words, prompt(self._interruption), self.log, fresh=True)
            self._deal_with(ended)
            if ended.how == "finished":
                assert self.log is not None
                return self.log
            fresh = self._errors_in_a_row == _MOST_ERRORS_IN_A_ROW - 1  # Such as a conversation that no longer fits.

    def _deal_with(self, ended: TurnEnd) -> None:
        night, failure = self._night, ended.failure
        self._interruption = self._assessor.in_words(failure) if failure else ended.why
        self._check_limits()
        if ended.how == "finished":
            self._waits_in_a_row = self._errors_in_a_row = 0
        elif ended.how == "unrecorded":
            raise _Over("failed", ended.why)
        elif failure and failure.kind in ("limit", "outage"):
            night.turns -= 1  # The agent did not get this turn.
            night.wait_until = self._when_to_try_again(failure)
        else:
            self._errors_in_a_row += failure is not None
            if failure and (failure.kind != "other" or self._errors_in_a_row >= _MOST_ERRORS_IN_A_ROW):
                raise _Over("failed", f"{self._interruption}: {failure.cause}")
            if night.restarts >= night.limits.restarts:
                raise _Over(
                    "failed", f"{self._interruption}, after {plural(night.restarts, 'restart')} (--max-restarts)"
                )
            night.restarts += 1
            self._say(f"Restarting: {self._interruption}.")
        self._save()

    def _when_to_try_again(self, failure: Failure) -> int:
        back_off = _BACK_OFF_SECONDS[min(self._waits_in_a_row, len(_BACK_OFF_SECONDS) - 1)]
        self._waits_in_a_row += 1
        now = self._clock.now()
        return failure.resets_at + _AFTER_RESET_MS if failure.resets_at > now else now + back_off * 1000

    def _wait(self) -> None:
        until = self._night.wait_until
        if until <= self._clock.now():
            return
        when = time_of_day(until, self._clock.now())
        if until >= self._allowance.ends_at:
            raise _Over("out-of-time", f"it would have to wait until {when}, which is past its time (--for)")
        self._announce("waiting", ": ".join(filter(None, (f"Waiting until {when}", self._interruption))), until)
        while (left := until - self._clock.now()) > 0 and not self._halt.is_set():
            self._clock.sleep(min(left / 1000, 60), self._halt)  # In steps, since a laptop may sleep through one.

    def _verify(self, log: SessionLog, item: PlanItem) -> Round:
        self._announce("verifying", f"Verifying {one_line(item.label, 80)}")
        claim = Claim(item.text, item=item.id, source="run")
        verifier = self._host.standalone_verifier(log.info)
        entry = run_round(log, claim, verifier=verifier, env=os.environ, cancel=self._halt)
        self._night.rounds += 1
        if entry.interrupted:
            self._check_limits()
        self._course.count(item, entry)
        self._save()
        self._say(f"Round {entry.round}: {_verdict_on(entry)}")
        if not entry.progress:
            self._last_rejection = f"; last {_verdict_on(entry)}"
        if entry.progress and not open_flags(log):
            self._commit(log, item)
        return entry

    def _commit(self, log: SessionLog, item: PlanItem) -> None:
        night = self._night
        if not night.commits or open_flags(log):
            return
        logs = [each for each in Ledger(log).lineage() if each.id in night.sessions]
        reached = {each.id: each.summary().last_anchor for each in logs}
        changes = [
            found.change for each in logs for found in each.timeline.changes_after(night.committed.get(each.id, 0))
        ]
        try:
            has_committed, left_out = commits.commit_own_changes(logs, changes, one_line(item.text, 72))
        except (AnchorwatchError, OSError) as error:
            self._say(f"Not committed: {error}")
            self._commit_problem = f"; but it is not committed: {error}"
            return
        self._commit_problem = ""
        night.committed |= reached
        self._save()
        if has_committed:
            nights.record_commit(log, f"Committed {one_line(item.label, 80)}")
            self._say("Committed.")
        if left_out:
            reasons = "; ".join(f"{path} ({reason})" for path, reason in left_out.items())
            self._say(f"Left uncommitted: {one_line(reasons, 1000)}")
            self._left_out |= left_out.keys()

    def _take_session(self, log: SessionLog) -> None:
        if log is self.log:
            return
        self._locks.enter_context(nights.exclusively(log.dir, f"session {log.id}"))
        if self.log:
            nights.record_state(self.log, NightState("", "over", detail=f"The run goes on in session {log.id}"))
        self.log = log
        if log.id not in self._night.sessions:
            self._night.sessions.append(log.id)
            self._save()
            self._say(f"Session {log.id}")

    def _announce(self, stage: str, text: str, until: int = 0) -> None:
        self._say(text)
        if self.log:
            nights.record_state(self.log, NightState(self._night.id, stage, self._night.process, until, detail=text))

    def _check_limits(self) -> None:
        if ending := self._ending or self._allowance.exceeded():
            raise _Over(*ending)

    def _keep_limits(self) -> None:
        """In a thread, so that a limit also cuts short a turn or a verification."""
        saved = time.monotonic()
        while not self._halt.wait(_LIMITS_EVERY_SECONDS):
            with contextlib.suppress(OSError):
                if ending := self._allowance.exceeded():
                    self._end_with(ending)
                if time.monotonic() - saved > _SAVE_EVERY_SECONDS:
                    saved = time.monotonic()
                    self._save()

    def _end_with(self, ending: Ending) -> None:
        self._ending = ending if ending.outcome == "verified" else self._ending or ending
        self._halt.set()

    def _save(self) -> None:
        with self._saving:
            self._night.seconds = self._allowance.seconds_used()
            nights.save_night(self._store, self._night)

    def _conclude(self) -> Result:
        night, log = self._night, self.log
        assert self._ending is not None
        outcome, reason = self._ending
        left = []
        with contextlib.suppress(AnchorwatchError, OSError):  # The store itself may be why it failed.
            left = [item.label for item in self._course.unverified(log)]
            self._save()
            if log:
                nights.record_state(
                    log, NightState(night.id, "over", outcome=outcome, detail=f"Run {outcome}: {reason}")
                )
        tokens, cost = self._allowance.spent()
        return Result(log.id if log else None, outcome, reason, night.rounds, night.restarts, tokens, cost, left)


def _verdict_on(entry: Round) -> str:
    if entry.progress:
        return "verified."
    unpassed = [check.summary for check in entry.checks if check.outcome != "passed"]
    return f"rejected: {one_line([*unpassed, *entry.missing, *entry.reasons][0])}"
