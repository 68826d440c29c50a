"""A session at a shown: its two lines in the overview."""

from typing import NamedTuple

from textual.content import Content

from anchorwatch.model.summary import Summary
from anchorwatch.monitor.attention import Activity, Entry
from anchorwatch_app.console.look import ACCENT, ACTIVITIES, BAD, FAINT, GOOD, INFO, MUTED, WARN, badge
from anchorwatch_app.console.widgets.cells import clip, joined, project_of, sparkline, spread, words
from anchorwatch_app.console.widgets.printer import drawn

_SPARK_CELLS, _SPARK_MINUTES = 12, 5
_STATUS = 16
_TABLE_FROM = 118
# The widths of a wide overview's columns. The third takes what is left.
_COLUMNS = {"STATE": 25, "PROJECT": 22, "NOW, AND THE REQUEST": 0, "DIVERGED": 10, "VERIFIED": 10, "EPOCH": 7}


class SessionLine(NamedTuple):
    entry: Entry
    age: str
    """How long the activity has lasted."""
    state: str = ""
    """The adoption state, once it has been read."""


def column_titles(width: int) -> Content:
    """Empty where there is no room for columns."""
    titles = [words(title, MUTED) for title in (*_COLUMNS, "ACTIVITY")]
    return _in_columns(titles, width) if width >= _TABLE_FROM else Content()


def lines_of(shown: SessionLine, width: int) -> list[Content]:
    entry, summary, attention = shown.entry, shown.entry.summary, shown.entry.attention
    status = drawn(ACTIVITIES[attention.activity])
    age = words(f"  {shown.age}", MUTED)
    state = words(shown.state, WARN if shown.state in ("dirty", "contaminated") else MUTED)
    project = words(project_of(entry.info.workspace), "bold")
    who = words(f"{entry.info.host} {entry.info.id}", MUTED)
    needs = words("; ".join(attention.reasons), BAD if attention.activity is Activity.CRASHED else WARN)
    request = words(summary.request or "no request yet", MUTED)
    panic = badge("PANIC", BAD) if summary.panic and attention.live else Content()
    diverged = words(f"✗ {summary.unacknowledged}" if summary.unacknowledged else "", f"bold {BAD}")
    done = f"{entry.plan.done}/{entry.plan.planned}" if entry.plan.planned else f"{summary.verified or ''}"
    verified = words(done and f"★ {done}", GOOD if entry.plan.done or summary.verified else MUTED)
    if summary.reviewed:
        verified = words(f"☆ {done}", WARN)
    spark = words(sparkline(_activity(summary)), INFO if attention.live else FAINT)
    new = words(f"{entry.news.actions:,} new" if entry.news.actions else "", MUTED)
    if width >= _TABLE_FROM:
        now, epoch = needs or words(attention.detail), words(f"{summary.epoch}", ACCENT if summary.epoch > 1 else MUTED)
        unverified = words("? claim" if summary.unverified else "", WARN)
        first = [status, project, now, diverged, verified, epoch, spark]
        second = [joined([age, state]), who, request, panic, unverified, Content(), new]
        return [_in_columns(first, width), _in_columns(second, width)]
    epoch = words(f"epoch {summary.epoch}" if summary.epoch > 1 else "", ACCENT)
    marks = joined([panic, diverged, verified, epoch, spark], "  ")
    return [
        spread(clip(status, _STATUS, pad=True) + project + "  " + who, marks, width),
        spread(clip(age, _STATUS, pad=True) + joined([needs, request]), Content() if attention.live else state, width),
    ]


def _in_columns(cells: list[Content], width: int) -> Content:
    rest = width - sum(_COLUMNS.values()) - _SPARK_CELLS
    sizes = [size or rest for size in _COLUMNS.values()]
    padded = (clip(cell, size - 2, pad=True) + "  " for cell, size in zip(cells, sizes, strict=False))
    return Content().join(padded) + cells[-1]


def _activity(summary: Summary) -> list[int]:
    """The hour up to the session's latest sign of life."""
    latest, cells = summary.last_at // 60_000, [0] * _SPARK_CELLS
    for minute, count in summary.activity.items():
        if 0 <= (ago := (latest - int(minute)) // _SPARK_MINUTES) < _SPARK_CELLS:
            cells[-1 - ago] += count
    return cells
