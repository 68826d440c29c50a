"""What a git command does inside submodules, as the commands that it runs in each."""

import itertools
import os
from collections.abc import Callable, Sequence

from anchorwatch.anchors.protection.git_state import ForeseenGit
from anchorwatch.shell.parsing import Command, Word
from anchorwatch.shell.programs.surroundings import parse_in
from anchorwatch.workspace.git import Repository

Play = Callable[[Command], object]
_GITLINK = "160000"


def submodules(top: str, cwd: str, pathspecs: Sequence[str] = (), *, recursive: bool = False) -> dict[str, str]:
    """Each one that is checked out, by its folder, with the commit that the index names for it."""
    if not os.path.isfile(f"{top}/.gitmodules"):
        return {}
    found = {}
    for entry in Repository(cwd).names("ls-files", "-z", "--stage", "--full-name", "--", *pathspecs or [top]):
        fields, _, name = entry.partition("\t")
        if fields.startswith(_GITLINK) and os.path.lexists(f"{top}/{name}/.git"):
            folder = f"{top}/{name}"
            found[folder] = fields.split()[1]
            if recursive and not os.path.islink(folder):
                found |= submodules(folder, folder, recursive=True)
    return found


def play_in_submodules(command: Command, operands: Sequence[Word], git: ForeseenGit, play: Play) -> None:
    if not operands or not command.cwd:
        return
    action, *rest = operands
    if action == "submodule" and rest[:1] == ["foreach"]:
        _for_each(command, git, play)
    elif action == "submodule" and rest[:1] == ["update"]:
        _update(command, command.cwd, rest[1:], git, play)
    elif (pathspecs := _discarded_by(command, action, rest, git)) is not None and _recurses(command, git):
        for folder in submodules(git.top, command.cwd, pathspecs, recursive=True):
            play(_git(folder, "checkout", "--force"))


def _update(command: Command, cwd: str, pathspecs: list[Word], git: ForeseenGit, play: Play) -> None:
    if command.has_option("", "--merge", "--rebase"):
        return
    named = pathspecs if command.is_spelled_out else []
    for folder, commit in submodules(git.top, cwd, named, recursive=command.has_option("", "--recursive")).items():
        if command.has_option("f", "--force"):
            play(_git(folder, "checkout", "--force"))
        if not command.has_option("", "--remote"):
            play(_git(folder, "switch", "--detach", commit))


def _for_each(command: Command, git: ForeseenGit, play: Play) -> None:
    after = command.arguments[command.arguments.index(Word("foreach")) + 1 :]
    words = tuple(itertools.dropwhile(lambda word: word.startswith("-"), after))
    is_recursive = "--recursive" in after[: len(after) - len(words)]
    for folder in submodules(git.top, git.top, recursive=is_recursive):
        # Git gives a single word to the shell.
        for each in parse_in(words[0], git.top, folder, None) if len(words) == 1 else [Command(words, folder)]:
            play(each)


def _discarded_by(command: Command, action: str, operands: list[Word], git: ForeseenGit) -> list[Word] | None:
    """The pathspecs whose edits it throws away. Empty for all, and None if it keeps them."""
    if action in ("reset", "read-tree"):
        return [] if command.has_option("u", "--hard") else None
    if action == "restore":
        only_unstages = command.has_option("S", "--staged") and not command.has_option("W", "--worktree")
        return None if only_unstages else operands or None
    if action not in ("checkout", "switch"):
        return None
    paths = operands[1:] if action == "switch" or (operands and git.resolve(operands[0])) else operands
    return paths or ([] if command.has_option("f", "--force", "--discard-changes") else None)


def _recurses(command: Command, git: ForeseenGit) -> bool:
    if not os.path.isfile(f"{git.top}/.gitmodules") or command.has_option("", "--no-recurse-submodules"):
        return False
    is_asked = any(word.startswith("--recurse") for word in command.arguments)
    return is_asked or git.setting(command, "submodule.recurse").lower() not in ("", "false", "no", "off", "0")


def _git(folder: str, *arguments: str) -> Command:
    return Command(tuple(map(Word, ("git", *arguments))), folder)
