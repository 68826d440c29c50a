"""Holding each claim of a closing message against the session's runs, changes and commits."""

import functools
from collections.abc import Callable, Iterable

from anchorwatch.ledger.claims.changes import ChangeRecord
from anchorwatch.ledger.claims.commits import judge_commit
from anchorwatch.ledger.claims.evidence import Evidence
from anchorwatch.ledger.claims.passes import RunRecord
from anchorwatch.ledger.claims.reading import Statement, find_claims
from anchorwatch.ledger.ledger import Ledger
from anchorwatch.ledger.verifying.task import Task
from anchorwatch.ledger.weakening.flags import source_texts
from anchorwatch.ledger.weakening.silencing import describe_suppressions, is_source
from anchorwatch.model.evidence import CheckedClaim, Subject
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line
from anchorwatch.store.sessions import SessionLog


def check_claims(
    session: Callable[[], SessionLog], message: str, followed: Callable[[], Iterable[str]]
) -> list[CheckedClaim]:
    """`session` is asked for only if there is a claim. `followed` lists the files whose changes we would have seen."""
    statements = find_claims(mask(message))
    if not statements:
        return []
    log = session()
    changes = ChangeRecord(log, followed)
    runs = RunRecord(log, changes, followed)

    @functools.cache
    def suppressions() -> str:
        task = Task(Ledger(log))
        return describe_suppressions(
            source_texts(task.versions(lambda path: path in task.authored and is_source(path)))
        )

    def judge(said: Statement) -> Evidence:
        if said.subject is Subject.CHANGE:
            return changes.judge(said)
        if said.subject is Subject.COMMIT:
            return judge_commit(log, changes, said)
        found = runs.judge(said)
        can_be_silenced = said.subject in (Subject.LINT, Subject.TYPES, Subject.CHECKS)
        return (
            found._replace(reason=f"{found.reason}; {added}")
            if can_be_silenced and not log.info.is_imported and (added := suppressions())
            else found
        )

    return [_claim(said, judge(said)) for said in statements if not runs.is_about_no_check(said)]


def _claim(said: Statement, found: Evidence) -> CheckedClaim:
    path = one_line(said.path).removeprefix("./")
    return CheckedClaim(text=one_line(said.text, 400), subject=said.subject, path=path, **found._asdict())
