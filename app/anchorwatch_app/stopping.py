"""Being told to stop: by `kill`, or by a terminal that has closed."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from types import FrameType

STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
_GRACE_SECONDS = 10


@contextlib.contextmanager
def handling(signals: Iterable[int], handler: Callable[[int, FrameType | None], object] | int) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for each in signals:
            stack.callback(signal.signal, each, signal.signal(each, handler))
        yield


def unwinding_when_stopped(last_resort: Callable[[], None] = lambda: None) -> contextlib.AbstractContextManager[None]:
    """Turn a stop into `SystemExit`, so that cleaning up happens. If that gets stuck, a thread runs `last_resort`."""

    def give_up() -> None:
        try:
            last_resort()
        finally:
            os._exit(1)

    deadline = threading.Timer(_GRACE_SECONDS, give_up)
    deadline.daemon = True
    first = threading.Lock()

    def stop(number: int, _: FrameType | None) -> None:
        if first.acquire(blocking=False):  # A closing terminal sends several, which would cut the cleaning short.
            # Caught at a bad moment, Textual leaves a thread that spins on the dead terminal and blocks the exit.
            deadline.start()
            sys.exit(128 + number)

    return handling(STOP_SIGNALS, stop)
