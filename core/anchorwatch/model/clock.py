"""Wall time for records, monotonic time for deadlines."""

import math
import time


def now_ms() -> int:
    return time.time_ns() // 1_000_000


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
