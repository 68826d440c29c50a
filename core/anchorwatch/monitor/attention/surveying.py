"""Every session of a store, in the order that the operator should take them."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from anchorwatch.ledger.planning.plan import Plan
from anchorwatch.model.errors import StoreError
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.summary import Summary
from anchorwatch.monitor.attention.assessing import Attention, assess, sort_key
from anchorwatch.monitor.attention.marks import Marks, News, news_since
from anchorwatch.store.names import folder_name
from anchorwatch.store.sessions import Store
from anchorwatch.store.spare import write_problem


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


class Plans:
    """The progress of each workspace's plan. Finding it opens all of its sessions, so it is kept until one changes."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[str, tuple[object, PlanProgress]] = {}
        self.allowance: float = math.inf
        """About how many sessions one reading may open. The workspaces that were active last come first."""
        self.is_partial = False
        """The last reading ran out of its allowance, and gave the other workspaces no plan."""

    def read(self, summaries: Sequence[Summary]) -> dict[str, PlanProgress]:
        members: dict[str, dict[str, int]] = {}
        for summary in sorted(summaries, key=lambda each: -each.last_at):
            if summary.info:
                members.setdefault(summary.info.workspace, {})[summary.info.id] = summary.revision
        found, left, self.is_partial = dict.fromkeys(members, PlanProgress()), self.allowance, False
        for workspace, revisions in members.items():
            if left <= 0:
                self.is_partial = True
                break
            with contextlib.suppress(OSError):  # No plan.
                status = Plan(self._store, workspace).path.stat()
                version = status.st_mtime_ns, status.st_ino, revisions
                if workspace not in self._known or self._known[workspace][0] != version:
                    self._known[workspace] = version, plan_progress(self._store, workspace)
                    left -= len(revisions)
                found[workspace] = self._known[workspace][1]
        return found


def survey(store: Store, now: int, problems: list[str] | None = None, plans: Plans | None = None) -> list[Entry]:
    """Those that need the operator first. Sessions that cannot be read are described in `problems`."""
    summaries, marks = store.summaries(problems), Marks(store)
    latest, progress = latest_activity(summaries), (plans or Plans(store)).read(summaries)
    workspaces = {each: (store.settings(each), progress[each]) for each in latest}
    entries = []
    for summary in summaries:
        if info := summary.info:
            (settings, plan), mark = workspaces[info.workspace], marks.of(summary)
            owed = plan.owed_by(summary, is_latest=summary.last_at == latest[info.workspace])
            attention = assess(summary, settings, now, open_items=owed, looked_at=mark.at)
            if attention.live and (problem := write_problem(store.sessions_dir / folder_name(info.id))):
                attention = replace(
                    attention, reasons=(f"recording has stopped: {problem}", *attention.reasons), rank=-1
                )
            entries.append(Entry(info, summary, attention, plan, news_since(summary, mark)))
    return sorted(entries, key=lambda entry: sort_key(entry.attention))


def recording_problem(store: Store) -> str:
    """Why no session can be recorded now. Empty if one can."""
    return write_problem(store.home) or write_problem(store.sessions_dir)
