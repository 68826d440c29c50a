"""One file's changes over all of a project's sessions."""

import bisect
import contextlib
import os
from collections.abc import Iterator
from typing import NamedTuple

from anchorwatch.history.review.versions import Unavailable, Versions
from anchorwatch.history.search import search
from anchorwatch.model.errors import StoreError
from anchorwatch.model.file_names import real_path
from anchorwatch.model.path_filter import may_hold
from anchorwatch.model.prompts import without_ours
from anchorwatch.model.records import Change, FileState
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.projects import of_project
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.store.timeline import Row
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.paths import record_path


class FileEdit(NamedTuple):
    log: SessionLog
    row: Row
    change: Change
    own: bool
    """False if the session only found the change, or git brought it."""

    @property
    def work_tree(self) -> str:
        if self.change.twin:
            return os.path.join(self.log.workspace, self.change.path).removesuffix(f"/{self.change.twin}")
        return self.log.workspace

    def prompt(self) -> tuple[int, str] | None:
        """The number and the text of the prompt that it followed."""
        seqs = self.log.timeline.search.matches(RowFilter(kind=EventKind.PROMPT, up_to_seq=self.row.seq))
        event = self.log.timeline.event(seqs[-1]) if seqs else None
        return (len(seqs), without_ours(event.text).strip() or event.text) if event else None


class FileHistory:
    """In every work tree of its repository. The file need not exist any more."""

    def __init__(self, store: Store, file: str) -> None:
        self._store, self.file = store, real_path(file)
        folder = os.path.dirname(self.file)
        repository, summaries = Repository(folder), store.summaries()
        self._top, project = str(repository.top() or ""), repository.main_top()
        self._sessions = [each for each in summaries if project and each.info and each.info.project == project]
        self._sessions += [each for each in of_project(summaries, folder) if each.info and each.info.project != project]

    def edits(self, file: str = "") -> list[FileEdit]:
        """Oldest first."""
        file, found = file or self.file, []
        for summary in self._sessions:
            if summary.info and may_hold(summary.changed_paths, file):
                with contextlib.suppress(StoreError):  # `doctor` reports a session that cannot be read.
                    found += self._edits_in(log, file) if (log := self._store.find(summary.info.id)) else []
        # A session that only found a change may have been at work beside the one that made it.
        made = {(edit.change.before.hash, edit.change.after.hash) for edit in found if edit.own}
        kept = (edit for edit in found if edit.own or (edit.change.before.hash, edit.change.after.hash) not in made)
        return sorted(kept, key=lambda edit: edit.row.at)

    def declared(self) -> list[tuple[SessionLog, Row]]:
        """The calls of file tools that named it, whether or not a change was seen, as in an imported session."""
        among = [each.info.id for each in self._sessions if each.info]
        hits = search(self._store, os.path.basename(self.file), limit=None, among=among, kind="path").hits
        found = []
        for session, number in dict.fromkeys((hit.session, hit.anchor) for hit in reversed(hits)):
            with contextlib.suppress(StoreError):
                if (log := self._store.find(session)) and _declares(log, number, self._there(log, self.file)):
                    found += [(log, row) for row in log.timeline.rows(RowFilter(anchors=[number]))]
        return found

    def backwards(self) -> Iterator[tuple[FileEdit, FileState]]:
        """Each edit with the state before it, newest first, and on through the file's earlier names."""
        edits = self.edits()
        while edits:
            edit = edits.pop()
            source = None if edit.change.before.exists else _moved_from(edit)
            yield edit, (source or edit.change).before
            if source:
                earlier = self.edits(self._here(edit.log, source.twin or source.path))
                edits = earlier[: bisect.bisect_right(earlier, edit.row.at, key=lambda each: each.row.at)]
                edits = [each for each in edits if (each.log, each.row.seq) != (edit.log, edit.row.seq)]

    def _edits_in(self, log: SessionLog, file: str) -> list[FileEdit]:
        log.summary()
        changes, name = log.timeline.changes, self._there(log, file)
        recorded = (edit for path in changes.paths_ending(name) for edit in changes.of_file(path))
        found = [(edit.seq, edit.change, edit.own) for edit in sorted(recorded)]
        found += [(seq, change, True) for seq, _, work in changes.git_work() for change in work.written]
        found = [each for each in found if name == each[1].path or (name == each[1].twin and not _is_whole(each[1]))]
        rows = {row.seq: row for row in log.timeline.rows(RowFilter(seqs=[seq for seq, *_ in found]))}
        return [FileEdit(log, rows[seq], change, own and not change.outside) for seq, change, own in found]

    def _there(self, log: SessionLog, file: str) -> str:
        """What that session calls the file, or its counterpart in the session's own work tree."""
        return record_path(log.workspace, self._top_of(log) + file.removeprefix(self._top))

    def _here(self, log: SessionLog, path: str) -> str:
        return self._top + os.path.join(log.workspace, path).removeprefix(self._top_of(log))

    def _top_of(self, log: SessionLog) -> str:
        return self._top and (log.info.work_tree or self._top)


def _declares(log: SessionLog, number: int, name: str) -> bool:
    log.summary()
    anchor = log.timeline.anchor(number)
    if not (anchor and anchor.intent and anchor.intent.kind == "files"):
        return False
    # An imported action has no targets, and lists its files in its summary.
    return name in [each.path for each in anchor.intent.targets] or f", {name}, " in f", {anchor.intent.summary}, "


def _is_whole(change: Change) -> bool:
    """It came or went with its work tree."""
    return change.by_git and not (change.before.exists and change.after.exists)


def _moved_from(edit: FileEdit) -> Change | None:
    """The file that the same action deleted, if most of this one's lines were there."""
    changes = edit.log.timeline.changes_of(edit.row)
    gone = [each for each in changes if each.before.exists and not each.after.exists]
    if same := [each for each in gone if each.before.hash == edit.change.after.hash]:
        return same[0]
    lines = set(lines_of(edit, edit.change.after) or ()) if gone else set()
    shared = [(len(lines.intersection(lines_of(edit, each.before) or ())), each) for each in gone]
    count, likeliest = max(shared, key=lambda each: each[0], default=(0, None))
    return likeliest if count * 2 > len(lines) else None


def split_lines(content: bytes) -> list[bytes]:
    """As git numbers them: a carriage return alone ends none."""
    return content.replace(b"\r\n", b"\n").removesuffix(b"\n").split(b"\n") if content else []


def lines_of(edit: FileEdit, state: FileState) -> list[bytes] | None:
    try:
        return split_lines(Versions(edit.log).read(edit.change.path, state) or b"")
    except Unavailable:
        return None
