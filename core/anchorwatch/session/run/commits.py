"""`--commit` and `--worktree`: the two things that a night writes under .git, each only when asked."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from anchorwatch.model.records import Change, Head
from anchorwatch.session.run.operators_git import NO_HOOKS, PATHS_ON_STDIN, Git, literally
from anchorwatch.session.run.own_changes import OwnChanges
from anchorwatch.session.run.own_tree import commit_in_own_tree
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_command import GitFailed

_UNDER_WAY = {
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase or `git am`",
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "sequencer": "a cherry-pick or revert",
    "BISECT_LOG": "a bisect",
}


class Committed(NamedTuple):
    has_commit: bool
    left_out: dict[str, str]
    """The agent's files that are not in it, each with the reason."""


def add_worktree(workspace: str, night: str) -> str:
    """Returns the workspace's place in a new worktree, which lies beside the repository."""
    top = _top(workspace)
    folder = top.with_name(f"{top.name}-run-{night[:6]}")
    Git(top).run("worktree", "add", "--quiet", "-b", f"anchorwatch/run-{night[:6]}", str(folder))
    (place := folder / Path(workspace).relative_to(top)).mkdir(parents=True, exist_ok=True)
    return str(place)


def commit_own_changes(logs: Sequence[SessionLog], changes: Sequence[Change], message: str) -> Committed:
    """Commit these changes of the agent's, and none of the operator's. `logs` are the night's sessions, oldest first.

    Raises GitFailed with the reason, and the operator's index, refs and files are then as they were.
    """
    git = Git(_top(logs[-1].workspace))
    head = _settled_head(git)
    own = OwnChanges(git, head.commit, logs, changes)
    if not own.files:
        return Committed(False, own.left_out)
    entries = _index_entries(git, own.files)
    commit = commit_in_own_tree(git, head, own.files, message)
    if commit is None:
        return Committed(False, own.left_out)
    if _settled_head(git) != head or _index_entries(git, own.files) != entries:  # Hooks can take minutes.
        raise GitFailed("the branch or the index changed meanwhile")
    _advance(git, head, commit, own.files, message)
    return Committed(True, own.left_out)


def _top(workspace: str) -> Path:
    if (top := Repository(workspace).top()) is None:
        raise GitFailed(f"{workspace} is in no git repository")
    return top


def _settled_head(git: Git) -> Head:
    """Its branch is the ref's full name. Raises GitFailed while a commit would conclude or upset something."""
    for name, what in _UNDER_WAY.items():
        # Git may keep these as refs, with no file.
        is_ref = name.endswith("_HEAD") and git.text("rev-parse", "-q", "--verify", name, good_exits=(0, 1))
        if is_ref or git.path_of(name).exists():
            raise GitFailed(f"{what} is in progress")
    if git.run("ls-files", "--unmerged"):
        raise GitFailed("the index holds conflicts that are not resolved")
    branch = git.text("symbolic-ref", "-q", "HEAD", good_exits=(0, 1))
    return Head(branch, git.text("rev-parse", "-q", "--verify", "HEAD", good_exits=(0, 1)))


def _index_entries(git: Git, paths: Collection[str]) -> list[str]:
    return [row for row in git.listed("ls-files", "--stage", "-z") if row.partition("\t")[2] in paths]


def _advance(git: Git, head: Head, commit: str, paths: Collection[str], message: str) -> None:
    """The index first: a kill between the two steps then leaves the agent's work staged, and not its reverse."""
    before = git.text(*NO_HOOKS, "write-tree")
    # A path would also match what the operator has staged in a folder of that name.
    staged = git.listed("diff", "--cached", "--name-only", "--no-renames", "-z")
    if any(each not in paths and each.startswith(f"{path}/") for each in staged for path in paths):
        raise GitFailed("you have staged files in a folder that the agent replaced")
    git.run(*NO_HOOKS, "reset", "--quiet", commit, *PATHS_ON_STDIN, stdin=literally(paths))
    try:
        git.run("update-ref", "-m", f"commit: {message}", "HEAD", commit, head.commit)
    except GitFailed:
        git.run(*NO_HOOKS, "reset", "--quiet", before, *PATHS_ON_STDIN, stdin=literally(paths))
        raise
