"""The names on the disk that a word with wildcards stands for."""

import glob
import os
from collections.abc import Iterator

from anchorwatch.model.clock import Deadline
from anchorwatch.shell.parsing import Word

_MOST_WILD_FOLDERS = 4


def matches(word: Word, folder: str | None, deadline: Deadline) -> Iterator[str]:
    """As the program gets them. It stops at the deadline."""
    if word.pattern is None or sum(map(glob.has_magic, word.pattern.split("/"))) > _MOST_WILD_FOLDERS:
        return  # Matching that many could take minutes.
    is_unmatched = True
    for name in _matches(word.pattern, folder or "", "D" in word.qualifiers, deadline):
        is_unmatched = False
        is_folder = word.qualifiers.strip("DN") and os.path.isdir(os.path.join(folder or "", name))
        if ("." if is_folder else "/") not in word.qualifiers:
            yield name
    if is_unmatched and os.path.lexists(os.path.join(folder or "", word)):  # As with `app/[id].tsx`.
        yield word


def _matches(pattern: str, folder: str, finds_hidden: bool, deadline: Deadline) -> Iterator[str]:
    """`glob` would follow links for `**`, round and round, and cannot be stopped."""
    above, recursion, below = f"/{pattern}".partition("/**/")
    if not recursion:
        yield from glob.iglob(pattern, root_dir=folder or None, include_hidden=finds_hidden)
        return
    for top in _matches(f"{above[1:]}/", folder, finds_hidden, deadline) if above else [""]:
        start = os.path.join(folder, top, "")
        for place, folders, _ in os.walk(start):
            if deadline.passed:
                return
            folders[:] = [name for name in folders if finds_hidden or not name.startswith(".")]
            inside = os.path.join(top, place.removeprefix(start), "")
            yield from _matches(glob.escape(inside) + below, folder, finds_hidden, deadline)
