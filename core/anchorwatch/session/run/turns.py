"""The turns of one lane: starting the host, watching it, and dealing with whatever stops it."""

import contextlib
import time
from collections.abc import Callable
from typing import Literal, NamedTuple

from anchorwatch.model.clock import Deadline, now_ms, time_of_day
from anchorwatch.model.inputs import read_end
from anchorwatch.model.records import Process
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line, plural
from anchorwatch.model.timeline_events import Failure, NightState
from anchorwatch.session.adoption.resuming import Launch
from anchorwatch.session.run import nights
from anchorwatch.session.run.allowance import Over
from anchorwatch.session.run.context import Context
from anchorwatch.session.run.guarding import host_environment
from anchorwatch.session.run.host_process import HostProcess
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.processes import is_alive
from anchorwatch.workspace.scratch.relocation import Relocation

_BACK_OFF_SECONDS = (5, 15, 60, 180, 600, 900)
_AFTER_RESET_MS = 2000
_MOST_ERRORS_IN_A_ROW = 3
_POLL_SECONDS = 0.1
_SECONDS_TO_APPEAR = 120
_SECONDS_TO_CLOSE = 5


class TurnEnd(NamedTuple):
    how: Literal["finished", "crashed", "hung", "failed", "unrecorded", "halted"]
    why: str = ""
    failure: Failure | None = None


class Turns:
    def __init__(self, context: Context, number: int) -> None:
        self._context, self._night, self._store = context, context.night, context.store
        self._number, self._lane = number, context.night.lanes[number]
        self._output = self._store.run_dir(self._night.id) / (f"host-{number + 1}.log" if number else "host.log")
        self._waits_in_a_row = self._errors_in_a_row = 0

    @property
    def log(self) -> SessionLog | None:
        return self._store.find(self._lane.session) if self._lane.session else None

    def say(self, text: str) -> None:
        self._context.say(f"Job {self._number + 1}: {text}" if len(self._night.lanes) > 1 else text)

    def announce(self, stage: str, text: str, until: int = 0) -> None:
        self.say(text)
        if log := self.log:
            nights.record_state(log, self._night.state(stage, text, until=until))

    def follow_earlier_host(self) -> None:
        if (host := self._lane.host_process) and is_alive(host):
            self.say("The host is still at work from before, and is followed from here.")
            self._deal_with(self._watch(HostProcess(host)))
        elif host:
            self._find_session()

    def work_until_it_stops(self, label: str, prompt: Callable[[str], str], *, fresh: bool = False) -> SessionLog:
        """Start the host again and again, until one turn runs to its end. `prompt` is given what cut the last short."""
        while True:
            self._wait()
            self.announce("working", f"Turn {self._count_turn()}: working on {one_line(label, 80)}")
            ended = self._take(prompt(self._lane.interruption), fresh=fresh)
            if ended.how == "unrecorded" and self.log and not fresh:  # A crash can leave the host's own log unusable.
                self.say("The host could not resume the session. Starting a fresh one, with a brief.")
                ended = self._take(prompt(self._lane.interruption), fresh=True)
            self._deal_with(ended)
            if ended.how == "finished" and (log := self.log):
                return log
            fresh = self._errors_in_a_row == _MOST_ERRORS_IN_A_ROW - 1  # Such as a conversation that no longer fits.

    def _count_turn(self) -> int:
        night = self._night
        with self._context.mutex:
            self._context.check_limits()
            if night.limits.turns is not None and night.turns >= night.limits.turns:
                raise Over("out-of-budget", f"it has had {plural(night.turns, 'turn')} (--max-turns)")
            night.turns += 1
            return night.turns

    def _deal_with(self, ended: TurnEnd) -> None:
        night, failure = self._night, ended.failure
        if ended.how != "unrecorded":
            self._lane.interruption = self._context.assessor.in_words(failure) if failure else ended.why
        self._context.check_limits()
        with self._context.mutex:
            if ended.how == "finished":
                self._waits_in_a_row = self._errors_in_a_row = 0
            elif ended.how == "unrecorded":
                raise Over("failed", ended.why)
            elif failure and failure.kind in ("limit", "outage"):
                night.turns -= 1  # The agent did not get this turn.
                night.wait_until = max(night.wait_until, self._when_to_try_again(failure))
            else:
                self._count_restart(failure)
            self._context.save()

    def _count_restart(self, failure: Failure | None) -> None:
        night = self._night
        self._errors_in_a_row += failure is not None
        if failure and (failure.kind != "other" or self._errors_in_a_row >= _MOST_ERRORS_IN_A_ROW):
            raise Over("failed", f"{self._lane.interruption}: {failure.cause}")
        if night.restarts >= night.limits.restarts:
            restarts = plural(night.restarts, "restart")
            raise Over("failed", f"{self._lane.interruption}, after {restarts} (--max-restarts)")
        night.restarts += 1
        self.say(f"Restarting: {self._lane.interruption}.")

    def _when_to_try_again(self, failure: Failure) -> int:
        back_off = _BACK_OFF_SECONDS[min(self._waits_in_a_row, len(_BACK_OFF_SECONDS) - 1)]
        self._waits_in_a_row += 1
        now = self._context.clock.now()
        return failure.resets_at + _AFTER_RESET_MS if failure.resets_at > now else now + back_off * 1000

    def _wait(self) -> None:
        """All lanes wait for a limit that one of them has met."""
        clock, halt, announced = self._context.clock, self._context.halt, 0
        while (left := (until := self._night.wait_until) - clock.now()) > 0 and not halt.is_set():
            when = time_of_day(until, clock.now())
            if left / 1000 >= self._context.allowance.seconds_left():
                raise Over("out-of-time", f"it would have to wait until {when}, which is past its time (--for)")
            if until != announced:
                why = f": {self._lane.interruption}" if self._lane.interruption else ""
                self.announce("waiting", f"Waiting until {when}{why}", until)
                announced = until
            clock.sleep(min(left / 1000, 60), halt)  # In steps, since a laptop may sleep through one.

    def _take(self, prompt: str, *, fresh: bool) -> TurnEnd:
        """Carry on the lane's session, or with `fresh` start one that continues it."""
        night, host, log, workspace = self._night, self._context.host, self.log, self._lane.workspace
        resumed = log.id if log and not fresh and host.can_resume(log.info) else None
        env = host_environment(self._store, night, workspace)
        if night.origin and (relocation := Relocation.into_worktree(workspace)):
            env, prompt = relocation.environment(env), relocation.redirected(prompt)
        # The agent, or a merge, may have changed the host's settings since the run's start, when they were tried.
        is_untouched = log is None and night.tip == night.start
        why_blind = "" if is_untouched else host.why_blind(self._context.words, workspace, env)
        self._context.check_limits()
        if why_blind:
            raise Over("failed", why_blind.rstrip("."))
        launch = Launch(host.command(self._context.words, prompt, resumed), workspace, env)
        return self._watch(HostProcess.start(launch, self._output, self._remember))

    def _watch(self, host: HostProcess) -> TurnEnd:
        halt = self._context.halt
        log, stuck, to_appear, next_census = None, "", Deadline(_SECONDS_TO_APPEAR), Deadline(0)
        try:
            while host.is_running and not (halt.is_set() or stuck or (log is None and to_appear.passed)):
                log = log or self._find_session()
                if log and next_census.passed:
                    host.note_descendants()
                    stuck, next_census = self._context.assessor.why_stuck(log), Deadline(0.5)
                halt.wait(_POLL_SECONDS)
        finally:
            host.stop()
        if (log := log or self._find_session()) is None:
            return TurnEnd("halted") if halt.is_set() else TurnEnd("unrecorded", self._last_words(host))
        # A plugin's server may record the end a moment after its host has gone.
        closing = Deadline(_SECONDS_TO_CLOSE if (host.exit_code or 0) >= 0 or stuck or halt.is_set() else 0)
        while (summary := log.summary()).phase != "ended" and not closing.passed:
            time.sleep(_POLL_SECONDS)
        was_cut_off = summary.phase in ("working", "waiting") or (host.exit_code or 0) < 0
        if was_cut_off or stuck or halt.is_set():
            host.end_unfinished_commands(summary.left)
        if halt.is_set():
            return TurnEnd("halted", "the run was stopped")
        if stuck:
            return TurnEnd("hung", stuck)
        if summary.failure:
            return TurnEnd("failed", summary.failure.cause, summary.failure)
        return TurnEnd("crashed", "the host crashed") if was_cut_off else TurnEnd("finished")

    def _remember(self, host: Process) -> None:
        self._lane.host_process, self._lane.turn_began = host, now_ms()
        self._context.save()

    def _find_session(self) -> SessionLog | None:
        for log in self._store.sessions_in(self._lane.workspace):
            summary = self._store.published(log.dir.name)
            is_ours = summary and summary.night and summary.night.id == self._night.id
            if summary and is_ours and summary.started_at >= self._lane.turn_began:
                self._go_on_in(log)
                return log
        return None

    def leave_session(self, detail: str) -> None:
        if log := self.log:
            nights.record_state(log, NightState("", "over", detail=detail))
        self._lane.session = ""

    def _go_on_in(self, log: SessionLog) -> None:
        if log.id == self._lane.session:
            return
        self._context.take_session(log)
        self.leave_session(f"The run goes on in session {log.id}")
        with self._context.mutex:
            self._lane.session = log.id
            self._night.sessions = list(dict.fromkeys((*self._night.sessions, log.id)))
            self._context.save()
        self.say(f"Session {log.id}")

    def _last_words(self, host: HostProcess) -> str:
        said = ""
        with contextlib.suppress(OSError):
            said = one_line(mask(read_end(self._output, 4000))[-400:], 400)
        return (
            f"the host ended with code {host.exit_code}, and no session of it was recorded: {said or 'it said nothing'}"
        )
