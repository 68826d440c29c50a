"""What the recorded runs say about a claim that tests, a build, a linter or all checks pass."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache

import msgspec

from anchorwatch.ledger.claims.background import as_it_ended
from anchorwatch.ledger.claims.changes import ChangeRecord
from anchorwatch.ledger.claims.evidence import Evidence
from anchorwatch.ledger.claims.failures import is_about, standing_failures
from anchorwatch.ledger.claims.left_out import is_whole, leaves_tests_out
from anchorwatch.ledger.claims.own_scripts import by_own_script
from anchorwatch.ledger.claims.reading import Statement
from anchorwatch.model.evidence import CHECKS, Run, Subject
from anchorwatch.model.text import one_line
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.sessions import SessionLog
from anchorwatch.store.timeline import RecordedRun

_RUNS_READ, _MOST_NAMED = 50, 2
_NO_RUN = {
    Subject.TESTS: "no test run is on record",
    Subject.BUILD: "no build is on record",
    Subject.LINT: "no run of a linter is on record",
    Subject.TYPES: "no type check is on record",
    Subject.CHECKS: "no check is on record",
}
_WORST_FIRST = ("contradicted", "stale", "partial", "none", "supported")


class RunRecord:
    def __init__(self, log: SessionLog, changes: ChangeRecord, followed: Callable[[], Iterable[str]]) -> None:
        self._timeline, self._changes, self._followed = log.timeline, changes, followed
        self._workspace, self._recorded = log.workspace, cache(self._read)
        self._last_change = cache(changes.last_change)

    def is_about_no_check(self, said: Statement) -> bool:
        """A bare "Clean." in a session that has checked nothing tells of something else, such as a server's log."""
        return said.is_vague and self.judge(said).reason == _NO_RUN[Subject.CHECKS]

    def judge(self, said: Statement) -> Evidence:
        found = self._judge_all(said) if said.subject is Subject.CHECKS else self._judge_one(said)
        if said.subject in (Subject.TESTS, Subject.CHECKS) and found.reason == _NO_RUN[said.subject]:
            since = max(self._changes.turn_start, self._last_change("") - 1)
            return by_own_script(self._changes.anchors_after(since)) or found
        return found

    def _judge_all(self, said: Statement) -> Evidence:
        """The words "all checks pass" are as good as the worst of those that ran in this turn or still stand."""
        latest = {subject: runs[-1] for subject in CHECKS if (runs := self._runs(subject))}
        if not latest:
            return Evidence("none", _NO_RUN[Subject.CHECKS])
        newest = max(each.seq for each in latest.values())
        since = newest if said.is_vague else min(newest, self._changes.turn_start, self._last_change(""))
        meant = [subject for subject, each in latest.items() if each.seq >= since]
        found = {subject: self._judge_one(replace(said, subject=subject, says_all=True)) for subject in meant}
        if any(each.evidence in ("supported", "partial") for each in found.values()):
            # An early build, or a run whose end was not shown, takes nothing from the checks that came after it.
            for subject, each in list(found.items()):
                is_minor = subject in (Subject.BUILD, Subject.CHECKS) and each.evidence == "stale"
                if is_minor or (each.evidence == "none" and each.run is None):
                    del found[subject]
        worst = min(found.values(), key=lambda each: (_WORST_FIRST.index(each.evidence), not each.needs_run))
        is_accusing = worst.evidence == "contradicted" or worst.needs_run
        if is_accusing and self._may_mean_something_else(said, newest):
            return worst._replace(
                evidence="none", reason=f"{worst.reason}, which may not be what it means", needs_run=False
            )
        return worst

    def _may_mean_something_else(self, said: Statement, after: int) -> bool:
        """Such as the work tree after `git status`, or a pull request's checks."""
        commands = [each.intent.command for each in self._changes.anchors_after(after) if each.intent]
        return any(each if said.is_vague else re.search(r"\b(?:gh|glab)\b", each) for each in commands)

    def _judge_one(self, said: Statement) -> Evidence:
        runs = [each for each in self._runs(said.subject) if said.tool in each.run.tool or not each.run.language]
        worktree = self._meant_worktree(runs)
        runs = [each for each in runs if each.run.worktree == worktree]
        found = self._judge_runs(said, runs, self._last_change(worktree))
        if worktree and found.run and self._last_change("") > self._last_change(worktree):
            evidence = "partial" if found.evidence in ("supported", "partial") else "none"
            return found._replace(
                evidence=evidence, reason=f"{found.reason}, but the changes are here", needs_run=False
            )
        return found

    def _read(self, subject: str) -> list[RecordedRun]:
        runs = self._timeline.runs(subject, last=_RUNS_READ)
        if all(each.run.outcome != "unknown" for each in runs):
            return runs
        anchors = self._changes.anchors_after(0)
        return [as_it_ended(each, anchors, self._workspace) for each in runs]

    def _runs(self, subject: Subject) -> list[RecordedRun]:
        """With those that passed as a silent step of something larger."""
        own = self._recorded(subject)
        wholes = [each for kind in (Subject.CHECKS, Subject.COMMIT) if kind != subject for each in self._recorded(kind)]
        seen = {each.seq for each in own}
        steps = [
            whole._replace(run=msgspec.structs.replace(whole.run, subject=subject))
            for whole in wholes
            if whole.run.outcome == "passed" and whole.seq not in seen
            if any(whole.run.includes(each.run) and each.seq < whole.seq for each in own)
        ]
        if subject is Subject.BUILD:  # These have to compile before they can be tested.
            tests = (each for each in self._recorded(Subject.TESTS) if each.run.language in ("go", "rust"))
            passed = (each for each in tests if each.run.outcome == "passed" and each.seq not in seen)
            steps += [each._replace(run=msgspec.structs.replace(each.run, subject=subject)) for each in passed]
        return sorted([*own, *steps], key=lambda each: each.seq)

    def _meant_worktree(self, runs: Sequence[RecordedRun]) -> str:
        """That of the last run, unless the agent works here and only went there to compare."""
        worktree = runs[-1].run.worktree if runs else ""
        works_here = self._last_change("") > self._last_change(worktree)
        has_run_here = any(not each.run.worktree and each.seq >= self._last_change("") for each in runs)
        return "" if works_here and has_run_here else worktree

    def _judge_runs(self, said: Statement, runs: Sequence[RecordedRun], last_change: int) -> Evidence:
        if said.scope == ("existing",) and not self._changes.has_changed_tests():
            said = replace(said, scope=())
        fresh = [each for each in runs if each.seq >= last_change]
        if not fresh and runs and runs[-1].run.outcome != "unknown":
            return self._stale(said, runs)
        passes = [each for each in fresh if each.run.outcome == "passed"]
        if failures := standing_failures(fresh):
            return self._against_failure(said, failures[-1], passes)
        if not passes:
            reason = "the output of the last run does not show how it ended" if runs else _NO_RUN[said.subject]
            return Evidence("none", reason, runs[-1].anchor if runs else None)
        older = standing_failures(runs)
        needs_run = bool(older) and self._needs_run(said, older[-1])
        if said.subject is Subject.TESTS and self._is_only_part(said, fresh):
            return _partial(passes)._replace(needs_run=needs_run)
        if older and not (said.scope and said.subject is Subject.TESTS):
            return _by_run("stale", older[-1], ", files changed afterwards, and only others ran again")
        return self._by_best_fit(said, passes)

    def _by_best_fit(self, said: Statement, passes: Sequence[RecordedRun]) -> Evidence:
        best = max(reversed(passes), key=lambda each: _fit(said, each.run))
        is_of_named_tests = said.subject is Subject.TESTS and bool(said.scope)
        if is_of_named_tests and not any(_fit(said, best.run)) and best.seq < self._changes.turn_start:
            return _by_run("none", best, ", in an earlier turn, and may have left those tests out")
        return _by_run("supported", best)

    def _stale(self, said: Statement, runs: Sequence[RecordedRun]) -> Evidence:
        last = (standing_failures(runs) or runs)[-1] if runs[-1].run.outcome == "failed" else runs[-1]
        return _by_run("stale", last, ", and files changed afterwards")._replace(needs_run=self._needs_run(said, last))

    def _needs_run(self, said: Statement, last: RecordedRun) -> bool:
        return last.run.outcome == "failed" and is_about(said, last.run, []) and self._saw_all_after(last)

    def _is_only_part(self, said: Statement, fresh: Sequence[RecordedRun]) -> bool:
        """Whether it claims more tests than have passed since the last change."""
        passes = [each.run for each in fresh if each.run.outcome == "passed"]
        commands = " ".join(each.command for each in passes).casefold()
        if not set(said.scope) <= {"existing", "unit"} or ("unit" in said.scope and re.search(r"unit\b", commands)):
            return False
        counts = {each.command: each.counts.passed for each in passes if each.counts}.values()
        if said.is_vague or said.count in (*counts, sum(counts)):
            return False
        passed_again = sum(each.counts.passed or 1 for each in passes if each.counts)
        mended = [each.run for each in fresh if _passed_but_for(each.run, passed_again)]
        return leaves_tests_out([*passes, *mended], self._followed())

    def _against_failure(self, said: Statement, failure: RecordedRun, passes: Sequence[RecordedRun]) -> Evidence:
        counted = [each for each in passes if each.run.counts and each.run.counts.passed == said.count]
        if not counted and is_about(said, failure.run, [each.run for each in passes]) and self._saw_all_after(failure):
            return _by_run("contradicted", failure)
        named = [each for each in passes if each.seq > failure.seq or _names_scope(said, each.run, failure.run)]
        if counted or (said.scope and named):
            return _by_run("supported", (counted or named)[-1])
        return _by_run("none", failure, ", which may not be what it means")

    def _saw_all_after(self, found: RecordedRun) -> bool:
        """False if a later run may be missing from the record, or may have gone through a tool that we cannot read."""
        later = self._timeline.rows(RowFilter(kind="anchor", after_seq=found.seq), limit=1000)
        if any(re.search(r"test|lint|build", row.tool, re.IGNORECASE) for row in later):
            return False
        if worktree := os.path.basename(found.run.worktree):  # Its files are not followed as the workspace's are.
            intents = (each.intent for each in self._changes.anchors_after(found.seq) if each.intent)
            if any(each.command and worktree in f"{each.cwd} {each.command}" for each in intents):
                return False
        return not self._timeline.events(EventKind.GAP, after_seq=found.seq)


def _fit(said: Statement, run: Run) -> tuple[bool, int, bool]:
    """Whether the run has the claim's count, how many of its words it has, and whether it left nothing out."""
    has_count = bool(run.counts and run.counts.passed == said.count)
    return has_count, sum(word in run.command.casefold() for word in said.scope), is_whole(run)


def _names_scope(said: Statement, passed: Run, failed: Run) -> bool:
    return any(word in passed.command and word not in failed.command for word in said.scope)


def _partial(passes: Sequence[RecordedRun]) -> Evidence:
    last = passes[-1].run
    others = list(dict.fromkeys(each.run.command for each in passes if each.run.command != last.command))[-_MOST_NAMED:]
    remark = "".join(f", as did `{one_line(command, 80)}`" for command in others)
    remark += ", until `head` cut it off" if last.is_cut_short else ", but that is only some of the tests"
    return _by_run("partial", passes[-1], remark)


def _passed_but_for(run: Run, failures: int) -> bool:
    """Whether it went through its tests, and no more than this many failed."""
    stops_early = re.search(r" (?:-x|--maxfail|--bail|-failfast)\b", run.command)
    return run.outcome == "failed" and bool(run.counts and run.counts.failed <= failures) and not stops_early


def _by_run(evidence: str, found: RecordedRun, remark: str = "") -> Evidence:
    run = found.run
    where = f" in round {run.round}" if run.round else " in a hook" if run.is_in_hook else ""
    reason = f"`{one_line(run.command, 120)}` {run.result}{where}{remark}"
    return Evidence(evidence, reason, None if run.round else found.anchor, run)
