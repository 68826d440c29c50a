"""Wall time for records, monotonic time for deadlines."""

import math
import time

from anchorwatch.model import platform

CLOCK_TICK_NS = 20_000_000
_SECOND_NS = 1_000_000_000
COARSEST_TICK_NS = 2 * _SECOND_NS


def is_too_new(stamp_ns: int, now_ns: int) -> bool:
    """Whether a file could be written again and keep this timestamp. One of whole seconds is from a coarse clock."""
    return abs(now_ns - stamp_ns) < (CLOCK_TICK_NS if stamp_ns % _SECOND_NS else COARSEST_TICK_NS)


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def asleep_ms() -> int:
    """How long the machine has slept since it started, in whole seconds, so that two readings awake agree."""
    return round(platform.seconds_asleep()) * 1000


def awake_ms() -> int:
    """A clock for time spent. It stands still while the machine sleeps, and only its differences mean anything."""
    return time.monotonic_ns() // 1_000_000


def time_of_day(at: int, now: int) -> str:
    """The local time, with its day if that could be mistaken."""
    form = "%H:%M" if abs(at - now) < 20 * 3_600_000 else "%a %d %b %H:%M"
    return time.strftime(form, time.localtime(at / 1000))


class Deadline:
    """A moment after which we stop looking, so that the agent is not held up."""

    def __init__(self, seconds: float = math.inf) -> None:
        self._at = time.monotonic() + seconds

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self._at

    @property
    def remaining(self) -> float:
        return max(0.0, self._at - time.monotonic())


NEVER = Deadline()
