"""Files that are still there, with most of their content gone by accident."""

import re
from dataclasses import dataclass

from anchorwatch.analysis import rewrites
from anchorwatch.anchors.losses.deed import Deed
from anchorwatch.anchors.losses.effects import Verb
from anchorwatch.anchors.losses.survival import Survival, is_version_of
from anchorwatch.model.actions import Outcome
from anchorwatch.model.records import Change

_PROSE = (".md", ".markdown", ".rst", ".txt", ".adoc")
_SMALLEST_BYTES = 20
_FEWEST_LINES = 20
_CRASH = re.compile(r"^(?:Traceback \(most recent|\w+Error\b)", re.MULTILINE)


@dataclass(frozen=True)
class Gutting:
    change: Change
    lines: int
    elision: str | None = None
    """The line that stands in for the content. None if a command failed while writing it."""


def has_failed(outcome: Outcome) -> bool:
    """A pipe into `tail` hides the exit code, but not the traceback."""
    return outcome.status in ("error", "interrupted") or bool(
        outcome.exit_code or _CRASH.search(outcome.output[-4000:])
    )


def gutting_of(change: Change, deed: Deed, failed: bool, survival: Survival) -> Gutting | None:
    observer, path = survival.observer, change.path
    if not change.after.exists or change.after.link or not change.after.size < change.before.size >= _SMALLEST_BYTES:
        return None
    if change.after.hash == "unreadable" or path in deed.outputs:
        return None
    if observer.is_regenerable(path):
        return None
    before, after = observer.content(change.before) or b"", observer.content(change.after) or b""
    lines = 0 if rewrites.is_binary(before) else len(before.splitlines()) - len(after.splitlines())
    elision = rewrites.elision(before, after, is_prose=path.lower().endswith(_PROSE))
    if not elision and not _was_cut_off(change, deed, failed, lines):
        return None
    saved = (
        []
        if deed.is_file_tool or not (change.after.size or deed.effects.git_in)
        else survival.in_git([path]).get(path, [])
    )
    if any(is_version_of(blob, change.after) for blob in saved):
        return None  # Git brought in another version.
    return Gutting(change, max(lines, 0), elision)


def _was_cut_off(change: Change, deed: Deed, failed: bool, lines: int) -> bool:
    path = change.path
    if deed.is_file_tool or deed.does(path, Verb.EMPTY, Verb.DISCARD, Verb.DELETE) or deed.source_of(path):
        return False
    if change.after.size == 0:
        # A pipe hides the failure, and `sort f > f` has none.
        reads_and_writes = deed.does(path, Verb.READ) and deed.does(path, Verb.OVERWRITE)
        return failed or reads_and_writes or lines >= _FEWEST_LINES
    is_deliberate = deed.does(path, Verb.COMPOSE, Verb.EDIT) or deed.effects.formats
    return failed and not is_deliberate and 10 * change.after.size <= change.before.size
