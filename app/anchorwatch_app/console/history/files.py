"""The files that a project's sessions have changed, and each one's history."""

import contextlib
import os
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from anchorwatch.history.file_history import FileEdit, FileHistory
from anchorwatch.history.restore.moments import plan_before_row
from anchorwatch.ledger import Ledger
from anchorwatch.model.errors import StoreError
from anchorwatch.model.records import Verdict
from anchorwatch.model.text import for_you, one_line, plural
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session.adoption import what_happened
from anchorwatch.store.diffs import diff_of
from anchorwatch.store.sessions import Store
from anchorwatch_app.console.dialogs.restore import RestoreDialog
from anchorwatch_app.console.keys import bind, key_for
from anchorwatch_app.console.look import ACCENT, BAD, INFO, MUTED
from anchorwatch_app.console.requests import OpenSession
from anchorwatch_app.console.widgets.browser import Browser
from anchorwatch_app.console.widgets.cells import clip, joined, spread, tail, time_of, words
from anchorwatch_app.console.widgets.line_list import Above, Lines, Listing
from anchorwatch_app.console.widgets.list_screen import ListScreen
from anchorwatch_app.console.widgets.query import Query
from anchorwatch_app.views.changes import how_it_changed
from anchorwatch_app.views.document import Diff, Field, Page, Paragraph
from anchorwatch_app.views.rows import Entry, label_of
from anchorwatch_app.views.text import Code, Span, dotted, from_home, project_name, short_id, when

_SESSIONS_READ, _DIFF_LINES = 200, 1000


class ChangedFile(NamedTuple):
    name: str
    path: str
    sessions: int
    at: int
    """When the latest of them was last active."""


class ProjectFiles(Browser[ChangedFile]):
    SHRINKS = HAS_TROUBLE = False
    DEFAULT_CLASSES = "-long-list"
    ABOUT = "The files that this project's sessions have changed, the latest first. Open one to see its history."

    def __init__(self, store: Store, project: str, *, read_only: bool) -> None:
        super().__init__()
        self._store, self._project, self._read_only, self.name_shown = store, project, read_only, project_name(project)

    @cached_property
    def _files(self) -> dict[str, ChangedFile]:
        summaries = [each for each in self._store.summaries() if each.changed_paths != ""]
        own = [(each.last_at, each.info) for each in summaries if each.info and each.info.project == self._project]
        found: dict[str, ChangedFile] = {}
        for at, info in sorted(own, key=lambda each: -each[0])[:_SESSIONS_READ]:
            with contextlib.suppress(StoreError):  # The overview names a session that cannot be read.
                log = self._store.session(info.id)
                log.summary()
                for path in (os.path.join(info.workspace, each) for each in log.timeline.paths()):
                    name = path.removeprefix((info.work_tree or self._project) + os.sep)
                    known = found.get(name, ChangedFile(name, os.path.join(self._project, name), 0, at))
                    found[name] = known._replace(sessions=known.sessions + 1)
        return found

    def read(self, query: Query) -> Listing[ChangedFile]:
        return Listing.of({name: file for name, file in self._files.items() if query.admits(name, is_trouble=True)})

    def draw(self, item: ChangedFile, width: int) -> Lines:
        right = words(f"{plural(item.sessions, 'session'):>11}  {time_of(item.at, '%Y-%m-%d')}", MUTED)
        return [spread(words(tail(item.name, width - right.cell_length - 1)), right, width)]

    def describe(self, item: ChangedFile) -> Page:
        return [
            Paragraph(Code(from_home(item.path)), "strong"),
            Paragraph(f"{key_for(self, 'open')}: its history", "muted"),
        ]

    def describe_nothing(self) -> Page:
        return [Paragraph("No recorded session has changed a file in this project.", "muted")]

    def action_open(self) -> None:
        if file := self.rows.selected:
            self.app.push_screen(history_screen(self._store, file.path, file.name, read_only=self._read_only))


class EditLine(NamedTuple):
    edit: FileEdit
    heading: tuple[str, str] | None
    """The branch and the prompt, above the first of that prompt's changes."""


def history_screen(store: Store, path: str, name: str, *, read_only: bool) -> ListScreen:
    return ListScreen("History", name, FileEdits(store, path, read_only=read_only))


class FileEdits(Browser[EditLine]):
    BINDINGS = bind("jump", "restore")
    ABOUT = (
        "Each change to the file in any of the project's sessions, the latest first, under the prompt that led to it. "
        "The details are its diff, and the verified round that covers it."
    )
    SHRINKS = False

    def __init__(self, store: Store, path: str, *, read_only: bool) -> None:
        super().__init__()
        self._store, self._path, self._read_only = store, path, read_only

    def read(self, query: Query) -> Listing[EditLine]:
        edits = FileHistory(self._store, self._path).edits()
        listed = [
            place
            for place, each in reversed(list(enumerate(edits)))
            if query.admits(_what_happened(each), each.row.verdict is Verdict.DIVERGED)
        ]
        listed_above = dict(zip(listed[1:], listed, strict=False))

        def fetch(places: Sequence[int]) -> dict[int, EditLine]:
            lines = {}
            for place in places:
                edit, above = edits[place], edits[listed_above[place]] if place in listed_above else None
                prompt = edit.prompt()
                is_same_turn = above is not None and above.log.id == edit.log.id and above.prompt() == prompt
                heading = edit.log.summary().branch, one_line(prompt[1]) if prompt else "before any prompt"
                lines[place] = EditLine(edit, None if is_same_turn else heading)
            return lines

        return Listing(listed, fetch)

    def draw(self, item: EditLine, width: int) -> Lines:
        row, mark = item.edit.row, "✗ " if item.edit.row.verdict is Verdict.DIVERGED else "  "
        start = words(f"{time_of(row.at, '%m-%d %H:%M')} ", MUTED) + words(mark, BAD)
        line = clip(start + words(_what_happened(item.edit), "" if item.edit.own else MUTED), width)
        if item.heading is None:
            return [line]
        branch, prompt = item.heading
        return [Above(clip(joined([words(f"» {prompt}", f"bold {INFO}"), words(branch, ACCENT)]), width)), line]

    def describe(self, item: EditLine) -> Page:
        log, row, change, _ = item.edit
        later = (each for each in Ledger(log).rounds() if each.session == log.id and each.last_anchor >= row.anchor)
        covering = (each for each in later if each.progress and each.rests_on.get(change.path) == change.after.hash)
        cover = next((Span(f"★ covered by round {each.round}", "good") for each in covering), "")
        return [
            Paragraph(dotted(label_of(Entry(row)).span(), when(row.at), f"session {short_id(log.id)}", cover), "muted"),
            Field("action", "" if row.text == change.path else row.text),
            Field("finding", for_you(row.note) if row.verdict is not Verdict.OK else ""),
            Diff(diff_of(log.contents, change, _DIFF_LINES), change.path),
        ]

    def describe_nothing(self) -> Page:
        return [Paragraph("No recorded session has changed this file.", "muted")]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        line = self.rows.selected
        if action in ("jump", "restore") and not (
            line and (action == "jump" or (line.edit.own and not self._read_only))
        ):
            return False
        return super().check_action(action, parameters)

    def action_jump(self) -> None:
        if line := self.rows.selected:
            self.post_message(OpenSession(line.edit.log.id, line.edit.row.seq))

    def action_restore(self) -> None:
        if line := self.rows.selected:
            log, row, change, _ = line.edit
            goal = f"before action #{row.anchor}" if row.kind == "anchor" else "before that change"
            self.app.push_screen(RestoreDialog(log, lambda: plan_before_row(log, row, goal, [change.path])))


def _what_happened(edit: FileEdit) -> str:
    row, how = edit.row, how_it_changed(edit.change)
    if row.kind == EventKind.RESTORED:
        return f"{what_happened(edit.change)}, by a restore"
    if row.kind != "anchor":
        return f"{how}: {row.kind}"
    command = "" if row.text == edit.change.path else f" {row.text}"
    return f"{how}, {'by' if edit.own else 'found by'} #{row.anchor} {row.tool}{command}"
