"""What the benchmarks share. Each `bench_*.py` has a `measure(scratch)` that yields Figures."""

import random
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from anchorwatch import Store
from anchorwatch.workspace import fingerprint_cache


@dataclass(frozen=True)
class Figure:
    """Our measurement against a baseline from the same run. With no baseline, `limit` bounds the value itself."""

    what: str
    ours: float
    baseline: float | None
    limit: float | None
    unit: str = "ms"

    @property
    def value(self) -> float:
        return self.ours / self.baseline if self.baseline else self.ours


def elapsed_ms(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def median_ms(work: Callable[[], object], runs: int = 15) -> float:
    return statistics.median(elapsed_ms(work) for _ in range(runs))


def git(workspace: Path, *arguments: str) -> str:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]
    done = subprocess.run(["git", *identity, *arguments], cwd=workspace, check=True, capture_output=True, text=True)
    return done.stdout


def wait_for_copies(store: Store, workspace: Path) -> None:
    """Until a running session has copied the committed files too, which it does in the background."""
    cache = store.workspace_dir(str(workspace.resolve())) / "fingerprints"
    while (files := fingerprint_cache.entries(cache)) is None or any(each.state.awaits_copy for each in files.values()):
        time.sleep(0.1 + len(files or ()) / 40_000)


def committed_workspace(scratch: Path, files: int) -> Path:
    """A repository of small source files, twenty to a folder. It is made once and shared between benchmarks."""
    workspace = scratch / f"workspace-{files}"
    if not workspace.exists():
        chance = random.Random(files)
        for number in range(files):
            folder = workspace / f"package{number // 400}" / f"module{number // 20 % 20}"
            folder.mkdir(parents=True, exist_ok=True)
            lines = (f"value_{line} = {chance.getrandbits(64)}\n" for line in range(chance.randint(5, 60)))
            (folder / f"file{number}.py").write_text("".join(lines))
        git(workspace, "init", "-q")
        git(workspace, "add", "-A")
        git(workspace, "commit", "-qm", "Start")
        git(workspace, "gc", "-q")  # As in a clone, and as git does by itself past 6,700 loose objects.
    return workspace
