"""A session's details in the overview: the facts, beside its latest rows."""

import functools
from dataclasses import replace

from anchorwatch.model.text import plural
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.look import ACTIVITIES
from anchorwatch_app.console.overview.lines import SessionLine
from anchorwatch_app.console.timeline.lines import line_of
from anchorwatch_app.console.timeline_reading import TimelineReader
from anchorwatch_app.console.widgets.cells import time_of
from anchorwatch_app.console.widgets.printer import Fitted
from anchorwatch_app.console.widgets.query import Query
from anchorwatch_app.views.document import (
    Columns,
    Field,
    Page,
    Paragraph,
)
from anchorwatch_app.views.text import Span, from_home

_LATEST_ROWS = 8


def session_page(shown: SessionLine, log: SessionLog | None) -> Page:
    entry, summary = shown.entry, shown.entry.summary
    activity = ACTIVITIES[entry.attention.activity]
    facts: Page = [Paragraph(entry.attention.detail, lead=replace(activity, text=f"{activity.text:<10} "))]
    latest: Page = []
    if log:
        now = log.summary()
        for row in log.timeline.open_divergences(3):
            facts.append(Paragraph(row.note, lead=Span(f"{f'✗ #{row.anchor}':<10} ", "bad")))
        listing = TimelineReader(log.timeline).listing(now, Query())
        for each in listing.fetch(listing.keys[-_LATEST_ROWS:]).values():
            latest.append(Fitted(functools.partial(line_of, each, last_anchor=now.last_anchor)))
    plan = entry.plan
    facts += [
        Field("request", summary.request),
        Field("workspace", from_home(entry.info.workspace)),
        Field("session", f"{entry.info.id}, on {entry.info.host}, since {time_of(entry.info.created)}"),
        Field("adoption", "" if entry.attention.live else shown.state),
        Field("anchors", f"{summary.ok:,} OK, {summary.diverged:,} diverged, {summary.unchecked:,} unchecked"),
        Field("plan", f"{plan.done} of {plural(plan.planned, 'item')} verified" if plan.planned else ""),
        Field("spent", str(summary.spent) if summary.spent.tokens else ""),
        Field("run", summary.night.detail if summary.night else ""),
        Field("new", str(entry.news) if entry.news else ""),
    ]
    return [Columns(facts, latest, from_width=120)]
