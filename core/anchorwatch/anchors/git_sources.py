"""Where git can take a file from without moving HEAD: a commit that a command names, or a repository that it cloned."""

import os
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from anchorwatch.shell.parsing import Command
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.reflogs import was_only_checked_out

_MOST_NAMES, _MOST_COMMITS = 50, 1000


class Source(NamedTuple):
    commit: str
    fork: str
    """Where it left HEAD's history. To go back to a version from before that is a revert, which is the agent's work."""
    is_merged: bool
    """Its files may have been joined with others, and so need not be as it has them."""


def named_sources(git: Repository, commands: Sequence[Command], head: str, made: Collection[str]) -> Iterator[Source]:
    """The commits outside the history of `head` that these commands name, and that hold none of those just `made`."""
    names = dict(list(_names(commands).items())[:_MOST_NAMES])
    asked = "".join(f"{name}^{{commit}}\n" for name in names)
    answers = git.lines("cat-file", "--batch-check=%(objectname)", stdin=os.fsencode(asked)) if names else None
    for commit, is_merged in dict.fromkeys(zip(answers or (), names.values(), strict=False)):
        if not commit.isalnum() or commit == head:
            continue
        if made and not set(made).isdisjoint(git.commits([commit], [head], _MOST_COMMITS)):
            continue
        for fork in git.lines("merge-base", head, commit) or ():
            if fork != commit:
                yield Source(commit, fork, is_merged)


def _names(commands: Sequence[Command]) -> dict[str, bool]:
    """Each word that may name a commit, as in `--source=NAME` or `main..NAME` or `NAME:file`, and if it is merged."""
    names: dict[str, bool] = {}
    for command in (each for each in commands if each.name == "git" and each.arguments):
        verb, *words = command.arguments
        if command.has_option("", "--theirs"):
            names = {"MERGE_HEAD": False, "CHERRY_PICK_HEAD": False} | names
        for word in words:
            name = word.rpartition("=")[2].partition(":")[0].rpartition("..")[2]
            if name.split() == [name] and not name.startswith("-"):
                names[name] = names.get(name) or verb in ("merge", "cherry-pick")
    return names


def cloned_files(paths: Collection[str], followed: Collection[str], since_ns: int) -> Iterator[str]:
    """Of these absolute paths, those that git has checked out since then, in a repository other than the `followed`."""
    tops = {Repository(folder).top() for folder in {os.path.dirname(path) for path in paths}}
    for top in (str(each) for each in tops if each and str(each) not in followed):
        if was_only_checked_out(git := Repository(top), since_ns):
            untouched = (os.path.join(top, name) for name in git.tracked().difference(git.edited()))
            yield from (path for path in untouched if path in paths)
