"""Programs that only run another: `sudo rm x` is read as `rm x`."""

import itertools
import posixpath
import re
from collections.abc import Mapping
from dataclasses import replace

from anchorwatch.shell.parsing.commands import Command, Word

# Each with its options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -p -C -D --user --group --chdir",
    "doas": "-u",
    "env": "-u -C -P --unset --chdir",
    "timeout": "-s -k --signal --kill-after",
    "xargs": "-I -n -P -L -d -s -a -E -J -R -S",
    "nice": "-n",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "time": "-f -o",
    "nohup": "",
    "setsid": "",
    "command": "",
    "builtin": "",
    "exec": "-a",
    "busybox": "",
    "caffeinate": "-t -w",
    "noglob": "",
    "nocorrect": "",
}
# Homebrew installs GNU's programs with a g in front.
_FROM_GNU = {*_WRAPPERS, "rm", "mv", "cp", "ln", "dd", "tee", "find", "sed", "sort", "tar", "truncate", "shred"}
_GIT_OPTIONS_WITH_VALUE = "-C -c --git-dir --work-tree --namespace"
_CHANGES_FOLDER = {("git", "-C"), ("env", "-C"), ("env", "--chdir"), ("sudo", "-D"), ("sudo", "--chdir")}
_ASSIGNMENT = re.compile(r"\w+=")


def usual_name(program: str) -> str:
    """`gtimeout` is `timeout`, zsh's `=rm` is `rm`, and so is `RM` on a disk that ignores case."""
    name = posixpath.basename(program).removeprefix("=")
    spellings = (name.lower(), name.removeprefix("g"))
    return next((each for each in spellings if each in _FROM_GNU or each == "git"), name)


def unwrap(command: Command) -> Command:
    command = _by_usual_name(command)
    while command.name in _WRAPPERS and not (command.name == "command" and command.arguments[:1] in [("-v",), ("-V",)]):
        inner = _after_options(command, _WRAPPERS[command.name])
        words = inner.words[1:] if command.name == "timeout" else inner.words
        if not words:
            break
        if command.name == "noglob":
            words = tuple(Word(word, sources=word.sources) for word in words)
        by_xargs = command.takes_input_as_arguments or command.name == "xargs"
        command = _by_usual_name(replace(inner, words=words, takes_input_as_arguments=by_xargs))
    if command.name == "git":
        inner = _after_options(command, _GIT_OPTIONS_WITH_VALUE)
        options = command.arguments[: len(command.arguments) - len(inner.words)]
        settings = tuple(value for option, value in itertools.pairwise(options) if option == "-c")
        return replace(inner, words=(command.words[0], *inner.words), git_settings=settings)
    return command


def with_git_variables(git: Command, variables: Mapping[str, str]) -> Command:
    count = variables.get("GIT_CONFIG_COUNT", "")
    numbers = range(min(int(count), len(variables)) if re.fullmatch("[0-9]{1,4}", count) else 0)
    given = (
        f"{variables.get(f'GIT_CONFIG_KEY_{each}')}={variables.get(f'GIT_CONFIG_VALUE_{each}')}" for each in numbers
    )
    return replace(git, git_settings=(*given, *git.git_settings))


def folder_after(cwd: str | None, target: Word) -> str | None:
    """The working directory after changing to `target`."""
    if not target.known or target.pattern or "\0" in target or (cwd is None and not posixpath.isabs(target)):
        return None
    return posixpath.normpath(posixpath.join(cwd or "", target))


def _by_usual_name(command: Command) -> Command:
    name = usual_name(command.name)
    return command if name == command.name else replace(command, words=(Word(name), *command.arguments))


def _after_options(command: Command, options_with_value: str) -> Command:
    """The command with its program, and that program's options and assignments, taken off the front."""
    words, cwd, at = command.arguments, command.cwd, 0
    while at < len(words) and (words[at].startswith("-") or _ASSIGNMENT.match(words[at])):
        if (command.name, words[at]) in _CHANGES_FOLDER and at + 1 < len(words):
            cwd = folder_after(cwd, words[at + 1])
        at += 2 if words[at] in options_with_value.split() else 1
    return replace(command, words=words[at:], cwd=cwd)
