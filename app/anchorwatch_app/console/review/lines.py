"""One file's net diff, line by line, with the action and the prompt behind the selected line."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from textual.content import Content

from anchorwatch.history.review.authorship import Author, authors_of_added, authors_of_removed
from anchorwatch.history.review.hunks import plan_without_hunk_at
from anchorwatch.history.review.net_change import Period, net_change
from anchorwatch.history.review.notes import Comment, Notes, put_comment, read_notes, toggle_read
from anchorwatch.history.review.patches import FileDiff, file_diffs
from anchorwatch.model.text import one_line, plural
from anchorwatch.store.diffs import diff_bytes
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.dialogs.typing import TypingDialog, typed_in
from anchorwatch_app.console.dialogs.undo import UndoDialog
from anchorwatch_app.console.diff_lines import DiffLine, diff_lines
from anchorwatch_app.console.keys import bind, key_for
from anchorwatch_app.console.look import ACCENT
from anchorwatch_app.console.requests import OpenSession
from anchorwatch_app.console.review.comments import SendDialog, placed
from anchorwatch_app.console.widgets.browser import Browser
from anchorwatch_app.console.widgets.cells import clip, joined, words
from anchorwatch_app.console.widgets.line_list import Listing
from anchorwatch_app.console.widgets.loader import Loader
from anchorwatch_app.console.widgets.printer import fold_diff_line, lay_out
from anchorwatch_app.console.widgets.query import Query
from anchorwatch_app.views.document import (
    BlankLine,
    Field,
    Page,
    Paragraph,
)
from anchorwatch_app.views.rows import Entry, label_of
from anchorwatch_app.views.text import Span, dotted, short_id, when

_MOST_LINES, _HIGHLIGHTED_LINES = 50_000, 3000
_LONGEST_LINE = 400
"""In cells. The details have the whole of a longer one."""


def name_of(file: FileDiff) -> str:
    return f"{file.old_path} → {file.path}" if file.status == "renamed" else file.path


def diff_text(file: FileDiff, max_lines: int) -> str:
    before, after = (version.content if version else b"" for version in (file.before, file.after))
    if before == after:
        return "(same content)" if file.before and file.after else "(empty file)"
    return diff_bytes(before, after, max_lines)


class Line(NamedTuple):
    diff: DiffLine
    comments: tuple[Comment, ...] = ()


class DiffLines(Browser[Line]):
    BINDINGS = bind("jump", "comment", "send_comments", "undo", "mark_read")
    SHRINKS = False
    DEFAULT_CLASSES = "-long-list"
    ABOUT = "The file's net change. The details name the action and the prompt behind the line that you are on."

    def __init__(self, log: SessionLog, periods: Sequence[Period], file: FileDiff, *, read_only: bool) -> None:
        super().__init__()
        self._log, self._periods, self._file, self._read_only = log, periods, file, read_only
        self._notes, self._actor = Notes(), Loader(self)
        self._known_authors: dict[str, dict[int, Author]] | None = None
        self._lines: list[DiffLine] | None = None

    def on_mount(self) -> None:
        self.finder.request(lambda: next((at for at, line in enumerate(self._diff()) if line.tint), 0), self.select)

    def read(self, query: Query) -> Listing[Line]:
        lines, self._notes = self._diff(), read_notes(self._log)
        comments = placed(self._notes.comments_on(self._file.path), lines)
        return Listing.of(
            {
                place: Line(line, tuple(comments.get(place, ())))
                for place, line in enumerate(lines)
                if query.admits(line.body.plain, bool(line.tint))
            }
        )

    def status(self) -> Content:
        unsent = plural(len(self._notes.comments), "comment") if self._notes.comments else ""
        return joined([super().status(), words(unsent, ACCENT)])

    def key_labels(self) -> Mapping[str, str]:
        return {"undo": "take out hunk", "open": ""}

    def draw(self, item: Line, width: int) -> Sequence[Content]:
        shown = item.diff._replace(body=clip(item.diff.body, _LONGEST_LINE))
        comments = [Paragraph(each.text, "accent", Span("     ╰ ", "accent")) for each in item.comments]
        return [*fold_diff_line(shown, width), *lay_out(comments, width)]

    def describe(self, item: Line) -> Page:
        return self._authorship(item.diff)

    def _authorship(self, item: DiffLine) -> Page:
        if (author := self._author_of(item)) is None:
            return [
                Paragraph("Its action is not known: a version is missing." if item.tint else "Not changed.", "muted")
            ]
        timeline = author.log.timeline
        [row] = timeline.rows(RowFilter(seqs=[author.edit.seq]))
        verb = "Written" if item.sign == "+" else "Removed"
        by = "outside any action, and found at" if author.edit.change.outside else "by"
        elsewhere = f"session {short_id(author.log.id)}" if author.log is not self._log else ""
        title = Span(f"{verb} {by} #{row.anchor} {row.tool}", "strong")
        prompt = timeline.prompt_before(row.seq)
        return [
            Paragraph(dotted(title, label_of(Entry(row)).span(), when(row.at), elsewhere), "muted"),
            Field("action", row.text),
            Field("prompt", one_line(prompt.text, 2000) if prompt else ""),
            Field("line", item.body.plain if item.body.cell_length > _LONGEST_LINE else ""),
        ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        line = self.rows.selected
        match action:
            case "jump":
                applies = bool(line and line.diff.tint)
            case "comment" | "undo":
                applies = (
                    bool(line and (line.diff.sign or (line.comments and action == "comment"))) and not self._read_only
                )
            case "send_comments":
                applies = bool(self._notes.comments) and not self._read_only
            case "mark_read":
                applies = not self._read_only
            case _:
                applies = True
        return applies and super().check_action(action, parameters)

    def action_jump(self) -> None:
        def found(author: Author | None) -> None:
            if author:
                self.post_message(OpenSession(author.log.id, author.edit.seq))
            else:
                self.notify("Its action is not known.", timeout=3)

        if line := self.rows.selected:
            self.finder.request(lambda: self._author_of(line.diff), found)

    def action_comment(self) -> None:
        if (line := self.rows.selected) is None:
            return
        diff, earlier = line.diff, line.comments[0] if line.comments else None

        def written(answer: str | None) -> None:
            if (text := typed_in(answer)) is not None:
                comment = Comment(self._file.path, diff.number, diff.body.plain, text, was_removed=diff.sign == "-")
                self._actor.request(lambda: put_comment(self._log, comment, earlier), lambda _: self.reload())

        remark = "Empty it to remove it." if earlier else f"{key_for(self, 'send_comments')} sends all your comments."
        page: Page = [Paragraph(diff.body.plain.strip(), "info"), BlankLine(), Paragraph(remark, "muted")]
        title, value = f"Comment on line {diff.number}", earlier.text if earlier else ""
        self.app.push_screen(TypingDialog(title, "Keep", page, hint="Your comment", value=value), written)

    def action_send_comments(self) -> None:
        self.app.push_screen(SendDialog(self._log))

    def action_mark_read(self) -> None:
        def mark() -> None:
            if not read_notes(self._log).is_read(self._file):
                toggle_read(self._log, self._file)

        self._actor.request(mark, lambda _: self._leave())

    def action_undo(self) -> None:
        def closed(button: str | None) -> None:
            if button:
                self._actor.request(self._read_file_again, lambda is_left: self.reload() if is_left else self._leave())

        if line := self.rows.selected:
            plan = partial(
                plan_without_hunk_at, self._log, self._file, line.diff.number, was_removed=line.diff.sign == "-"
            )
            self.app.push_screen(UndoDialog(self._log, "Take out this hunk", plan), closed)

    def _leave(self) -> None:
        if self.screen.is_active:
            self.screen.dismiss()

    def _read_file_again(self) -> bool:
        """False if nothing is left of its change."""
        change = net_change(self._log)
        file = next((each for each in file_diffs(change.files) if each.path == self._file.path), None)
        if file:
            self._file, self._periods, self._lines, self._known_authors = file, change.periods, None, None
        return file is not None

    def _diff(self) -> list[DiffLine]:
        file, lines = self._file, self._lines
        if lines is None:
            lines = diff_lines(diff_text(file, _MOST_LINES), file.path, _HIGHLIGHTED_LINES)
            self._lines = lines if file is self._file else None
        return lines

    def _author_of(self, line: DiffLine) -> Author | None:
        if not line.tint:
            return None
        if self._known_authors is None:
            self._known_authors = {
                sign: trace(self._periods, self._file, [each.number for each in self._diff() if each.sign == sign])
                for sign, trace in (("+", authors_of_added), ("-", authors_of_removed))
            }
        return self._known_authors[line.sign].get(line.number)
