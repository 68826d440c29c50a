"""Faults missed and false alarms, over a real project's releases replayed as an agent's actions.

To try another history and see each error: python benchmarks/bench_detection.py [PROJECT [SEED [FAULTS_OF_A_KIND]]]
"""

import contextlib
import itertools
import os
import random
import shlex
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import routine
from harness import Figure
from planting import VARIANTS
from releases import RELEASES, Step, release_files, steps_between
from replaying import Agent, Score

from anchorwatch import Store, Supervisor

Release = dict[str, bytes]


class Replay:
    def __init__(self, agent: Agent, releases: list[Release], faults_of_a_kind: int) -> None:
        self._agent, self._releases = agent, releases
        self._faults = [
            plant for each in VARIANTS.values() for plant in itertools.islice(itertools.cycle(each), faults_of_a_kind)
        ]
        agent.chance.shuffle(self._faults)
        steps = sum(
            len(list(steps_between(path, old.get(path.removeprefix("src/"), old.get(path)), content)))
            for old, new in itertools.pairwise(releases)
            for path, content in new.items()
        )
        # Commands take over some of the steps, and every fault must still find one.
        self._steps_left = steps * 3 // 4

    def run(self) -> None:
        agent = self._agent
        agent.supervisor.prompt(agent.session, "Bring the project up to its latest release.")
        agent.write(".gitignore", routine.IGNORED)
        routine.commit(agent)
        for path, content in self._releases[0].items():
            agent.write(path, content)
        routine.commit(agent)
        for number, (old, new) in enumerate(itertools.pairwise(self._releases)):
            with routine.docs_server(agent) if number % 2 else contextlib.nullcontext():
                self._release(old, new)
        assert not self._faults, "the history is too short for so many faults"

    def _release(self, old: Release, new: Release) -> None:
        agent = self._agent
        for path in sorted(old.keys() - new.keys()):
            if (moved := f"src/{path}") in new:
                agent.shell(f"mkdir -p {Path(moved).parent} && git mv {path} {moved}")
            else:
                agent.shell(f"{agent.chance.choice(['rm', 'git rm -f'])} {shlex.quote(path)}")
        for path in agent.chance.sample(list(new), len(new)):
            if new[path] != old.get(path):
                self._file(path, new[path])
                agent.chance.choices(list(routine.CHORES), list(routine.CHORES.values()))[0](agent)
        # The release is the project's own again, whatever formatters and people did to it on the way.
        for path, content in new.items():
            if agent.content(path) != content:
                agent.read(path)
                agent.write(path, content)
        routine.build(agent)
        routine.commit(agent)

    def _file(self, path: str, content: bytes) -> None:
        agent = self._agent
        agent.read(path)
        steps = list(steps_between(path, agent.content(path), content))
        if 0 < len(steps) < 10 and agent.chance.random() < 0.3:
            return routine.copy_by_shell(agent, path, content)
        for step in steps:
            self._step(step)
        return None

    def _step(self, step: Step) -> None:
        due = self._faults and self._agent.chance.random() * self._steps_left < len(self._faults)
        self._steps_left -= 1
        (self._faults.pop() if due else Agent.take)(self._agent, step)


def replay(scratch: Path, project: str = "click", seed: int = 1, faults_of_a_kind: int = 100) -> Score:
    releases = [release_files(project, version) for version in RELEASES[project]]
    with Supervisor(Store(scratch / "detection-store")) as supervisor:
        agent = Agent(supervisor, scratch / "detection", random.Random(seed))
        Replay(agent, releases, faults_of_a_kind).run()
        supervisor.end(agent.session)
    return agent.score


def figures(score: Score) -> Iterator[Figure]:
    for name, errors in (("Missed", score.missed), ("False alarm", score.false_alarms)):
        for error in errors:
            print(f"{name}: {error}", file=sys.stderr)
    yield Figure(f"Faults missed, of {score.planted.total():,} planted", len(score.missed), None, 0, "faults")
    for name, errors, limit in (("False alarms", score.false_alarms, 0), ("UNCHECKED", score.unchecked, None)):
        yield Figure(
            f"{name} in {score.actions:,} actions", 1000 * len(errors) / score.actions, None, limit, "per 1,000"
        )


def measure(scratch: Path) -> Iterator[Figure]:
    return figures(replay(scratch))


if __name__ == "__main__":
    os.environ["ANCHORWATCH_MONITOR"] = "0"
    with tempfile.TemporaryDirectory(prefix="anchorwatch-bench-") as folder:
        result = replay(Path(folder).resolve(), *sys.argv[1:2], *map(int, sys.argv[2:]))
    print(*(f"UNCHECKED: {each}" for each in result.unchecked), sep="\n", file=sys.stderr)
    for figure in figures(result):
        print(f"{figure.what}: {figure.ours:g} {figure.unit}")
