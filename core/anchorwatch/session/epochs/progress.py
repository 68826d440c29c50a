"""Where epochs and verified rounds lie on the timeline."""

from anchorwatch.ledger import Ledger
from anchorwatch.ledger.rounds.projection import subjects
from anchorwatch.model.event_data import EpochData, RoundData, RoundNumber
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.sessions import SessionLog

STUCK_AFTER = 3
"""This many epochs in a row with nothing newly verified are worth flagging."""


def boundaries(log: SessionLog) -> dict[str | None, dict[int, int]]:
    """By agent and epoch, the timeline row at which it began."""
    found: dict[str | None, dict[int, int]] = {}
    for position, event in log.timeline.placed_events(EventKind.EPOCH):
        if (number := EpochData.of(event).epoch) is not None:
            found.setdefault(event.agent, {})[number] = position
    return found


def reviewed_positions(log: SessionLog) -> list[int]:
    return [position for position, event in log.timeline.placed_events(EventKind.ROUND) if RoundData.of(event).reviewed]


def verified_positions(log: SessionLog) -> list[tuple[int, bool]]:
    """The row of each verified round, and whether it verified something for the first time."""
    positions = {
        str(RoundNumber.of(event).round): position for position, event in log.timeline.placed_events(EventKind.ROUND)
    }
    found, known = [], set[str]()
    for entry in Ledger(log).rounds():
        if entry.progress:
            is_new = entry.source == "turn-end" or not subjects(entry) <= known
            known |= subjects(entry)
            if str(entry.round) in positions:
                found.append((positions[str(entry.round)], is_new))
    return found


def epochs_without_progress(log: SessionLog) -> int:
    """How many whole epochs of the main agent have passed since something was newly verified."""
    log.summary()
    ends = boundaries(log).get(None, {}).values()
    latest = max((position for position, is_new in verified_positions(log) if is_new), default=None)
    return len(ends) if latest is None else max(0, sum(end > latest for end in ends) - 1)
