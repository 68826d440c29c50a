"""A session's commits, their branches, and its pushes."""

from typing import NamedTuple

from anchorwatch.history.review.net_change import periods_of
from anchorwatch.model.records import Commit
from anchorwatch.model.text import one_line, plural
from anchorwatch.store.sessions import SessionLog


class Delivered(NamedTuple):
    commits: list[Commit]
    """Oldest first, without those that were amended."""
    pushes: list[str]

    @property
    def branches(self) -> list[str]:
        return list(dict.fromkeys(commit.branch for commit in self.commits if commit.branch))

    def __str__(self) -> str:
        """Empty if it did neither."""
        on = f" on {', '.join(self.branches)}" if self.branches else ""
        committed = f"{plural(len(self.commits), 'commit')}{on}" if self.commits else ""
        pushed = f"pushed to {', '.join(self.pushes)}" if self.pushes else ""
        return one_line("; ".join(filter(None, (committed, pushed))), 300)


def delivered_by(log: SessionLog) -> Delivered:
    """Over this session and those that it continues."""
    done = [work for each, _ in periods_of(log) for *_, work in each.timeline.changes.git_work()]
    commits = {commit.id: commit for work in done for commit in work.commits}
    amended = {commit.replaces for commit in commits.values()}
    pushes = dict.fromkeys(name for work in done for name in work.pushes)
    return Delivered([commit for commit in commits.values() if commit.id not in amended], list(pushes))
