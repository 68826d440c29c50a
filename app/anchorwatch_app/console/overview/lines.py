"""A session at a glance: its lines in the overview, and its details."""

import functools
import os
from typing import NamedTuple

from textual.content import Content

from anchorwatch.attention.surveying import Entry
from anchorwatch.store.session_log import SessionLog
from anchorwatch.store.summary import Summary
from anchorwatch.text import plural
from anchorwatch_app.console.look import ACCENT, ACTIVITIES, BAD, FAINT, GOOD, INFO, MUTED, WARN, badge
from anchorwatch_app.console.timeline.lines import line_of
from anchorwatch_app.console.timeline.reading import TimelineReader
from anchorwatch_app.console.widgets.cells import clip, from_home, joined, sparkline, spread, tail, time_of, words
from anchorwatch_app.console.widgets.page import Page
from anchorwatch_app.console.widgets.query import Query

_SPARK_CELLS, _SPARK_MINUTES = 12, 5
_STATUS = 20
_LATEST_ROWS = 15


class Glance(NamedTuple):
    entry: Entry
    age: str
    """How long the activity has lasted."""
    state: str = ""
    """The adoption state, once it has been read."""


def lines_of(glance: Glance, width: int) -> list[Content]:
    entry, summary = glance.entry, glance.entry.summary
    word, style = ACTIVITIES[entry.attention.activity]
    status = clip(words(word, style) + words(f" {glance.age}", MUTED), _STATUS + 3).pad_right(1)
    status = status.pad_right(max(0, _STATUS - status.cell_length))
    marks = [
        badge("PANIC", BAD) if summary.panic and entry.attention.live else None,
        words(f"✗ {summary.unacknowledged}", f"bold {BAD}") if summary.unacknowledged else None,
        words(f"★ {entry.plan.done}/{entry.plan.planned}", GOOD) if entry.plan.planned else None,
        words(f"║ {summary.epoch}", ACCENT) if summary.epoch > 1 else None,
        words(sparkline(_activity(summary)), INFO if entry.attention.live else FAINT),
    ]
    place = words(tail(os.path.basename(entry.info.workspace) or entry.info.workspace, 24), "bold")
    who = place + words(f"  {entry.info.host}  {entry.info.id[:13]}", MUTED)
    request = words(summary.request or "no request yet", MUTED)
    if reasons := entry.attention.reasons:
        request = joined([words("; ".join(reasons), WARN), request])
    state = words(f"  {glance.state}".ljust(_STATUS), WARN if glance.state in ("dirty", "contaminated") else MUTED)
    new = words(f" {entry.news.actions:,} new", INFO) if entry.news.actions else Content()
    return [spread(status + who, joined(marks, "  "), width), spread(state + request, new, width)]


def glance_page(glance: Glance, log: SessionLog | None) -> Page:
    entry, summary, page = glance.entry, glance.entry.summary, Page()
    word, style = ACTIVITIES[entry.attention.activity]
    page.line(words(f"{word}  ", style), entry.attention.detail)
    page.bullets("", (reason for reason in entry.attention.reasons if reason != entry.attention.detail), "!", WARN)
    page.field("request", summary.request)
    page.field("workspace", from_home(entry.info.workspace))
    page.field("session", f"{entry.info.id}, on {entry.info.host}, since {time_of(entry.info.created)}")
    page.field("adoption", glance.state)
    counts = f"{summary.ok:,} OK, {summary.diverged:,} diverged, {summary.unchecked:,} unchecked"
    page.field("anchors", f"{counts}; epoch {summary.epoch}")
    page.field("plan", f"{entry.plan.done} of {plural(entry.plan.planned, 'item')} verified" * bool(entry.plan.planned))
    page.field("new", f"{entry.news} since you last looked" if entry.news else "")
    if log:
        now = log.summary()
        if divergences := log.timeline.open_divergences(5):
            page.heading("Unacknowledged divergences")
        for row in divergences:
            page.line(row.note, lead=words(f"✗ #{row.anchor} ", BAD))
        listing = TimelineReader(log.timeline).listing(now, Query())
        page.heading("Latest")
        for each in listing.fetch(listing.keys[-_LATEST_ROWS:]).values():
            page.fitted(functools.partial(line_of, each, last_anchor=now.last_anchor))
    return page


def _activity(summary: Summary) -> list[int]:
    """The hour up to the session's latest sign of life."""
    latest, cells = summary.last_at // 60_000, [0] * _SPARK_CELLS
    for minute, count in summary.activity.items():
        if 0 <= (ago := (latest - int(minute)) // _SPARK_MINUTES) < _SPARK_CELLS:
            cells[-1 - ago] += count
    return cells
