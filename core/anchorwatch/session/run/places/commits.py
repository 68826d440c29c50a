"""Committing in the operator's own checkout."""

from collections.abc import Callable, Collection, Sequence

from anchorwatch.model.records import Change, Head
from anchorwatch.session.run.places.operators_git import NO_HOOKS, PATHS_ON_STDIN, Git, literally
from anchorwatch.session.run.places.own_changes import OwnChanges
from anchorwatch.session.run.places.own_tree import commit_in_own_tree
from anchorwatch.session.run.places.place import Delivered
from anchorwatch.store.contents import content_hash
from anchorwatch.store.sessions import SessionLog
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


def commit_own_changes(
    logs: Sequence[SessionLog],
    changes: Sequence[Change],
    message: str,
    *,
    amend: Callable[[OwnChanges], None] = lambda _: None,
    approve: Callable[[Delivered], None] = lambda _: None,
) -> Delivered:
    """Commit these changes of the agent's, and none of the operator's. `logs` are the night's sessions, oldest first.

    `approve` is shown the commit, or HEAD if there is none to make, before the branch moves. If it raises, or this
    raises GitFailed with the reason, the operator's index, refs and files are as they were.
    """
    git = Git.at_top_of(logs[-1].workspace)
    head = settled_head(git)
    amend(own := OwnChanges(git, head.commit, logs, changes))
    entries = _index_entries(git, own.files)
    commit = commit_in_own_tree(git, head, own.files, message) if own.files else None
    approve(Delivered(commit or head.commit, own.left_out))
    if commit is None:
        return Delivered("", own.left_out)
    if settled_head(git) != head or _index_entries(git, own.files) != entries:  # Hooks and checks can take minutes.
        raise GitFailed("the branch or the index changed meanwhile")
    _advance(git, head, commit, own.files, message.partition("\n")[0])
    return Delivered(commit, own.left_out)


def take_back(git: Git, moves: Sequence[tuple[Head, Head]]) -> None:
    """Undo the commits that the agent made by itself, and leave the files. Not if anything else has them.

    `moves` say how its actions moved HEAD, oldest first. The commits stay in the branch's reflog.
    """
    head = settled_head(git)
    base, branch = head.commit, head.branch.removeprefix("refs/heads/")
    for before, after in reversed(moves):
        if after == Head(branch, base) and before.branch == branch and before.commit:
            base = before.commit
    made = git.commits(head.commit, f"^{base}") if base != head.commit else []
    elsewhere = ("--not", f"--exclude={branch}", "--branches", "--remotes", "--tags")
    if made and made == git.commits(head.commit, f"^{base}", *elsewhere) and not git.commits(base, f"^{head.commit}"):
        paths = git.listed("diff", "--name-only", "--no-renames", "-z", base, head.commit)
        if set(paths).isdisjoint(git.listed("diff", "--cached", "--name-only", "--no-renames", "-z")):
            git.quietly("update-ref", "-m", "anchorwatch: not verified yet", "HEAD", base, head.commit)
            if paths:
                git.quietly("reset", "--quiet", base, *PATHS_ON_STDIN, stdin=literally(paths))


def unstage(git: Git, shelved: Sequence[Change]) -> None:
    """Where the index holds just what was shelved. Paths are from `git`'s folder."""
    staged = set(git.listed("diff", "--cached", "--name-only", "--no-renames", "--relative", "-z"))

    def is_as_shelved(change: Change) -> bool:
        if not git.run("ls-files", "--", f":(literal){change.path}"):
            return not change.before.exists
        return content_hash(git.content("", change.path)) == change.before.hash

    if paths := [change.path for change in shelved if change.path in staged and is_as_shelved(change)]:
        git.quietly("reset", "--quiet", *PATHS_ON_STDIN, stdin=literally(paths))


def settled_head(git: Git) -> Head:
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
