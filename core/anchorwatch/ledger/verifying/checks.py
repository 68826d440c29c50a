"""The operator's checks: running one, and judging how it ended."""

import os
import shutil
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from anchorwatch.ledger.rounds.records import CheckResult
from anchorwatch.ledger.verifying.junit import find_reports, read_new_reports
from anchorwatch.model.actions import Outcome
from anchorwatch.model.evidence import Counts, Run, Subject
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import printable
from anchorwatch.shell.runs.runs import pipes_tests_to_filter, read_runs
from anchorwatch.workspace.commands import run_command
from anchorwatch.workspace.scratch.relocation import Relocation

_KEPT_OUTPUT, _READ_OUTPUT = 6000, 1_000_000
# What sh and cmd.exe answer for a program that is missing or not executable.
_NOT_STARTED = (126, 127, 9009)


def run_check(
    command: str,
    workspace: str,
    env: Mapping[str, str],
    timeout: float,
    cancel: threading.Event | None = None,
    *,
    within: Sequence[str] = (),
    scratch: Path | None = None,
) -> CheckResult:
    """Run it, and judge it by its exit code and by what its tests reported.

    `within` is a program that runs the check's shell, and `scratch` stands in for the temporary folder.
    """
    line = command
    if relocation := Relocation.into_worktree(workspace):  # An editable install would test another checkout.
        line, env = relocation.redirected(command), relocation.environment(env)
    reports, program = find_reports(command, workspace), _keeping_exit_code(line)
    if within:
        program = [*within, *(["/bin/sh", "-c", program] if isinstance(program, str) else program)]
    # Python trusts a .pyc whose source has the same size and mtime, and so could test code that is not on the disk.
    with tempfile.TemporaryDirectory(prefix="anchorwatch-check-", dir=scratch, ignore_cleanup_errors=True) as bytecode:
        try:
            finished = run_command(
                program,
                cwd=workspace,
                env={**env, "PYTHONPYCACHEPREFIX": bytecode},
                timeout=timeout,
                cancel=cancel or threading.Event(),
                limit=_READ_OUTPUT,
            )
        except (OSError, ValueError) as error:
            return CheckResult(mask(command), "not-started", output=str(error))
    printed = finished.output.decode(errors="replace")
    output = printable(mask(printed[-4 * _KEPT_OUTPUT :])).rstrip()
    output = output if len(output) <= _KEPT_OUTPUT else "…" + output[-_KEPT_OUTPUT:]
    if finished.ending != "exited":
        return CheckResult(mask(command), "timed-out" if finished.ending == "timed-out" else "cancelled", output=output)
    if finished.exit_code in _NOT_STARTED:
        return CheckResult(mask(command), "not-started", finished.exit_code, output)
    runs = read_runs(command, Outcome(exit_code=finished.exit_code, output=printed), root=workspace, cwd="")
    tests = next((run for run in runs if run.subject == Subject.TESTS), None)
    printed_counts = tests.counts if tests else None
    refusals: list[str] = []
    counts = read_new_reports(command, workspace, reports, refusals) or printed_counts
    shows_failure = tests is not None and bool(tests.failures or tests.outcome == "failed")
    counts_failure = any(each and each.failed for each in (counts, printed_counts))
    has_failed = bool(finished.exit_code or shows_failure or counts_failure or (counts and counts.ran_nothing))
    return CheckResult(
        command=mask(command),
        outcome="failed" if has_failed else "passed",
        exit_code=finished.exit_code,
        output="\n".join([*refusals, output]).rstrip(),
        counts=counts,
        runs=_judged_runs(runs, mask(command), counts, has_failed),
    )


def _keeping_exit_code(command: str) -> str | list[str]:
    """`pytest | tail` ends as `tail` does, and the cut may also take the line that tells of the failure."""
    bash = shutil.which("bash") if os.name == "posix" and pipes_tests_to_filter(command) else None
    return [bash, "-o", "pipefail", "-c", command] if bash else command


def _judged_runs(runs: tuple[Run, ...], command: str, counts: Counts | None, has_failed: bool) -> tuple[Run, ...]:
    """The check's runs, as claims are to be held against them."""
    found = {run.subject: run for run in runs}
    if counts or not (runs or has_failed):  # Even a check that we cannot read may be the tests.
        found.setdefault(Subject.TESTS, Run(subject=Subject.TESTS, outcome="unknown", command=command))
    if counts:
        outcome = (
            "failed" if counts.failed else "empty" if counts.ran_nothing else "unknown" if has_failed else "passed"
        )
        found[Subject.TESTS] = replace(found[Subject.TESTS], counts=counts, outcome=outcome)
    return tuple(replace(run, check=command) for run in found.values())
