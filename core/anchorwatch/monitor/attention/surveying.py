"""Every session of a store, in the order that the operator should take them."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from anchorwatch.ledger.planning.plan import Plan, is_later_plan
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

    def of(self, summary: Summary) -> "PlanProgress":
        """A session that was over before the workspace's plan was written has nothing to do with it."""
        is_unrelated = not (summary.info and summary.info.run) and is_later_plan(self.edited, summary)
        return PlanProgress() if is_unrelated else self

    def owed_by(self, summary: Summary, *, is_latest: bool) -> int:
        """The open items that this session left undone. A later plan, or a later session's work, is not its debt."""
        is_its_own = not (summary.info and summary.info.run)  # A run answers for its plan itself.
        return self.planned - self.done if is_its_own and is_latest and self.edited <= summary.last_at else 0


class Owner(NamedTuple):
    """Whose plan a session follows."""

    workspace: str
    run: str

    @classmethod
    def of(cls, info: SessionInfo) -> "Owner":
        return cls("" if info.run else info.workspace, info.run)


class Entry(NamedTuple):
    info: SessionInfo
    summary: Summary
    attention: Attention
    plan: PlanProgress
    news: News


def plan_progress(store: Store, workspace: str, run: str = "") -> PlanProgress:
    plan = Plan(store, workspace, run)
    with contextlib.suppress(OSError, StoreError):  # No plan; `plan` and `check` report a damaged one.
        edited, status = plan.edited(), plan.status()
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
        self._known: dict[Owner, tuple[object, PlanProgress]] = {}
        self.allowance: float = math.inf
        """About how many sessions one reading may open. The workspaces that were active last come first."""
        self.is_partial = False
        """The last reading ran out of its allowance, and gave the other workspaces no plan."""

    def read(self, summaries: Sequence[Summary]) -> dict[Owner, PlanProgress]:
        members: dict[Owner, dict[str, int]] = {}
        for summary in sorted(summaries, key=lambda each: -each.last_at):
            if summary.info:
                members.setdefault(Owner.of(summary.info), {})[summary.info.id] = summary.revision
        found, left, self.is_partial = dict.fromkeys(members, PlanProgress()), self.allowance, False
        for owner, revisions in members.items():
            if left <= 0:
                self.is_partial = True
                break
            with contextlib.suppress(OSError):  # No plan.
                status = Plan(self._store, *owner).path.stat()
                version = status.st_mtime_ns, status.st_ino, revisions
                if owner not in self._known or self._known[owner][0] != version:
                    self._known[owner] = version, plan_progress(self._store, *owner)
                    left -= len(revisions)
                found[owner] = self._known[owner][1]
        return found


def survey(store: Store, now: int, problems: list[str] | None = None, plans: Plans | None = None) -> list[Entry]:
    """Those that need the operator first. Sessions that cannot be read are described in `problems`."""
    summaries, marks = store.summaries(problems), Marks(store)
    latest, progress = latest_activity(summaries), (plans or Plans(store)).read(summaries)
    workspaces = {each: store.settings(each) for each in latest}
    entries = []
    for summary in summaries:
        if info := summary.info:
            settings, mark = workspaces[info.workspace], marks.of(summary)
            plan = progress[Owner.of(info)].of(summary)
            owed = plan.owed_by(summary, is_latest=summary.last_at == latest[info.workspace])
            attention = assess(summary, settings, now, open_items=owed, looked_at=mark.at, cleared_at=mark.cleared_at)
            if attention.live and (problem := write_problem(store.sessions_dir / folder_name(info.id))):
                attention = replace(
                    attention, reasons=(f"recording has stopped: {problem}", *attention.reasons), rank=-1
                )
            entries.append(Entry(info, summary, attention, plan, news_since(summary, mark)))
    return sorted(entries, key=lambda entry: sort_key(entry.attention))


def one_for_each_run(entries: Sequence[Entry]) -> list[Entry]:
    """Of a run's sessions, the one that stands first. Where none needs the operator, one that the run is still in."""

    def precedence(entry: Entry) -> tuple[bool, bool]:
        return not entry.attention.needs_operator, entry.summary.night is None

    chosen = {entry.info.run: entry for entry in sorted(entries, key=precedence)[::-1] if entry.info.run}
    return [entry for entry in entries if chosen.get(entry.info.run, entry) is entry]


def recording_problem(store: Store) -> str:
    """Why no session can be recorded now. Empty if one can."""
    return write_problem(store.home) or write_problem(store.sessions_dir)
