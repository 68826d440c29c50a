"""Suggesting a check to an operator who has set none."""

import contextlib
import json
import os
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from anchorwatch.ledger.planning.plan import Plan
from anchorwatch.ledger.verifying.verifiers import find_program
from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.errors import StoreError
from anchorwatch.model.evidence import Run, Subject
from anchorwatch.model.inputs import LARGEST_PROJECT_FILE, read_input
from anchorwatch.model.secrets import MASK, mask
from anchorwatch.model.text import plural
from anchorwatch.shell.parsing import parse
from anchorwatch.store.sessions import SessionLog, Store

_PYTHON_LOCKS = {"uv.lock": "uv run pytest -q", "poetry.lock": "poetry run pytest -q"}
_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm test", "yarn.lock": "yarn test", "bun.lock": "bun run test"}


def agents_test_command(logs: Sequence[SessionLog]) -> str | None:
    """The agent's usual test command in the latest of these sessions that has one. Whole suites come first."""
    for log in reversed(logs):
        log.summary()
        runs = [each.run for each in log.timeline.runs(Subject.TESTS, last=100) if each.run.round is None]
        runs = [run for run in runs if not (run.is_in_hook or run.worktree)]
        usable = [run for run in reversed(runs) if (run.counts or run.outcome == "passed") and _can_be_run_again(run)]
        usable = [run for run in usable if _as_it_can_start(run.command, log.workspace)]
        if commands := [run.command for run in usable if not run.selectors] or [run.command for run in usable]:
            return _as_it_can_start(Counter(commands).most_common(1)[0][0], log.workspace)
    return None


def _can_be_run_again(run: Run) -> bool:
    """Not if part of it was masked, cut, or known only to the agent's shell."""
    return (
        bool(run.command) and run.outcome != "empty" and not any(mark in run.command for mark in (MASK, "…", "\ufffd"))
    )


def propose_checks(workspace: str) -> list[str]:
    """The test commands that the project's files suggest, and whose programs are there. Nothing is run."""
    root = Path(workspace)

    def text(*names: str) -> str:
        files = (root / name for name in names if (root / name).is_file())
        with contextlib.suppress(OSError):
            return "\n".join(read_input(file, LARGEST_PROJECT_FILE).decode("utf-8-sig", "replace") for file in files)
        return ""

    npm_test = ""
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        npm_test = str(json.loads(text("package.json"))["scripts"]["test"])
    python_tests = ("pytest.ini", "conftest.py", "test_*.py", "test*/test_*.py", "test*/*/test_*.py")
    python_files = [str(file.relative_to(root)) for pattern in python_tests for file in islice(root.glob(pattern), 20)]
    uses_pytest = "pytest" in text("pyproject.toml", "setup.cfg", "tox.ini", *python_files)
    # A pytest from elsewhere would lack the project's dependencies.
    managed = [] if any(root.glob("*/bin/pytest")) else _by_lock_file(root, _PYTHON_LOCKS)
    python = [*managed, "pytest -q"]
    if "unittest" in text(*python_files) and not uses_pytest:
        python.append("python3 -m unittest" + (" discover -s tests" if (root / "tests").is_dir() else ""))
    signs = {
        (*python,): uses_pytest or python_files,
        (*_by_lock_file(root, _NODE_LOCKS), "npm test"): npm_test and "no test specified" not in npm_test,
        ("cargo test",): (root / "Cargo.toml").is_file(),
        ("go test ./...",): (root / "go.mod").is_file(),
        ("make test",): re.search(r"^test\s*:(?!=)", text("Makefile", "makefile", "GNUmakefile"), re.MULTILINE),
    }
    ways = ([_as_it_can_start(each, workspace) for each in choices] for choices, found in signs.items() if found)
    return [first for choices in ways if (first := next(filter(None, choices), None))]


def _by_lock_file(root: Path, commands: dict[str, str]) -> list[str]:
    return [command for lock, command in commands.items() if (root / lock).is_file()]


def _as_it_can_start(command: str, workspace: str) -> str | None:
    """A check gets no activated environment, so a program of the project's own is named by its path."""
    first = next(iter(parse(command, cwd=workspace)), None)
    if first is None or not first.words or first.name in ("cd", "source", ".", "export"):
        return command  # It sees to its own surroundings.
    program = first.words[0]
    folders = [f"{each.parent.name}/bin" for each in sorted(Path(workspace).glob("*/pyvenv.cfg"))]
    for path in (f"{folder}/{program}" for folder in (*folders, "node_modules/.bin")):
        if os.access(os.path.join(workspace, path), os.X_OK):
            return re.sub(rf"(?<!\S){re.escape(program)}(?!\S)", shlex.quote(path), command, count=1)
    return command if find_program(program, workspace, os.environ) else None


def diagnose_checks(store: Store, workspace: str) -> list[Diagnosis]:
    settings = store.settings(workspace).verifier
    if settings.checks:
        found = [Diagnosis("ok", "checks", f"Run on every claim: {mask('; '.join(settings.checks))}")]
    else:
        used = agents_test_command(store.sessions_in(workspace)[-5:])
        offered = [used] if used else propose_checks(workspace) or ["COMMAND"]
        commands = [f"anchorwatch plan check {_quoted(each)}" for each in offered]
        message = f'{workspace} has no checks, so its rounds will say "reviewed, no tests run".'
        message += f" The agent has been running `{used}`." if used else ""
        found = [Diagnosis("note", "checks", message, f"Add one: {'  or  '.join(commands)}")]
    if not settings.command:
        found.append(Diagnosis("ok", "verifier", "The host's own, since [verifier] command is not set."))
    elif program := find_program(settings.command[0], workspace, os.environ):
        found.append(Diagnosis("ok", "verifier", program))
    else:
        message = f"The program {settings.command[0]!r} was not found, so no claim can be verified."
        found.append(Diagnosis("problem", "verifier", message, f"Correct [verifier] command in {store.config.path}."))
    try:
        if plan := Plan(store, workspace).status():
            done = sum(verified_by is not None for _, verified_by in plan)
            found.append(Diagnosis("ok", "plan", f"{done} of {plural(len(plan), 'item')} verified."))
    except StoreError as error:
        found.append(Diagnosis("problem", "plan", str(error)))
    return found


def _quoted(command: str) -> str:
    return shlex.quote(command) if re.search(r'[$`"\\!]', command) else f'"{command}"'
