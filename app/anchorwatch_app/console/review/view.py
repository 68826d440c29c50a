"""The files that the session left changed, each with its net diff."""

from collections.abc import Sequence

from textual.content import Content

from anchorwatch.history.gaps import damage_in
from anchorwatch.history.outages.assessing import require_seen
from anchorwatch.history.review.net_change import Omitted, Period, net_change
from anchorwatch.history.review.patches import FileDiff, file_diffs
from anchorwatch.model.text import one_line, plural
from anchorwatch_app.console.keys import bind, key_for
from anchorwatch_app.console.look import BAD, GOOD, MUTED
from anchorwatch_app.console.review.lines_screen import LinesScreen, diff_text, name_of
from anchorwatch_app.console.standing import Subject
from anchorwatch_app.console.view import Jump, Place, View
from anchorwatch_app.console.widgets.cells import joined, spread, tail, words
from anchorwatch_app.console.widgets.line_list import Listing
from anchorwatch_app.console.widgets.printer import drawn
from anchorwatch_app.console.widgets.query import Query
from anchorwatch_app.views.document import (
    Diff,
    Page,
    Paragraph,
)
from anchorwatch_app.views.text import Code, Label, Span, dotted

_PROOFS = {
    "verified": Label("★", "verified", "good"),
    "reviewed": Label("☆", "reviewed", "warn"),
    "changed since": Label("~", "changed since", "warn"),
    "unverified": Label("?", "unverified", "muted"),
}
_LETTERS = {"added": ("A", GOOD), "deleted": ("D", BAD), "renamed": ("R", MUTED), "modified": ("M", MUTED)}
_DIFF_LINES = 1000


class ReviewView(View[FileDiff | Omitted]):
    BINDINGS = bind("jump")
    ABOUT = (
        "What is different now from when the session began, without your own edits. A file is verified if a verified "
        "round saw it as it is. Open a file to move through its lines, and see the action and prompt behind each."
    )

    def __init__(self, subject: Subject, read_only: bool) -> None:
        super().__init__(subject, read_only)
        self._periods: Sequence[Period] = ()
        self._totals = Content()
        self._warnings: Sequence[str] = ()

    def read(self, query: Query) -> Listing[FileDiff | Omitted]:
        assert self.session is not None
        require_seen(self.session)
        change = net_change(self.session)
        files, self._periods = file_diffs(change.files), change.periods
        self._warnings = [str(each) for each in damage_in(self.session)]
        added, removed = sum(each.added for each in files), sum(each.removed for each in files)
        self._totals = words(f"{plural(len(files), 'file')} ", MUTED) + _counts(added, removed, width=0)
        items: list[FileDiff | Omitted] = [*files, *change.omitted]
        unproved = {
            each.path for each in items if isinstance(each, Omitted) or each.proof not in ("verified", "reviewed")
        }
        return Listing.of({each.path: each for each in items if query.admits(each.path, each.path in unproved)})

    def status(self) -> Content:
        return joined([super().status(), self._totals])

    def draw(self, item: FileDiff | Omitted, width: int) -> Sequence[Content]:
        if isinstance(item, Omitted):
            return [
                spread(words(f"  {tail(item.path, width - 20)}", MUTED), words(f"{'· not shown':<15}", MUTED), width)
            ]
        counts = words("binary", MUTED) if item.binary else _counts(item.added, item.removed, width=5)
        right = counts + "  " + drawn(_PROOFS[item.proof].span(15))
        name = words(" " + tail(name_of(item), width - right.cell_length - 3))
        return [spread(words(*_LETTERS[item.status]) + name, right, width)]

    def describe(self, item: FileDiff | Omitted) -> Page:
        page = self._new_page()
        if isinstance(item, Omitted):
            return [
                *page,
                Paragraph(Code(item.path), "strong"),
                Paragraph(f"It changed, and cannot be shown: {item.reason}.", "muted"),
            ]
        hint = f"{key_for(self, 'open')}: who wrote each line"
        page.append(
            Paragraph(dotted(Span(one_line(name_of(item), 1000), "strong"), _PROOFS[item.proof].span(), hint), "muted")
        )
        if item.mixed:
            page.append(Paragraph("It includes someone else's edits, which cannot be told from the session's.", "warn"))
        if item.before and item.after and item.before.mode != item.after.mode:
            page.append(Paragraph(f"Mode {item.before.mode} became {item.after.mode}.", "muted"))
        return [*page, Diff(diff_text(item, _DIFF_LINES), item.path)]

    def describe_nothing(self) -> Page:
        page = self._new_page()
        if not self._warnings:
            page.append(Paragraph("Every file is as the session found it.", "muted"))
        return page

    def _new_page(self) -> Page:
        return [Paragraph(warning, "warn") for warning in self._warnings]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("jump", "open") and not isinstance(self.rows.selected, FileDiff):
            return False
        return super().check_action(action, parameters)

    def action_open(self) -> None:
        def closed(place: Place | None) -> None:
            if place:
                self.post_message(Jump(place))

        if self.session and isinstance(file := self.rows.selected, FileDiff):
            self.app.push_screen(LinesScreen(self.session, self._periods, file), closed)

    def action_jump(self) -> None:
        if isinstance(file := self.rows.selected, FileDiff):
            self.finder.request(
                lambda: self.subject.timeline.history(file.path, 1),
                lambda last: last and self.post_message(Jump(Place("timeline", "row", last[0].seq))),
            )


def _counts(added: int, removed: int, width: int) -> Content:
    return words(f"+{added}".rjust(width), GOOD) + " " + words(f"-{removed}".rjust(width), BAD)
