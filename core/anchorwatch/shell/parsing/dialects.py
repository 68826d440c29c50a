"""Which shell reads a text, and those of its options that decide what a word reaches."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, replace

from anchorwatch.model import platform
from anchorwatch.shell.parsing.commands import Command

_OPTIONS = {"globstar": "recurses", "dotglob": "finds_hidden", "globdots": "finds_hidden", "extendedglob": "excludes"}


@dataclass(frozen=True)
class Dialect:
    is_zsh: bool = False
    recurses: bool = False
    """`**/` reaches any depth."""
    finds_hidden: bool = False
    excludes: bool = False
    """`^x` and `*~x` are patterns."""

    def after(self, command: Command) -> "Dialect":
        """With the options that this command turns on."""
        if command.name not in ("setopt", "shopt", "set") or command.has_option("u"):
            return self
        names = (word.replace("_", "").lower() for word in command.operands())
        return replace(self, **{_OPTIONS[name]: True for name in names if name in _OPTIONS})


BASH, ZSH = Dialect(), Dialect(is_zsh=True, recurses=True)


def dialect_of(program: str) -> Dialect:
    """By a shell's name or path, or a script's first line."""
    return ZSH if any(posixpath.basename(word).startswith("zsh") for word in program.split()) else BASH


def agents_dialect(program: str, env: Mapping[str, str]) -> Dialect:
    """`program` is the shell, where the host says. Hosts pass over one such as fish, and take the system's own."""
    for named in (program, *(() if program else (env.get("CLAUDE_CODE_SHELL", ""), env.get("SHELL", "")))):
        if posixpath.basename(named).startswith(("zsh", "bash", "sh", "dash")):
            return dialect_of(named)
    return dialect_of(platform.usual_shell())
