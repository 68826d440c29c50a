"""The files that the session left changed, each with its net diff."""

from collections.abc import Sequence

from textual.content import Content

from anchorwatch.model.text import plural
from anchorwatch.review.net_change import Omitted, Period, damage_in, net_change
from anchorwatch.review.patches import FileDiff, file_diffs
from anchorwatch_app.console.diff_page import add_diff
from anchorwatch_app.console.keys import bind, key_for
from anchorwatch_app.console.look import BAD, GOOD, MUTED, WARN
from anchorwatch_app.console.review.lines_screen import LinesScreen, diff_text, name_of
from anchorwatch_app.console.standing import Subject
from anchorwatch_app.console.view import Jump, Place, View
from anchorwatch_app.console.widgets.cells import joined, spread, tail, words
from anchorwatch_app.console.widgets.line_list import Listing
from anchorwatch_app.console.widgets.page import Page
from anchorwatch_app.console.widgets.query import Query

_PROOFS = {
    "verified": ("★ verified", GOOD),
    "changed since": ("~ changed since", WARN),
    "unverified": ("? unverified", MUTED),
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
        change = net_change(self.session)
        files, self._periods = file_diffs(change.files), change.periods
        self._warnings = [str(each) for each in damage_in(self.session)]
        added, removed = sum(each.added for each in files), sum(each.removed for each in files)
        self._totals = words(f"{plural(len(files), 'file')} ", MUTED) + _counts(added, removed, width=0)
        items: list[FileDiff | Omitted] = [*files, *change.omitted]
        unproved = {each.path for each in items if isinstance(each, Omitted) or each.proof != "verified"}
        return Listing.of({each.path: each for each in items if query.admits(each.path, each.path in unproved)})

    def status(self) -> Content:
        return joined([super().status(), self._totals])

    def draw(self, item: FileDiff | Omitted, width: int) -> Sequence[Content]:
        if isinstance(item, Omitted):
            return [
                spread(words(f"  {tail(item.path, width - 20)}", MUTED), words(f"{'· not shown':<15}", MUTED), width)
            ]
        word, style = _PROOFS[item.proof]
        counts = words("binary", MUTED) if item.binary else _counts(item.added, item.removed, width=5)
        right = counts + words(f"  {word:<15}", style)
        name = words(" " + tail(name_of(item), width - right.cell_length - 3))
        return [spread(words(*_LETTERS[item.status]) + name, right, width)]

    def describe(self, item: FileDiff | Omitted) -> Page:
        page = self._new_page()
        if isinstance(item, Omitted):
            page.text(item.path, "bold")
            page.text(f"It changed, and cannot be shown: {item.reason}.", MUTED)
            return page
        hint = words(f"{key_for(self, 'open')}: who wrote each line", MUTED)
        page.line(joined([words(name_of(item), "bold"), words(*_PROOFS[item.proof]), hint]))
        if item.mixed:
            page.text("It includes someone else's edits, which cannot be told from the session's.", WARN)
        if item.before and item.after and item.before.mode != item.after.mode:
            page.text(f"Mode {item.before.mode} became {item.after.mode}.", MUTED)
        add_diff(page, diff_text(item, _DIFF_LINES), item.path)
        return page

    def describe_nothing(self) -> Page:
        page = self._new_page()
        if not self._warnings:
            page.text("Every file is as the session found it.", MUTED)
        return page

    def _new_page(self) -> Page:
        page = Page()
        for warning in self._warnings:
            page.text(warning, WARN)
        return page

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
