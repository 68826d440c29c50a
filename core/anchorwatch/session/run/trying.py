"""Trying the checks before any work is done."""

import os
import re
from collections.abc import Callable, Sequence
from functools import partial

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
from anchorwatch.store.sessions import Store

_BAD_SYNTAX = re.compile(r"\A\S*sh: .*[Ss]yntax error")
_NO_MODULE = re.compile(r"(?m)^\S*python[\d.]*: No module named ")


def try_checks(store: Store, night: Night, checks: Sequence[str], say: Callable[[str], None]) -> None:
    """Raises BadRequest if one cannot start. That one fails is to be expected."""
    timeout, is_start = store.settings(night.home).verifier.timeout, not night.turns and not night.sessions
    for check in checks:
        say(f"Trying `{one_line(mask(check), 200)}`")
        result = run_check(check, night.workspace, os.environ, timeout)
        last_words = one_line(result.output.rpartition("\n")[2], 300)
        if _cannot_start(result):
            advice = " In a worktree, --setup COMMAND can install what it needs." if night.origin else ""
            raise BadRequest(f"The check `{result.command}` cannot start: {last_words}. Nothing was started.{advice}")
        has_counts = result.counts and not result.counts.ran_nothing
        said = result.counts if has_counts else last_words if result.outcome != "passed" else ""
        say(f"Before any work, {result.summary}" + (f": {said}" if said else ""))
        night.tried.append(mask(check))
        if is_start and (counts := result.counts) and not counts.is_partial and (counts.passed or counts.failed):
            known = {result.command: counts}
            nights.plan_of(store, night).change(partial(_with_counts, known))


def _with_counts(known: dict[str, Counts], plan: Contents) -> Contents:
    return replace(plan, starting_counts=plan.starting_counts | known)


def _cannot_start(result: CheckResult) -> bool:
    """A missing module counts if it is a test runner. Any other may be what the agent is to write."""
    lacks_its_runner = bool(result.runs and _NO_MODULE.search(result.output))
    is_no_command = bool(result.exit_code and _BAD_SYNTAX.match(result.output))
    return result.outcome == "not-started" or lacks_its_runner or is_no_command
