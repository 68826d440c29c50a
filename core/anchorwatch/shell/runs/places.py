"""Where a command ran: in the workspace, in another work tree of its repository, or somewhere else."""

import os
import posixpath
from pathlib import PurePath
from typing import NamedTuple

from anchorwatch.shell.parsing import Command
from anchorwatch.workspace.git import Repository

# These look upwards for their file, and run its tasks there.
_TASK_FILES = {"mise": ("mise.toml", ".mise.toml"), "just": ("justfile", "Justfile"), "task": ("Taskfile.yml",)}
_TASK_FILES |= dict.fromkeys(("npm", "pnpm", "yarn"), ("package.json",))


class Place(NamedTuple):
    folder: str = ""
    """From the top of the workspace, or of the work tree. Empty at the top, and where it cannot be told."""
    worktree: str = ""


def place_of(command: Command, root: str) -> Place | None:
    """None if it ran outside the project."""
    if command.cwd is None or command.cwd == root:
        return Place()
    worktree = other_worktree(command.cwd, root)
    top = worktree or root
    folder = posixpath.relpath(_starting_folder(command.name, command.cwd, top), top)
    return None if folder.split("/")[0] == ".." else Place("" if folder == "." else folder, worktree)


def _starting_folder(program: str, cwd: str, top: str) -> str:
    folders = (each for each in (PurePath(cwd), *PurePath(cwd).parents) if each.is_relative_to(top))
    files = (folder / name for folder in folders for name in _TASK_FILES.get(program, ()))
    return next((str(file.parent) for file in files if os.path.exists(file)), cwd)


def other_worktree(folder: str, root: str) -> str:
    """The top of the work tree that holds this folder, if it is another of the workspace's repository."""
    ours, theirs = Repository(root), Repository(folder)
    return str(theirs.top()) if theirs.top() != ours.top() and ours.shares_history_with(theirs) else ""
