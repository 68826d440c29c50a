"""Progress in each epoch, the handoff that began it, and the arms of an A/B experiment."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from textual.content import Content

from anchorwatch.model.text import plural
from anchorwatch.session import epochs
from anchorwatch.session.epochs import EpochFigures, Traits
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.keys import bind
from anchorwatch_app.console.look import ACCENT, BAD, FAINT, GOOD, INFO, MUTED, WARN
from anchorwatch_app.console.view import Jump, Place, View
from anchorwatch_app.console.widgets.cells import clip, time_of, words
from anchorwatch_app.console.widgets.line_list import Listing
from anchorwatch_app.console.widgets.query import Query
from anchorwatch_app.views.document import (
    BlankLine,
    Bullets,
    Field,
    Page,
    Paragraph,
    Verbatim,
)
from anchorwatch_app.views.text import Span, dotted

_COMPARED_SESSIONS = 100


class Line(NamedTuple):
    figures: EpochFigures | None
    """None for the row that compares the arms."""
    most_actions: int = 0
    is_barren: bool = False
    """One of several in a row with nothing newly verified."""


class EpochsView(View[Line]):
    BINDINGS = bind("jump")
    ABOUT = (
        "Each compaction of the conversation begins an epoch. A bar is the epoch's actions, and a star is a round "
        "that was verified in it. The details hold the handoff exactly as the agent was given it."
    )

    def read(self, query: Query) -> Listing[Line]:
        measured = epochs.measure_epochs(self.session).epochs if self.session else []
        most, barren = max((each.actions for each in measured), default=0), _barren(measured)
        lines: dict[Any, Line] = {}
        for each in measured:
            line = Line(each, most, each.agent is None and each.epoch in barren)
            text = f"epoch {each.epoch} {each.agent or ''} {each.trigger} {each.mode}"
            if query.admits(text, line.is_barren or each.divergences > 0):
                lines[each.agent or "epoch", each.epoch] = line
        return Listing.of(lines if query else lines | {"arms": Line(None)})

    def draw(self, item: Line, width: int) -> Sequence[Content]:
        if (each := item.figures) is None:
            return [clip(words("A/B       ", ACCENT) + words("compare the arms of this workspace's sessions"), width)]
        size = max(8, width - 58)
        filled = -(-size * each.actions // max(1, item.most_actions))
        stars = "★" * each.verified if each.verified < 4 else f"★×{each.verified}"
        progress = (f"{stars} verified" if stars else "", GOOD)
        if each.reviewed:
            progress = (f"{stars.replace('★', '☆')} reviewed", WARN)
        line = Content.assemble(
            (f"{'↳' if each.agent else 'epoch'} {each.epoch}".ljust(10), ACCENT),
            clip(words(each.agent or each.trigger, MUTED), 9, pad=True),
            (" " + "■" * filled, INFO),
            ("·" * (size - filled), FAINT),
            f" {plural(each.actions, 'action'):>12} ",
            (f"✗ {each.divergences}".ljust(5) if each.divergences else " " * 5, BAD),
            ("! nothing verified", WARN) if item.is_barren else progress,
        )
        return [clip(line, width)]

    def describe(self, item: Line) -> Page:
        if (log := self.session) is None:
            return []
        return _arms_page(log) if item.figures is None else _epoch_page(log, item.figures)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        each = self.rows.selected.figures if self.rows.selected else None
        if action == "jump" and not (each and each.agent is None):
            return False
        return super().check_action(action, parameters)

    def action_jump(self) -> None:
        if self.rows.selected and (each := self.rows.selected.figures):
            place = Place("timeline", "epoch", each.epoch) if each.epoch > 1 else Place("timeline", "row", 1)
            self.post_message(Jump(place))


def _barren(measured: Sequence[EpochFigures]) -> set[int]:
    """The latest epoch is still open, so it only ever lengthens a run that is long enough without it."""
    runs: list[list[int]] = [[]]
    main = [each for each in measured if each.agent is None]
    for each in main:
        if each.verified:
            runs.append([])
        else:
            runs[-1].append(each.epoch)
    return {number for run in runs if len({*run} - {main[-1].epoch}) >= epochs.STUCK_AFTER for number in run}


def _epoch_page(log: SessionLog, each: EpochFigures) -> Page:
    title = Span(f"Epoch {each.epoch}", "accent", bold=True)
    facts = (each.agent and f"subagent {each.agent}", time_of(each.began).strip(), each.trigger, f"{each.mode} mode")
    page: Page = [Paragraph(dotted(title, *filter(None, facts)), "muted")]
    done = plural(each.actions, "action"), plural(each.divergences, "divergence"), plural(each.verified, "round")
    page.append(Field("progress", f"{', '.join(done)} {'verified or reviewed' if each.reviewed else 'verified'}"))
    if each.tokens_before is not None or each.tokens_after is not None:
        cached = f", {_share(share)} read from the cache" if (share := epochs.cache_share([each])) is not None else ""
        page.append(
            Field("tokens", f"{_number(each.tokens_before)} before, {_number(each.tokens_after)} after{cached}")
        )
    page += [
        Field("first call", each.first_call or ""),
        Field("catalog", f"opened at request {each.catalog_opened}" if each.catalog_opened else ""),
    ]
    if each.before.sentences or each.after.sentences:
        page.append(Field("We / Let's", f"{_traits(each.before)} before the first call, {_traits(each.after)} after"))
    page.append(Field("left out", ", ".join(each.left_out), "warn"))
    if handoff := epochs.sent_handoff(log, each.epoch, each.agent):
        page.append(Verbatim(handoff, f"The handoff, exactly as sent ({plural(each.handoff_bytes, 'byte')})"))
    else:
        page.append(
            Paragraph("No handoff was sent." if each.epoch > 1 else "The first epoch needs no handoff.", "muted")
        )
    return page


def _arms_page(log: SessionLog) -> Page:
    sessions = log.store.sessions_in(log.workspace)[-_COMPARED_SESSIONS:]
    comparison = epochs.compare_arms([epochs.measure_epochs(each) for each in sessions])
    columns = [
        {
            "": arm.name,
            "sessions": _number(arm.sessions),
            "later epochs": _number(arm.epochs),
            "actions": _number(arm.actions),
            "divergences": _number(arm.divergences),
            "rounds verified": _number(arm.verified),
            "tokens before": _number(arm.median_tokens_before),
            "tokens after": _number(arm.median_tokens_after),
            "from the cache": _share(arm.cache_share),
            "We / Let's, early": _traits(arm.before),
            "We / Let's, later": _traits(arm.after),
        }
        for arm in comparison.arms
    ]
    page: Page = []
    for name in columns[0] if columns else ():
        cells = "".join(f"{column[name]:<20}" for column in columns).rstrip()
        page.append(Paragraph(cells if name else Span(cells, "accent", bold=True), lead=Span(f"{name:<19}", "muted")))
    page += [BlankLine(), Bullets("", comparison.warnings, "!", "warn")]
    if len(comparison.arms) < 2:
        page.append(Paragraph("Every session of this workspace ran in one arm. `anchorwatch presets` sets up two."))
    return [*page, Paragraph(epochs.CAVEAT, "muted")]


def _number(value: float | None) -> str:
    return "unknown" if value is None else f"{value:,.0f}"


def _share(value: float | None) -> str:
    return "unknown" if value is None else f"{value:.0%}"


def _traits(traits: Traits) -> str:
    rates = f"{_share(traits.we_rate)} / {_share(traits.lets_rate)}"
    return f"{rates} of {traits.sentences}" if traits.sentences else "none"
