"""Holding each claim of a closing message against the session's runs, changes and commits."""

from collections.abc import Callable, Iterable

from anchorwatch.ledger.claims.changes import ChangeRecord
from anchorwatch.ledger.claims.commits import judge_commit
from anchorwatch.ledger.claims.evidence import Evidence
from anchorwatch.ledger.claims.passes import RunRecord
from anchorwatch.ledger.claims.reading import Statement, find_claims
from anchorwatch.model.evidence import CheckedClaim, Subject
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line
from anchorwatch.store.sessions import SessionLog

_MOST_CLAIMS = 20


def check_claims(log: SessionLog, message: str, followed: Callable[[], Iterable[str]]) -> list[CheckedClaim]:
    """`followed` lists the workspace's files whose changes we would have seen."""
    statements = find_claims(mask(message))[:_MOST_CLAIMS]
    if not statements:
        return []
    changes = ChangeRecord(log, followed)
    runs = RunRecord(log, changes, followed)

    def judge(said: Statement) -> Evidence:
        if said.subject is Subject.CHANGE:
            return changes.judge(said)
        return judge_commit(log, changes, said) if said.subject is Subject.COMMIT else runs.judge(said)

    return [_claim(said, judge(said)) for said in statements]


def _claim(said: Statement, found: Evidence) -> CheckedClaim:
    path = one_line(said.path).removeprefix("./")
    return CheckedClaim(text=one_line(said.text, 400), subject=said.subject, path=path, **found._asdict())
