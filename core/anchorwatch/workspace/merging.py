"""Carrying a change over to other content, by git's three-way merge."""

import os
import re
import tempfile
from pathlib import Path

from anchorwatch.workspace.git_command import run_git, without_git_variables

# Longer than git's own, so that markers which the file already holds are not taken for ours.
_MARKER = 15
_CONFLICT = re.compile(rb"^<{%d} .*?^>{%d} [^\n]*" % (_MARKER, _MARKER), re.MULTILINE | re.DOTALL)
_MOST_CONFLICTS = 127
_GITS_CONFLICT = re.compile(
    rb"^<{7} [^\n]*\n(.*?)(?:^\|{7}.*?)?^={7}\r?\n(.*?)^>{7} [^\n]*\n?", re.MULTILINE | re.DOTALL
)


class MergeConflict(Exception):
    """`places`: each overlap between conflict markers, after the number of the line where it begins."""

    def __init__(self, reason: str, places: tuple[tuple[int, str], ...] = ()) -> None:
        super().__init__(reason)
        self.places = places


def scratch_git(folder: str, *arguments: str, stdin: bytes = b"", highest_exit: int = 0) -> tuple[int, bytes]:
    """Run git in a temporary folder, unaffected by anyone's settings. Returns its exit code and output."""
    environment = without_git_variables()
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
    environment["GIT_CEILING_DIRECTORIES"] = os.path.dirname(folder)
    arguments = ("-c", f"core.attributesFile={os.devnull}", *arguments)
    done = run_git(folder, arguments, environment, stdin=stdin, good_exits=range(highest_exit + 1))
    return done.returncode, done.stdout


def carry_over(
    content: bytes | None,
    before: bytes | None,
    after: bytes | None,
    labels: tuple[str, str] = ("ours", "theirs"),
    *,
    where_it_fits: bool = False,
) -> bytes | None:
    """`content` with the change from `before` to `after` made to it. None is no file. Raises MergeConflict.

    `where_it_fits` leaves out the hunks that overlap.
    """
    if content in (before, after):
        return after
    if before == after:
        return content
    if content is None:
        raise MergeConflict("it has been deleted since")
    if before is None:
        raise MergeConflict("another file stands in its place")
    if after is None:
        raise MergeConflict("it would have to be deleted, and has been edited since")
    if any(b"\0" in version for version in (content, before, after)):
        raise MergeConflict("it is binary, and has changed since")
    with tempfile.TemporaryDirectory(prefix="anchorwatch-merge-") as folder:
        for name, version in (("ours", content), ("base", before), ("theirs", after)):
            Path(folder, name).write_bytes(version)
        options = ["-p", f"--marker-size={_MARKER}", "-L", labels[0], "-L", "base", "-L", labels[1]]
        options += ["--ours"] if where_it_fits else []
        conflicts, merged = scratch_git(
            folder, "merge-file", *options, "ours", "base", "theirs", highest_exit=_MOST_CONFLICTS
        )
    if conflicts:
        raise MergeConflict("the same lines have changed since", _places(merged))
    return merged


def incoming_side(conflicted: bytes, own: bytes) -> bytes | None:
    """The file with each of git's conflicts settled for the side that is less like `own`. None if none is new."""
    if not _GITS_CONFLICT.search(conflicted) or _GITS_CONFLICT.search(own):
        return None
    lines = set(own.splitlines())
    sides = (_GITS_CONFLICT.sub(side, conflicted) for side in (rb"\2", rb"\1"))  # A rebase swaps them.
    return max(sides, key=lambda side: len(lines.symmetric_difference(side.splitlines())))


def _places(merged: bytes) -> tuple[tuple[int, str], ...]:
    places, added_lines = [], 0
    for match in _CONFLICT.finditer(merged):
        places.append((merged.count(b"\n", 0, match.start()) + 1 - added_lines, match[0].decode(errors="replace")))
        added_lines += match[0].partition(b"=" * _MARKER)[2].count(b"\n") + 2
    return tuple(places)
