"""What a collector has yet to be sent. The session's files are the queue, so no outage loses anything."""

import itertools
from collections.abc import Iterator
from typing import Literal

from msgspec.structs import replace

from anchorwatch.ledger import Ledger, Round
from anchorwatch.model.event_data import RoundNumber
from anchorwatch.model.records import Record
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.monitor.export.steps import Step, action_step, event_step, round_step, session_step, usage_step
from anchorwatch.store.sessions import SessionLog

Signal = Literal["traces", "logs"]
SIGNALS: tuple[Signal, ...] = ("traces", "logs")
_BATCH = 256
# A position counts the events of these kinds, so adding one would send some of a running session's again.
_EVENTS = (
    EventKind.PROMPT,
    EventKind.WAITING,
    EventKind.HELD,
    EventKind.ALLOWED,
    EventKind.DENIED,
    EventKind.PAUSED,
    EventKind.UNPAUSED,
    EventKind.STOPPING,
    EventKind.FAILED,
    EventKind.CONTRADICTED,
    EventKind.ROUND,
    EventKind.EPOCH,
    EventKind.CRASHED,
    EventKind.ADOPTED,
    EventKind.RESTORED,
    EventKind.ENDED,
)


class Position(Record, frozen=True, kw_only=True):
    """How much of a session has been sent."""

    anchor: int = 0
    unfinished: tuple[int, ...] = ()
    """Anchors up to that one that had no verdict yet."""
    events: int = 0
    usage: int = 0
    closed_at: int = 0
    """The end that the session's own span was sent with."""


Batch = tuple[list[Step], Position]


def batches(log: SessionLog, signal: Signal, sent: Position, *, is_over: bool) -> Iterator[Batch]:
    """Each batch with the position after it. A span cannot be amended, so the session's own waits for its end."""
    steps = _steps(log, signal, sent, is_over)
    while batch := list(itertools.islice(steps, _BATCH)):
        yield [step for step, _ in batch if step], batch[-1][1]


def _steps(log: SessionLog, signal: Signal, at: Position, is_over: bool) -> Iterator[tuple[Step | None, Position]]:
    summary = log.summary()
    events = log.timeline.events(*_EVENTS)[at.events :]
    has_rounds = any(event.kind == EventKind.ROUND for event in events)
    rounds = {entry.round: entry for entry in Ledger(log).rounds()} if has_rounds else {}
    for event in events:
        at = replace(at, events=at.events + 1)
        if event.kind == EventKind.ROUND and (number := RoundNumber.of(event).round) is not None:
            yield round_step(rounds.get(number) or Round(number), event), at
        else:
            yield event_step(event), at
    if signal == "logs":
        return
    again = list(filter(None, map(log.timeline.anchor, at.unfinished)))
    for anchor in itertools.chain(again, log.timeline.anchors(at.anchor)):
        must_wait = anchor.verdict is None and not is_over
        unfinished = {*at.unfinished, anchor.number} if must_wait else set(at.unfinished) - {anchor.number}
        at = replace(at, anchor=max(at.anchor, anchor.number), unfinished=tuple(sorted(unfinished)))
        yield None if must_wait else action_step(anchor, log.info.created), at
    for line in log.usage.lines()[at.usage :]:
        at = replace(at, usage=at.usage + 1)
        yield usage_step(line, at.usage, log.info), at
    if is_over and at.closed_at != summary.last_at:
        yield session_step(log, summary), replace(at, closed_at=summary.last_at)
