"""A round must cost the same however long the ledger is, and the guard little more than looking twice.

Needs the `bench` extra, for LongHorizon-Harness.
"""

import os
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness import Figure, committed_workspace, elapsed_ms
from lh_harness.adapters.claude_permissions import snapshot_workspace

from anchorwatch.ledger import Claim, Ledger, Round
from anchorwatch.ledger.guard.citations import Citations
from anchorwatch.ledger.guard.inspection import Guard
from anchorwatch.ledger.rounds import ledger_file
from anchorwatch.model.clock import now_ms
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.store.sessions import SessionLog, Store

FILES, ROUNDS = 80_000, 10_000


def in_turns(runs: int, *works: Callable[[], object]) -> list[float]:
    """The median of each, taken in turns so that a busy machine weighs on all alike."""
    timings = [[elapsed_ms(work) for work in works] for _ in range(runs)]
    return [statistics.median(column) for column in zip(*timings, strict=True)]


def new_session(name: str, workspace: Path) -> SessionLog:
    return Store().create(SessionInfo(name, "generic", str(workspace), now_ms()))


def judged(number: int) -> Round:
    """Every other claim is rejected, and then made good."""
    verdict, missing = ("incomplete", ("its tests",)) if number % 2 else ("complete", ())
    claim = f"Part {(number + 1) // 2} is done"
    return Round(
        number, claim, verdict=verdict, integrity="clean", contract="aligned", evidence=(claim,), missing=missing
    )


def append_round(ledger: Ledger) -> None:
    """All that a round writes: both synced lines, the marks on the timeline, and state.json."""
    ledger.finish(judged(ledger.begin(Claim("The next part is done")).round))


def ledger_of(rounds: int, scratch: Path) -> Ledger:
    workspace = scratch / f"ledger-{rounds}"
    workspace.mkdir()
    ledger = Ledger(new_session(workspace.name, workspace))
    path = ledger.log.dir / ledger_file.LEDGER
    path.write_bytes(b"".join(ledger_file.encode(ledger.run_id, n, judged(n)) + b"\n" for n in range(1, rounds - 1)))
    append_round(ledger)
    assert ledger.state().rounds == rounds - 1
    return ledger


def stat_walk(folder: str) -> None:
    with os.scandir(folder) as entries:
        for entry in entries:
            entry.stat(follow_symlinks=False)
            if entry.is_dir(follow_symlinks=False) and entry.name != ".git":
                stat_walk(entry.path)


def guard_once(log: SessionLog) -> None:
    """Both fingerprints, git's refs, the watcher and the comparison."""
    with Guard(log, log.settings()) as guard:
        found = guard.inspect(Citations("", log.workspace))
    assert not (found.changed or found.gaps or found.watcher_problem)


def snapshot_twice(workspace: Path) -> None:
    for _ in range(2):
        assert len(snapshot_workspace(str(workspace), [str(workspace / ".git")]).records) > FILES


def measure(scratch: Path) -> Iterator[Figure]:
    long, short = in_turns(21, *(partial(append_round, ledger_of(rounds, scratch)) for rounds in (ROUNDS, 10)))
    yield Figure(f"Appending a round: at round {ROUNDS:,} against round 10", long, short, 1.5)

    workspace = committed_workspace(scratch, FILES)
    time.sleep(2)  # The guard hashes a file whose timestamp is as new as the look.
    guard = partial(guard_once, new_session("guard", workspace))
    guard()
    ours, walk = in_turns(9, guard, partial(stat_walk, str(workspace)))
    yield Figure(f"The guard at {FILES:,} files, warm, against one plain stat walk", ours, walk, 3)
    ours, theirs = in_turns(3, guard, partial(snapshot_twice, workspace))
    yield Figure(f"The guard at {FILES:,} files, warm, against LongHorizon-Harness's two snapshots", ours, theirs, 0.2)
