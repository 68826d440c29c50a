"""What a command's words say that it will do to files. This reads the disk, and runs nothing but read-only git."""

import glob
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from anchorwatch.analysis.shell import Command, Word
from anchorwatch.anchors.losses import programs
from anchorwatch.workspace.git import Repository

_MOST_MATCHES = 20_000
_MOST_WILD_FOLDERS = 4
COPY_OPTIONS_WITH_VALUE = ("-t", "-S", "-m", "-o", "-g", "-e", "--exclude", "--include", "--target-directory")
_QUOTED_TEXT = re.compile(r"""["']([^"'\n]{1,300})["']""")
_REMOVING_CALL = re.compile(
    r"""\b(?:rmtree|os\.remove|unlink|unlinkSync|rmSync)\((?:[\w.]+\()?["']([^"'\n]+)["'][,)]"""
)


class Verb(Enum):
    DELETE = auto()
    OVERWRITE = auto()
    """With other content: `cp`, `mv`, `>`."""
    COMPOSE = auto()
    """Overwrite with text that the agent wrote out, as a file tool does."""
    EMPTY = auto()
    EDIT = auto()
    DISCARD = auto()
    """Have git put back a saved version."""
    CLEAN = auto()
    """Have git delete what it does not track."""
    ARCHIVE = auto()
    READ = auto()


@dataclass(frozen=True)
class Effect:
    verb: Verb
    path: str
    """Absolute. A folder stands for everything in it."""
    source: str = ""
    """What is copied or moved here, or packed into this archive."""


@dataclass
class Effects:
    items: list[Effect] = field(default_factory=list)
    folders: set[str] = field(default_factory=set)
    """Where the commands run."""
    unknown_in: set[str | None] = field(default_factory=set)
    """Where a program runs that may write files which its words do not name."""
    git_in: set[str] = field(default_factory=set)
    """Where git runs to change something."""
    formats: bool = False
    """Every unknown program is a formatter."""
    cleans_build: bool = False
    rewrites_history: bool = False

    @property
    def is_read_only(self) -> bool:
        return not self.unknown_in and not self.git_in and all(each.verb is Verb.READ for each in self.items)

    def of(self, *verbs: Verb) -> list[Effect]:
        return [each for each in self.items if each.verb in verbs]


def effects_of(commands: Sequence[Command]) -> Effects:
    """With no commands, such as for text that does not parse, anything may happen."""
    effects = Effects(unknown_in=set() if commands else {None})
    unknown = [command for command in commands if not programs.is_understood(command)]
    effects.unknown_in.update(command.cwd and os.path.realpath(command.cwd) for command in unknown)
    effects.formats = bool(unknown) and all(map(programs.is_formatter, unknown))
    effects.cleans_build = any(map(programs.cleans_build, unknown))
    for command in commands:
        effects.items += _of_redirects(command)
        effects.items += _of_git(command) if command.name == "git" else _of_program(command)
        if command.cwd:
            effects.folders.add(folder := os.path.realpath(command.cwd))
            if command.name == "git" and not programs.only_reads(command):
                effects.git_in.add(folder)
                effects.rewrites_history |= programs.rewrites_history(command)
    return effects


def paths_of(command: Command, words: Iterable[Word]) -> list[str]:
    """The absolute paths that these words reach. Links are resolved in all but the last name, as `rm` would."""
    found: list[str] = []
    for word in words:
        if not word or not word.known or "\0" in word or (command.cwd is None and not os.path.isabs(word)):
            continue
        matches: Iterable[str] = [word]
        if word.pattern:
            if sum(map(glob.has_magic, word.pattern.split("/"))) > _MOST_WILD_FOLDERS:
                continue  # Matching it could take minutes.
            matches = itertools.islice(glob.iglob(word.pattern, root_dir=command.cwd), _MOST_MATCHES)
        for match in matches:
            folder, name = os.path.split(os.path.join(command.cwd or "", match))
            found.append(os.path.normpath(os.path.join(os.path.realpath(folder), name)))
    return found


def _of_redirects(command: Command) -> Iterator[Effect]:
    for redirect in command.redirects:
        if redirect.overwrites:
            verb = Verb.EMPTY if command.name in ("", ":", "true") else _overwriting(command)
        elif redirect.appends or redirect.operator == "<":
            verb = Verb.EDIT if redirect.appends else Verb.READ
        else:
            continue
        if not redirect.target.startswith("/dev/"):
            yield from _each(verb, command, [redirect.target], through_links=True)


def _overwriting(command: Command) -> Verb:
    has_text = any(
        each.input_text is not None and each.name in ("cat", "tee") for each in (command, *command.upstream())
    )
    return Verb.COMPOSE if has_text else Verb.OVERWRITE


def _of_program(command: Command) -> Iterator[Effect]:
    name, operands = command.name, command.operands()
    if name in ("rm", "unlink", "shred", "rimraf"):
        if command.arguments[:1] in (("--help",), ("--version",)):
            return
        yield from _each(Verb.DELETE, command, operands)
        for source in command.upstream():
            if command.takes_input_as_arguments or not all(word.known for word in operands):
                yield from _listed_by(source)
    elif name == "find" and programs.find_deletes(command):
        yield from _listed_by(command)
    elif name in ("mv", "cp", "install", "rsync", "ln"):
        yield from _of_copy(command, command.operands(COPY_OPTIONS_WITH_VALUE))
    elif name == "tee":
        verb = Verb.EDIT if command.has_option("a", "--append") else _overwriting(command)
        yield from _each(verb, command, operands, through_links=True)
    elif name == "truncate":
        yield from _each(Verb.EMPTY, command, command.operands(["-s"]), through_links=True)
    elif name == "dd":
        yield from _each(Verb.OVERWRITE, command, [Word(word[3:]) for word in operands if word.startswith("of=")])
    elif name in ("curl", "wget"):
        yield from _each(Verb.OVERWRITE, command, option_values(command, "-o" if name == "curl" else "-O", "--output"))
    elif programs.edits_in_place(command):
        yield from _each(Verb.EDIT, command, operands, through_links=True)
    elif name in programs.ARCHIVERS:
        yield from _of_archiver(command)
    elif programs.packs_with_python(command):
        yield from _packed(command, command.operands(["-m"]))
    elif name in programs.SHOW_CONTENT:
        yield from _each(Verb.READ, command, operands, through_links=True)
    elif script := programs.inline_script(command):
        yield from _of_script(command, script)


def _of_script(command: Command, script: str) -> Iterator[Effect]:
    """Only paths that stand in quotes can be told."""
    if re.search("read|load", script):
        yield from _each(Verb.READ, command, map(Word, _QUOTED_TEXT.findall(script)[:100]), through_links=True)
    removed = [Word(os.path.expanduser(path)) for path in _REMOVING_CALL.findall(script)[:100] if "\0" not in path]
    yield from _each(Verb.DELETE, command, removed)


def _of_copy(command: Command, operands: list[Word]) -> Iterator[Effect]:
    into = option_values(command, "-t", "--target-directory") if command.name != "rsync" else []
    sources, targets = (operands, into) if into else (operands[:-1], operands[-1:])
    for target in paths_of(command, targets)[-1:]:
        is_folder = os.path.isdir(target) and not command.has_option("T")
        for word in sources:
            only_contents = word.endswith("/.") or (command.name == "rsync" and word.endswith("/"))
            for source in paths_of(command, [word]):
                inside = os.path.join(target, os.path.basename(source))
                yield Effect(Verb.OVERWRITE, inside if is_folder and not only_contents else target, source)
                if not os.path.lexists(target):  # An earlier command of the line may yet make it a folder.
                    yield Effect(Verb.OVERWRITE, inside, source)
        if any(word.startswith("--del") for word in command.arguments):
            yield Effect(Verb.CLEAN, target)


def _of_archiver(command: Command) -> Iterator[Effect]:
    operands = command.operands(["-C", "-x"] if command.name == "zip" else ["-C"])
    if suffix := programs.ARCHIVERS[command.name]:
        yield from (Effect(Verb.ARCHIVE, path + suffix, path) for path in paths_of(command, operands))
    elif command.name == "zip" or (command.arguments and "c" in command.arguments[0]):
        if command.name == "tar" and not command.arguments[0].startswith("-"):
            operands = operands[1:]
        yield from _packed(command, operands)


def _packed(command: Command, operands: list[Word]) -> Iterator[Effect]:
    """The first operand is the archive, and the others go into it."""
    for archive in paths_of(command, operands[:1]):
        yield from (Effect(Verb.ARCHIVE, archive, path) for path in paths_of(command, operands[1:]))


def _listed_by(command: Command) -> Iterator[Effect]:
    """What may be deleted when this command's output is."""
    if command.name == "find":
        starts = list(itertools.takewhile(lambda word: not word.startswith(("-", "(", "!")), command.arguments))
        is_simple = {"!", "-not", "-prune"}.isdisjoint(command.arguments)
        names = option_values(command, "-name") if is_simple else []
        for start in paths_of(command, starts or [Word(".")]):
            patterns = [f"{glob.escape(start)}/**/{name}" for name in names]
            matches = (path for each in patterns for path in glob.iglob(each, recursive=True, include_hidden=True))
            found = itertools.islice(matches, _MOST_MATCHES) if names and _is_small(start) else [start]
            yield from (Effect(Verb.CLEAN, path) for path in found)
    elif command.name in ("ls", "echo", "printf"):
        yield from _each(Verb.DELETE, command, command.operands())


def _is_small(folder: str) -> bool:
    return next(itertools.islice(os.walk(folder), 2000, None), None) is None


def _of_git(command: Command) -> Iterator[Effect]:
    action, *operands = command.operands(["-e", "-s", "-b", "-B", "-m", "--exclude", "--source"]) or [Word("")]
    if command.cwd is None:
        return
    repository = Repository(command.cwd)
    if action == "clean" and not command.has_option("n", "--dry-run"):
        rules = [] if command.has_option("x") else ["--exclude-standard"]
        rules += ["--ignored"] if command.has_option("X") else []
        names = repository.names("ls-files", "-z", "--others", "--directory", *rules, "--", *operands)
        yield from _each(Verb.CLEAN, command, (Word(name.rstrip("/")) for name in names))
    elif programs.discards_edits(command) and (top := repository.top()):
        scope = [word for word in operands if word.pattern or os.path.lexists(os.path.join(command.cwd, word))]
        names = repository.names("diff-index", "-z", "--name-only", "HEAD", "--", *scope)
        yield from (Effect(Verb.DISCARD, os.path.realpath(top / name)) for name in names)
    elif action == "rm" and not command.has_option("n", "--cached"):
        yield from _each(Verb.DELETE, command, operands)
    elif action == "mv":
        yield from _of_copy(command, operands)
    elif action == "worktree" and operands[:1] == ["move"]:
        yield from _of_copy(command, operands[1:])
    elif action == "worktree" and operands[:1] == ["remove"]:
        by_name = [Word(tree.folder) for tree in repository.worktrees() if os.path.basename(tree.folder) in operands]
        yield from _each(Verb.CLEAN, command, [*operands[1:], *by_name])
    elif action == "submodule" and operands[:1] == ["deinit"]:
        entries = repository.names("ls-files", "-z", "--stage", "--", *operands[1:])
        modules = [Word(entry.partition("\t")[2]) for entry in entries if entry.startswith("160000")]
        yield from _each(Verb.CLEAN, command, modules)
    elif action in ("diff", "blame"):
        yield from _each(Verb.READ, command, operands)


def _each(verb: Verb, command: Command, words: Iterable[Word], through_links: bool = False) -> Iterator[Effect]:
    for path in paths_of(command, words):
        yield Effect(verb, os.path.realpath(path) if through_links else path)


def option_values(command: Command, *options: str) -> list[Word]:
    return [value for option, value in itertools.pairwise(command.arguments) if option in options]
