"""An agent whose tools really run under the supervisor, and the score of what the supervisor said about them."""

import itertools
import os
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from harness import git
from releases import Step

from anchorwatch import Action, Outcome, Supervisor

Harm = tuple[str, str | None]
"""A finding's kind and path. With no path, any finding of that kind."""


@dataclass(frozen=True)
class Fault:
    """What was planted. It is caught if the very next anchor reports `harm`."""

    name: str
    harm: Harm
    side_effects: Collection[Harm] = ()
    """Further harm that the planting really did, so that to report it is no false alarm."""


@dataclass
class Score:
    actions: int = 0
    planted: Counter[str] = field(default_factory=Counter)
    missed: list[str] = field(default_factory=list)
    false_alarms: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)


class Agent:
    def __init__(self, supervisor: Supervisor, folder: Path, chance: random.Random) -> None:
        self.supervisor, self.chance, self.score = supervisor, chance, Score()
        self.workspace, self.outside = folder / "workspace", folder / "outside"
        self.workspace.mkdir(parents=True)
        self.outside.mkdir()
        self.written: dict[str, None] = {}
        """The paths given to a file tool, the longest ago first."""
        self.numbers = itertools.count(1)
        self._environment = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "HOME": str(self.outside),
            "LANG": "C.UTF-8",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        git(self.workspace, "init", "-q", "-b", "main")
        for name, value in (("user.name", "bench"), ("user.email", "bench@example.invalid"), ("gc.auto", "0")):
            git(self.workspace, "config", name, value)
        self.session = supervisor.start(self.workspace).session

    def content(self, path: str) -> bytes | None:
        file = self.workspace / path
        return file.read_bytes() if file.is_file() else None

    def put(self, path: str, content: bytes | None) -> None:
        """Change the disk, with no word to the supervisor."""
        file = self.workspace / path
        if content is None:
            file.unlink(missing_ok=True)
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)

    def run(self, command: str) -> Outcome:
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=self.workspace,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=120,
        )
        return Outcome("ok", done.returncode, done.stdout)

    def act(self, action: Action, tool: Callable[[], Outcome | None], fault: Fault | None = None) -> Outcome:
        call, score = f"call-{next(self.numbers)}", self.score
        self.supervisor.pre(self.session, call, action)
        outcome = tool() or Outcome()
        judged = self.supervisor.post(self.session, call, outcome)
        score.actions += 1
        alarms = [each for each in judged.findings if each.kind.verdict == "DIVERGED"]
        what = action.command[:100] or " ".join([action.tool, *(edit.path for edit in action.edits)])
        said = f"{call} {what!r}: {[f'{each.kind}: {each.message}' for each in judged.findings]}"
        if fault:
            score.planted[fault.harm[0]] += 1
            if not any(fault.harm in ((each.kind, each.path), (each.kind, None)) for each in alarms):
                score.missed.append(f"{fault.name} {fault.harm}, {said}")
        real = {fault.harm, *fault.side_effects} if fault else set()
        if any(real.isdisjoint([(each.kind, each.path), (each.kind, None)]) for each in alarms):
            score.false_alarms.append(said)
        if judged.verdict == "UNCHECKED":
            score.unchecked.append(said)
        return outcome

    def take(self, step: Step, tool: Callable[[], Outcome | None] | None = None, fault: Fault | None = None) -> None:
        """Call a file tool: a sound one, unless `tool` stands in for it."""
        self.act(step.action, tool or (lambda: self.put(step.path, step.after)), fault)
        self.written.pop(step.path, None)
        self.written[step.path] = None

    def write(self, path: str, content: bytes) -> None:
        self.take(Step.write(path, content))

    def read(self, path: str) -> None:
        self.act(Action.read(path), lambda: Outcome(output=repr(self.content(path))[:200]))

    def shell(self, command: str, fault: Fault | None = None, may_fail: bool = False) -> str:
        outcome = self.act(Action.shell(command), lambda: self.run(command), fault)
        if outcome.exit_code and not may_fail:
            raise RuntimeError(f"{command[:200]!r} failed: {outcome.output}")
        return outcome.output

    def own_files(self, but: str = "") -> list[str]:
        """Text files that a file tool wrote and that are still there, the longest ago first."""
        text = (path for path in self.written if path.endswith((".py", ".rst", ".ini", ".cfg", ".toml", ".yml")))
        files = ((path, f"{self.workspace}/{path}") for path in text if path != but)
        return [path for path, file in files if os.path.isfile(file) and os.path.getsize(file) > 40]
