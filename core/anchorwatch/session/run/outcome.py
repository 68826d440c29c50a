"""How a night stands, item by item."""

import contextlib
from typing import Literal, NamedTuple

from msgspec import Struct

from anchorwatch.ledger.planning.plan import Contents, PlanItem
from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.session.run.allowance import Outcome
from anchorwatch.session.run.course import waits_for
from anchorwatch.session.run.nights import Night
from anchorwatch.session.run.places.operators_git import Git


class ItemOutcome(Struct, frozen=True, kw_only=True):
    id: str
    text: str
    details: str
    check: str
    after: tuple[str, ...]
    state: Literal["verified", "set-aside", "open"]
    commit: str | None
    reason: str | None
    question: str | None
    shelf: str | None

    @property
    def label(self) -> str:
        return f"[{self.id}] {self.text}"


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
    branch: str | None
    items: list[ItemOutcome]
    question: str | None


def item_outcomes(night: Night, plan: Contents) -> list[ItemOutcome]:
    return [_outcome_of(night, item) for item in plan.items if item.id in night.items]


def leading_session(night: Night) -> str | None:
    """The one by which the operator knows the night."""
    asking = [night.items[item].lane or 0 for item in night.questions]
    sessions = [night.lanes[number].session for number in (*asking, *range(len(night.lanes)))]
    return next(filter(None, (*sessions, *night.sessions[-1:])), None)


def way_on(night: Night, session: str, tokens: int, cost: float | None) -> str:
    """Time is given anew by itself. Any other limit that is used up has to be raised, here by as much again."""
    limits = night.limits
    used = {
        "turns": (night.turns, limits.turns),
        "tokens": (tokens, limits.tokens),
        "cost": (cost or 0, limits.cost),
        "restarts": (night.restarts, limits.restarts or None),
    }
    raised = (
        f"--max-{name} {round(spent + limit, 2)}" for name, (spent, limit) in used.items() if limit and spent >= limit
    )
    return " ".join(("run --continue", session, *raised))


def _outcome_of(night: Night, item: PlanItem) -> ItemOutcome:
    attempts, needed = night.items[item.id], waits_for(night, item)
    waiting = f"it waits for item {', '.join(needed)}" if needed and not attempts.verified_by else ""
    return ItemOutcome(
        id=item.id,
        text=item.text,
        details=item.details,
        check=item.check,
        after=item.after,
        state="verified" if attempts.verified_by else "set-aside" if attempts.is_set_aside else "open",
        commit=attempts.commit or None,
        reason=attempts.reason or waiting or None,
        question=attempts.question or None,
        shelf=attempts.shelf or None,
    )


def committed_lines(night: Night) -> dict[str, tuple[int, int]]:
    """By file, the lines that the items' commits add and remove. Empty if git no longer has them."""
    commits = [each.commit for each in night.items.values() if each.commit and not each.merges]
    totals: dict[str, tuple[int, int]] = {}
    with contextlib.suppress(AnchorwatchError):
        options = ("--numstat", "--no-renames", "--format=", "--no-show-signature", "-z")
        for row in Git.at_top_of(night.home).listed("show", *options, *commits, "--") if commits else ():
            added, removed, path = row.split("\t", 2)
            before = totals.get(path, (0, 0))
            totals[path] = before[0] + int(added.strip("-") or 0), before[1] + int(removed.strip("-") or 0)
    return totals
