"""A session's details in the overview: the facts, beside its latest rows."""

import functools
from dataclasses import replace

from textual.content import Content

from anchorwatch.model.text import for_you, plural
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.look import ACTIVITIES
from anchorwatch_app.console.overview.lines import SessionLine
from anchorwatch_app.console.timeline.lines import lines_of
from anchorwatch_app.console.timeline.reading import Shown, TimelineReader
from anchorwatch_app.console.widgets.printer import Fitted
from anchorwatch_app.views.document import (
    Columns,
    Field,
    Page,
    Paragraph,
)
from anchorwatch_app.views.text import Span, from_home, local_time, short_id

_LATEST_LINES = 8


def session_page(shown: SessionLine, log: SessionLog | None) -> Page:
    entry, summary = shown.entry, shown.entry.summary
    activity = ACTIVITIES[entry.attention.activity]
    facts: Page = [Paragraph(entry.attention.detail, lead=replace(activity, text=f"{activity.text:<10} "))]
    latest: Page = []
    if log:
        now = log.summary()
        for row in log.timeline.open_divergences(3):
            facts.append(Paragraph(for_you(row.note), lead=Span(f"{f'✗ #{row.anchor}':<10} ", "bad")))
        listing = TimelineReader(log).latest(now)
        rows = listing.fetch(keys := listing.keys[-_LATEST_LINES:])
        latest.append(Fitted(functools.partial(_last_lines, [rows[key] for key in keys], now.last_anchor)))
    plan, verdicts = entry.plan, {"OK": summary.ok, "diverged": summary.diverged, "unchecked": summary.unchecked}
    facts += [
        Field("request", summary.request),
        Field("latest", summary.later_prompt),
        Field("workspace", from_home(entry.info.workspace)),
        Field("session", f"{short_id(entry.info.id)}, on {entry.info.host}, since {local_time(entry.info.created)}"),
        Field("adoption", "" if entry.attention.live else shown.state),
        Field("actions", ", ".join(f"{count:,} {word}" for word, count in verdicts.items() if count)),
        Field("plan", f"{plan.done} of {plural(plan.planned, 'item')} verified" if plan.planned else ""),
        Field("spent", str(summary.spent) if summary.spent.tokens else ""),
        Field("run", summary.night.detail if summary.night else ""),
        Field("new", str(entry.news) if entry.news else ""),
    ]
    return [Columns(facts, latest, from_width=120)]


def _last_lines(rows: list[Shown], last_anchor: int, width: int) -> list[Content]:
    lines = [line for row in rows for line in lines_of(row, width, last_anchor) if isinstance(line, Content)]
    return lines[-_LATEST_LINES:]
