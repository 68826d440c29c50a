"""`--commit` and `--worktree`: the two things that a night writes under .git, each only when asked."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from anchorwatch.model.records import Change, FileState
from anchorwatch.store.diffs import stored_content
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_command import ANY_EXIT, GitFailed, run_git
from anchorwatch.workspace.merging import MergeConflict, carry_over
from anchorwatch.workspace.paths import is_inside

_SECONDS = 600  # A commit hook may run the tests.


def add_worktree(workspace: str, night: str) -> str:
    """Returns the workspace's place in a new worktree, which lies beside the repository."""
    top = Repository(workspace).top()
    assert top is not None
    folder = top.with_name(f"{top.name}-run-{night[:6]}")
    _git(workspace, "worktree", "add", "--quiet", "-b", f"anchorwatch/run-{night[:6]}", str(folder))
    (place := folder / Path(workspace).relative_to(top)).mkdir(parents=True, exist_ok=True)
    return str(place)


def commit_own_changes(log: SessionLog, changes: Sequence[Change], message: str) -> tuple[bool, list[str]]:
    """Commit these changes of the agent's, and none of the operator's.

    Returns whether there was anything to commit, and the files in which the two could not be told apart.
    """
    workspace, by_path = log.workspace, dict[str, list[Change]]()
    for change in changes:
        if is_inside(change.path) and not change.outside:
            by_path.setdefault(change.path, []).append(change)
    listed = _git(workspace, "check-ignore", "-z", "--stdin", stdin="\0".join(by_path), may_fail=True)
    ignored = set(os.fsdecode(listed).split("\0"))
    staged = set(os.fsdecode(_git(workspace, "diff", "--cached", "--name-only", "--relative", "-z")).split("\0"))
    has_head = _git(workspace, "rev-parse", "-q", "--verify", "HEAD", may_fail=True)
    committed, left_out = [], []
    with tempfile.TemporaryDirectory(prefix="anchorwatch-commit-") as folder:
        index = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
        _git(workspace, "read-tree", "HEAD" if has_head else "--empty", env=index)
        for path in sorted(by_path.keys() - ignored):
            try:
                own = by_path[path]
                in_head = _read(workspace, f"HEAD:./{path}")
                content = _replayed(log, in_head, own)
                if path in staged and _read(workspace, f":./{path}") != content:
                    raise GitFailed("the operator has staged other changes to it")
                if content != in_head or (content is not None and own[0].before.mode != own[-1].after.mode):
                    _stage(workspace, path, content, own[-1].after, index)
                    committed.append(path)
            except (GitFailed, MergeConflict):
                left_out.append(path)
        if not committed or not _git(workspace, "diff", "--cached", "--name-only", env=index):
            return False, left_out
        _git(workspace, "commit", "--quiet", "--file=-", stdin=message, env=index)
    paths = "\0".join(f":(literal){path}" for path in committed)
    _git(workspace, "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=paths)
    return True, left_out


def _replayed(log: SessionLog, content: bytes | None, changes: Sequence[Change]) -> bytes | None:
    """The committed content with each of the agent's changes applied in turn. None is no file."""

    def stored(state: FileState) -> bytes | None:
        if (found := stored_content(log.contents, state)) is None:
            raise GitFailed("no copy was kept")
        return found if state.exists else None

    if content == stored(changes[-1].after):  # The agent has committed it itself.
        return content
    for change in changes:
        content = carry_over(content, stored(change.before), stored(change.after))
    return content


def _read(workspace: str, name: str) -> bytes | None:
    """As it would be checked out, with its line endings and filters."""
    try:
        return _git(workspace, "cat-file", "--filters", name)
    except GitFailed:
        return None


def _stage(workspace: str, path: str, content: bytes | None, state: FileState, index: Mapping[str, str]) -> None:
    if content is None:
        _git(workspace, "update-index", "--force-remove", "--", path, env=index)
        return
    filters = "--no-filters" if state.link else f"--path={path}"
    blob = _git(workspace, "hash-object", "-w", "--stdin", filters, stdin=content).decode().strip()
    mode = "120000" if state.link else "100755" if state.mode & 0o100 else "100644"
    prefix = os.fsdecode(_git(workspace, "rev-parse", "--show-prefix")).removesuffix("\n")
    _git(workspace, "update-index", "--add", "--replace", "--cacheinfo", mode, blob, prefix + path, env=index)


def _git(
    folder: str, *arguments: str, stdin: str | bytes = b"", env: Mapping[str, str] | None = None, may_fail: bool = False
) -> bytes:
    """With the operator's own settings and hooks, since it writes on their behalf."""
    environment, exits = {**os.environ, **(env or {})}, ANY_EXIT if may_fail else (0,)
    return run_git(folder, arguments, environment, stdin=os.fsencode(stdin), timeout=_SECONDS, good_exits=exits).stdout
