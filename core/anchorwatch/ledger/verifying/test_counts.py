"""A check's counts beside those that the task began with."""

from collections.abc import Iterator, Sequence

from anchorwatch.ledger.ledger import Ledger
from anchorwatch.ledger.rounds.records import CheckResult, FlaggedTest
from anchorwatch.model.actions import Outcome
from anchorwatch.model.evidence import Counts, Run, Subject
from anchorwatch.model.text import plural
from anchorwatch.shell.runs.runs import read_runs

_RUNS_READ = 200


def first_counts(ledger: Ledger, command: str) -> Counts | None:
    """From the task's earliest whole run of these tests, whether by a round or by the agent."""
    if ledger.plan.is_a_runs and (tried := ledger.plan.read().starting_counts.get(command)):
        return tried
    root = ledger.log.workspace
    own = [run for run in read_runs(command, Outcome(), root=root, cwd="") if run.subject == Subject.TESTS]
    for log in ledger.lineage():
        log.summary()
        for found in log.timeline.runs(Subject.TESTS, first=_RUNS_READ):
            run = found.run
            is_same = run.check == command or (run.round is None and len(own) == 1 and _runs_the_same(run, own[0]))
            if is_same and run.counts and not run.counts.is_partial and (run.counts.passed or run.counts.failed):
                return run.counts
    return None


def count_flags(checks: Sequence[CheckResult], flagged: Sequence[FlaggedTest]) -> Iterator[FlaggedTest]:
    """Fewer tests or more skips than at the start, where no flag on a file already accounts for it."""
    kinds = {flag.kind for flag in flagged}
    for check in checks:
        now, start = check.counts, check.counts_at_start
        if check.outcome != "passed" or not now or not start or now.is_partial:
            continue  # A failing run may have stopped early.
        if now.total < start.total and kinds.isdisjoint(("deleted", "uncollected", "cases")):
            detail = f"the total shrank from {plural(start.total, 'test')} to {now.total:,}"
            yield FlaggedTest(check.command, "total", detail)
        elif now.skipped > start.skipped and "skipped" not in kinds:
            yield FlaggedTest(check.command, "total", f"skipped tests rose from {start.skipped:,} to {now.skipped:,}")


def _runs_the_same(run: Run, check: Run) -> bool:
    def essence(each: Run) -> list[str]:
        quiet = ("-q", "-v", "-vv", "-qq", "-x", "-m", "--verbose", "--quiet")
        words = [word.rpartition("/")[2] if "bin/" in word else word for word in each.command.split()]
        return [word for word in words if word not in quiet and not word.startswith(("python", "--tb"))]

    return essence(run) == essence(check)
