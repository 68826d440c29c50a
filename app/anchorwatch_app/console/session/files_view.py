"""Each file's history: which action changed it, the diff, and the round that covers it."""

from collections.abc import Sequence
from typing import NamedTuple

from textual.content import Content

from anchorwatch.ledger import Ledger
from anchorwatch.model.records import Verdict
from anchorwatch.model.text import plural
from anchorwatch.store.diffs import diff_of
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.timeline import FileRecord
from anchorwatch_app.console.dialogs.restore import RestoreDialog
from anchorwatch_app.console.keys import bind
from anchorwatch_app.console.look import BAD, GOOD, MUTED, WARN
from anchorwatch_app.console.timeline.lines import label_of
from anchorwatch_app.console.timeline_reading import Entry
from anchorwatch_app.console.view import Jump, Place, View
from anchorwatch_app.console.widgets.cells import spread, tail, words
from anchorwatch_app.console.widgets.line_list import Listing
from anchorwatch_app.console.widgets.query import Query
from anchorwatch_app.views.changes import how_it_changed
from anchorwatch_app.views.document import (
    BlankLine,
    Diff,
    Field,
    Heading,
    Page,
    Paragraph,
)
from anchorwatch_app.views.text import Code, Span, dotted, when

_SHOWN_CHANGES, _DIFF_LINES = 20, 300


class File(NamedTuple):
    record: FileRecord
    last_seq: int
    diverged: bool
    """One of its changes was recorded by a DIVERGED anchor."""
    covered_by: int | None
    """The verified round that rests on it as it was last recorded."""
    was_checked: bool


class FilesView(View[File]):
    BINDINGS = bind("restore", "jump")
    ABOUT = (
        "Every file that changed, the agent's own first. The details are the file's history, the latest change "
        "first: the action that made it, its diff, and the verified round that covers it."
    )

    def read(self, query: Query) -> Listing[File]:
        diverged = self.subject.timeline.diverged_paths()
        paths = [path for path in self.subject.timeline.paths() if not query or query.admits(path, path in diverged)]

        def fetch(wanted: Sequence[str]) -> dict[str, File]:
            covering, files = Ledger(self.session).projection().covering if self.session else {}, {}
            for path in wanted:
                if record := self.subject.timeline.file(path):
                    entry = covering.get(path)
                    covered_by = entry.round if entry and entry.rests_on[path] == record.state.hash else None
                    last = self.subject.timeline.history(path, 1)[0]
                    files[path] = File(record, last.seq, path in diverged, covered_by, bool(entry and entry.checks))
            return files

        return Listing(paths, fetch)

    def draw(self, item: File, width: int) -> Sequence[Content]:
        record = item.record
        if item.covered_by:
            cover = (f"★ round {item.covered_by}", GOOD) if item.was_checked else (f"☆ round {item.covered_by}", WARN)
        else:
            cover = ("? unverified", WARN) if record.authored else ("not authored", MUTED)
        right = words(f"{plural(record.changes, 'change'):>11} {f'#{record.anchor}':>6}  ", MUTED)
        right += words(f"{cover[0]:<12}", cover[1])
        gone = words("" if record.state.exists else " deleted", MUTED)
        path = words(tail(record.path, width - right.cell_length - gone.cell_length - 3))
        return [spread(words("✗ " if item.diverged else "  ", BAD) + path + gone, right, width)]

    def describe(self, item: File) -> Page:
        record, timeline = item.record, self.subject.timeline
        page: Page = [Paragraph(Code(record.path), "strong")]
        if (log := self.session) is None:
            return page
        verified = [each for each in Ledger(log).rounds() if each.progress and record.path in each.rests_on]
        for seq, anchor, change in reversed(timeline.history(record.path, _SHOWN_CHANGES)):
            [row] = timeline.rows(RowFilter(seqs=[seq]))
            how = how_it_changed(change)
            finder = "found by" if change.outside else "by"
            page.append(
                Heading(f"{how}, {finder} #{anchor} {row.tool}" if row.kind == "anchor" else f"{how}: {row.kind}")
            )
            later = (each for each in verified if each.session == log.id and each.last_anchor >= anchor)
            rounds = (each.round for each in later if each.rests_on[record.path] == change.after.hash)
            cover = next((Span(f"★ covered by round {number}", "good") for number in rounds), "")
            page += [
                Paragraph(dotted(label_of(Entry(row)).span(), when(row.at), cover), "muted"),
                Field("action", "" if row.text == record.path else row.text),
                Field("finding", row.note if row.verdict is not Verdict.OK else ""),
                Diff(diff_of(log.contents, change, _DIFF_LINES), record.path),
            ]
        if record.changes > _SHOWN_CHANGES:
            page.append(BlankLine())
            earlier = plural(record.changes - _SHOWN_CHANGES, "earlier change")
            page.append(Paragraph(f"{earlier}: filter the timeline by this path to see them.", "muted"))
        return page

    def describe_nothing(self) -> Page:
        if self.session.info.is_imported:
            return [Paragraph("This session was imported, so what became of its files was not seen.", "muted")]
        return [Paragraph("No file has changed in this session.", "muted")]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("restore", "jump") and not (self.rows.selected and (self.writable or action == "jump")):
            return False
        return super().check_action(action, parameters)

    def action_jump(self) -> None:
        if file := self.rows.selected:
            self.post_message(Jump(Place("timeline", "row", file.last_seq)))

    def action_restore(self) -> None:
        if self.writable and (file := self.rows.selected):
            self.app.push_screen(RestoreDialog.before_anchor(self.writable, file.record.anchor, [file.record.path]))
