"""Which failed runs still stand, and whether a claim takes them in."""

import re
from collections.abc import Sequence

from anchorwatch.ledger.claims.reading import Statement
from anchorwatch.model.evidence import Run, Subject
from anchorwatch.store.timeline import RecordedRun


def standing_failures(runs: Sequence[RecordedRun]) -> list[RecordedRun]:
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


def is_about(said: Statement, failed: Run, passes: Sequence[Run]) -> bool:
    """Whether the claim surely includes what failed."""
    if said.is_qualified or said.tool not in failed.tool:
        return False
    if said.subject is not Subject.TESTS:
        is_one_package = bool(said.scope and (failed.folder or failed.selectors))
        return not passes and (not is_one_package or any(word in failed.command.casefold() for word in said.scope))
    if failed.selectors and any(
        not each.selectors and each.folder == failed.folder and each.may_repeat(failed) for each in passes
    ):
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
