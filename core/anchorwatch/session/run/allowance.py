"""A night's limits, held against the clock and what its sessions have spent."""

import threading
from typing import Literal, NamedTuple

from anchorwatch.model.clock import awake_ms, now_ms
from anchorwatch.session.run.nights import Night
from anchorwatch.store.names import folder_name
from anchorwatch.store.sessions import Store

Outcome = Literal["verified", "no-progress", "out-of-time", "out-of-budget", "stopped", "failed"]


class Ending(NamedTuple):
    outcome: Outcome
    reason: str


class Over(Exception):
    """Ends the night, from wherever it is raised."""

    def __init__(self, outcome: Outcome, reason: str) -> None:
        self.ending = Ending(outcome, reason)


class Clock:
    def now(self) -> int:
        return now_ms()

    def awake(self) -> int:
        return awake_ms()

    def sleep(self, seconds: float, unless: threading.Event) -> None:
        unless.wait(seconds)


class Allowance:
    def __init__(self, store: Store, night: Night, clock: Clock) -> None:
        self._store, self._night, self._clock = store, night, clock
        self._began = clock.awake() - round(night.seconds * 1000)

    def seconds_used(self) -> float:
        """Without those that the machine slept."""
        return (self._clock.awake() - self._began) / 1000

    def seconds_left(self) -> float:
        return self._night.seconds_before + self._night.limits.seconds - self.seconds_used()

    def exceeded(self) -> Ending | None:
        limits, (tokens, cost) = self._night.limits, spent_by(self._store, self._night)
        if self.seconds_left() <= 0:
            return Ending("out-of-time", "its time is up (--for)")
        if limits.tokens is not None and tokens >= limits.tokens:
            return Ending("out-of-budget", f"it has used {tokens:,} tokens (--max-tokens)")
        if limits.cost is not None and tokens and cost is None:
            return Ending("failed", "the model's price is unknown, so --max-cost cannot be kept; use --max-tokens")
        if limits.cost is not None and cost is not None and cost >= limits.cost:
            return Ending("out-of-budget", f"it has cost ${cost:,.2f} (--max-cost)")
        return None


def spent_by(store: Store, night: Night) -> tuple[int, float | None]:
    """Tokens, and their cost if all of it is known."""
    summaries = (store.published(folder_name(session)) for session in list(night.sessions))
    parts = [summary.spent for summary in summaries if summary]
    tokens = sum(part.tokens for part in parts) - night.earlier_tokens
    cost = round(sum(part.known_cost for part in parts) - night.earlier_cost, 6)
    return tokens, None if any(part.unpriced for part in parts) or not tokens else cost
