"""Adopting a session must cost the same however long it is."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from harness import Figure, elapsed_ms
from long_sessions import long_session

from anchorwatch.model.clock import now_ms
from anchorwatch.model.records import Intent, Pre, Target
from anchorwatch.session import adoption
from anchorwatch.store.contents import content_hash
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.workspace.copier import Copier

RUNS = 15


def crash_mid_write(log: SessionLog) -> int:
    """Leave an open anchor whose write landed. Returns its number."""
    content = f"value = {log.summary().last_anchor}\n".encode()
    target = Target("file1.py", Copier(log.store, log.workspace).capture("file1.py"), content_hash(content))
    anchor = log.open_anchor(Intent("", content_hash(content), "write", "files", targets=(target,)), Pre(now_ms()))
    Path(log.workspace, target.path).write_bytes(content)
    return anchor.number


def adoption_ms(log: SessionLog) -> float:
    """As a command does it: from opening the store to the brief."""
    number = crash_mid_write(log)

    def adopt() -> None:
        opened = Store(log.store.home).session(log.id)
        report = adoption.adopt(opened)
        assert (report.state, report.resume_from, report.open[0].settled) == ("dirty", number - 1, "landed")
        assert f"#{number} write" in adoption.preview_brief(opened, report)

    return elapsed_ms(adopt)


def measure(scratch: Path, lengths: tuple[int, int] = (100_000, 1_000)) -> Iterator[Figure]:
    logs = [long_session(scratch, anchors) for anchors in lengths]
    # In turns, so that a busy machine weighs on both alike.
    runs = [[adoption_ms(log) for log in logs] for _ in range(RUNS)]
    long, short = map(statistics.median, zip(*runs, strict=True))
    yield Figure(f"Adopting: {lengths[0]:,} anchors against {lengths[1]:,}", long, short, 2)

    cached = adoption.assess(logs[0], chain=True)
    logs[0].timeline.discard_index()
    rebuilding = elapsed_ms(logs[0].summary)
    assert adoption.assess(logs[0], chain=True) == cached
    yield Figure(f"Rebuilding a deleted index of {lengths[0]:,} anchors", rebuilding / 1000, None, None, "s")
