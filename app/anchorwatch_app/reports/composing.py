"""From a session's records to its report."""

from collections.abc import Iterator, Sequence

from anchorwatch import __version__
from anchorwatch.history.review.git_work import delivered_by
from anchorwatch.ledger import Ledger
from anchorwatch.model.clock import now_ms
from anchorwatch.model.event_data import AdoptionData
from anchorwatch.model.progress import count_progress
from anchorwatch.model.summary import Summary
from anchorwatch.model.text import plural
from anchorwatch.model.timeline_events import Event, EventKind
from anchorwatch.monitor.attention import assess, span
from anchorwatch.session.epochs import measure_epochs
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.reports.divergences import divergence_section
from anchorwatch_app.reports.document import Document, Section
from anchorwatch_app.reports.loose_ends import caveats, loose_ends
from anchorwatch_app.reports.progress import progress_sections
from anchorwatch_app.views.document import (
    Bullets,
    Card,
    Page,
    Paragraph,
    Table,
    Verbatim,
)
from anchorwatch_app.views.extent import Extent
from anchorwatch_app.views.morning import morning_page, read_morning
from anchorwatch_app.views.outline import is_routine
from anchorwatch_app.views.rows import event_text
from anchorwatch_app.views.text import Code, Label, Line, project_name, utc_time

_INTERVENTIONS = (
    *(EventKind.HELD, EventKind.ALLOWED, EventKind.DENIED),
    *(EventKind.PAUSED, EventKind.UNPAUSED, EventKind.SAID, EventKind.STOPPING),
)
_UPSETS = (EventKind.CRASHED, EventKind.ADOPTED, EventKind.RESTORED, EventKind.STOPPED, EventKind.GAP)


def compose(log: SessionLog, extent: Extent) -> Document:
    """The report on this session and on those that it continues."""
    ledger = Ledger(log)
    lineage = ledger.lineage()
    summaries = [each.summary() for each in lineage]
    began = lineage[0].info.created
    lasted = span(summaries[-1].last_at - began)
    subtitle = (
        "Session ",
        Code(log.id),
        f" · {log.info.host} · began {utc_time(began)} · {lasted} · anchorwatch {__version__}",
    )
    sections = [
        Section("Request", _request(lineage, extent)),
        Section("Commits", _commits(log, extent)),
        *progress_sections(ledger, extent),
        divergence_section(lineage, extent),
        *_held_calls(lineage, extent),
        Section("Epochs", _epochs(lineage, extent)),
        Section("Crashes and recovery", _upsets(lineage, extent)),
    ]
    title = f"Session report: {project_name(log.workspace)}"
    morning = read_morning(log, assess(summaries[-1], log.settings(), now_ms()))
    return Document(title, subtitle, [*morning_page(morning, log.id), _outcome(log, summaries)], sections)


def _commits(log: SessionLog, extent: Extent) -> Page:
    lines: list[Line] = [
        (Code(commit.id[:8]), f" {commit.subject}", *((" on ", Code(commit.branch)) if commit.branch else ()))
        for commit in delivered_by(log).commits
    ]
    return [Bullets("", extent.lines(lines))] if lines else []


def _outcome(log: SessionLog, summaries: Sequence[Summary]) -> Card:
    attention = assess(summaries[-1], log.settings(), now_ms())
    state = "The session is still running" if attention.live else f"Session {attention.activity}"
    if attention.activity in ("crashed", "stopped early", "limited", "failed"):
        state += f": {attention.detail}"
    tally, ends = Ledger(log).tally(), loose_ends(log)
    ok, diverged, unchecked = (
        sum(getattr(each, name) for each in summaries) for name in ("ok", "diverged", "unchecked")
    )
    anchors = plural(sum(each.anchors for each in summaries), "action")
    blocks: Page = [
        Paragraph(
            f"{anchors}: {ok:,} OK, {diverged:,} DIVERGED, {unchecked:,} UNCHECKED. "
            f"Claims: {count_progress(tally.verified, tally.reviewed)}, {tally.rejected:,} rejected."
        ),
        Bullets("", [end.message for end in ends]),
        Bullets("Bear in mind", caveats(log)),
    ]
    if ends:
        return Card(Label("✗", "LOOSE ENDS", "bad"), state, blocks=blocks)
    return Card(
        Label("✓", "NO LOOSE ENDS", "good" if tally.verified > tally.reviewed else "plain"), state, blocks=blocks
    )


def _request(lineage: Sequence[SessionLog], extent: Extent) -> Page:
    prompts = [event for log in lineage for event in log.timeline.events(EventKind.PROMPT)]
    if not prompts:
        return [Paragraph("The host reported no prompt.")]
    later = extent.cards(prompts[1:], lambda each: Verbatim(extent.head(each.text), utc_time(each.ts)), "later prompt")
    return [Verbatim(extent.head(prompts[0].text)), *later]


def _held_calls(lineage: Sequence[SessionLog], extent: Extent) -> list[Section]:
    lines = [_event_line(event) for log in lineage for event in log.timeline.events(*_INTERVENTIONS)]
    return [Section("Held calls and steering", [Bullets("", extent.lines(lines))])] if lines else []


def _epochs(lineage: Sequence[SessionLog], extent: Extent) -> Page:
    epochs = [(log, epoch) for log in lineage for epoch in measure_epochs(log).main]
    if len(epochs) == len(lineage):
        return [Paragraph("The context was never compacted.")]
    rows = [
        (
            f"{each.epoch} ({log.id})" if len(lineage) > 1 else str(each.epoch),
            utc_time(each.began),
            each.trigger or "unknown",
            each.mode,
            *(f"{count:,}" for count in (each.actions, each.divergences, each.verified)),
        )
        for log, each in epochs[-extent.max_cards :]
    ]
    table = Table(("Epoch", "Began", "Trigger", "Mode", "Actions", "Divergences", "Verified"), rows)
    hidden = len(epochs) - len(rows)
    return [Paragraph(f"Left out: {plural(hidden, 'earlier epoch')}."), table] if hidden else [table]


def _upsets(lineage: Sequence[SessionLog], extent: Extent) -> Page:
    events = [event for log in lineage for event in _without_routine(log.timeline.events(*_UPSETS))]
    if len(events) > extent.max_items:  # Many gaps must not push a crash out of the list.
        events.sort(key=lambda event: event.kind == EventKind.GAP)
    lines = list(map(_event_line, events))
    summary = lineage[-1].summary()
    if not any(event.kind == EventKind.CRASHED for event in events):
        attention = assess(summary, lineage[-1].settings(), now_ms())
        if attention.activity == "crashed":  # No monitor was there to record it.
            lines.append((f"Last seen {utc_time(attention.since)}: ", Code(EventKind.CRASHED), f" {attention.detail}"))
    return [Bullets("", extent.lines(lines)) if lines else Paragraph("None.")]


def _without_routine(events: Sequence[Event]) -> Iterator[Event]:
    for previous, event in zip([None, *events], events, strict=False):
        after_a_crash = previous is not None and previous.kind == EventKind.CRASHED
        if not (event.kind == EventKind.ADOPTED and is_routine(AdoptionData.of(event).state, after_a_crash)):
            yield event


def _event_line(event: Event) -> Line:
    return (
        f"{utc_time(event.ts)}, after action {event.after}: ",
        Code(event.kind),
        f" {event_text(event.kind, event.text)}",
    )
