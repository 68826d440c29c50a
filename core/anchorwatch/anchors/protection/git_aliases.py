"""The commands that a git alias stands for."""

import functools
import shlex
from dataclasses import replace

from anchorwatch.anchors.protection.git_state import ForeseenGit
from anchorwatch.shell.parsing import Command
from anchorwatch.shell.programs.surroundings import parse_in
from anchorwatch.workspace.git import Repository


def behind_alias(command: Command, git: ForeseenGit) -> list[Command] | None:
    """None if it is no alias. Git lets none hide a command of its own."""
    name = "".join(command.arguments[:1])
    if not name or name in _built_in(git.top) or not (text := git.setting(command, f"alias.{name}")):
        return None
    line = f"{text[1:] if text.startswith('!') else f'git {text}'} {shlex.join(command.arguments[1:])}"
    folder = git.top if text.startswith("!") else command.cwd or git.top
    inherited = (*command.git_settings, f"alias.{name}=")  # So one that calls itself is read once.
    commands = parse_in(line, git.top, folder, None)
    return [replace(each, git_settings=(*inherited, *each.git_settings)) for each in commands]


@functools.lru_cache(maxsize=16)
def _built_in(top: str) -> frozenset[str]:
    return frozenset(Repository(top).lines("--list-cmds=builtins", "help") or ())
