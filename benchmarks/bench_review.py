"""The net change at any length of session, and finding and removing a break in a real project's history."""

import itertools
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from bench_console import CONSOLE, in_turns
from harness import Figure, elapsed_ms, git
from long_sessions import AUTHORED_FILES, edited_session
from on_terminal import on_terminal
from releases import Step, release_files, steps_between

from anchorwatch import Action, Outcome
from anchorwatch.history.review.net_change import net_change
from anchorwatch.history.review.patches import file_diffs
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.supervisor import Supervisor

ACTIONS, PLANTED_FROM = 500, (50, 150, 300, 450)
BROKEN_FILE = "src/click/core.py"
SOUND, BROKEN = b"repeat(iter(iterable), batch_size)", b"repeat(list(iterable), batch_size)"
# It also runs a command, so that the half-made changes of the real history break it along the way.
CHECK = """
import click, click.testing
command = click.command()(click.option("--name", default="x")(lambda name: click.echo(name)))
assert click.testing.CliRunner().invoke(command, ["--name", "y"], catch_exceptions=False).output == "y\\n"
assert click.core.batch(range(4), 2) == [(0, 1), (2, 3)]
"""
COMMAND = f"PYTHONPATH=src {shlex.join([sys.executable, '-c', CHECK])}"


def anchorwatch(*arguments: object) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "anchorwatch_app", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def stat_ms(log: SessionLog) -> float:
    """Without Python's start, which would flatter the ratio."""

    def stat() -> None:
        assert len(file_diffs(net_change(log).files)) == AUTHORED_FILES

    return elapsed_ms(stat)


def review_ms(log: SessionLog) -> float:
    with on_terminal(CONSOLE, log.store.home, log.id) as terminal:
        terminal.shown_at("Review")
        return terminal.ms_from(lambda: terminal.press("5"), r"\+ value_\d")


def history() -> tuple[dict[str, bytes], list[Step]]:
    """click 8.0.0, every edit to its sources through 8.1.0 to 8.1.7, and then the first of the other edits."""
    releases, steps = [release_files("click", version) for version in ("8.0.0", "8.1.0", "8.1.7")], []
    for old, new in itertools.pairwise(releases):
        steps += [step for path in new for step in steps_between(path, old.get(path), new[path])]
    steps.sort(key=lambda step: not step.path.startswith("src/"))
    assert len(steps) >= ACTIONS
    return releases[0], steps[: ACTIONS - 1]


def passes(workspace: Path) -> bool:
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    return not subprocess.run(COMMAND, shell=True, cwd=workspace, env=environment, capture_output=True).returncode


def replay(workspace: Path, start: dict[str, bytes], steps: list[Step], not_before: int) -> int:
    """Returns the action that planted the break: the first from `not_before` on with a passing check to break."""
    numbers, planted_at = itertools.count(1), 0

    def put(path: str, content: bytes) -> None:
        (workspace / path).parent.mkdir(parents=True, exist_ok=True)
        (workspace / path).write_bytes(content)

    def act(step: Step) -> None:
        call = str(next(numbers))
        supervisor.pre(workspace.name, call, step.action)
        put(step.path, step.after.replace(SOUND, BROKEN) if planted_at else step.after)
        assert supervisor.post(workspace.name, call, Outcome("ok")).verdict == "OK"

    for path, content in start.items():
        put(path, content)
    for arguments in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "Start")):
        git(workspace, *arguments)
    with Supervisor(Store()) as supervisor:
        supervisor.start(workspace, session=workspace.name)
        for number, step in enumerate(steps, 1):
            if not planted_at and number >= not_before and passes(workspace):
                planted_at = number
                act(Step(BROKEN_FILE, Action.edit(BROKEN_FILE, SOUND, BROKEN), (workspace / BROKEN_FILE).read_bytes()))
            act(step)
        supervisor.end(workspace.name)
    return planted_at


def measure(scratch: Path) -> Iterator[Figure]:
    logs = [edited_session(scratch, anchors) for anchors in (100_000, 1_000)]
    yield Figure("`diff --stat`: 100,000 anchors against 1,000", *in_turns(stat_ms, logs, 15), 2)
    yield Figure("The review screen, likewise", *in_turns(review_ms, logs, 5), 2)
    yield from planted_breaks(scratch)


def planted_breaks(scratch: Path) -> Iterator[Figure]:
    start, steps = history()
    expected = start | {step.path: step.after for step in steps}
    for not_before in PLANTED_FROM:
        workspace = scratch / f"click-{not_before}"
        planted_at = replay(workspace, start, steps, not_before)
        found = json.loads(anchorwatch("bisect", workspace.name, "--check", COMMAND, "--yes", "--json").stdout)
        anchorwatch("undo", workspace.name, found["anchor"], "--yes")
        wrong = [path for path, content in expected.items() if (workspace / path).read_bytes() != content]
        assert wrong or passes(workspace)
        what = f"A break planted as action {planted_at} of {ACTIONS}"
        yield Figure(f"{what}: runs to name action {found['anchor']}", found["runs"], None, None, "runs")
        yield Figure(f"{what}: files that differ from the real history after `undo`", len(wrong), None, 0, "files")
