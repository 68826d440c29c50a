"""A session's details in the overview: the facts, beside its latest rows."""

import functools

from anchorwatch.model.text import plural
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.look import ACTIVITIES, BAD
from anchorwatch_app.console.overview.lines import SessionLine
from anchorwatch_app.console.timeline.lines import line_of
from anchorwatch_app.console.timeline_reading import TimelineReader
from anchorwatch_app.console.widgets.cells import from_home, time_of, words
from anchorwatch_app.console.widgets.page import Page
from anchorwatch_app.console.widgets.query import Query

_LATEST_ROWS = 8


def session_page(shown: SessionLine, log: SessionLog | None) -> Page:
    entry, summary, facts, latest = shown.entry, shown.entry.summary, Page(), Page()
    word, style = ACTIVITIES[entry.attention.activity]
    facts.line(entry.attention.detail, lead=words(f"{word:<10} ", style))
    if log:
        now = log.summary()
        for row in log.timeline.open_divergences(3):
            facts.line(row.note, lead=words(f"{f'✗ #{row.anchor}':<10} ", BAD))
        listing = TimelineReader(log.timeline).listing(now, Query())
        for each in listing.fetch(listing.keys[-_LATEST_ROWS:]).values():
            latest.fitted(functools.partial(line_of, each, last_anchor=now.last_anchor))
    facts.field("request", summary.request)
    facts.field("workspace", from_home(entry.info.workspace))
    facts.field("session", f"{entry.info.id}, on {entry.info.host}, since {time_of(entry.info.created)}")
    facts.field("adoption", "" if entry.attention.live else shown.state)
    facts.field("anchors", f"{summary.ok:,} OK, {summary.diverged:,} diverged, {summary.unchecked:,} unchecked")
    if entry.plan.planned:
        facts.field("plan", f"{entry.plan.done} of {plural(entry.plan.planned, 'item')} verified")
    facts.field("spent", str(summary.spent) if summary.spent.tokens else "")
    facts.field("run", summary.night.detail if summary.night else "")
    facts.field("new", str(entry.news) if entry.news else "")
    page = Page()
    page.beside(facts, latest, from_width=120)
    return page
