"""The operator's checks: running them, and proposing some."""

import contextlib
import json
import os
import re
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path

from anchorwatch.analysis.secrets import mask
from anchorwatch.ledger.planning.plan import Plan
from anchorwatch.ledger.rounds.records import CheckResult
from anchorwatch.ledger.verifying.commands import run_command
from anchorwatch.ledger.verifying.verifiers import find_program
from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.errors import StoreError
from anchorwatch.model.text import plural, printable
from anchorwatch.store.sessions import Store

_KEPT_OUTPUT = 6000
# What sh and cmd.exe answer for a program that is missing or not executable.
_NOT_STARTED = (126, 127, 9009)


def run_check(
    command: str, workspace: str, env: Mapping[str, str], timeout: float, cancel: threading.Event | None = None
) -> CheckResult:
    # Python trusts a .pyc whose source has the same size and mtime, and so could test code that is not on the disk.
    with tempfile.TemporaryDirectory(prefix="anchorwatch-check-", ignore_cleanup_errors=True) as bytecode:
        try:
            finished = run_command(
                command,
                cwd=workspace,
                env={**env, "PYTHONPYCACHEPREFIX": bytecode},
                timeout=timeout,
                cancel=cancel or threading.Event(),
                limit=_KEPT_OUTPUT * 4,
            )
        except (OSError, ValueError) as error:
            return CheckResult(mask(command), "not-started", output=str(error))
    output = printable(mask(finished.output.decode(errors="replace"))).rstrip()
    output = output if len(output) <= _KEPT_OUTPUT else "…" + output[-_KEPT_OUTPUT:]
    if finished.ending != "exited":
        return CheckResult(mask(command), "timed-out" if finished.ending == "timed-out" else "cancelled", output=output)
    if finished.exit_code in _NOT_STARTED:
        return CheckResult(mask(command), "not-started", finished.exit_code, output)
    return CheckResult(mask(command), "failed" if finished.exit_code else "passed", finished.exit_code, output)


def propose_checks(workspace: str) -> list[str]:
    """The test commands that the project's files suggest. Nothing is run."""
    root = Path(workspace)

    def text(*names: str) -> str:
        files = (root / name for name in names if (root / name).is_file())
        with contextlib.suppress(OSError):
            return "\n".join(file.read_text("utf-8-sig", "replace") for file in files)
        return ""

    npm_test = ""
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        npm_test = str(json.loads(text("package.json"))["scripts"]["test"])
    python_tests = ("pytest.ini", "conftest.py", "test_*.py", "test*/test_*.py", "test*/*/test_*.py")
    signs = {
        "pytest -q": "pytest" in text("pyproject.toml", "setup.cfg", "tox.ini")
        or any(any(root.glob(pattern)) for pattern in python_tests),
        "npm test": npm_test and "no test specified" not in npm_test,
        "cargo test": (root / "Cargo.toml").is_file(),
        "go test ./...": (root / "go.mod").is_file(),
        "make test": re.search(r"^test\s*:(?!=)", text("Makefile", "makefile", "GNUmakefile"), re.MULTILINE),
    }
    return [command for command, found in signs.items() if found]


def diagnose_checks(store: Store, workspace: str) -> list[Diagnosis]:
    settings = store.settings(workspace).verifier
    if settings.checks:
        found = [Diagnosis("ok", "checks", f"Run on every claim: {mask('; '.join(settings.checks))}")]
    else:
        commands = [f'anchorwatch plan check "{each}"' for each in propose_checks(workspace) or ["COMMAND"]]
        message = f'{workspace} has no checks, so its rounds will say "no tests run".'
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
