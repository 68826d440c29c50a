"""Which [workspace."…"] table applies to a folder."""

import contextlib
import os
from collections.abc import Collection
from pathlib import Path

from anchorwatch.model.inputs import LARGEST_PROJECT_FILE, read_input


def nearest_table(workspace: str, tables: Collection[str]) -> str:
    """The nearest enclosing one. A git worktree counts as its main checkout. Empty if none applies."""
    if workspace in tables or not workspace or len(tables) <= 1:
        return workspace if workspace in tables else ""
    folder = Path(workspace)
    candidates = [folder, *folder.parents]
    if found := _worktree_of(folder):
        worktree, main = found
        twin = main / folder.relative_to(worktree)
        twins = [twin, *twin.parents]
        in_worktree = [each for each in candidates if each.is_relative_to(worktree)]
        in_main = [each for each in twins if each.is_relative_to(main)]
        candidates = [*in_worktree, *in_main, *candidates, *twins]
    return next((str(each) for each in candidates if str(each) in tables), "")


def _worktree_of(folder: Path) -> tuple[Path, Path] | None:
    """The top of the linked worktree that holds the folder, and of its main checkout."""
    for top in (folder, *folder.parents):
        if (top / ".git" / "HEAD").exists():
            return None
        with contextlib.suppress(OSError, ValueError):
            own = top / _pointer(top / ".git").removeprefix("gitdir:").strip()
            shared = (own / _pointer(own / "commondir")).resolve()
            return top, shared.parent if shared.name == ".git" else shared
    return None


def _pointer(file: Path) -> str:
    return os.fsdecode(read_input(file, LARGEST_PROJECT_FILE)).strip()
