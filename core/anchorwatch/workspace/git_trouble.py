"""Telling git's "no" from its being unable to answer. What was judged during the second has a gap."""

import time
from collections.abc import Collection, Mapping

from anchorwatch.workspace.git_command import GitFailed, run_git

# Git exits 128 for a name that it does not know, and for a repository that it cannot read. Any sound one answers these.
_ALWAYS_ANSWERED = (("ls-files", "--", ":(top).git"), ("rev-list", "-n1", "--all"))
_SECONDS = 10
_latest: dict[str, tuple[int, str]] = {}
"""By work tree: when git last could not answer, and why. Any thread may have been the one to ask."""


def note_failure(top: str, error: GitFailed, options: list[str], environment: Mapping[str, str]) -> None:
    """`options` and `environment` are those of the question that failed."""
    if error.exit_code == 1 or "not a git repository" in str(error):
        return
    try:
        if error.exit_code is None or error.exit_code < 0:
            raise error
        for question in _ALWAYS_ANSWERED:
            run_git(top, [*options, *question], environment, timeout=_SECONDS)
    except GitFailed:
        _latest[top] = time.time_ns(), f"git could not answer in {top} ({error})"


def trouble_since(moment_ns: int, folders: Collection[str]) -> str:
    """Why git could not answer in a work tree that holds one of these folders, or lies in one. Empty if it could."""
    for top, (at, reason) in list(_latest.items()):
        is_near = any(f"{each}/".startswith(f"{top}/") or top.startswith(f"{each}/") for each in folders)
        if at >= moment_ns and is_near:
            return reason
    return ""
