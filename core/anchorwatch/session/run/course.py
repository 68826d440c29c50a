"""Which item a night works on next, and when it gives one up. All of it follows from the ledger and the record."""

from typing import Literal

from anchorwatch.ledger import Ledger, Plan, PlanItem, Round
from anchorwatch.session.run.nights import Night
from anchorwatch.store.sessions import SessionLog, Store

FRUITLESS_TURNS = 3
MOST_SET_ASIDE_IN_A_ROW = 3


class Course:
    def __init__(self, store: Store, night: Night) -> None:
        self._night, self._plan = night, Plan(store, night.workspace)
        self._proved: set[str] = set()
        """The items' checks that have passed, in a verified round, since the agent last worked."""

    def items(self) -> list[PlanItem]:
        """One that the operator has removed from the plan is no longer asked for."""
        return [item for item in self._plan.items() if item.id in self._night.items]

    def unverified(self, log: SessionLog | None) -> list[PlanItem]:
        """Never verified, or rejected again since."""
        remaining, latest = self._plan.remaining(), latest_rounds(log)
        return [
            item for item in self.items() if item in remaining or (item.id in latest and not latest[item.id].progress)
        ]

    def next_to_work_on(self, log: SessionLog | None) -> PlanItem | None:
        return next((item for item in self.unverified(log) if not self._night.items[item.id].is_set_aside), None)

    def next_to_prove(self) -> PlanItem | None:
        """An item whose check has not run on the tree as it is now."""
        return next((item for item in self.items() if not (self._proved and item.check in self._proved)), None)

    def agent_has_worked(self) -> None:
        self._proved.clear()

    def count(self, item: PlanItem, entry: Round) -> None:
        night, attempts, result = self._night, self._night.items[item.id], _result_of(entry)
        if entry.progress:
            self._proved |= {"", item.check}
        # Verifying again what had been verified is no progress, or two items could break each other all night.
        is_new = entry.progress and not attempts.was_verified
        if is_new or (attempts.best is not None and result > attempts.best):
            attempts.fruitless, night.has_tried_fresh, night.set_aside_in_a_row = 0, False, 0
        elif not entry.progress:
            attempts.fruitless += 1
        attempts.was_verified |= entry.progress
        attempts.best = max(result, attempts.best or result)

    def next_step(self, item: PlanItem) -> Literal["go-on", "fresh", "set-aside", "give-up"]:
        night, attempts = self._night, self._night.items[item.id]
        if attempts.fruitless < FRUITLESS_TURNS - bool(night.set_aside_in_a_row):
            return "go-on"
        if not night.has_tried_fresh:
            night.has_tried_fresh = True
            return "fresh"
        attempts.is_set_aside = True
        night.set_aside_in_a_row += 1
        return "give-up" if night.set_aside_in_a_row >= MOST_SET_ASIDE_IN_A_ROW else "set-aside"


def latest_rounds(log: SessionLog | None) -> dict[str, Round]:
    """By plan item."""
    return {
        entry.item: entry for entry in (Ledger(log).rounds() if log else ()) if entry.item and not entry.interrupted
    }


def _result_of(entry: Round) -> tuple[int, int, int]:
    """Greater is better. Tests that were weakened to get it count for nothing."""
    if not entry.progress and not all(flag.accepted for flag in entry.flagged_tests):
        return -len(entry.checks), -(2**31), 0
    counts = [check.counts for check in entry.checks if check.counts]
    unpassed = sum(check.outcome != "passed" for check in entry.checks)
    return -unpassed, -sum(each.failed for each in counts), sum(each.passed for each in counts)
