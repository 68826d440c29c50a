"""Which item a night works on next, and when it gives one up."""

from collections.abc import Collection
from typing import Literal

from anchorwatch.ledger import Ledger, PlanItem, Round
from anchorwatch.ledger.planning.plan import Contents
from anchorwatch.session.run.nights import Night
from anchorwatch.store.sessions import SessionLog

FRUITLESS_TURNS = 3
MOST_SET_ASIDE_IN_A_ROW = 3


def next_item(night: Night, plan: Contents, lane: int, under_way: Collection[str]) -> PlanItem | None:
    """For a lane that is free. What lies there unfinished comes first."""
    unfinished = [item for item in plan.items if _is_open(night, item.id)]
    if lane < len(night.lanes) and (own := [item for item in unfinished if item.id == night.lanes[lane].item]):
        return own[0]
    if lane >= night.jobs:
        return None
    taken = {*under_way, *(each.item for each in night.lanes)}
    ready = [item for item in unfinished if item.id not in taken and not waits_for(night, item)]
    waves = {item.wave for item in unfinished if item.id in taken} or {item.wave for item in ready[:1]}

    def belongs_here(item: PlanItem) -> bool:
        earlier = night.items[item.id].lane  # The session there knows it.
        return earlier in (None, lane) or earlier >= night.jobs

    return next((item for item in ready if item.wave in waves and belongs_here(item)), None)


def waits_for(night: Night, item: PlanItem) -> list[str]:
    return [name for name in item.after if name in night.items and not night.items[name].verified_by]


def checks_up_to(night: Night, plan: Contents, item: PlanItem | None = None) -> list[str]:
    """Those of the verified items and of this one: no item may break an earlier one."""
    items = [each for each in plan.items if each == item or night.items[each.id].verified_by]
    return list(dict.fromkeys(check for each in items for check in plan.checks_for(each)))


def count_rejection(night: Night, item: PlanItem, entry: Round) -> None:
    attempts, result = night.items[item.id], _result_of(entry)
    if attempts.best is not None and result > attempts.best:
        count_progress(night, item)
    else:
        attempts.fruitless += 1
    attempts.best = max(result, attempts.best or result)


def count_progress(night: Night, item: PlanItem) -> None:
    night.items[item.id].fruitless, night.has_tried_fresh, night.set_aside_in_a_row = 0, False, 0


def next_step(night: Night, item: PlanItem) -> Literal["go-on", "fresh", "set-aside"]:
    if night.items[item.id].fruitless < FRUITLESS_TURNS - bool(night.set_aside_in_a_row):
        return "go-on"
    if not night.has_tried_fresh:
        night.has_tried_fresh = True
        return "fresh"
    night.set_aside_in_a_row += 1
    return "set-aside"


def latest_round(log: SessionLog | None, item: PlanItem) -> Round | None:
    rounds = reversed(Ledger(log).rounds()) if log else ()
    return next((entry for entry in rounds if entry.item == item.id and not entry.interrupted), None)


def _is_open(night: Night, item: str) -> bool:
    return not (night.items[item].verified_by or night.items[item].is_set_aside)


def _result_of(entry: Round) -> tuple[int, int, int]:
    """Greater is better. Tests that were weakened to get it count for nothing."""
    if not all(flag.accepted for flag in entry.flagged_tests):
        return -len(entry.checks), -(2**31), 0
    counts = [check.counts for check in entry.checks if check.counts]
    unpassed = sum(check.outcome != "passed" for check in entry.checks)
    return -unpassed, -sum(each.failed for each in counts), sum(each.passed for each in counts)
