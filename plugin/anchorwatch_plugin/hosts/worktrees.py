"""Following a session that its host has moved into a git worktree."""

import os

from anchorwatch.workspace.git import Repository


def twin_of(workspace: str, folder: str) -> str:
    """The workspace's place in the git worktree that holds this folder. In no other worktree, it is the workspace."""
    ours, theirs = Repository(workspace), Repository(os.path.realpath(folder))
    if not ((top := ours.top()) and (other := theirs.top()) and ours.shares_history_with(theirs)):
        return workspace
    return os.path.normpath(other / os.path.relpath(workspace, top))
