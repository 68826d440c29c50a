"""Every session of a store, in the order that the operator should take them."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

from anchorwatch.attention.assessing import Attention, assess, sort_key
from anchorwatch.attention.marks import Marks, News, news_since
from anchorwatch.errors import StoreError
from anchorwatch.ledger import Plan
from anchorwatch.store.home import Store
from anchorwatch.store.records import SessionInfo
from anchorwatch.store.summary import Summary


class PlanProgress(NamedTuple):
    planned: int = 0
    done: int = 0
    edited: int = 0

    def owed_by(self, summary: Summary, *, is_latest: bool) -> int:
        """The open items that this session left undone. A later plan, or a later session's work, is not its debt."""
        return self.planned - self.done if is_latest and self.edited <= summary.last_at else 0


class Entry(NamedTuple):
    info: SessionInfo
    summary: Summary
    attention: Attention
    plan: PlanProgress
    news: News


def plan_progress(store: Store, workspace: str) -> PlanProgress:
    plan = Plan(store, workspace)
    with contextlib.suppress(OSError, StoreError):  # No plan; `plan` and `check` report a damaged one.
        edited, status = plan.path.stat().st_mtime_ns // 1_000_000, plan.status()
        return PlanProgress(len(status), sum(each.verified_by is not None for each in status), edited)
    return PlanProgress()


def latest_activity(summaries: Sequence[Summary]) -> dict[str, int]:
    """By workspace, when any of its sessions last did something."""
    latest: dict[str, int] = {}
    for summary in summaries:
        if summary.info:
            latest[summary.info.workspace] = max(summary.last_at, latest.get(summary.info.workspace, 0))
    return latest


def survey(store: Store, now: int, problems: list[str] | None = None) -> list[Entry]:
    """Those that need the operator first. Sessions that cannot be read are described in `problems`."""
    summaries, marks = store.summaries(problems), Marks(store)
    latest = latest_activity(summaries)
    workspaces = {each: (store.settings(each), plan_progress(store, each)) for each in latest}
    entries = []
    for summary in summaries:
        if info := summary.info:
            (settings, plan), mark = workspaces[info.workspace], marks.of(summary)
            owed = plan.owed_by(summary, is_latest=summary.last_at == latest[info.workspace])
            attention = assess(summary, settings, now, open_items=owed, looked_at=mark.at)
            entries.append(Entry(info, summary, attention, plan, news_since(summary, mark)))
    return sorted(entries, key=lambda entry: sort_key(entry.attention))
