"""The ledger view."""

from collections.abc import Sequence

from textual.content import Content

from anchorwatch.facade.ledger import Ledger, PlanItem, Round, Running, accept_tests
from anchorwatch.facade.sessions import SessionLog
from anchorwatch.model.records import Change
from anchorwatch_app.console.dialogs.frame import Dialog
from anchorwatch_app.console.diff_page import add_changes
from anchorwatch_app.console.keys import bind
from anchorwatch_app.console.ledger.lines import Line, ledger_lines
from anchorwatch_app.console.ledger.round_page import round_page
from anchorwatch_app.console.look import MUTED, WARN
from anchorwatch_app.console.requests import VerifyClaim
from anchorwatch_app.console.session.standing import Subject
from anchorwatch_app.console.session.view import Jump, Place, View
from anchorwatch_app.console.widgets.cells import clip, spread, time_of, words
from anchorwatch_app.console.widgets.line_list import Listing
from anchorwatch_app.console.widgets.loader import Loader
from anchorwatch_app.console.widgets.page import Page
from anchorwatch_app.console.widgets.query import Query


class LedgerView(View[Line]):
    BINDINGS = bind("verify", "accept", "jump")
    ABOUT = (
        "The ledger lists what is being verified, what is left, then every round, the latest first. Only a round "
        "that is complete, clean and aligned is progress; a rejected one stays, with its reasons."
    )

    def __init__(self, subject: Subject, read_only: bool) -> None:
        super().__init__(subject, read_only)
        self._actor = Loader(self)
        self._is_placed = False

    def read(self, query: Query) -> Listing[Line]:
        lines = ledger_lines(self.subject).items()
        return Listing.of({key: line for key, line in lines if query.admits(_searchable(line), line.is_trouble)})

    def listed(self) -> None:
        if not self._is_placed:
            self._is_placed = True
            keys = self.rows.listing.keys
            self.rows.move(next((index for index, key in enumerate(keys) if key[0] == "round"), 0))

    def go_to(self, place: Place) -> None:
        self._is_placed = True
        super().go_to(place)

    def draw(self, item: Line, width: int) -> Sequence[Content]:
        word, style = item.label
        number = item.source.round if isinstance(item.source, Round | Running) else ""
        left = words(f"{number:>3} ", MUTED) + words(f"{word:<13}", style) + words(item.text)
        remark = clip(words(item.remark, MUTED), max(width // 3, width - left.cell_length - 2))
        return [spread(left, remark.pad_left(1) if remark else remark, width)]

    def describe(self, item: Line) -> Page:
        source, page = item.source, Page()
        if isinstance(source, Round):
            return round_page(source, self.session)
        page.text(item.label[0], f"bold {item.label[1]}")
        page.text(item.text)
        if isinstance(source, Running):
            page.field("stage", source.stage)
            page.field("began", time_of(source.started))
        elif isinstance(source, PlanItem):
            page.text(f"Plan item {source.id}. No round has verified it.", MUTED)
            page.field("check", source.check)
        elif source and (log := self.session):
            page.text("No round covers these changes yet.", MUTED)
            since = Ledger(log).projection().verified_anchor.get(log.id, 0)
            changes = [each for path in source if (each := _net_change(log, path, since))]
            page.bullets("Changed by an earlier session", sorted({*source} - {each.path for each in changes}))
            add_changes(page, log.contents, changes)
        elif item.remark:
            page.text("A verifier found this missing, and no later round has made it good.", MUTED)
        return page

    def describe_nothing(self) -> Page:
        page = Page()
        page.text("No claim has been made yet.", "bold")
        page.gap()
        page.text("The agent claims progress with longhorizon_verify, and an independent verifier judges it.")
        page.text("`anchorwatch plan` lists the work that you expect, and the checks that must pass.", MUTED)
        return page

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        line = self.rows.selected
        entry = line.source if line and isinstance(line.source, Round) else None
        match action:
            case "verify":
                applies = bool(self.writable and line and line.claim)
            case "accept":
                applies = bool(self.writable and entry and any(not test.accepted for test in entry.flagged_tests))
            case "jump":
                applies = bool(self.session and entry and entry.session == self.session.id)
            case _:
                applies = True
        return applies and super().check_action(action, parameters)

    def action_verify(self) -> None:
        if self.writable and (line := self.rows.selected) and line.claim:
            self.post_message(VerifyClaim(self.writable, line.claim))

    def action_accept(self) -> None:
        line = self.rows.selected
        if not ((log := self.writable) and line and isinstance(entry := line.source, Round)):
            return
        page = Page()
        page.text(f"Round {entry.round} flagged these changes to tests. Accept them only if you meant them:")
        page.gap()
        page.bullets("", (test.key for test in entry.flagged_tests if not test.accepted), "!", WARN)
        if entry.held:
            page.gap()
            page.text("They are all that holds the round back, so it then counts as progress.")

        def answered(button: str | None) -> None:
            if button:
                self._actor.request(lambda: accept_tests(log, entry.round))

        self.app.push_screen(Dialog("Accept flagged tests", {"accept": "Accept"}, page), answered)

    def action_jump(self) -> None:
        if (line := self.rows.selected) and isinstance(entry := line.source, Round):
            place = Place("timeline", "round", entry.round)
            if 0 < entry.first_anchor <= entry.last_anchor:
                place = Place("timeline", "anchor", entry.first_anchor)
            self.post_message(Jump(place))


def _net_change(log: SessionLog, path: str, since: int) -> Change | None:
    changes = [each.change for each in log.timeline.history(path) if each.anchor > since]
    return Change(path, changes[0].before, changes[-1].after) if changes else None


def _searchable(line: Line) -> str:
    parts = [line.label[0], line.text, line.remark]
    if isinstance(entry := line.source, Round):
        parts += [entry.control_lines, *entry.reasons, *entry.missing, *entry.evidence, *entry.changed_paths]
    return " ".join(parts)
