"""Which action of which session wrote each line of a file."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from anchorwatch.history.file_history import FileEdit, FileHistory, lines_of, split_lines
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.matching import kept_lines
from anchorwatch.model.records import FileState
from anchorwatch.model.text import one_line
from anchorwatch.store.diffs import LARGEST_SHOWN, why_not_stored
from anchorwatch.store.sessions import Store
from anchorwatch.workspace.fingerprint import read_file

_TELLING_LENGTH = 8
"""A shorter line, such as a bracket, is written alike by everyone."""


class BlamedLine(NamedTuple):
    number: int
    text: str
    edit: FileEdit | None
    """None if no recorded action wrote it."""


def blame(store: Store, file: str) -> list[BlamedLine]:
    history = FileHistory(store, file)
    state, content = read_file("/", history.file, LARGEST_SHOWN)
    if not os.path.isfile(history.file):
        raise BadRequest(
            f"{one_line(file, 400)} is not a file. `anchorwatch log --path` shows a deleted one's history."
        )
    if content is None or state.withheld == "secret" or b"\0" in content:
        reason = why_not_stored(state) if content is None or state.withheld else "binary"
        raise BadRequest(f"{one_line(file, 400)} has no lines to show: it is {reason}.")
    lines, authors = split_lines(content), dict[int, FileEdit]()
    traces: defaultdict[str, _Trace] = defaultdict(lambda: _Trace(lines, authors))
    edits = list(history.backwards())
    for (edit, before), is_undone in zip(edits, _undone(edits), strict=True):
        if not (trace := traces[edit.work_tree]).is_done:
            step = trace.step_over if is_undone else trace.step_back
            step(edit, lines_of(edit, before), lines_of(edit, edit.change.after))
    return [BlamedLine(at + 1, line.decode(errors="replace"), authors.get(at)) for at, line in enumerate(lines)]


def _undone(edits: Sequence[tuple[FileEdit, FileState]]) -> list[bool]:
    """For each, newest first: whether it lies in a run that its session ended by putting the file back as it had been.

    Whoever discards an edit, or aborts a merge, does not write the lines that come back.
    """
    starts: defaultdict[tuple[str, str, str], list[int]] = defaultdict(list)
    for place, (edit, before) in enumerate(edits):
        starts[edit.log.id, edit.work_tree, before.hash].append(place)
    ends, undone = dict[str, int](), []
    for place, (edit, _) in enumerate(edits):
        tree, after = edit.work_tree, edit.change.after
        if edit.own and after.exists and place > ends.get(tree, -1):
            ends[tree] = next((each for each in starts[edit.log.id, tree, after.hash] if each > place), -1)
        undone.append(place <= ends.get(tree, -1))
    return undone


class _Trace:
    """Follows the file's lines back through one work tree's versions, until the one that each was not in."""

    def __init__(self, lines: list[bytes], authors: dict[int, FileEdit]) -> None:
        """`authors` is shared with the other work trees. The latest writer of a line keeps it."""
        self._authors = authors
        self._now = self._version = lines
        self._places = {at: at for at in range(len(lines))}
        self._strays: set[int] = set()
        """Lines that came by no action on this trail. One on another branch may have written them."""

    @property
    def is_done(self) -> bool:
        return not (self._places or self._strays)

    def step_back(self, edit: FileEdit, before: list[bytes] | None, after: list[bytes] | None) -> None:
        if before is None or after is None:  # Past a version that is gone, any answer would be a guess.
            self._places, self._strays = {}, set()
            return
        self._strays |= self._move_to(after, kept_lines(after, self._version))
        kept = kept_lines(before, after)
        written = self._move_to(before, kept)
        if edit.own:
            self._credit(written, edit)
            self._claim_strays(edit, after, set(range(len(after))) - set(kept.values()))
        else:
            self._strays |= written

    def step_over(self, edit: FileEdit, before: list[bytes] | None, after: list[bytes] | None) -> None:
        """For an edit that was undone. It may still have come back, by way of a branch or a stash."""
        if edit.own and self._strays and before is not None and after is not None:
            self._claim_strays(edit, after, set(range(len(after))) - set(kept_lines(before, after).values()))

    def _credit(self, lines: set[int], edit: FileEdit) -> None:
        for at in lines:
            self._authors.setdefault(at, edit)

    def _move_to(self, older: list[bytes], kept: dict[int, int]) -> set[int]:
        """Returns the lines that the older version does not have."""
        back = {there: here for here, there in kept.items()}
        missing = {at for at, place in self._places.items() if place not in back}
        self._version, self._places = older, {at: back[place] for at, place in self._places.items() if place in back}
        return missing

    def _claim_strays(self, edit: FileEdit, after: list[bytes], added: set[int]) -> None:
        telling = {after[place] for place in added if len(after[place].strip()) >= _TELLING_LENGTH}
        if any(self._now[at] in telling for at in self._strays):
            claimed = self._strays.intersection(
                at for place, at in kept_lines(after, self._now).items() if place in added
            )
            if any(self._now[at] in telling for at in claimed):
                self._credit(claimed, edit)
                self._strays -= claimed
