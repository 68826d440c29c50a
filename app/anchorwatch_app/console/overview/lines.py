"""A session's two lines in the overview: what it was asked, and what it does or needs."""

from typing import NamedTuple

from textual.content import Content

from anchorwatch.model.summary import Summary
from anchorwatch.model.text import plural
from anchorwatch.model.todos import count_done
from anchorwatch.monitor.attention import Activity, Entry
from anchorwatch.monitor.attention.assessing import contradictions_reason, divergences_reason
from anchorwatch.workspace.tmux import Pane
from anchorwatch_app.console.look import ACCENT, ACTIVITIES, BAD, DIM, FAINT, GOOD, INFO, MUTED, WARN, badge
from anchorwatch_app.console.widgets.cells import asked, clip, joined, sparkline, spread, tail, words
from anchorwatch_app.console.widgets.line_list import Above, Lines
from anchorwatch_app.console.widgets.printer import drawn
from anchorwatch_app.console.widgets.wrapping import in_two_lines
from anchorwatch_app.views.markdown import prose_of
from anchorwatch_app.views.rows import gist
from anchorwatch_app.views.text import from_home, project_name

_SPARK_CELLS, _SPARK_MINUTES = 12, 5
_STATUS, _WIDE_STATUS = 12, 17
_WIDE = 110
_OVER = (Activity.IDLE, Activity.ENDED)


class SessionLine(NamedTuple):
    entry: Entry
    age: str
    """How long the activity has lasted."""
    state: str = ""
    """The adoption state, once it has been read."""
    opens_group: bool = False
    pane: Pane | None = None
    divergence: str = ""
    """The gravest that is not acknowledged, in words, once it has been read."""


class OlderSessions(NamedTuple):
    sessions: int
    needing: int


def lines_of(shown: SessionLine | OlderSessions, width: int) -> Lines:
    if isinstance(shown, OlderSessions):
        needing = words(f"{shown.needing:,} of them never acknowledged" if shown.needing else "", WARN)
        return [Above(), joined([words(f"⋯ {plural(shown.sessions, 'older session')}", MUTED), needing])]
    entry, summary, attention = shown.entry, shown.entry.summary, shown.entry.attention
    indent = _WIDE_STATUS if width >= _WIDE else _STATUS
    status = drawn(ACTIVITIES[attention.activity]) + " "
    status, marks = status.pad_right(max(0, indent - status.cell_length)), _marks(entry)
    request = asked(summary, width - status.cell_length - marks.cell_length - 1) or words("no request yet")
    first = spread(status + request.stylize_before("" if attention.live or attention.reasons else MUTED), marks, width)
    where, doing = _where(shown, width), _doing(shown)
    room = max(8, width - indent - where.cell_length - 2)
    # What a live agent waits for is worth a second line.
    doing, *more = in_two_lines(doing, room) if attention.live and attention.reasons else [doing]
    lines = [first, spread(clip(words(f"  {shown.age}", MUTED), indent, pad=True) + doing, where, width)]
    if more:
        lines.append(clip(Content.blank(indent) + more[0], width))
    return [Above(_heading(entry.info.project, width)), *lines] if shown.opens_group else lines


def _where(shown: SessionLine, width: int) -> Content:
    info, summary, attention = shown.entry.info, shown.entry.summary, shown.entry.attention
    state = "imported" if info.is_imported else shown.state
    facts = [
        words(state, WARN if state in ("dirty", "contaminated") else MUTED),
        clip(words(summary.branch, ACCENT), 24 if width >= _WIDE else 12),
    ]
    if width < _WIDE:
        return joined(facts)
    chart = words(sparkline(_activity(summary)), INFO if attention.live else FAINT)
    return joined([*facts, words(info.host, MUTED)]) + "  " + chart


def _heading(project: str, width: int) -> Content:
    name = clip(words(project_name(project), f"bold {INFO}"), width // 2)
    title = name + words(f"  {tail(from_home(project), width // 3)} ", DIM)
    return title + Content.styled("─" * (width - title.cell_length), FAINT)


def _needs(shown: SessionLine) -> list[str]:
    """What went wrong says more than how many things did."""
    summary = shown.entry.summary
    particulars = {divergences_reason(summary): shown.divergence}
    if claims := list(summary.contradicted.values()):
        more = f" and {len(claims) - 1:,} more" if claims[1:] else ""
        particulars[contradictions_reason(summary)] = f"contradicted: “{prose_of(claims[-1].text)}”{more}"
    return [particulars.get(each) or each for each in shown.entry.attention.reasons]


def _doing(shown: SessionLine) -> Content:
    summary, attention = shown.entry.summary, shown.entry.attention
    if attention.activity is Activity.ASKING:  # The status has said so already.
        others = [each for each in _needs(shown) if each != attention.detail]
        return words("; ".join([f"“{prose_of(summary.open_question)}”", *others]), WARN if attention.reasons else MUTED)
    if attention.reasons:
        return words("; ".join(_needs(shown)), BAD if attention.activity is Activity.CRASHED else WARN)
    is_thinking = attention.activity is Activity.WORKING and not (summary.running or summary.verifying or summary.night)
    if summary.said and (is_thinking or (attention.activity in _OVER and not summary.night)):
        return words(f"“{prose_of(summary.said)}”", MUTED)
    tool, _, target = attention.detail.partition(" ")
    return words(f"{tool} {gist(target)}", MUTED)


def _marks(entry: Entry) -> Content:
    summary, plan = entry.summary, entry.plan
    done = f"{plan.done}/{plan.planned}" if plan.planned else f"{summary.verified or ''}"
    verified = words(done and f"★ {done}", GOOD if plan.done or summary.verified else MUTED)
    marks = [
        badge("PANIC", BAD) if summary.panic and entry.attention.live else None,
        words(f"✗ {summary.unacknowledged}" if summary.unacknowledged else "", f"bold {BAD}"),
        words(f"☆ {done}", WARN) if summary.reviewed else verified,
        words(f"≡ {count_done(summary.todos)}/{len(summary.todos)}" if summary.todos else "", ACCENT),
        words(f"epoch {summary.epoch}" if summary.epoch > 1 else "", ACCENT),
    ]
    return joined(marks, "  ")


def _activity(summary: Summary) -> list[int]:
    """The hour up to the session's latest sign of life."""
    latest, cells = summary.last_at // 60_000, [0] * _SPARK_CELLS
    for minute, count in summary.activity.items():
        if 0 <= (ago := (latest - int(minute)) // _SPARK_MINUTES) < _SPARK_CELLS:
            cells[-1 - ago] += count
    return cells
