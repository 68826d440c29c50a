"""The net change at any length of session, and finding and removing a break in a real project's history."""

import json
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
from anchorwatch.review.net_change import net_change
from anchorwatch.review.patches import file_diffs
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.supervisor import Supervisor

ACTIONS, PLANTED_AT = 500, (20, 90, 160, 300, 450)
BROKEN_FILE = "src/click/core.py"
SOUND, BROKEN = b"repeat(iter(iterable), batch_size)", b"repeat(list(iterable), batch_size)"
# It also runs a command, so that the half-made changes of the real history break it along the way.
CHECK = """
import click, click.testing
command = click.command()(click.option("--name", default="x")(lambda name: click.echo(name)))
assert click.testing.CliRunner().invoke(command, ["--name", "y"], catch_exceptions=False).output == "y\\n"
assert click.core.batch(range(4), 2) == [(0, 1), (2, 3)]
"""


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
        return terminal.ms_from(lambda: terminal.press("5"), "who wrote each line")


def history() -> tuple[dict[str, bytes], list[Step]]:
    """click 8.0.0, and the first edits on the way to 8.1.0: all of those to its sources, then its tests and docs."""
    old, new = release_files("click", "8.0.0"), release_files("click", "8.1.0")
    paths = sorted(new, key=lambda path: (not path.startswith("src/"), path))
    steps = [step for path in paths for step in steps_between(path, old.get(path), new[path])]
    assert len(steps) >= ACTIONS
    return old, steps[: ACTIONS - 1]


def replay(workspace: Path, start: dict[str, bytes], steps: list[Step], planted_at: int) -> None:
    def put(path: str, content: bytes) -> None:
        (workspace / path).parent.mkdir(parents=True, exist_ok=True)
        (workspace / path).write_bytes(content)

    for path, content in start.items():
        put(path, content)
    for arguments in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "Start")):
        git(workspace, *arguments)
    with Supervisor(Store()) as supervisor:
        supervisor.start(workspace, session=workspace.name)
        for number, step in enumerate([*steps[: planted_at - 1], None, *steps[planted_at - 1 :]], 1):
            step = step or Step(
                BROKEN_FILE, Action.edit(BROKEN_FILE, SOUND, BROKEN), (workspace / BROKEN_FILE).read_bytes()
            )
            supervisor.pre(workspace.name, str(number), step.action)
            put(step.path, step.after.replace(SOUND, BROKEN) if number >= planted_at else step.after)
            assert supervisor.post(workspace.name, str(number), Outcome("ok")).verdict == "OK"
        supervisor.end(workspace.name)


def measure(scratch: Path) -> Iterator[Figure]:
    logs = [edited_session(scratch, anchors) for anchors in (100_000, 1_000)]
    yield Figure("`diff --stat`: 100,000 anchors against 1,000", *in_turns(stat_ms, logs, 15), 2)
    yield Figure("The review screen, likewise", *in_turns(review_ms, logs, 5), 2)
    yield from planted_breaks(scratch)


def planted_breaks(scratch: Path) -> Iterator[Figure]:
    start, steps = history()
    expected = start | {step.path: step.after for step in steps}
    check = f"PYTHONPATH=src {shlex.join([sys.executable, '-c', CHECK])}"
    for planted_at in PLANTED_AT:
        workspace = scratch / f"click-{planted_at}"
        replay(workspace, start, steps, planted_at)
        found = json.loads(anchorwatch("bisect", workspace.name, "--check", check, "--yes", "--json").stdout)
        anchorwatch("undo", workspace.name, found["anchor"], "--yes")
        wrong = [path for path, content in expected.items() if (workspace / path).read_bytes() != content]
        what = f"A break planted as action {planted_at} of {ACTIONS}"
        yield Figure(f"{what}: runs to name action {found['anchor']}", found["runs"], None, None, "runs")
        yield Figure(f"{what}: files that differ from the real history after `undo`", len(wrong), None, 0, "files")
