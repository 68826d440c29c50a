"""Trying the checks before any work is done."""

import os
import re
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from anchorwatch.ledger.planning.plan import Contents
from anchorwatch.ledger.rounds.records import CheckResult
from anchorwatch.ledger.verifying.checks import run_check
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.evidence import Counts
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line
from anchorwatch.session.run import nights
from anchorwatch.session.run.nights import Night
from anchorwatch.session.run.places.bringing import INCLUDE_FILE
from anchorwatch.store.sessions import Store

_BAD_SYNTAX = re.compile(r"\A\S*sh: .*[Ss]yntax error")
_NO_MODULE = re.compile(r"(?m)^\S*python[\d.]*: No module named ")
# A script, target or subcommand that npm, pnpm, yarn, bun, make, just, cargo or gradle does not have.
_NO_TASK = re.compile(
    r"(?im)^.{0,30}(?:missing script: |no rule to make target [`'][^']*'\. |no such command: |does not contain recipe"
    r"|script not found |couldn't find a script named|command \"\S+\" not found|task '\S+' not found in)"
)
_SHOWN_LINES = 15


def try_checks(store: Store, night: Night, checks: Sequence[str], say: Callable[[str], None]) -> None:
    """Raises BadRequest if one cannot start. That one fails is to be expected."""
    timeout, is_start = store.settings(night.home).verifier.timeout, not night.turns and not night.sessions
    for check in checks:
        say(f"Trying `{one_line(mask(check), 200)}`")
        result = run_check(check, night.workspace, os.environ, timeout)
        if _cannot_start(result):
            printed = textwrap.indent("\n".join(result.output.splitlines()[-_SHOWN_LINES:]), "  ")
            ending = " ".join(filter(None, ("Nothing was started.", _advice(night))))
            raise BadRequest(f"The check `{result.command}` cannot start:\n{printed}\n{ending}")
        if result.counts:
            said = "" if result.counts.ran_nothing else str(result.counts)
        else:
            said = "" if result.outcome == "passed" else one_line(result.output.rpartition("\n")[2], 300)
        say(f"Before any work, {result.summary}" + (f": {said}" if said else ""))
        night.tried.append(mask(check))
        if is_start and (counts := result.counts) and not counts.is_partial and (counts.passed or counts.failed):
            known = {result.command: counts}
            nights.plan_of(store, night).change(partial(_with_counts, known))


def _advice(night: Night) -> str:
    environments = sorted(Path(night.home).glob("*/pyvenv.cfg"))
    if environments and "VIRTUAL_ENV" not in os.environ:
        return f"If it needs {one_line(environments[0].parent.name)}, activate that first."
    if night.origin and night.setup:
        return f"--setup has to install what it needs, unless {INCLUDE_FILE} lists that."
    return "In a worktree, --setup COMMAND can install what it needs." if night.origin else ""


def _with_counts(known: dict[str, Counts], plan: Contents) -> Contents:
    return replace(plan, starting_counts=plan.starting_counts | known)


def _cannot_start(result: CheckResult) -> bool:
    """A missing module counts if it is a test runner. Any other may be what the agent is to write."""
    lacks_its_runner = bool(result.runs and _NO_MODULE.search(result.output))
    is_no_command = bool(result.exit_code and _BAD_SYNTAX.match(result.output))
    lacks_its_task = bool(result.exit_code and not result.counts and _NO_TASK.search(result.output))
    return result.outcome == "not-started" or lacks_its_runner or is_no_command or lacks_its_task
