"""Composing a handoff must cost the same however long the session is."""

import statistics
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from harness import Figure, elapsed_ms
from long_sessions import long_session

from anchorwatch.session.epochs.facts import fit
from anchorwatch.session.epochs.handoff import handoff_sections
from anchorwatch.store.sessions import SessionLog

LONG, SHORT = 100_000, 1_000


def compose(session: SessionLog) -> str:
    """The session is opened anew each time, so that nothing held in memory can hide a cost."""
    with closing(SessionLog(session.store, session.dir)) as log:
        sections = handoff_sections(log, is_child=False, task=None, summary="Half done.", facts=True, tail=())
        return fit(sections, 10_000).text


def measure(scratch: Path) -> Iterator[Figure]:
    logs = [long_session(scratch, anchors) for anchors in (LONG, SHORT)]
    assert all(fact in compose(log) for log in logs for fact in ("Port the parser", "file50.py", "branch changed"))
    # In turns, so that a busy machine weighs on both alike.
    runs = [[elapsed_ms(partial(compose, log)) for log in logs] for _ in range(51)]
    long, short = map(statistics.median, zip(*runs, strict=True))
    yield Figure(f"Composing a handoff: {LONG:,} anchors against {SHORT:,}", long, short, 1.5)
