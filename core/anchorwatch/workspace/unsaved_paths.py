"""Where git says that unsaved work is. That is copied first; only `git_index.py` decides what can wait."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from anchorwatch.workspace.git import Repository

_MOST_EDITED = 1000
_MARKED = re.compile(rb"\0[Shs] ([^\0]+)")


class UnsavedPaths(NamedTuple):
    """Ignored ones are among them."""

    files: list[str]
    folders: list[str]
    is_whole: bool


def unsaved_paths(repository: Repository) -> UnsavedPaths:
    with ThreadPoolExecutor() as pool:
        untracked = pool.submit(repository.run, "ls-files", "-z", "--others", "--directory")
        staged = pool.submit(staged_paths, repository)
        hidden = pool.submit(_hidden_from_status, repository)
        edited = _edited(repository)
    lists = (_names(untracked.result()), edited, staged.result(), hidden.result())
    paths = [path for each in lists for path in each or () if path != "./"]
    return UnsavedPaths(
        files=[path for path in paths if not path.endswith("/")],
        folders=[path.removesuffix("/") for path in paths if path.endswith("/")],
        is_whole=None not in lists,
    )


def staged_paths(repository: Repository) -> list[str] | None:
    """None if git did not answer, as before the first commit."""
    return _names(repository.run("diff-index", "-z", "--cached", "--relative", "--name-only", "HEAD"))


def _edited(repository: Repository) -> list[str] | None:
    """None where so many look edited that the index must be out of date."""
    paths = _names(repository.run("diff-files", "-z", "--relative", "--name-only", "--ignore-submodules"))
    return paths if len(paths or ()) <= _MOST_EDITED else None


def _hidden_from_status(repository: Repository) -> list[str] | None:
    """Marked `assume-unchanged` or `skip-worktree`, which people do to keep local edits. None if they are many."""
    if (listing := repository.run("ls-files", "-z", "-v")) is None:
        return None
    marked = map(os.fsdecode, _MARKED.findall(b"\0" + listing))
    paths = [path for path in marked if os.path.lexists(f"{repository.workspace}/{path}")]
    return paths if len(paths) <= _MOST_EDITED else None


def _names(output: bytes | None) -> list[str] | None:
    return None if output is None else os.fsdecode(output).split("\0")[:-1]
