"""Holding each claim of a closing message against the session's runs and changes."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from anchorwatch.ledger.claims.changes import ChangeRecord
from anchorwatch.ledger.claims.reading import Statement, find_claims
from anchorwatch.model.evidence import CheckedClaim, Run, Subject
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.sessions import SessionLog
from anchorwatch.store.timeline import RecordedRun

_MOST_CLAIMS, _RUNS_READ = 20, 50
_NO_RUN = {
    Subject.TESTS: "no test run is on record",
    Subject.BUILD: "no build is on record",
    Subject.LINT: "no run of a linter is on record",
    Subject.TYPES: "no type check is on record",
}


def check_claims(log: SessionLog, message: str, followed: Callable[[], Iterable[str]]) -> list[CheckedClaim]:
    """`followed` lists the workspace's files whose changes we would have seen."""
    statements = find_claims(mask(message))[:_MOST_CLAIMS]
    checker = _Checker(log, followed) if statements else None
    return [checker.check(each) for each in statements] if checker else []


class _Checker:
    def __init__(self, log: SessionLog, followed: Callable[[], Iterable[str]]) -> None:
        self._timeline, self._changes = log.timeline, ChangeRecord(log, followed)

    def check(self, said: Statement) -> CheckedClaim:
        if said.subject is Subject.CHANGE:
            evidence, reason, anchor = self._changes.judge(said)
            return _claim(said, evidence, reason, anchor=anchor)
        runs = self._timeline.runs(said.subject, last=_RUNS_READ)
        if said.subject is Subject.COMMIT:
            return self._check_commit(said, runs)
        runs = [each for each in runs if said.tool in each.run.tool or not each.run.language]
        fresh = [each for each in runs if each.seq >= self._last_change]
        if not fresh and runs and runs[-1].run.outcome != "unknown":
            return _by_run(said, "stale", runs[-1], ", and files changed afterwards")
        passes = [each for each in fresh if each.run.outcome == "passed"]
        if failures := _standing_failures(fresh):
            return self._check_against(said, failures[-1], passes)
        if not passes:
            reason = "the output of the last run does not show how it ended" if runs else _NO_RUN[said.subject]
            return _claim(said, "none", reason, anchor=runs[-1].anchor if runs else None)
        if not said.scope and (older := _standing_failures(runs)):
            return _by_run(said, "stale", older[-1], ", files changed afterwards, and only other tests ran again")
        return _by_run(said, "supported", passes[-1])

    @cached_property
    def _last_change(self) -> int:
        return self._changes.last_change()

    def _check_against(self, said: Statement, failure: RecordedRun, passes: Sequence[RecordedRun]) -> CheckedClaim:
        if said.scope == ("existing",) and not self._changes.has_changed_tests():
            said = replace(said, scope=())
        counted = [each for each in passes if each.run.counts and each.run.counts.passed == said.count]
        if not counted and _is_about(said, failure.run, [each.run for each in passes]) and self._saw_all_after(failure):
            return _by_run(said, "contradicted", failure)
        if counted or (passes and said.scope and passes[-1].seq > failure.seq):
            return _by_run(said, "supported", (counted or passes)[-1])
        return _by_run(said, "none", failure, ", which may not be what it means")

    def _saw_all_after(self, run: RecordedRun) -> bool:
        """False if a later run may be missing from the record, or may have gone through a tool that we cannot read."""
        later = self._timeline.rows(RowFilter(kind="anchor", after_seq=run.seq), limit=1000)
        if any(re.search(r"test|lint|build", row.tool, re.IGNORECASE) for row in later):
            return False
        return not self._timeline.events(EventKind.GAP, after_seq=run.seq)

    def _check_commit(self, said: Statement, runs: Sequence[RecordedRun]) -> CheckedClaim:
        if runs and runs[-1].run.outcome == "passed":
            if runs[-1].seq < self._last_change:
                return _claim(said, "stale", "files changed after the last commit", anchor=runs[-1].anchor)
            return _claim(said, "supported", "HEAD moved to a new commit", anchor=runs[-1].anchor)
        this_turn = [each for each in runs if each.seq > self._changes.turn_start]
        if said.is_qualified or self._changes.may_have_acted_unseen():
            return _claim(said, "none", "no commit is on record")
        if this_turn and all(each.run.outcome == "failed" for each in this_turn):
            return _claim(said, "contradicted", "`git commit` made no commit", anchor=this_turn[-1].anchor)
        # Without "I", and with nothing changed, it may only describe a clean tree.
        says_it_did = said.is_in_first_person or said.text.startswith("Committed") or self._changes.has_own_changes()
        if not runs and says_it_did and self._changes.has_head_stayed():
            return _claim(said, "contradicted", "no commit was made in this session")
        return _claim(said, "none", "no commit is on record")


def _standing_failures(runs: Sequence[RecordedRun]) -> list[RecordedRun]:
    """The failed runs that no later run may have put right."""
    has_pass = any(each.run.outcome == "passed" for each in runs)
    standing = []
    for place, each in enumerate(runs):
        run = each.run
        # Beside a pass, a run that names no failing test was probably called wrongly.
        is_weak = run.subject == Subject.TESTS and not (run.failures or (run.counts and run.counts.failed))
        later = (other.run for other in runs[place + 1 :] if other.run.outcome in ("passed", "unknown"))
        if (
            run.outcome in ("failed", "empty")
            and not (is_weak and has_pass)
            and not any(x.may_repeat(run) for x in later)
        ):
            standing.append(each)
    return standing


def _is_about(said: Statement, failed: Run, passes: Sequence[Run]) -> bool:
    """Whether the claim surely includes what failed."""
    if said.is_qualified or said.tool not in failed.tool:
        return False
    if said.subject is not Subject.TESTS:
        return not passes
    if failed.selectors and any(not each.selectors and each.may_repeat(failed) for each in passes):
        return False  # The whole suite passed on these files, so what failed is no part of it.
    if passes and (not said.says_all or said.scope):
        return False
    counts, named = failed.counts, " ".join((failed.command, *failed.failures)).casefold()
    if said.count is not None and counts and said.count <= counts.passed:
        return False
    if failed.outcome == "empty" and said.mentions_skips:
        return False
    if said.scope == ("unit",):
        return not re.search(r"integration|e2e|functional|acceptance|playwright", named)
    return all(_names_a_failing_file(word, failed) for word in said.scope)


def _names_a_failing_file(word: str, failed: Run) -> bool:
    """Whether "the parser tests", say, are among those that failed."""
    stem = re.escape(re.sub(r"^test_|(?:[._](?:test|spec))?\.\w+$", "", word.rpartition("/")[2]))
    return re.search(rf"\btest_{stem}\.|\b{stem}[._](?:test|spec)\b", " ".join(failed.failures).casefold()) is not None


def _by_run(said: Statement, evidence: str, found: RecordedRun, remark: str = "") -> CheckedClaim:
    run = found.run
    where = f" in round {run.round}" if run.round else ""
    reason = f"`{one_line(run.command, 120)}` {run.result}{where}{remark}"
    return _claim(said, evidence, reason, anchor=None if run.round else found.anchor, run=run)


def _claim(
    said: Statement, evidence: str, reason: str, anchor: int | None = None, run: Run | None = None
) -> CheckedClaim:
    return CheckedClaim(
        text=one_line(said.text, 400),
        evidence=evidence,
        anchor=anchor,
        subject=said.subject,
        reason=reason,
        path=one_line(said.path).removeprefix("./"),
        run=run,
    )
