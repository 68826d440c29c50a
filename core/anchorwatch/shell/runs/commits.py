"""How a `git commit` in a shell line ended, and whether it went round the hooks."""

import re
from collections.abc import Sequence

from anchorwatch.model.actions import Outcome
from anchorwatch.model.evidence import Run, Subject
from anchorwatch.shell.parsing import Command
from anchorwatch.shell.runs.places import place_of

_LEAVES_BRANCH = [("checkout",), ("switch",), ("reset",), ("worktree",), ("init",)]
_MADE = re.compile(r"^\[[^\]\n]+ [0-9a-f]{7,40}\] ", re.MULTILINE)
_SWITCHES_HOOKS_OFF = re.compile(
    r"(?:^|[;&] *)(?:env |export )?(?:\w+=\S* )*(?:HUSKY=0|LEFTHOOK=0|SKIP=\S)|git -c core\.hookspath=",
    re.MULTILINE | re.IGNORECASE,
)


def commits_in(commands: Sequence[Command]) -> list[Command]:
    return [each for each in commands if each.words[:2] == ("git", "commit") and "--dry-run" not in each.words]


def skips_hooks(commit: Command, line: str) -> bool:
    """By its own option, or by what the line tells git or a manager of hooks."""
    words = iter(commit.arguments)
    for word in words:
        if word.startswith("--no-veri") or re.match(r"-[aqvsez]*n", word):
            return True
        if re.fullmatch(r"-[a-z]*[mF]|--message|--file", word):
            next(words, None)
    return _SWITCHES_HOOKS_OFF.search(line) is not None


def shows_a_commit(output: str) -> bool:
    return _MADE.search(output) is not None


def read_commit(line: str, commands: Sequence[Command], outcome: Outcome, root: str, head_moved: bool) -> Run | None:
    committing = commits_in(commands)
    if not committing:
        return Run(subject=Subject.COMMIT, outcome="unknown", command="git commit", tool="git") if head_moved else None
    places = [place_of(each, root) for each in committing]
    worktree = places[-1].worktree if places[-1] else ""
    has_moved_on = any(each.name == "git" and each.arguments[:1] in _LEAVES_BRANCH for each in commands)
    is_here = all(each.cwd == root for each in committing) and not has_moved_on
    if head_moved or (worktree and shows_a_commit(outcome.output)):
        ending = "passed"
    else:
        ending = (
            "failed" if is_here and not outcome.running and "nothing to commit" not in outcome.output else "unknown"
        )
    command = "git commit --no-verify" if skips_hooks(committing[-1], line) else "git commit"
    return Run(subject=Subject.COMMIT, outcome=ending, command=command, tool="git", worktree=worktree)
