"""Which action added or removed each line of a net change, and at whose request."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from anchorwatch.history.review.net_change import Period
from anchorwatch.history.review.patches import FileDiff
from anchorwatch.history.review.versions import Unavailable, Versions
from anchorwatch.model.matching import kept_lines
from anchorwatch.store.sessions import SessionLog
from anchorwatch.store.timeline_changes import Edit


class Author(NamedTuple):
    log: SessionLog
    edit: Edit


def authors_of_added(periods: Sequence[Period], file: FileDiff, numbers: Iterable[int]) -> dict[int, Author]:
    """By line number in the new version: the latest change before which the line was not there."""
    edits = _edits(periods, file, newest_first=True)
    return _trace(file.after.content if file.after else b"", numbers, edits, backwards=True)


def authors_of_removed(periods: Sequence[Period], file: FileDiff, numbers: Iterable[int]) -> dict[int, Author]:
    """By line number in the old version: the first change after which the line was gone."""
    edits = _edits(periods, file, newest_first=False)
    return _trace(file.before.content if file.before else b"", numbers, edits, backwards=False)


def _edits(periods: Sequence[Period], file: FileDiff, *, newest_first: bool) -> Iterator[Author]:
    """For a renamed file, the changes under both names, with the move itself counted once."""
    is_renamed, order = file.path != file.old_path, -1 if newest_first else 1
    for path in list(dict.fromkeys((file.old_path, file.path)))[::order]:
        for log, start in periods[::order]:
            for edit in log.timeline.changes.of_file(path, start, newest_first=newest_first):
                is_move = is_renamed and not (edit.change.before if path == file.path else edit.change.after).exists
                # Of the move's two halves, the one to keep is that which leads to the other name's content.
                if not is_move or (path == file.path) != newest_first:
                    yield Author(log, edit)


def _trace(content: bytes, numbers: Iterable[int], edits: Iterator[Author], *, backwards: bool) -> dict[int, Author]:
    lines, found = content.splitlines(), dict[int, Author]()
    places = {number: number - 1 for number in numbers}
    for author in edits:
        if not places:
            break
        change = author.edit.change
        try:
            version = Versions(author.log).read(change.path, change.before if backwards else change.after)
        except Unavailable:
            break  # Past a version that is gone, any answer would be a guess.
        other = (version or b"").splitlines()
        kept = kept_lines(lines, other)
        found |= {number: author for number, place in places.items() if place not in kept}
        lines, places = other, {number: kept[place] for number, place in places.items() if place in kept}
    return found
