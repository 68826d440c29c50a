"""What an anchor costs, pre plus post and synced, without the tool's own time."""

import itertools
import os
import shutil
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import Figure, committed_workspace, elapsed_ms, git, wait_for_copies
from long_sessions import long_session

from anchorwatch import Action, Store, Supervisor

RUNS = 200
_COUNT = itertools.count()


class Timed:
    """A session whose first look is over, and has copied every file."""

    def __init__(self, supervisor: Supervisor, workspace: Path, session: str) -> None:
        self.supervisor, self.workspace, self.session = supervisor, workspace, session
        supervisor.start(workspace, session=session)
        while self._act(Action.shell("true"), "warm.txt")[1] != "OK":
            pass
        wait_for_copies(supervisor.store, workspace)

    def write(self, path: str = "written.txt") -> float:
        content = f"{next(_COUNT)}\n".encode()
        return self._checked(Action.write(path, content), path, content)

    def command(self) -> float:
        return self._checked(Action.shell("make"), "made.txt", f"{next(_COUNT)}\n".encode())

    def command_line(self) -> float:
        """One that needs the shell parser, and is new each time."""
        number = next(_COUNT)
        return self._checked(Action.shell(f"make N={number} 2>&1 | tail"), "made.txt", f"{number}\n".encode())

    def _checked(self, action: Action, path: str, content: bytes) -> float:
        spent, verdict, changed = self._act(action, path, content)
        assert verdict == "OK" and path in changed, (verdict, changed)
        return spent

    def _act(self, action: Action, path: str, content: bytes = b"") -> tuple[float, str, list[str]]:
        judged = []
        spent = elapsed_ms(lambda: self.supervisor.pre(self.session, "call", action))
        (self.workspace / path).write_bytes(content)
        spent += elapsed_ms(lambda: judged.append(self.supervisor.post(self.session, "call")))
        return spent, judged[0].verdict, [change.path for change in judged[0].changed]


def medians(*steps: Callable[[], float]) -> list[float]:
    """The steps take turns, so that a slow moment of the machine falls on all alike."""
    return [statistics.median(times) for times in zip(*([step() for step in steps] for _ in range(RUNS)), strict=True)]


def checkpoint(workspace: Path) -> float:
    (workspace / "written.txt").write_text(f"{next(_COUNT)}\n")
    return elapsed_ms(lambda: (git(workspace, "add", "-A"), git(workspace, "write-tree")))


def add_dependencies(workspace: Path) -> None:
    """An ignored node_modules of 100,000 files, and the ignored files that are followed."""
    (workspace / ".git/info").mkdir(exist_ok=True)
    (workspace / ".git/info/exclude").write_text("node_modules/\n.env\n*.sqlite\n")
    (workspace / ".env").write_text("PORT=3000\n")
    (workspace / "app.sqlite").write_bytes(bytes(1_000_000))
    for package in range(5_000):
        (folder := workspace / f"node_modules/package{package}").mkdir(parents=True)
        for number in range(20):
            (folder / f"{number}.js").touch()


def compare(what: str, large: Timed, small: Timed, limit: float) -> Iterator[Figure]:
    for kind, step in (("A file tool's", Timed.write), ("A command's", Timed.command)):
        ours, baseline = medians(lambda step=step: step(large), lambda step=step: step(small))
        yield Figure(f"{kind} anchor {what}", ours, baseline, limit)


def measure(scratch: Path) -> Iterator[Figure]:
    def copy(files: int, name: str) -> Path:
        return Path(shutil.copytree(committed_workspace(scratch, files), scratch / name))

    workspace, twin, large = copy(8_000, "anchored"), copy(8_000, "checkpointed"), copy(80_000, "anchored-large")
    for each in (workspace, twin, large):
        add_dependencies(each)
    os.sync()
    with Supervisor() as supervisor:
        small = Timed(supervisor, workspace, "small")
        write, command, line, baseline = medians(
            small.write, small.command, small.command_line, lambda: checkpoint(twin)
        )
        yield Figure("A file tool's anchor, 8,000 files, against a git checkpoint", write, baseline, 0.25)
        yield Figure("A command's anchor, 8,000 files, against a git checkpoint", command, baseline, 0.5)
        yield Figure("The same for a command with a pipe", line, baseline, 0.5)
        big = Timed(supervisor, large, "large")
        os.sync()
        yield from compare("at 80,000 files against 8,000", big, small, 2)
        supervisor.end("large")
        few, many = (Timed(supervisor, copy(400, name), name) for name in ("few", "many"))
        for timed, count in ((few, 5), (many, 5_000)):
            for number in range(count):
                timed.write(f"package0/module{number % 20}/authored{number}.py")
        yield from compare("with 5,000 authored files against 5", many, few, 1.5)
    logs = [long_session(scratch, anchors, "for-anchors") for anchors in (100_000, 100)]
    os.sync()
    with Supervisor(Store(logs[0].store.home)) as one, Supervisor(Store(logs[1].store.home)) as other:
        late, early = Timed(one, Path(logs[0].workspace), "long"), Timed(other, Path(logs[1].workspace), "long")
        yield from compare("at anchor 100,000 against anchor 100", late, early, 1.5)
