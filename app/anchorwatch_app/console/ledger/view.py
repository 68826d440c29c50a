"""The ledger view."""

from collections.abc import Sequence

from textual.content import Content

from anchorwatch.ledger import Ledger, PlanItem, Round, Running
from anchorwatch.ledger.claims.contradictions import Contradiction, acknowledge_claims
from anchorwatch.ledger.planning.check_settings import set_checks
from anchorwatch.ledger.verifying.review import accept_tests
from anchorwatch.model.evidence import CheckedClaim
from anchorwatch.model.records import Change
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.keys import bind, key_for
from anchorwatch_app.console.ledger.lines import Line, Offer, ledger_lines
from anchorwatch_app.console.look import MUTED, WARN
from anchorwatch_app.console.requests import VerifyClaim
from anchorwatch_app.console.standing import Subject
from anchorwatch_app.console.view import Jump, Place, View
from anchorwatch_app.console.widgets.cells import clip, spread, words
from anchorwatch_app.console.widgets.line_list import Listing
from anchorwatch_app.console.widgets.loader import Loader
from anchorwatch_app.console.widgets.printer import drawn
from anchorwatch_app.console.widgets.query import Query
from anchorwatch_app.views.changes import changes_page
from anchorwatch_app.views.claims import claim_card, contradiction_card
from anchorwatch_app.views.document import (
    BlankLine,
    Bullets,
    Field,
    Page,
    Paragraph,
)
from anchorwatch_app.views.extent import CONSOLE
from anchorwatch_app.views.rounds import round_page
from anchorwatch_app.views.text import when


class LedgerView(View[Line]):
    BINDINGS = bind("acknowledge", "verify", "accept", "adopt_check", "jump")
    ABOUT = (
        "The ledger holds the agent's last message against the record, then lists what is left and every round, the "
        "latest first. Only a round that is complete, clean and aligned is progress."
    )

    def __init__(self, subject: Subject, read_only: bool) -> None:
        super().__init__(subject, read_only)
        self._actor = Loader(self)
        self._is_placed = False
        self._offer: Offer | None = None

    def read(self, query: Query) -> Listing[Line]:
        lines = ledger_lines(self.subject).items()
        shown = {key: line for key, line in lines if query.admits(_searchable(line), line.is_trouble)}
        self._offer = next((line.source for line in shown.values() if isinstance(line.source, Offer)), None)
        return Listing.of(shown)

    def listed(self) -> None:
        if not self._is_placed:
            self._is_placed = True
            keys = self.rows.listing.keys
            self.rows.move(next((index for index, key in enumerate(keys) if key[0] in ("round", "contradicted")), 0))

    def go_to(self, place: Place) -> None:
        self._is_placed = True
        super().go_to(place)

    def draw(self, item: Line, width: int) -> Sequence[Content]:
        number = item.source.round if isinstance(item.source, Round | Running) else ""
        left = words(f"{number:>3} ", MUTED) + drawn(item.label.span(15)) + words(item.text)
        remark = clip(
            words(item.remark, WARN if item.has_open_flags else MUTED), max(width // 3, width - left.cell_length - 2)
        )
        return [spread(left, remark.pad_left(1) if remark else remark, width)]

    def describe(self, item: Line) -> Page:
        match source := item.source:
            case Round():
                return round_page(source, Ledger(self.session) if self.session else None, CONSOLE)
            case Contradiction():
                return [contradiction_card(source)]
            case CheckedClaim():
                return [claim_card(source, "From the agent's last message. Only a verified round is progress.")]
        return [Paragraph(item.label.span(bold=True)), Paragraph(item.text), *self._explanation(item)]

    def _explanation(self, item: Line) -> Page:
        match source := item.source:
            case Running():
                return [Field("stage", source.stage), Field("began", when(source.started))]
            case PlanItem():
                standing = f"Plan item {source.id}. No round has verified it."
                return [Paragraph(standing, "muted"), Field("check", source.check)]
            case Offer():
                return [
                    Paragraph("This workspace has no checks, and this is how the agent runs its tests.", "muted"),
                    Paragraph(f"Press {key_for(self, 'adopt_check')} to have it run on every claim.", "muted"),
                ]
            case list() if self.session:
                return _unverified_changes(self.session, source)
        if item.remark:
            return [Paragraph("A verifier found this missing, and no later round has made it good.", "muted")]
        return []

    def describe_nothing(self) -> Page:
        if self.session and self.session.info.is_imported:
            return [Paragraph("Its last message makes no claim that the log could bear out or contradict.", "muted")]
        return [
            Paragraph("No claim has been made yet.", "strong"),
            BlankLine(),
            Paragraph(
                "What the agent says when its turn ends, such as that tests pass, is held against the record here."
            ),
            Paragraph("It claims progress with longhorizon_verify, and an independent verifier judges that."),
            Paragraph("`anchorwatch plan` lists the work that you expect, and the checks that must pass.", "muted"),
        ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        line = self.rows.selected
        entry = line.source if line and isinstance(line.source, Round) else None
        match action:
            case "verify":
                applies = bool(self.writable and line and line.claim)
            case "accept":
                applies = bool(self.writable and entry and any(not test.accepted for test in entry.flagged_tests))
            case "acknowledge":
                applies = bool(
                    self.writable and line and isinstance(line.source, Contradiction) and line.source.is_open
                )
            case "adopt_check":
                applies = bool(self.writable and self._offer)
            case "jump":
                applies = self._place() is not None
            case _:
                applies = True
        return applies and super().check_action(action, parameters)

    def action_verify(self) -> None:
        if self.writable and (line := self.rows.selected) and line.claim:
            self.post_message(VerifyClaim(self.writable, line.claim))

    def action_accept(self) -> None:
        line = self.rows.selected
        if (log := self.writable) and line and isinstance(entry := line.source, Round):
            self._actor.request(lambda: accept_tests(log, entry.round))

    def action_acknowledge(self) -> None:
        line = self.rows.selected
        if (log := self.writable) and line and isinstance(found := line.source, Contradiction):
            self._actor.request(lambda: acknowledge_claims(log, [found.id]), lambda _: self.reload())

    def action_adopt_check(self) -> None:
        if not ((log := self.writable) and (offer := self._offer)):
            return

        def adopt() -> None:
            checks = dict.fromkeys((*log.settings().verifier.checks, offer.command))
            set_checks(log.store, log.workspace, list(checks))

        def adopted(_: None) -> None:
            self.notify(f"{offer.command} now runs on every claim.", title="Check added", markup=False)
            self.reload()

        self._actor.request(adopt, adopted)

    def action_jump(self) -> None:
        if place := self._place():
            self.post_message(Jump(place))

    def _place(self) -> Place | None:
        """Where the timeline shows what the selected row rests on."""
        source = self.rows.selected.source if self.rows.selected else None
        if isinstance(source, Round | Contradiction) and not (self.session and source.session == self.session.id):
            return None
        if isinstance(source, Round):
            has_anchors = 0 < source.first_anchor <= source.last_anchor
            return (
                Place("timeline", "anchor", source.first_anchor)
                if has_anchors
                else Place("timeline", "round", source.round)
            )
        claim = source.claim if isinstance(source, Contradiction) else source
        return Place("timeline", "anchor", claim.anchor) if isinstance(claim, CheckedClaim) and claim.anchor else None


def _unverified_changes(log: SessionLog, paths: Sequence[str]) -> Page:
    since = Ledger(log).projection().verified_anchor.get(log.id, 0)
    changes = [each for path in paths if (each := _net_change(log, path, since))]
    earlier = sorted({*paths} - {each.path for each in changes})
    return [
        Paragraph("No round covers these changes yet.", "muted"),
        Bullets("Changed by an earlier session", CONSOLE.paths(earlier)),
        *changes_page(log.contents, changes, CONSOLE),
    ]


def _net_change(log: SessionLog, path: str, since: int) -> Change | None:
    changes = [each.change for each in log.timeline.history(path) if each.anchor > since]
    return Change(path, changes[0].before, changes[-1].after) if changes else None


def _searchable(line: Line) -> str:
    parts = [str(line.label), line.text, line.remark]
    if isinstance(entry := line.source, Round):
        parts += [entry.control_lines, *entry.reasons, *entry.missing, *entry.evidence, *entry.changed_paths]
    return " ".join(parts)
