"""The lines above a session's views: who it is, its counts, and what it needs."""

from collections.abc import Mapping

from textual.app import ComposeResult
from textual.containers import VerticalGroup
from textual.content import Content

from anchorwatch.anchors.verdicts import OKS_TO_END_PANIC
from anchorwatch.history.lost_work import to_restore
from anchorwatch.model.clock import now_ms
from anchorwatch.model.summary import Summary
from anchorwatch.model.text import plural
from anchorwatch.model.todos import count_done, current_todo
from anchorwatch.model.usage import Spent, count_of_tokens
from anchorwatch.monitor.attention import Activity, span
from anchorwatch.session.epochs import STUCK_AFTER
from anchorwatch.session.steering_state import held_calls, pause_of
from anchorwatch.store.foreign import UNKNOWN, ForeignFolder
from anchorwatch.workspace.processes import is_driving
from anchorwatch_app.console.look import ACCENT, ACTIVITIES, BAD, GOOD, INFO, MUTED, WARN, badge, style_of
from anchorwatch_app.console.session.morning_lines import MorningLines
from anchorwatch_app.console.standing import Figures, Standing, Subject
from anchorwatch_app.console.widgets.bars import Banner, Bar
from anchorwatch_app.console.widgets.cells import asked, clip, joined, progress_line, tail, words
from anchorwatch_app.views.text import from_home, project_name, short_id

_NEEDS_A_PERSON = (
    Activity.WAITING,
    Activity.STALLED,
    Activity.LOOPING,
    Activity.CRASHED,
    Activity.STOPPED_EARLY,
    Activity.LIMITED,
    Activity.FAILED,
)


class Header(VerticalGroup):
    def __init__(self, subject: Subject, read_only: bool) -> None:
        super().__init__()
        self._subject, self._read_only = subject, read_only
        self._title, self._figures, self._banner = Bar(id="title"), Bar(id="figures"), Banner(id="banner")
        self._banner.display = False
        self._morning = MorningLines()

    def compose(self) -> ComposeResult:
        yield from (self._title, self._figures, self._morning, self._banner)

    def show_progress(self, done: int, total: int) -> None:
        self._title.show(words(self._subject.id, "bold"))
        self._figures.show(words(progress_line(done, total), INFO))

    def show(self, standing: Standing, figures: Figures, offered: Mapping[str, str]) -> None:
        subject, summary, width = self._subject, standing.summary, self.app.size.width - 2
        activity = ACTIVITIES[standing.attention.activity]
        word, style = activity.text, style_of(activity)
        right = joined(
            [
                words("read-only", MUTED) if self._read_only else None,
                words(f"{word} {span(now_ms() - standing.attention.since)}", style) if summary.info else None,
                words(figures.state, MUTED) if figures.state not in ("live", "ended") else None,
            ]
        )
        self._title.show(_title(subject, summary, width, width - right.cell_length - 2), right.pad_left(1))
        counts = joined([self._counts(summary, standing.attention.live), _todos(summary)], "  ")
        self._figures.show(counts, _progress(summary, figures, brief=width < 100))
        in_banner: set[str] = set()
        banner = self._needs(standing, figures, offered, in_banner)
        is_working = standing.attention.activity is Activity.WORKING
        self._morning.show(figures.morning, subject.id, offered, is_working=is_working, in_banner=in_banner)
        self._banner.display = bool(banner)
        self._banner.set_class(
            standing.attention.activity is Activity.CRASHED and not standing.summary.adopted, "-alarm"
        )
        if banner:
            self._banner.show(*banner)

    def _counts(self, summary: Summary, is_live: bool) -> Content:
        if isinstance(self._subject, ForeignFolder) and not self._subject.has_anchors:
            return words("no actions in this format", MUTED)
        if summary.info and summary.info.is_imported:
            return words(f"Imported: {plural(summary.anchors, 'action')}, unchecked since the disk was not seen", MUTED)
        if not summary.anchors:
            return words("no action yet" if is_live else "no action", MUTED)
        calming, is_roomy = f" until {OKS_TO_END_PANIC - summary.calm} more OK", self.app.size.width >= 100
        counts = [
            badge("PANIC", BAD) + words(calming if is_roomy and is_live else "", MUTED),
            words(f"✓ {plural(summary.ok, 'action') if is_roomy else f'{summary.ok:,}'} OK", MUTED),
            words(f"✗ {summary.diverged:,} DIVERGED", f"bold {BAD}" if summary.unacknowledged else MUTED),
            words(f"? {summary.unchecked:,} unchecked", WARN),
            words(f"{summary.damaged:,} damaged", WARN),
        ]
        shown = (summary.panic, summary.ok, summary.diverged, summary.unchecked, summary.damaged)
        return joined((count for count, applies in zip(counts, shown, strict=True) if applies), "  ")

    def _needs(
        self, standing: Standing, figures: Figures, offered: Mapping[str, str], named: set[str]
    ) -> tuple[Content, Content] | None:
        """The keys that it offers are added to `named`."""
        attention = standing.attention

        def press(action: str, label: str) -> Content:
            named.add(action)
            return words(offered[action], f"bold {INFO}") + f" {label}" if action in offered else Content()

        if isinstance(self._subject, ForeignFolder):
            unknown = f"Unknown: {', '.join(UNKNOWN)}" if self._subject.has_anchors else ""
            text = figures.warnings[0] if figures.warnings else unknown
            return (words(text, MUTED), Content()) if text else None
        if figures.successor:
            return words(f"Continued by session {figures.successor}"), Content()
        if standing.summary.adopted and not attention.live:
            return words("Adopted. The next session in this workspace carries it on."), press("adopt", "resume")
        if attention.live and (held := held_calls(standing.summary)):
            left = words(f"denied in {span(held[0].until - now_ms())}")
            return words(f"Held: {held[0].call}", "bold"), joined([left, press("decide", "decide")], "  ")
        if attention.live and (pause := pause_of(standing.summary)):
            why = f" because of {pause.cause}" if pause.cause else " before its next call"
            return words(f"Paused{why}", "bold"), press("pause_agent", "let it go on")
        if attention.live and standing.summary.steering.stopping and standing.summary.phase != "idle":
            return words("Stopping at its next step", "bold"), Content()
        if question := standing.summary.open_question:
            return words(f"It asks: {question}", "bold"), press("say", "answer") or press("adopt", "resume")
        if standing.running:
            each = standing.running[-1]
            return words(f"… Verifying round {each.round}: {each.stage}"), words(span(now_ms() - each.started))
        night = standing.summary.night if is_driving(standing.summary.night) else None
        if attention.activity in _NEEDS_A_PERSON and not (night and attention.activity is not Activity.WAITING):
            ways_on = [press("pane", "go to it"), press("adopt", "adopt and resume"), press("keep_going", "run")]
            return words(attention.detail[:1].upper() + attention.detail[1:], "bold"), joined(ways_on, "  ")
        if place := standing.summary.moved_to:
            return words(f"Nothing is checked: the workspace was moved to {place}", "bold"), Content()
        if lost := [each for each in standing.lost if each.needs_operator]:
            return words(str(to_restore(lost) or lost[-1]), "bold"), press("restore_lost", "bring back")
        if claims := list(standing.summary.contradicted.values()):
            return words(f"The record contradicts: {claims[-1].text}", "bold"), press("ledger", "ledger")
        if night:
            return words("Run  ", f"bold {ACCENT}") + words(night.detail or "Working"), Content()
        if figures.barren_epochs >= STUCK_AFTER:
            return words(f"{figures.barren_epochs} epochs in a row with nothing newly verified", "bold"), Content()
        if standing.summary.unverified and standing.summary.phase in ("idle", "ended") and any(figures.tally):
            return words("The turn ended with changes that no round has verified"), press("verify", "verify")
        return None


def _title(subject: Subject, summary: Summary, width: int, room: int) -> Content:
    if isinstance(subject, ForeignFolder) or summary.info is None:
        form = subject.format if isinstance(subject, ForeignFolder) else ""
        place = words(tail(from_home(str(subject.dir)), width // 2), MUTED)
        return joined([words(project_name(str(subject.dir)), f"bold {INFO}"), words(form), place])
    name = clip(words(project_name(summary.info.project), f"bold {INFO}"), max(20, width // 4))
    branch, host = clip(words(summary.branch, ACCENT), 20), words(summary.info.host, MUTED)
    facts = [host, words(short_id(subject.id), MUTED)] if width >= 120 else []
    start = joined([name, branch, *facts]) + "  "
    return start + asked(summary, room - start.cell_length)


def _todos(summary: Summary) -> Content:
    if not summary.todos:
        return Content()
    current = current_todo(summary.todos)
    done = words(f"≡ {count_done(summary.todos)}/{len(summary.todos)} to-dos", ACCENT)
    return done + words(f": {current.text}" if current else "", MUTED)


def _progress(summary: Summary, figures: Figures, *, brief: bool) -> Content:
    tally = figures.tally
    verified = f"{tally.done}/{tally.planned}" if tally.planned else f"{tally.verified}"
    progress = words(f"★ {verified} verified", GOOD)
    if tally.reviewed:
        progress = words(f"☆ {verified} {'reviewed' if tally.reviewed == tally.verified else 'partly verified'}", WARN)
    gate = {"pair": ", 2 tools", "full": ", all tools"}.get(figures.gate or "", "")
    return joined(
        [
            progress if tally.planned or tally.verified else None,
            words(f"⊘ {tally.rejected}" if brief else f"⊘ {tally.rejected} rejected", WARN) if tally.rejected else None,
            words(f"epoch {summary.epoch}{gate}", ACCENT) if summary.epoch > 1 or gate else None,
            words(_spending(summary.spent, brief=brief), MUTED),
        ],
        "  ",
    )


def _spending(spent: Spent, *, brief: bool) -> str:
    if not spent.tokens:
        return ""
    if brief:
        return count_of_tokens(spent.tokens) if spent.cost is None else f"${spent.cost:,.2f}"
    return f"{spent}" + (f", context {spent.context_fill:.0%}" if spent.context_fill else "")
