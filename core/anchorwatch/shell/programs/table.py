"""The one table of what programs do. A program that is not in it may do anything."""

import re
from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from anchorwatch.shell.parsing import Command, Word
from anchorwatch.shell.parsing.wrappers import usual_name
from anchorwatch.shell.programs import file_effects as does
from anchorwatch.shell.programs.disk import Disk
from anchorwatch.shell.programs.effects import Effect
from anchorwatch.shell.programs.outputs import FILTERS


class Kind(Enum):
    PLAIN = auto()
    """It changes what its effects say, and as far as we know nothing else."""
    GIT = auto()
    FORMATTER = auto()
    BUILDER = auto()
    ELSEWHERE = auto()
    """The commands and paths that it is given are another machine's, or its own."""
    UNKNOWN = auto()


def _nothing(command: Command, disk: Disk) -> Iterator[Effect]:
    return iter(())


class Program(NamedTuple):
    kind: Kind
    effects: Callable[[Command, Disk], Iterator[Effect]] = _nothing


_ROWS = {
    """: true false cd pushd popd pwd ls tree stat file wc du df echo printf test [ sleep which type command date env
    printenv whoami id uname hostname basename dirname realpath readlink seq cmp comm column xxd od md5sum sha1sum
    sha256sum shasum ps pgrep lsof kill pkill wait read set setopt shopt unset exit return fd mktemp man""": Program(
        Kind.PLAIN
    ),
    " ".join(FILTERS): Program(Kind.PLAIN, does.filtering),
    "rm unlink shred rimraf trash": Program(Kind.PLAIN, does.removing),
    "find": Program(Kind.PLAIN, does.finding),
    "mv cp install rsync": Program(Kind.PLAIN, does.copying),
    "ditto": Program(Kind.PLAIN, does.merging),
    "ln": Program(Kind.PLAIN, does.linking),
    "mkdir": Program(Kind.PLAIN, does.making_folders),
    "tee": Program(Kind.PLAIN, does.teeing),
    "truncate": Program(Kind.PLAIN, does.truncating),
    "dd": Program(Kind.PLAIN, does.dumping),
    "curl": Program(Kind.PLAIN, does.writing_output),
    "gzip bzip2 xz zstd zip": Program(Kind.PLAIN, does.archiving),
    "touch chmod chown rmdir": Program(Kind.PLAIN, does.mentioning),
    "git": Program(Kind.GIT, does.of_git),
    "tar": Program(Kind.UNKNOWN, does.archiving),
    "python node ruby perl deno php": Program(Kind.UNKNOWN, does.interpreting),
    """ruff black isort autopep8 autoflake yapf prettier eslint biome dprint gofmt goimports rustfmt clang-format shfmt
    rubocop stylua fmt format pre-commit""": Program(Kind.FORMATTER),
    """make gmake ninja just task npm pnpm yarn bun cargo go mvn gradle gradlew dotnet cmake mix flutter tsc vite
    webpack esbuild""": Program(Kind.BUILDER, does.building),
    "ssh docker podman kubectl adb aws gsutil gcloud az gh rclone jj hg svn": Program(Kind.ELSEWHERE),
}
_TABLE = {name: program for names, program in _ROWS.items() for name in names.split()} | {"": Program(Kind.PLAIN)}
_UNKNOWN = Program(Kind.UNKNOWN, does.mentioning)
_VERSION = re.compile(r"(?<=python)[\d.]+")
_HARMLESS = (_nothing, does.filtering, does.making_folders, does.mentioning, does.building)
# `install` is left out, since so many programs have a subcommand of that name.
_WRAPPED = {name for name, program in _TABLE.items() if program.effects not in _HARMLESS} - {"install"}
_WRAPPED |= {"xargs", "sh", "bash", "zsh", "sed", "sort", "kill", "pkill", "killall"}
_MOST_WRAPPERS_WORDS = 20
_SCRIPT_OPTIONS = ("-c", "--run", "--command")
_GIT_READERS = {"status", "log", "diff", "show", "blame", "grep", "rev-parse", "rev-list", "ls-files", "ls-tree"}
_GIT_READERS |= {"cat-file", "describe", "shortlog"}
_GIT_LISTINGS = {("branch",), ("remote",), ("tag",), ("reflog",), ("stash", "list"), ("stash", "show")}
_GIT_LISTINGS |= {("worktree", "list")}


def program_of(command: Command) -> Program:
    return _TABLE.get(_VERSION.sub("", command.name), _UNKNOWN)


def kind_of(command: Command) -> Kind:
    """As this command runs it."""
    program = program_of(command)
    if program.kind in (Kind.UNKNOWN, Kind.BUILDER):
        tasks = [_TABLE.get(word.partition(":")[0], _UNKNOWN).kind for word in command.operands()[:2]]
        is_build = "setup.py" in command.arguments
        return Kind.FORMATTER if Kind.FORMATTER in tasks else Kind.BUILDER if is_build else program.kind
    if program.kind is Kind.GIT:
        return Kind.PLAIN if _git_only_reads(command) else Kind.GIT
    if command.name == "find":
        return Kind.PLAIN if {"-exec", "-execdir", "-delete"}.isdisjoint(command.arguments) else Kind.UNKNOWN
    writes = program.effects not in (_nothing, does.filtering) or command.name in ("sort", "uniq", "iconv")
    writes = writes or command.has_option("i", "--in-place")
    return Kind.UNKNOWN if program.kind is Kind.PLAIN and writes and not command.is_spelled_out else program.kind


def effects_of(command: Command, disk: Disk) -> Iterator[Effect]:
    """Of the program, without the redirections. Take each before asking for the next: it may change the disk."""
    return program_of(command).effects(command, disk)


def wrapped_by(command: Command) -> tuple[Word, ...]:
    """The command that a program which we do not know seems to run, as in `rtk git reset --hard`."""
    program = program_of(command)
    if (
        program.effects not in (does.mentioning, does.building)
        or program.kind is Kind.PLAIN
        or command.name in _WRAPPED
    ):
        return ()
    for place, word in enumerate(command.arguments[:_MOST_WRAPPERS_WORDS]):
        rest = command.arguments[place + 1 :]
        if _VERSION.sub("", usual_name(word)) in _WRAPPED and (rest or command.takes_input_as_arguments):
            return (word, *rest)
        if word in _SCRIPT_OPTIONS and rest and rest[0].partition(" ")[0] in {*_WRAPPED, "cd"}:
            return (Word("eval"), rest[0])
    return ()


def _git_only_reads(git: Command) -> bool:
    operands = tuple(git.operands())
    only_lists = operands[:2] in _GIT_LISTINGS and not git.takes_input_as_arguments
    return not operands or operands[0] in _GIT_READERS or only_lists
