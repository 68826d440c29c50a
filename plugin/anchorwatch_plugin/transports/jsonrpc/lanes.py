"""Running jobs in order within a lane, and lanes side by side."""

import threading
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from anchorwatch_plugin.transports.jsonrpc.wire import Code, Refusal
from anchorwatch_plugin.transports.limits import MAX_WAITING_BYTES

MAX_WAITING = 10_000
MAX_SLOW = 32
_THREADS = 3 * MAX_SLOW  # Slow jobs, and those waiting for them, leave a third for the quick ones.


@dataclass(eq=False)
class Job:
    lane: Hashable
    weight: int
    run: Callable[["Job"], None]


class Lanes:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(_THREADS, "request")
        self._changed = threading.Condition()
        self._queues: dict[Hashable, deque[Job]] = {}  # The first job of each is running.
        self._slow: set[Job] = set()
        self._count = self._weight = 0

    def add(self, job: Job) -> None:
        with self._changed:
            if self._count >= MAX_WAITING or self._weight + job.weight > MAX_WAITING_BYTES:
                backlog = f"{MAX_WAITING:,} requests or {MAX_WAITING_BYTES // 2**20} MiB"
                advice = "This one was not recorded; wait for replies, then send it again."
                raise Refusal(Code.OVER_LIMIT, f"Requests are coming too fast: {backlog} are unanswered. {advice}")
            self._count += 1
            self._weight += job.weight
            queue = self._queues.setdefault(job.lane, deque())
            queue.append(job)
            if len(queue) == 1:
                self._pool.submit(self._run, job)

    def step_aside(self, job: Job) -> None:
        with self._changed:
            if job in self._slow:
                return
            if len(self._slow) >= MAX_SLOW:
                raise Refusal(
                    Code.OVER_LIMIT,
                    f"{MAX_SLOW} verifications or held calls are under way. Try again when one has ended.",
                )
            self._slow.add(job)
            self._advance(job.lane)

    def wait_for_slow(self, job: Job) -> None:
        with self._changed:
            self._changed.wait_for(lambda: all(each is job or each.lane != job.lane for each in self._slow))

    def drain(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._count == 0)
        self._pool.shutdown()

    def _run(self, job: Job) -> None:
        try:
            job.run(job)
        finally:
            with self._changed:
                if job in self._slow:
                    self._slow.remove(job)
                else:
                    self._advance(job.lane)
                self._count -= 1
                self._weight -= job.weight
                self._changed.notify_all()

    def _advance(self, lane: Hashable) -> None:
        queue = self._queues[lane]
        queue.popleft()
        if queue:
            self._pool.submit(self._run, queue[0])
        else:
            del self._queues[lane]
