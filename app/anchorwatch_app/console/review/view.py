"""Every file that changed: the session's net change first, and then the others."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual.content import Content

from anchorwatch.history.gaps import damage_in
from anchorwatch.history.review.net_change import Omitted, Period, net_change
from anchorwatch.history.review.notes import Notes, read_notes, toggle_read
from anchorwatch.history.review.patches import FileDiff, file_diffs
from anchorwatch.model.text import one_line, plural
from anchorwatch.store.timeline import RecordedChange
from anchorwatch_app.console.dialogs.restore import RestoreDialog
from anchorwatch_app.console.history.files import history_screen
from anchorwatch_app.console.keys import bind, key_for
from anchorwatch_app.console.look import ACCENT, BAD, GOOD, INFO, MUTED
from anchorwatch_app.console.review.comments import SendDialog
from anchorwatch_app.console.review.lines import DiffLines, diff_text, name_of
from anchorwatch_app.console.standing import Subject
from anchorwatch_app.console.view import Jump, Place, View
from anchorwatch_app.console.widgets.cells import joined, spread, tail, words
from anchorwatch_app.console.widgets.line_list import Listing
from anchorwatch_app.console.widgets.list_screen import ListScreen
from anchorwatch_app.console.widgets.loader import Loader
from anchorwatch_app.console.widgets.printer import drawn
from anchorwatch_app.console.widgets.query import Query
from anchorwatch_app.views.document import Diff, Page, Paragraph
from anchorwatch_app.views.text import Code, Label, Span, dotted

_PROOFS = {
    "verified": Label("★", "verified", "good"),
    "reviewed": Label("☆", "reviewed", "warn"),
    "changed since": Label("~", "changed since", "warn"),
    "unverified": Label("?", "unverified", "muted"),
}
_LETTERS = {"added": ("A", GOOD), "deleted": ("D", BAD), "renamed": ("R", MUTED), "modified": ("M", MUTED)}
_DIFF_LINES = 1000


class File(NamedTuple):
    path: str
    change: FileDiff | Omitted | None
    """None if the session's own work left it as it was."""
    diverged: bool = False
    """One of its changes was recorded by a DIVERGED action."""
    is_read: bool = False
    was_read: bool = False
    comments: int = 0


class ReviewView(View[File]):
    BINDINGS = bind("jump", "restore", "file_history", "mark_read", "send_comments")
    ABOUT = (
        "What is different now from when the session began, without your own edits. A file is verified if a verified "
        "round saw it as it is. Open a file to see who wrote each line, to comment on one, or to take out a hunk."
    )

    def __init__(self, subject: Subject, read_only: bool) -> None:
        super().__init__(subject, read_only)
        self._periods: Sequence[Period] = ()
        self._totals, self._notes = Content(), Notes()
        self._warnings: Sequence[str] = ()

    def read(self, query: Query) -> Listing[File]:
        assert self.session is not None
        if self.session.info.is_imported:
            return Listing()
        change, timeline = net_change(self.session), self.session.timeline
        diffs, self._periods = file_diffs(change.files), change.periods
        self._warnings, self._notes = [str(each) for each in damage_in(self.session)], read_notes(self.session)
        notes, diverged = self._notes, timeline.diverged_paths()
        files = [File(each.path, each, is_read=notes.is_read(each), was_read=each.path in notes.read) for each in diffs]
        self._totals = _totals(diffs, sum(each.is_read for each in files), len(notes.comments))
        files += [File(each.path, each) for each in change.omitted]
        listed = {each.path for each in files} | {each.old_path for each in diffs}
        files += [File(path, None) for path in timeline.paths() if path not in listed]
        files = [
            each._replace(diverged=each.path in diverged, comments=len(notes.comments_on(each.path))) for each in files
        ]
        return Listing.of({each.path: each for each in files if query.admits(each.path, _is_trouble(each))})

    def status(self) -> Content:
        return joined([super().status(), self._totals])

    def draw(self, item: File, width: int) -> Sequence[Content]:
        change, letter = item.change, words(" ")
        mark = words("✓ " if item.is_read else "~ " if item.was_read else "  ", INFO)
        right = words(f"✎ {item.comments}  " if item.comments else "", ACCENT) + words(
            "✗  " if item.diverged else "", BAD
        )
        if isinstance(change, FileDiff):
            counts = words("binary", MUTED) if change.binary else _counts(change.added, change.removed, width=5)
            right += counts + "  " + drawn(_PROOFS[change.proof].span(15))
            letter, name = words(*_LETTERS[change.status]), name_of(change)
        else:
            right, name = right + words(f"{'· not shown' if change else '· no net change':<15}", MUTED), item.path
        style = "" if isinstance(change, FileDiff) and not item.is_read else MUTED
        return [spread(mark + letter + words(" " + tail(name, width - right.cell_length - 5), style), right, width)]

    def describe(self, item: File) -> Page:
        page, change = self._new_page(), item.change
        history = f"{key_for(self, 'file_history')}: its history"
        if not isinstance(change, FileDiff):
            why = "It was changed back, or only by someone else."
            why = f"It changed, and cannot be shown: {change.reason}." if change else why
            return [*page, Paragraph(Code(item.path), "strong"), Paragraph(f"{why} {history}.", "muted")]
        name, hint = Span(one_line(name_of(change), 1000), "strong"), f"{key_for(self, 'open')}: line by line"
        page.append(Paragraph(dotted(name, _PROOFS[change.proof].span(), hint), "muted"))
        if item.was_read and not item.is_read:
            page.append(Paragraph("It has changed since you marked it as read.", "info"))
        if change.mixed:
            page.append(Paragraph("It includes someone else's edits, which cannot be told from the session's.", "warn"))
        if change.before and change.after and change.before.mode != change.after.mode:
            page.append(Paragraph(f"Mode {change.before.mode} became {change.after.mode}.", "muted"))
        return [*page, Diff(diff_text(change, _DIFF_LINES), item.path)]

    def describe_nothing(self) -> Page:
        if self.session and self.session.info.is_imported:
            return [
                Paragraph("This session was imported. The disk was not seen, so its changes are not known.", "muted")
            ]
        return self._new_page() or [Paragraph("Every file is as the session found it.", "muted")]

    def _new_page(self) -> Page:
        return [Paragraph(warning, "warn") for warning in self._warnings]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        file = self.rows.selected
        has_diff = bool(file and isinstance(file.change, FileDiff))
        applies = {
            "open": has_diff,
            "mark_read": has_diff and self.writable,
            "restore": file and self.writable,
            "send_comments": self._notes.comments and self.writable,
            "jump": file,
            "file_history": file,
        }
        return bool(applies.get(action, True)) and super().check_action(action, parameters)

    def action_open(self) -> None:
        if self.session and (file := self.rows.selected) and isinstance(file.change, FileDiff):
            lines = DiffLines(self.session, self._periods, file.change, read_only=self.writable is None)
            self.app.push_screen(ListScreen("Review", name_of(file.change), lines), lambda _: self.reload())

    def action_mark_read(self) -> None:
        if (log := self.writable) and (file := self.rows.selected) and isinstance(change := file.change, FileDiff):
            Loader(self).request(lambda: toggle_read(log, change), lambda _: self.reload())
            if not file.is_read:
                self.rows.action_down()

    def action_send_comments(self) -> None:
        if self.writable:
            self.app.push_screen(SendDialog(self.writable), lambda _: self.reload())

    def action_file_history(self) -> None:
        if (log := self.session) and (file := self.rows.selected):
            path = os.path.join(log.workspace, file.path)
            self.app.push_screen(history_screen(log.store, path, file.path, read_only=self.writable is None))

    def action_jump(self) -> None:
        self._with_last_change(lambda last: self.post_message(Jump(Place("timeline", "row", last.seq))))

    def action_restore(self) -> None:
        if log := self.writable:
            self._with_last_change(
                lambda last: self.app.push_screen(RestoreDialog.before_anchor(log, last.anchor, [last.change.path]))
            )

    def _with_last_change(self, then: Callable[[RecordedChange], object]) -> None:
        def found(last: list[RecordedChange]) -> None:
            if last:
                then(last[0])
            else:
                self.notify(f"An earlier session changed it. {key_for(self, 'file_history')} shows which.", timeout=3)

        if file := self.rows.selected:
            self.finder.request(lambda: self.subject.timeline.history(file.path, 1), found)


def _is_trouble(file: File) -> bool:
    is_proved = isinstance(file.change, FileDiff) and file.change.proof in ("verified", "reviewed")
    return file.diverged or (file.change is not None and not is_proved)


def _totals(diffs: Sequence[FileDiff], read: int, comments: int) -> Content:
    counts = _counts(sum(each.added for each in diffs), sum(each.removed for each in diffs), width=0)
    return joined(
        [
            words(plural(comments, "comment") if comments else "", ACCENT),
            words(f"{read:,} read" if read else "", INFO),
            words(f"{plural(len(diffs), 'file')} ", MUTED) + counts if diffs else None,
        ]
    )


def _counts(added: int, removed: int, width: int) -> Content:
    return words(f"+{added}".rjust(width), GOOD) + " " + words(f"-{removed}".rjust(width), BAD)
