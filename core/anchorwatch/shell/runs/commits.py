"""How a `git commit` in a shell line ended, and whether it went round the hooks."""

import os
import re
from collections.abc import Sequence

from anchorwatch.model.actions import Outcome
from anchorwatch.model.evidence import Run, Subject
from anchorwatch.shell.parsing import Command
from anchorwatch.shell.runs.commands import recognise
from anchorwatch.shell.runs.places import place_of
from anchorwatch.workspace.git import Repository

WITHOUT_HOOKS = "git commit --no-verify"
"""The `command` of a commit that skipped the hooks, however it did that."""

_LEAVES_BRANCH = [("checkout",), ("switch",), ("reset",), ("worktree",), ("init",)]
_MADE = re.compile(r"^\[[^\]\n]+ [0-9a-f]{7,40}\] ", re.MULTILINE)
_SWITCHES_HOOKS_OFF = re.compile(
    r"(?:^|[;&|] *)(?:env |export )?(?:\w+=\S* )*(?:HUSKY=0|LEFTHOOK=0|SKIP=\S)|git -c core\.hookspath=",
    re.MULTILINE | re.IGNORECASE,
)
_REFUSED_BY_GIT = re.compile(
    r"^(?:fatal: |error: pathspec|nothing (?:added )?to commit|no changes added|Aborting commit)",
    re.MULTILINE,
)


def read_commit(line: str, commands: Sequence[Command], outcome: Outcome, root: str, head_moved: bool) -> Run | None:
    committing = [each for each in commands if each.words[:2] == ("git", "commit") and "--dry-run" not in each.words]
    if not committing:
        return Run(subject=Subject.COMMIT, outcome="unknown", command="git commit", tool="git") if head_moved else None
    commit = committing[-1]
    place, skips_hooks = place_of(commit, root), _skips_hooks(commit, line)
    worktree = place.worktree if place else ""
    is_made = head_moved or shows_a_commit(outcome.output)
    has_moved_on = any(each.name == "git" and each.arguments[:1] in _LEAVES_BRANCH for each in commands)
    is_here = all(each.cwd == root for each in committing) and not has_moved_on
    has_failed = is_here and not outcome.running and "nothing to commit" not in outcome.output
    may_be_rejected = not (
        is_made or skips_hooks or outcome.running or (outcome.exit_code == 0 and commands[-1] is commit)
    )
    return Run(
        subject=Subject.COMMIT,
        outcome="passed" if head_moved or (worktree and is_made) else "failed" if has_failed else "unknown",
        command=WITHOUT_HOOKS if skips_hooks else "git commit",
        tool="git",
        worktree=worktree,
        is_in_hook=may_be_rejected and place is not None and _was_stopped_by_hook(commit, commands, outcome.output),
    )


def shows_a_commit(output: str) -> bool:
    return _MADE.search(output) is not None


def _skips_hooks(commit: Command, line: str) -> bool:
    """By its own option, or by what the line tells git or a manager of hooks."""
    words = iter(commit.arguments)
    for word in words:
        if word.startswith("--no-veri") or re.match(r"-[aqvsez]*n", word):
            return True
        if re.fullmatch(r"-[a-z]*[mF]|--message|--file", word):
            next(words, None)
    return _SWITCHES_HOOKS_OFF.search(line) is not None


def _was_stopped_by_hook(commit: Command, commands: Sequence[Command], output: str) -> bool:
    """Git says nothing when a hook rejects a commit. So there must be one, and no other cause."""
    may_not_have_begun = commit.joined_by and any(recognise(each.words) for each in commands[: commands.index(commit)])
    if commit.cwd is None or may_not_have_begun or _REFUSED_BY_GIT.search(output):
        return False
    folders = Repository(commit.cwd).lines("rev-parse", "--git-path", "hooks") or []
    hooks = (os.path.join(commit.cwd, folder, name) for folder in folders for name in ("pre-commit", "commit-msg"))
    return any(os.access(hook, os.X_OK) for hook in hooks)
