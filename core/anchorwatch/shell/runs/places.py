"""Where a command ran: in the workspace, in another work tree of its repository, or somewhere else."""

import posixpath
from typing import NamedTuple

from anchorwatch.shell.parsing import Command
from anchorwatch.workspace.git import Repository


class Place(NamedTuple):
    folder: str = ""
    """From the top of the workspace, or of the work tree. Empty at the top, and where it cannot be told."""
    worktree: str = ""


def place_of(command: Command, root: str) -> Place | None:
    """None if it ran outside the project."""
    if command.cwd is None or command.cwd == root:
        return Place()
    worktree = other_worktree(command.cwd, root)
    folder = posixpath.relpath(command.cwd, worktree or root)
    return None if folder.split("/")[0] == ".." else Place("" if folder == "." else folder, worktree)


def other_worktree(folder: str, root: str) -> str:
    """The top of the work tree that holds this folder, if it is another of the workspace's repository."""
    ours, theirs = Repository(root), Repository(folder)
    return str(theirs.top()) if theirs.top() != ours.top() and ours.shares_history_with(theirs) else ""
