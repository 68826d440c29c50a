"""One file's net diff, line by line, with the action and the prompt behind the selected line."""

from collections.abc import Sequence
from functools import cached_property

from textual.app import ComposeResult
from textual.content import Content
from textual.screen import Screen

from anchorwatch.history.review.authorship import Author, authors_of_added, authors_of_removed
from anchorwatch.history.review.net_change import Period
from anchorwatch.history.review.patches import FileDiff
from anchorwatch.model.text import one_line
from anchorwatch.store.diffs import diff_bytes
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.diff_lines import DiffLine, diff_lines
from anchorwatch_app.console.keys import bind
from anchorwatch_app.console.look import INFO, MUTED
from anchorwatch_app.console.timeline.lines import label_of
from anchorwatch_app.console.timeline_reading import Entry
from anchorwatch_app.console.view import Place
from anchorwatch_app.console.widgets.bars import Bar, KeyBar
from anchorwatch_app.console.widgets.browser import Browser
from anchorwatch_app.console.widgets.cells import clip, words
from anchorwatch_app.console.widgets.line_list import Listing
from anchorwatch_app.console.widgets.query import Query
from anchorwatch_app.views.document import (
    Field,
    Page,
    Paragraph,
)
from anchorwatch_app.views.text import Span, dotted, when

_MOST_LINES, _HIGHLIGHTED_LINES = 50_000, 3000


def name_of(file: FileDiff) -> str:
    return f"{file.old_path} → {file.path}" if file.status == "renamed" else file.path


def diff_text(file: FileDiff, max_lines: int) -> str:
    before, after = (version.content if version else b"" for version in (file.before, file.after))
    if before == after:
        return "(same content)" if file.before and file.after else "(empty file)"
    return diff_bytes(before, after, max_lines)


class DiffLines(Browser[DiffLine]):
    BINDINGS = bind("jump")
    SHRINKS = False

    def __init__(self, log: SessionLog, periods: Sequence[Period], file: FileDiff) -> None:
        super().__init__()
        self._log, self._periods, self._file = log, periods, file

    @cached_property
    def _lines(self) -> list[DiffLine]:
        return diff_lines(diff_text(self._file, _MOST_LINES), self._file.path, _HIGHLIGHTED_LINES)

    @cached_property
    def _authors(self) -> dict[str, dict[int, Author]]:
        return {
            sign: trace(self._periods, self._file, [line.number for line in self._lines if line.sign == sign])
            for sign, trace in (("+", authors_of_added), ("-", authors_of_removed))
        }

    def on_mount(self) -> None:
        self.finder.request(lambda: next((at for at, line in enumerate(self._lines) if line.tint), 0), self.select)

    def read(self, query: Query) -> Listing[DiffLine]:
        lines = enumerate(self._lines)
        return Listing.of({place: line for place, line in lines if query.admits(line.body.plain, bool(line.tint))})

    def draw(self, item: DiffLine, width: int) -> Sequence[Content]:
        line = clip(item.gutter + item.body, width, pad=True)
        return [line.stylize_before(item.tint) if item.tint else line]

    def describe(self, item: DiffLine) -> Page:
        if (author := self._author_of(item)) is None:
            return [
                Paragraph("Its action is not known: a version is missing." if item.tint else "Not changed.", "muted")
            ]
        timeline = author.log.timeline
        [row] = timeline.rows(RowFilter(seqs=[author.edit.seq]))
        verb = "Written" if item.sign == "+" else "Removed"
        by = "outside any action, and found at" if author.edit.change.outside else "by"
        elsewhere = f"session {author.log.id}" if author.log is not self._log else ""
        title = Span(f"{verb} {by} #{row.anchor} {row.tool}", "strong")
        prompt = timeline.prompt_before(row.seq)
        return [
            Paragraph(dotted(title, label_of(Entry(row)).span(), when(row.at), elsewhere), "muted"),
            Field("action", row.text),
            Field("prompt", one_line(prompt.text, 2000) if prompt else ""),
            Field("line", item.body.plain if item.body.cell_length > self.rows.size.width - 10 else ""),
        ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "jump" and not (self.rows.selected and self.rows.selected.tint):
            return False
        return super().check_action(action, parameters)

    def action_jump(self) -> None:
        def found(author: Author | None) -> None:
            if author and author.log is self._log:
                self.screen.dismiss(Place("timeline", "row", author.edit.seq))
            else:
                self.notify("That action is not on this session's timeline.", timeout=3)

        if line := self.rows.selected:
            self.finder.request(lambda: self._author_of(line), found)

    def _author_of(self, line: DiffLine) -> Author | None:
        return self._authors[line.sign].get(line.number) if line.tint else None


class LinesScreen(Screen[Place | None]):
    """It is dismissed with the place on the timeline to go to, if any."""

    BINDINGS = bind("back")

    def __init__(self, log: SessionLog, periods: Sequence[Period], file: FileDiff) -> None:
        super().__init__()
        self._title, self._lines, self._keys = Bar(id="title"), DiffLines(log, periods, file), KeyBar()
        self._name_shown = words("Review  ", MUTED) + words(name_of(file), f"bold {INFO}")

    def compose(self) -> ComposeResult:
        yield from (self._title, self._lines, self._keys)

    def on_mount(self) -> None:
        self._lines.take_focus()
        self.on_browser_changed()

    def on_browser_changed(self) -> None:
        self._title.show(self._name_shown, self._lines.status())
        self._keys.update_keys()

    def action_back(self) -> None:
        self.dismiss(None)
