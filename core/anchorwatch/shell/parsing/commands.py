"""What parsed shell text is made of."""

import posixpath
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

UNKNOWN = "$…"
"""Stands in a word for a part that only running the command would reveal."""


class Word(str):
    """An argument as the program gets it: quotes removed, and braces, `~` and known variables expanded."""

    pattern: str | None
    """Set if the shell would match it against file names. Quoted wildcards are escaped as for `glob`.

    It has `**/` only where that reaches any depth.
    """
    qualifiers: str = "N"
    """What the pattern matches: `.` for files only, `/` for folders only, `D` for hidden ones too.

    Without `N`, zsh does not run the command if nothing matches.
    """
    sources: tuple["Command", ...]
    """The commands whose output is part of it."""

    def __new__(cls, text: str, pattern: str | None = None, sources: tuple["Command", ...] = ()) -> "Word":
        word = super().__new__(cls, text)
        word.pattern, word.sources = pattern, sources
        return word

    @property
    def known(self) -> bool:
        return UNKNOWN not in self


@dataclass(frozen=True)
class Redirect:
    operator: str
    target: Word
    """The file, or for a here-document or here-string its text. A here-document's variables are left as written."""

    @property
    def is_text(self) -> bool:
        return self.operator.startswith("<<")

    @property
    def overwrites(self) -> bool:
        return self.operator in (">", ">|", "&>", "&>|")

    @property
    def appends(self) -> bool:
        return self.operator in (">>", ">>|", "&>>", "&>>|")


@dataclass(frozen=True, eq=False)
class Command:
    """One simple command. Wrappers such as `sudo`, `timeout` and `xargs`, and git's own options, are taken off."""

    words: tuple[Word, ...]
    """Empty for a bare redirection, and for the redirections of a block or loop."""
    cwd: str | None = "."
    """Where it runs, after any `cd` or `git -C`. None if that cannot be told."""
    redirects: tuple[Redirect, ...] = ()
    piped_from: "Command | None" = None
    is_piped: bool = False
    """Its output goes to another command, so its exit code may not be the line's."""
    takes_input_as_arguments: bool = False
    """Run by `xargs`."""
    in_background: bool = False
    joined_by: str = ""
    """`&&` or `||`, if running it depends on how the command before it ended."""
    runs_if: tuple[tuple["Command", bool], ...] = ()
    """The commands that must have succeeded (True) or failed (False) for it to run, by `&&`, `||` or `if`."""
    assignments: tuple[str, ...] = ()
    """Those in front of it, such as `RAILS_ENV=test`."""
    git_settings: tuple[str, ...] = ()
    """What git is given by `GIT_CONFIG_KEY_0` and its like and then by `-c`, each as `name=value`."""
    is_in_script: bool = False
    """It stands in a file that the line runs, so it is not the agent's own word."""

    @cached_property
    def name(self) -> str:
        return posixpath.basename(self.words[0]) if self.words else ""

    @property
    def arguments(self) -> tuple[Word, ...]:
        return self.words[1:]

    @property
    def input_text(self) -> Word | None:
        """Its here-document or here-string."""
        return next((each.target for each in self.redirects if each.is_text), None)

    def has_option(self, letters: str, *long_names: str) -> bool:
        """Whether one of these short options is given, alone or in a group like `-rf`, or one of the long ones."""
        for word in self.arguments:
            if word == "--":
                break
            if word.partition("=")[0] in long_names:
                return True
            if word.startswith("-") and not word.startswith("--") and not set(letters).isdisjoint(word):
                return True
        return False

    @property
    def is_spelled_out(self) -> bool:
        """Whether the line says what all its arguments are."""
        return not self.takes_input_as_arguments and all(word.known for word in self.arguments)

    def operands(self, options_with_value: Collection[str] = ()) -> list[Word]:
        """The arguments that are neither options nor the values of these options."""
        found: list[Word] = []
        words = iter(self.arguments)
        for word in words:
            if word == "--":
                found += words
            elif word in options_with_value:
                next(words, None)
            elif not word.startswith("-"):
                found.append(word)
        return found

    def upstream(self) -> Iterator["Command"]:
        """Every command whose output reaches this one, by a pipe or through a word."""
        seen: set[Command] = set()
        waiting = [self]
        while waiting:
            command = waiting.pop()
            feeding = [source for word in command.words for source in word.sources]
            for source in (command.piped_from, *feeding):
                if source and source not in seen:
                    seen.add(source)
                    waiting.append(source)
                    yield source
