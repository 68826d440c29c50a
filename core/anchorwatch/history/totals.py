"""Tokens and cost over many sessions, by day or by project."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from anchorwatch.model.summary import Summary
from anchorwatch.model.usage import Spent
from anchorwatch.store.names import folder_name
from anchorwatch.store.sessions import Store
from anchorwatch.store.usage_file import UsageFile

Grouping = Literal["day", "project"]


@dataclass
class Total:
    name: str
    """A local day as `2026-03-01`, or a project's folder."""
    sessions: set[str] = field(default_factory=set)
    input: int = 0
    cached: int = 0
    output: int = 0
    known_cost: float = 0
    unpriced: set[str] = field(default_factory=set)
    """The models whose use is missing from `known_cost`."""

    @property
    def tokens(self) -> int:
        return self.input + self.output

    def add(self, session: str, spent: Spent) -> None:
        self.sessions.add(session)
        self.input += spent.input
        self.cached += spent.cached
        self.output += spent.output
        self.known_cost += spent.known_cost
        self.unpriced.update(spent.unpriced)


def totals(store: Store, summaries: Iterable[Summary], by: Grouping) -> tuple[list[Total], Total]:
    """Days in order, or the dearest project first, and then all of them together."""
    groups, whole = dict[str, Total](), Total("Total")
    for summary in summaries:
        if (info := summary.info) and summary.spent.tokens:
            whole.add(info.id, summary.spent)
            parts = _by_day(store, info.id, summary.spent) if by == "day" else [(info.project, summary.spent)]
            for name, spent in parts:
                groups.setdefault(name, Total(name)).add(info.id, spent)
    if by == "day":
        return sorted(groups.values(), key=lambda each: each.name), whole
    return sorted(groups.values(), key=lambda each: (-each.known_cost, -each.tokens, each.name)), whole


def _by_day(store: Store, session: str, spent: Spent) -> Iterator[tuple[str, Spent]]:
    """Each line has the totals so far, so what a damaged one held is counted with the next."""
    before = Spent()
    for line in UsageFile(store.sessions_dir / folder_name(session)).lines():
        now, usage = line.spent, line.usage
        more = Spent(
            input=now.input - before.input,
            cached=now.cached - before.cached,
            output=now.output - before.output,
            known_cost=now.known_cost - before.known_cost,
            unpriced=spent.unpriced if usage.cost is None else (),
        )
        yield time.strftime("%Y-%m-%d", time.localtime(usage.at / 1000)), more
        before = now
