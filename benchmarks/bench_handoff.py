"""Composing a handoff must cost the same however long the session is."""

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Figure, elapsed_ms
from long_sessions import long_session

from anchorwatch.facts import fact_sections, fit, request_sections
from anchorwatch.store.session_log import SessionLog


def compose(log: SessionLog) -> str:
    return fit([*request_sections(log), *fact_sections(log, instructions=True)], 10_000).text


def measure(scratch: Path) -> Iterator[Figure]:
    logs = [long_session(scratch, anchors) for anchors in (100_000, 1_000)]
    assert all("Port the parser" in compose(log) for log in logs)
    # In turns, so that a busy machine weighs on both alike.
    runs = [[elapsed_ms(partial(compose, log)) for log in logs] for _ in range(51)]
    long, short = map(statistics.median, zip(*runs, strict=True))
    yield Figure("Composing a handoff: 100,000 anchors against 1,000", long, short, 1.5)
