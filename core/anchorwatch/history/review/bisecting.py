"""Finding the action after which a check began to fail."""

import errno
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from anchorwatch.history.outages.assessing import require_workspace
from anchorwatch.history.review.rewinding import Rewinder
from anchorwatch.history.review.states import Move, States
from anchorwatch.history.review.versions import Unavailable
from anchorwatch.ledger.rounds.records import CheckResult
from anchorwatch.ledger.verifying.checks import run_check
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.text import one_line
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.scratch.confinement import Confinement, best_confinement
from anchorwatch.workspace.scratch.copy import ScratchCopy, root_of
from anchorwatch.workspace.scratch.folder import scratch_folder

Ending = Literal["found", "fails-at-start", "passes-at-end", "cannot-rebuild"]
_CANNOT_TELL = 125  # As in `git bisect run`.
_MOST_SEARCHES = 5
_SHORTFALLS = {
    Confinement.READ_ONLY: "A check that finds its own way to the real workspace cannot write there, "
    "but reads the files as they are now.",
    Confinement.NONE: "A check that finds its own way to the real workspace can write there.",
}
_VARYING = re.compile(r"0x[0-9a-f]+|\d+")


class Trial(NamedTuple):
    state: int
    outcome: Literal["passed", "failed", "skipped"]
    check: CheckResult | None = None
    """None if the state could not be rebuilt, and `problem` says why."""
    problem: str = ""

    def fails_like(self, other: "Trial") -> bool:
        """Whether they have a failing test in common, or with no tests named, the same last line of output."""
        return bool(self._symptoms() & other._symptoms())

    def _symptoms(self) -> set[str]:
        if self.check is None or self.outcome != "failed":
            return set()
        last_line = _VARYING.sub("", self.check.output.rpartition("\n")[2])
        return {name for run in self.check.runs for name in run.failures} or {f"{self.check.exit_code} {last_line}"}


@dataclass(frozen=True, kw_only=True)
class Bisection:
    ending: Ending
    trials: Sequence[Trial]
    suspects: Sequence[Move] = ()
    """The moves between the last state that passed and the first that failed. Several if states were skipped."""
    failure: Trial | None = None
    untried_after: int = 0
    """Later states that were not run. With none, this is proved to be the last step from passing to failing."""
    fails_as_at_end: bool = False
    shows_from: Move | None = None
    """If it fails differently at the end: the move after which it does. Until then one failure may hide the other."""


def bisect(
    log: SessionLog,
    states: States,
    command: str,
    *,
    timeout: float,
    prove_last: bool = False,
    linked: Sequence[str] = (),
    unconfined: bool = False,
    progress: Callable[[Trial], object] = lambda _: None,
    warn: Callable[[str], object] = lambda _: None,
) -> Bisection:
    """`unconfined` lets it go ahead where the system cannot keep the check from writing in the workspace."""
    if not os.path.isdir(workspace := states.workspace):
        require_workspace(log)
    with scratch_folder(outside=root_of(workspace)) as folder:
        confinement = best_confinement(folder)
        if confinement is Confinement.NONE and not unconfined:
            raise BadRequest(
                "This system cannot keep the check from writing in the real workspace. Nothing was run. "
                "If the check keeps to the folder that it starts in, add --unconfined."
            )
        if confinement in _SHORTFALLS:
            warn(_SHORTFALLS[confinement])
        rewinder = Rewinder(ScratchCopy(workspace, folder, confinement, left_out=[log.store.home], linked=linked))

        def attempt(state: int) -> Trial:
            progress(trial := _attempt(rewinder, states, state, command, timeout))
            return trial

        return _Search(states.moves, attempt).run(prove_last)


def _attempt(rewinder: Rewinder, states: States, state: int, command: str, timeout: float) -> Trial:
    copy = rewinder.copy
    try:
        rewinder.put(states.files_at(state))
    except (Unavailable, OSError) as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise BadRequest("The temporary folder is full. Set TMPDIR to a larger disk.") from error
        return Trial(state, "skipped", problem=f"a file cannot be rebuilt: {error}")
    check = run_check(
        copy.relocation.redirected(command),
        str(copy.workspace),
        copy.environment(),
        timeout,
        within=rewinder.confining_words,
        scratch=copy.temporary,
    )
    if check.outcome == "not-started" and state == len(states.moves):
        raise BadRequest(f"The check could not start: {one_line(check.output)}")
    if check.exit_code == _CANNOT_TELL:
        return Trial(state, "skipped", check, f"the check exited {_CANNOT_TELL}")
    return Trial(state, "passed" if check.outcome == "passed" else "failed", check)


class _Search:
    def __init__(self, moves: Sequence[Move], attempt: Callable[[int], Trial]) -> None:
        self._moves, self._attempt = moves, attempt
        self._trials: dict[int, Trial] = {}

    def run(self, prove_last: bool) -> Bisection:
        every = range(len(self._moves) + 1)
        end = self._first_usable(every[::-1])
        if end is None or end.outcome == "passed":
            is_the_end = end is not None and end.state == every[-1]
            return Bisection(ending="passes-at-end" if is_the_end else "cannot-rebuild", trials=self._so_far())
        start = self._last_passing(end) if prove_last else self._first_usable(every)
        if start is None or start.outcome == "failed":
            return Bisection(ending="fails-at-start", trials=self._so_far(), failure=start or self._try(0))
        good, bad = self._narrow(start, end, lambda trial: trial.outcome == "failed")
        shows_from = None
        if not bad.fails_like(end):
            # That may have been work in progress. Look for where the failure that is there at the end came in.
            before, shows_from = self._start_of(end)
            # Other failures may hide it for a while. Step back over them, to a state that passes.
            while before.outcome == "failed" and len(self._trials) < _MOST_SEARCHES * len(every).bit_length():
                before = self._start_of(before)[0]
            good, bad = self._after_latest_pass(end)
        failed = {trial.state for trial in self._trials.values() if trial.outcome == "failed"}
        return Bisection(
            ending="found",
            trials=self._so_far(),
            suspects=self._moves[good.state : bad.state],
            failure=bad,
            untried_after=len(set(every[bad.state :]) - failed),
            fails_as_at_end=bad.fails_like(end),
            shows_from=self._moves[shows_from.state - 1] if shows_from and not bad.fails_like(end) else None,
        )

    def _narrow(self, low: Trial, high: Trial, is_high: Callable[[Trial], bool]) -> tuple[Trial, Trial]:
        """Halve the distance until no usable state lies between the two."""
        while True:
            middle = (low.state + high.state) // 2
            between = sorted(range(low.state + 1, high.state), key=lambda state: abs(state - middle))
            if (trial := self._first_usable(between)) is None:
                return low, high
            low, high = (low, trial) if is_high(trial) else (trial, high)

    def _start_of(self, failure: Trial) -> tuple[Trial, Trial]:
        """The states just before and after the check began to fail in that way."""
        earlier = [each for each in self._so_far() if each.state < failure.state and each.outcome != "skipped"]
        unlike = max((each for each in earlier if not each.fails_like(failure)), key=lambda each: each.state)
        return self._narrow(unlike, failure, failure.fails_like)

    def _after_latest_pass(self, end: Trial) -> tuple[Trial, Trial]:
        trials = sorted(self._so_far(), key=lambda trial: trial.state)
        good = [trial for trial in trials if trial.outcome == "passed"][-1]
        bad = next((trial for trial in trials if trial.state > good.state and trial.outcome == "failed"), end)
        return self._narrow(good, bad, lambda trial: trial.outcome == "failed")

    def _last_passing(self, end: Trial) -> Trial | None:
        return next((each for each in map(self._try, reversed(range(end.state))) if each.outcome == "passed"), None)

    def _first_usable(self, states: Sequence[int]) -> Trial | None:
        return next((trial for trial in map(self._try, states) if trial.outcome != "skipped"), None)

    def _try(self, state: int) -> Trial:
        if state not in self._trials:
            self._trials[state] = self._attempt(state)
        return self._trials[state]

    def _so_far(self) -> list[Trial]:
        return list(self._trials.values())
