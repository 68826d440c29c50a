"""File events as a daemon passes them on: in order, and late."""

import time
from collections import deque


def late(watch, seconds):
    """`watchfiles.watch`, with each batch held back for this long."""

    def watch_late(*paths, **options):
        waiting = deque()
        for batch in watch(*paths, **options):
            waiting.append((time.monotonic() + seconds, batch))
            due = set()
            while waiting and waiting[0][0] <= time.monotonic():
                due |= waiting.popleft()[1]
            yield due

    return watch_late
