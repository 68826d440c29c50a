"""Holding a closing message against the record must add no delay that a person can feel."""

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Figure, committed_workspace, elapsed_ms

from anchorwatch import Action, Outcome, Supervisor

RUNS = 500
PLAIN = "The reader now takes a stream, and the old entry point wraps it. " * 20
CLAIMS = PLAIN + "I changed the parser. All tests pass, it builds cleanly and lint is clean."


def measure(scratch: Path) -> Iterator[Figure]:
    workspace = committed_workspace(scratch, 1000)
    with Supervisor() as supervisor:
        session = supervisor.start(workspace, session="claims").session
        for call in range(RUNS):
            supervisor.pre(session, call, Action.shell("pytest -q"))
            supervisor.post(session, call, Outcome(exit_code=1, output="1 failed, 9 passed in 0.1s\n"))
        ends = [partial(supervisor.turn_end, session, message) for message in (CLAIMS, None)]
        timings = [[elapsed_ms(end) for end in ends] for _ in range(21)]
        supervisor.end(session)
    with_claims, without = (statistics.median(column) for column in zip(*timings, strict=True))
    what = f"What a message with four claims adds to a turn's end, after {RUNS} test runs"
    yield Figure(what, with_claims - without, None, 100)
