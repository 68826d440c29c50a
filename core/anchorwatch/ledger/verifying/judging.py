"""From what the verifier, the guard and the checks found, to a round's control lines and reasons."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from anchorwatch.ledger.rounds.records import WORKSPACE_BUSY, Round, admit
from anchorwatch.model.text import one_line, plural

if TYPE_CHECKING:  # Reading the ledger should not load the guard.
    from anchorwatch.ledger.guard.inspection import GuardResult
    from anchorwatch.ledger.verifying.report import Report

_MAX_PATHS, _MAX_LISTED = 1000, 50
HELD = "tests were weakened, and under strict_tests the operator has to accept that first"


def with_report(entry: Round, report: "Report") -> Round:
    reasons = list(report.problems)
    if not reasons and report.status != "complete":
        reasons.append(f"the verifier reported the work as {report.status}")
    if not report.problems and report.integrity != "clean":
        reasons.append(f"the verifier reported integrity as {report.integrity}")
    if not report.problems and report.status != "complete" and report.contract != "aligned":
        reasons.append(f"the verifier reported the contract audit as {report.contract}")
    return _amend(
        entry,
        reasons,
        verdict=report.status,
        integrity=report.integrity,
        contract=report.contract,
        evidence=report.evidence,
        missing=report.missing,
        task_state=report.task_state,
    )


def with_failure(entry: Round, error: str) -> Round:
    return _amend(entry, [error], verdict="blocked", verifier_error=error)


def with_guard(entry: Round, guard: "GuardResult", scratch: Sequence[str]) -> Round:
    remarks = [f"the guard's watcher failed: {guard.watcher_problem}"] if guard.watcher_problem else []
    entry = replace(
        entry,
        evidence_gaps=_at_most(guard.gaps, _MAX_LISTED),
        excused_paths=_at_most(_excused(guard), _MAX_LISTED),
        remarks=(*entry.remarks, *remarks),
    )
    if guard.changed:
        reasons = [f"the workspace changed during the read-only audit, so its findings are void: {some(guard.changed)}"]
        if guard.cited:
            reasons.append(f"the report cites {some(guard.cited)}, and nothing cited as evidence is excused")
        if guard.scratch:
            line = f"scratch = {json.dumps([*scratch, *guard.scratch[:10]], ensure_ascii=False)}"
            reasons.append(
                f"if that is the verifier's build output, the operator can put this under [verifier]: {line}"
            )
        return _void(entry, reasons, guard.changed, integrity="violation", workspace_mutated=True)
    if guard.busy:
        reasons = [WORKSPACE_BUSY, f"another agent's recorded action changed {some(guard.busy)} during the audit"]
        return _void(entry, reasons, guard.busy, integrity="clean")
    if guard.doubts and entry.integrity == "clean":
        return _amend(entry, [f"evidence gap: {gap}" for gap in guard.doubts[:5]], integrity="suspect")
    return entry


def with_checks(entry: Round, strict_tests: bool) -> Round:
    """The last step: what the operator's checks and `strict_tests` say, whatever the verifier did."""
    unpassed = [check for check in entry.checks if check.outcome != "passed"]
    failed = [
        f"make the check `{check.command}` pass" for check in unpassed if check.outcome in ("failed", "timed-out")
    ]
    entry = admit(
        _amend(entry, [f"the check {check.summary}" for check in unpassed], missing=(*failed, *entry.missing))
    )
    if not entry.checks:
        entry = replace(entry, remarks=("no tests run", *entry.remarks))
    is_flagged = not all(flag.accepted for flag in entry.flagged_tests)
    if strict_tests and is_flagged and entry.integrity == "clean" and entry.verdict != "blocked":
        entry = _amend(entry, [HELD], integrity="suspect", held=True)
    return entry if entry.progress or entry.held else replace(entry, rests_on={})


def some(paths: Sequence[str], limit: int = 10) -> str:
    more = f" and {len(paths) - limit:,} more" if len(paths) > limit else ""
    return ", ".join(one_line(path) for path in paths[:limit]) + more


def _void(entry: Round, reasons: list[str], paths: list[str], **fields: Any) -> Round:
    return replace(
        entry,
        verdict="blocked",
        contract="unknown",
        downgraded=entry.verdict == "complete",
        downgrade_reasons=(*reasons, *filter(None, [entry.verifier_error])),
        evidence=(),
        missing=(),
        task_state="",
        changed_paths=tuple(paths[:_MAX_PATHS]),
        **fields,
    )


def _amend(entry: Round, reasons: Sequence[str], **fields: Any) -> Round:
    return replace(entry, downgrade_reasons=tuple(dict.fromkeys((*entry.downgrade_reasons, *reasons))), **fields)


def _excused(guard: "GuardResult") -> list[str]:
    """One line for each path, or for each top folder once there are too many."""
    if len(guard.excused) <= _MAX_LISTED:
        return [f"{path} ({why})" for path, why in sorted(guard.excused.items())]
    groups = Counter(("".join(path.partition("/")[:2]), why) for path, why in guard.excused.items())
    return [f"{top} ({why}, {plural(count, 'path')})" for (top, why), count in sorted(groups.items())]


def _at_most(lines: Sequence[str], limit: int) -> tuple[str, ...]:
    return (*lines[:limit], f"and {len(lines) - limit:,} more") if len(lines) > limit else tuple(lines)
