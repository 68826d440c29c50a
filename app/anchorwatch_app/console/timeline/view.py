"""The live stream of verdicts and events."""

from collections.abc import Sequence
from dataclasses import replace

from textual.content import Content
from textual.widget import Widget

from anchorwatch.ledger import Claim
from anchorwatch.model.event_data import EpochData, RoundNumber
from anchorwatch.model.records import Verdict
from anchorwatch.model.text import plural
from anchorwatch.model.timeline_events import EventKind
from anchorwatch_app.console.dialogs.restore import RestoreDialog
from anchorwatch_app.console.dialogs.undo import UndoDialog
from anchorwatch_app.console.keys import bind
from anchorwatch_app.console.look import GOOD, MUTED, WARN
from anchorwatch_app.console.requests import VerifyClaim
from anchorwatch_app.console.standing import Standing, Subject
from anchorwatch_app.console.timeline.lines import lines_of
from anchorwatch_app.console.timeline.minimap import Minimap
from anchorwatch_app.console.timeline.reading import Shown, TimelineReader
from anchorwatch_app.console.timeline.row_page import row_page
from anchorwatch_app.console.view import Jump, Place, View
from anchorwatch_app.console.widgets.cells import joined, words
from anchorwatch_app.console.widgets.line_list import Lines, Listing
from anchorwatch_app.console.widgets.loader import Loader
from anchorwatch_app.console.widgets.query import Query
from anchorwatch_app.views.document import (
    Page,
    Paragraph,
)


class TimelineView(View[Shown]):
    BINDINGS = bind(
        "next_divergence",
        "previous_divergence",
        "follow",
        "acknowledge",
        "restore",
        "undo",
        "verify",
        "jump",
        "fold",
        "fold_all",
    )
    SHRINKS = False
    ABOUT = (
        "The conversation: your prompts, what the agent says, and each action with our verdict on the disk, with the "
        "claims, epochs and crashes between them. The line above it is a map of the whole session."
    )

    def __init__(self, subject: Subject, read_only: bool) -> None:
        super().__init__(subject, read_only)
        self._reader, self._minimap = TimelineReader(subject), Minimap()
        self._search = subject.timeline.search
        self._map_loader, self._actor, self._folder = Loader(self), Loader(self), Loader(self)
        self.rows.following = self.rows.can_follow = True
        self._rows_seen = 0

    def above_rows(self) -> list[Widget]:
        return [self._minimap]

    def update(self, standing: Standing) -> None:
        summary, is_first = standing.summary, self.standing is None
        if len(str(summary.last_anchor)) != len(str(self.summary.last_anchor)):
            self.rows.redraw()
        super().update(standing)
        if is_first and summary.unacknowledged and summary.phase in ("idle", "ended"):
            # Nothing is happening, so start where the operator is needed.
            self.finder.request(lambda: self.subject.timeline.open_divergences(1)[0].seq, self.select)

    def read(self, query: Query) -> Listing[Shown]:
        return self._reader.listing(self.summary, query)

    def read_first(self, query: Query) -> Listing[Shown]:
        return self._reader.latest_matches(query) if query else self.read(query)

    def match_from(self, text: str, keys: Sequence[int], cursor: int, step: int) -> int | None:
        both = replace(self.filtered, text=f"{self.filtered.text} {text}")
        return self._search.next_match(self._reader.row_filter(both), keys[cursor], step) if keys else None

    def listed(self) -> None:
        summary = self.summary
        self._map_loader.request(
            lambda: self._search.landmarks(summary), lambda found: self._minimap.show(summary.rows, found)
        )

    def draw(self, item: Shown, width: int) -> Lines:
        return lines_of(item, width, self.summary.last_anchor)

    def describe(self, item: Shown) -> Page:
        return row_page(self.subject, item)

    def describe_nothing(self) -> Page:
        return [Paragraph("Nothing has been recorded yet. The conversation appears here as it happens.", "muted")]

    def status(self) -> Content:
        if self.rows.following or not self._rows_seen:
            self._rows_seen = self.summary.rows
        unseen = self.summary.rows - self._rows_seen
        behind = f"{plural(unseen, 'new row')} below" if unseen > 0 else "not following"
        mode = words("▸ following", GOOD) if self.rows.following else words(behind, WARN if unseen else MUTED)
        is_over = self.session and self.standing and not self.standing.attention.live and not unseen
        return joined([super().status(), None if is_over else mode])

    def go_to(self, place: Place) -> None:
        def find() -> int | None:
            if place.kind == "row":
                return place.number
            if place.kind == "anchor":
                return self._search.anchor(place.number)
            return self._search.event(place.kind, place.kind, place.number)

        self.finder.request(find, lambda seq: self._found(seq, f"That {place.kind} is not on this timeline."))

    def select(self, key: int) -> None:
        if self._reader.outliner.around(key).hidden_by.get(key) and not self.filtered:
            self._folder.request(lambda: self._reader.unfold_to(key), lambda _: self.select_once_listed(key))
        else:
            super().select(key)

    def on_line_list_changed(self) -> None:
        row = self.rows.selected.row if self.rows.selected else None
        self.set_class(self.rows.following and not (row and row.kind == "panic" and row.panic), "-following")
        self._minimap.point_at(self.rows.selected_key or 0)

    def on_minimap_picked(self, message: Minimap.Picked) -> None:
        self.select(message.seq)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        row = self.rows.selected.row if self.rows.selected else None
        match action:
            case "next_divergence" | "previous_divergence":
                applies = self.summary.diverged > 0
            case "acknowledge":
                applies = bool(self.writable and row and row.verdict is Verdict.DIVERGED and not row.acknowledged)
            case "restore":
                applies = bool(self.writable and row and not (self.summary.info and self.summary.info.is_imported))
            case "undo":
                applies = bool(self.writable and row and row.kind == "anchor" and row.changed)
            case "verify":
                applies = bool(self.writable and row and row.kind == EventKind.CLAIM)
            case "fold" | "fold_all":
                applies = bool(row and not self.filtered)
            case "jump":
                applies = self._place() is not None
            case _:
                applies = True
        return applies and super().check_action(action, parameters)

    def action_next_divergence(self) -> None:
        self._to_divergence(-1 if self.rows.following else 1)  # From the live end, the latest one is the nearest.

    def action_previous_divergence(self) -> None:
        self._to_divergence(-1)

    def action_follow(self) -> None:
        if self.rows.following:
            self.rows.move(self.rows.cursor)
        else:
            self.rows.action_bottom()

    def action_fold(self) -> None:
        seq = self.rows.selected_key
        self._folder.request(lambda: self._reader.fold(seq), self.select_once_listed)

    def action_fold_all(self) -> None:
        self._folder.request(self._reader.fold_all_turns, lambda _: self.reload())

    def action_acknowledge(self) -> None:
        if (log := self.writable) and (entry := self.rows.selected):
            self._actor.request(lambda: log.acknowledge([entry.row.anchor]))

    def action_restore(self) -> None:
        if self.writable and (entry := self.rows.selected):
            self.app.push_screen(RestoreDialog.for_row(self.writable, entry.entry))

    def action_undo(self) -> None:
        if self.writable and (entry := self.rows.selected):
            self.app.push_screen(UndoDialog.of_action(self.writable, entry.row.anchor))

    def action_verify(self) -> None:
        if (log := self.writable) and (entry := self.rows.selected):
            self._actor.request(
                lambda: log.timeline.event(entry.row.seq),
                lambda event: event and self.post_message(VerifyClaim(log, Claim(event.text))),
            )

    def action_jump(self) -> None:
        if place := self._place():
            self.post_message(Jump(place))

    def _place(self) -> Place | None:
        """Where else the selected row is told of."""
        if self.session is None or (shown := self.rows.selected) is None:
            return None
        entry = shown.entry
        if (number := entry.data(RoundNumber).round) is not None:
            return Place("ledger", "round", number)
        if (number := entry.data(EpochData).epoch) is not None and not entry.row.agent:
            return Place("epochs", "epoch", number)
        return None

    def _to_divergence(self, step: int) -> None:
        start = (self.rows.selected_key or 0) + self.rows.following
        self.finder.request(lambda: self._search.next_divergence(start, step), self._found)

    def _found(self, seq: int | None, otherwise: str = "There is no divergence.") -> None:
        if seq is None:
            self.notify(otherwise, timeout=3)
        else:
            self.select(seq)
