"""What the common programs do to files. `table` says which function stands for which."""

import fnmatch
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from anchorwatch.shell.parsing import Command, Word
from anchorwatch.shell.programs import find, outputs
from anchorwatch.shell.programs.disk import Disk
from anchorwatch.shell.programs.effects import Effect, Verb
from anchorwatch.shell.programs.outputs import option_values

Effects = Iterator[Effect]

_COPY_OPTIONS_WITH_VALUE = ("-t", "-S", "-m", "-o", "-g", "-e", "--exclude", "--include", "--target-directory")
_OUTPUT_OPTIONS = ("-o", "--output", "--out", "--outfile", "--output-file", "--output-document")
_SUFFIXES = {"gzip": ".gz", "bzip2": ".bz2", "xz": ".xz", "zstd": ".zst"}
_QUOTED_TEXT = re.compile(r"""["']([^"'\n\0]{1,300})["']""")
_RECIPE_FILES = ("Makefile", "makefile", "GNUmakefile", "justfile", "Justfile", "Taskfile.yml", "package.json")
_REMOVING_LINE = re.compile(r"(?:\b(?:rm|rimraf)|\$\(RM\)) .*")
_HOME = re.compile(r"\${1,2}[({]?HOME\b[)}]?")
_OUTER_PATH = re.compile(r"""(?<=[\s"'])(?:~|\.\.)?/[^\s"'\\*;&]+""")
_REMOVING_CALL = re.compile(
    r"""\b(?:rmtree|os\.remove|unlink|unlinkSync|rmSync)\((?:[\w.]+\()?["']([^"'\n\0]+)["'][,)]"""
)
_MOST_MENTIONS = 100
_LONGEST_SCRIPT = 200_000


def of_redirects(command: Command, disk: Disk) -> Effects:
    for redirect in command.redirects:
        if redirect.target.startswith("/dev/"):
            continue
        # With no words, it may be the redirection of a block, whose output is unknown.
        text = partial(outputs.output_of, command) if command.words else None
        if redirect.overwrites:
            yield from _each(_overwriting(command), command, [redirect.target], disk, text)
        elif redirect.appends:
            yield from _each(Verb.APPEND, command, [redirect.target], disk, text)
        elif redirect.operator == "<":
            yield from _each(Verb.READ, command, [redirect.target], disk)


def removing(command: Command, disk: Disk) -> Effects:
    if command.arguments[:1] in (("--help",), ("--version",)):
        return
    words = outputs.arguments_of(command, disk)
    if command.name == "rm":  # It refuses these.
        words = [word for word in words if os.path.basename(word.rstrip("/")) not in (".", "..")]
    if command.name == "shred":
        yield from _each(Verb.OVERWRITE, command, words, disk)
    takes_folders = command.name in ("rimraf", "trash") or command.has_option("rR", "--recursive")
    yield from _deleted(command, words, disk, takes_folders)


def finding(command: Command, disk: Disk) -> Effects:
    if find.deletes(command):
        takes_folders = any(word in ("-r", "-R", "-rf", "-fr", "-Rf") for word in command.arguments)
        yield from _deleted(command, find.found(command, disk), disk, takes_folders)


def making_folders(command: Command, disk: Disk) -> Effects:
    return (Effect(Verb.MAKE_FOLDER, path) for path in disk.paths(command, command.operands(["-m"])))


def copying(command: Command, disk: Disk, operands: list[Word] | None = None) -> Effects:
    operands = command.operands(_COPY_OPTIONS_WITH_VALUE) if operands is None else operands
    is_rsync, moves = command.name == "rsync", command.name in ("mv", "git")
    into = [] if is_rsync else option_values(command, "-t", "--target-directory")
    words, named = (operands, into[-1:]) if into else (operands[:-1], operands[-1:])
    if is_rsync and command.has_option("n", "--dry-run"):
        return
    sources = [(word, path) for word in words for path in disk.paths(command, [word])]
    if not (targets := disk.paths(command, named)) or (is_rsync and ":" in named[0]):
        yield from (Effect(Verb.ARCHIVE, "", source) for _, source in sources)  # They go where we cannot see.
        return
    target, has_folders = targets[-1], any(disk.is_folder(source) for _, source in sources)
    if is_rsync and (len(sources) > 1 or has_folders):
        yield Effect(Verb.MAKE_FOLDER, target)
    is_folder = disk.is_folder(target) and not command.has_option("" if is_rsync else "T")
    needs_folder = len(sources) > 1 or (named[0].endswith("/") and not has_folders)
    if not is_folder and (needs_folder or not disk.is_folder(os.path.dirname(target))):
        return
    for word, source in sources:
        only_contents = word.endswith("/.") or word == "." or (is_rsync and word.endswith("/"))
        place = os.path.join(target, os.path.basename(source)) if is_folder and not only_contents else target
        if place != source:
            yield from _copied(command, source, place if moves or is_rsync else os.path.realpath(place), disk, moves)


def merging(command: Command, disk: Disk) -> Effects:
    """`ditto` copies what is in a folder, and makes the target if need be."""
    operands = command.operands(["--arch", "--bom"])
    letters = "".join(word for word in command.arguments if re.fullmatch(r"-[a-zA-Z]{1,3}", word))
    if "c" in letters:
        yield from _packed(command, [*operands[-1:], *operands[:-1]], disk)
        return
    if "x" in letters:
        yield from mentioning(command, disk)
        return
    for target in disk.paths(command, operands[1:][-1:]):
        for source in disk.paths(command, operands[:-1]):
            goes_inside = disk.is_folder(target) and not disk.is_folder(source)
            place = os.path.join(target, os.path.basename(source)) if goes_inside else target
            yield Effect(Verb.OVERWRITE, os.path.realpath(place), source)


def linking(command: Command, disk: Disk) -> Effects:
    if command.has_option("f", "--force"):
        yield from _deleted(command, command.operands()[1:][-1:], disk, takes_folders=False)


def teeing(command: Command, disk: Disk) -> Effects:
    verb = Verb.APPEND if command.has_option("a", "--append") else _overwriting(command)
    return _each(verb, command, command.operands(), disk, partial(outputs.input_of, command))


def truncating(command: Command, disk: Disk) -> Effects:
    empties = option_values(command, "-s", "--size") in (["0"], [])
    return _each(
        Verb.OVERWRITE, command, outputs.arguments_of(command, disk, ["-s"]), disk, lambda _: b"" if empties else None
    )


def dumping(command: Command, disk: Disk) -> Effects:
    targets = [Word(word[3:]) for word in command.operands() if word.startswith("of=") and "=/dev/" not in word]
    return _each(Verb.OVERWRITE, command, targets, disk)


def writing_output(command: Command, disk: Disk) -> Effects:
    """Through `-o FILE` and its like. A folder there is no sign of anything."""
    options = ("-O", *_OUTPUT_OPTIONS[1:]) if command.name == "wget" else _OUTPUT_OPTIONS
    is_filter = command.name in outputs.FILTERS
    words = [word for word in option_values(command, *options) if word != "-" and not word.startswith("/dev/")]
    text = partial(_sorted_input, command) if is_filter else None
    return (each for each in _each(Verb.OVERWRITE, command, words, disk, text) if not disk.is_folder(each.path))


def filtering(command: Command, disk: Disk) -> Effects:
    if command.name in ("sed", "yq") and command.has_option("i", "--in-place"):
        yield from _each(Verb.EDIT, command, outputs.arguments_of(command, disk), disk)
        return
    yield from _each(Verb.READ, command, command.operands(["-o", "--output"]), disk)
    if command.name == "uniq":
        yield from _each(Verb.OVERWRITE, command, command.operands(["-f", "-s", "-w"])[1:], disk)
    if command.name in ("sort", "iconv"):
        yield from writing_output(command, disk)
    yield from _shown(command, disk)


def archiving(command: Command, disk: Disk) -> Effects:
    operands = command.operands(["-C", "-x"] if command.name == "zip" else ["-C"])
    if suffix := _SUFFIXES.get(command.name):
        yield from (Effect(Verb.ARCHIVE, path + suffix, path) for path in disk.paths(command, operands))
    elif command.name == "zip" or (command.arguments and "c" in command.arguments[0].partition("--")[0]):
        has_bare_options = command.name == "tar" and not command.arguments[0].startswith("-")
        yield from _packed(command, operands[1:] if has_bare_options else operands, disk)
    else:
        yield from mentioning(command, disk)


def interpreting(command: Command, disk: Disk) -> Effects:
    """Of a script, only the paths that stand in quotes can be told."""
    if command.name == "perl" and command.has_option("i") and not command.has_option("M"):
        yield from _each(Verb.EDIT, command, command.operands(["-e", "-pe"]), disk)
        return
    if command.arguments[:3] in [("-m", module, "-c") for module in ("zipfile", "tarfile")]:
        yield from _packed(command, command.operands(["-m"]), disk)
    yield from mentioning(command, disk)
    if script := inline_script(command):
        removed = map(_path_word, _REMOVING_CALL.findall(script)[:_MOST_MENTIONS])
        yield from _deleted(command, removed, disk, takes_folders=True)
        if re.search("read|load", script):
            yield from _each(Verb.READ, command, _quoted_paths(script), disk)
    else:
        files = disk.paths(command, command.operands()[:1])
        script = "".join(os.fsdecode(disk.content(path) or b"")[:_LONGEST_SCRIPT] for path in files[:1])
    yield from _mentioned(command, _quoted_paths(script), disk)


def mentioning(command: Command, disk: Disk) -> Effects:
    """For a program that we do not know."""
    yield from (each for each in writing_output(command, disk) if not command.name.startswith("ssh"))
    values = [Word(word.partition("=")[2]) for word in command.arguments if "=" in word]
    yield from _mentioned(command, [*command.operands(), *values][:_MOST_MENTIONS], disk)


def building(command: Command, disk: Disk) -> Effects:
    """Any of the project's recipes may run, so whatever one of them removes outside it is at stake."""
    yield from mentioning(command, disk)
    files = [path for path in disk.paths(command, map(Word, _RECIPE_FILES)) if disk.exists(path)]
    recipes = "\n".join(os.fsdecode(disk.content(path) or b"")[:_LONGEST_SCRIPT] for path in files)
    named = (word for line in _REMOVING_LINE.findall(_HOME.sub("~", recipes)) for word in _OUTER_PATH.findall(line))
    yield from _mentioned(command, map(_path_word, itertools.islice(named, _MOST_MENTIONS)), disk)


def of_git(command: Command, disk: Disk) -> Effects:
    """What git does to files that it is given. The rest depends on the repository, and is for `foresight`."""
    action, *operands = command.operands() or [Word("")]
    yield from _each(Verb.OVERWRITE, command, option_values(command, "--output"), disk)
    if action == "mv":
        yield from copying(command, disk, operands)
    elif action == "worktree" and operands[:1] == ["move"]:
        yield from copying(command, disk, operands[1:])
    elif action == "worktree" and operands[:1] == ["remove"]:
        yield from _mentioned(command, operands[1:], disk)
    elif action == "diff" and _is_shown(command) and not command.has_option("", "--stat", "--name-only", "--output"):
        yield from (Effect(Verb.SHOW, path, lines=slice(None)) for path in disk.paths(command, operands))


def inline_script(command: Command) -> str:
    """The text of `python -c …` or `node <<EOF`."""
    return command.input_text or (" ".join(command.operands()) if command.has_option("ce") else "")


def _each(
    verb: Verb, command: Command, words: Iterable[Word], disk: Disk, text: Callable[[Disk], bytes | None] | None = None
) -> Effects:
    return (Effect(verb, os.path.realpath(path), text=text) for path in disk.paths(command, words))


def _overwriting(command: Command) -> Verb:
    has_text = any(
        each.input_text is not None and each.name in ("cat", "tee") for each in (command, *command.upstream())
    )
    return Verb.COMPOSE if has_text or command.name in ("echo", "printf") else Verb.OVERWRITE


def _deleted(command: Command, words: Iterable[Word], disk: Disk, takes_folders: bool) -> Effects:
    for path in disk.paths(command, words):
        if takes_folders or os.path.islink(path) or not disk.is_folder(path):
            yield Effect(Verb.DELETE, path)


def _copied(command: Command, source: str, place: str, disk: Disk, moves: bool) -> Effects:
    is_rsync = command.name == "rsync"
    keeps = command.has_option("" if is_rsync else "nib", "--no-clobber", "--backup", "--ignore-existing", "--update")
    patterns = [each.strip("/") for each in option_values(command, "--exclude")] if is_rsync else []

    def is_excluded(file: str) -> bool:
        return any(fnmatch.fnmatchcase(f"{file.removeprefix(place)}/", f"*/{pattern}/*") for pattern in patterns)

    def has_a_source(file: str) -> bool:
        return is_excluded(file) or disk.exists(source + file.removeprefix(place))

    if is_rsync and disk.is_folder(source) and any(word.startswith("--del") for word in command.arguments):
        yield Effect(Verb.DELETE, place, spares=has_a_source)
    yield Effect(Verb.OVERWRITE, place, source, moves, lambda file: is_excluded(file) or (keeps and disk.exists(file)))


def _packed(command: Command, operands: list[Word], disk: Disk) -> Effects:
    """The first operand is the archive, and the others go into it."""
    for archive in disk.paths(command, operands[:1]):
        yield from (Effect(Verb.ARCHIVE, archive, path) for path in disk.paths(command, operands[1:]))


def _mentioned(command: Command, words: Iterable[Word], disk: Disk) -> Effects:
    return (Effect(Verb.MENTION, path) for path in disk.paths(command, words) if disk.exists(path))


def _quoted_paths(script: str) -> list[Word]:
    return [_path_word(text) for text in dict.fromkeys(_QUOTED_TEXT.findall(script)) if text.strip("./")][
        :_MOST_MENTIONS
    ]


def _path_word(text: str) -> Word:
    return Word(os.path.expanduser(text))


def _sorted_input(command: Command, disk: Disk) -> bytes | None:
    inputs = [path for path in disk.paths(command, command.operands(_OUTPUT_OPTIONS)) if disk.exists(path)]
    contents = [disk.content(path) for path in inputs[:20]] or [outputs.input_of(command, disk)]
    return None if None in contents else b"".join(filter(None, contents))


def _is_shown(command: Command) -> bool:
    return not command.is_piped and not any(
        each.overwrites and each.target != "/dev/null" for each in command.redirects
    )


def _shown(command: Command, disk: Disk) -> Effects:
    """`cat f`, `sed -n 1,50p f` or `nl f | head`. What a search prints does not count."""
    lines, source = _lines_passed_on(command), command.piped_from
    if lines is None or not _is_shown(command):
        return
    reader = source if source and _lines_passed_on(source) == slice(None) else command
    inputs = [each.target for each in reader.redirects if each.operator == "<"]
    for path in disk.paths(reader, [*reader.operands(), *inputs]):
        if os.path.isfile(path):
            yield Effect(Verb.SHOW, os.path.realpath(path), lines=lines)


def _lines_passed_on(command: Command) -> slice | None:
    options = " ".join(command.arguments)
    if command.name in ("cat", "bat", "nl", "less", "more"):
        return slice(None)
    if command.name == "sed" and (found := re.fullmatch(r"-n (\d{1,9}),(\d{1,9}|\$)p(?: [^-].*)?", options)):
        return slice(int(found[1]) - 1, None if found[2] == "$" else int(found[2]))
    if command.name in ("head", "tail") and not command.has_option("c"):
        found = re.search(r"(?:^| )-(?:n ?)?(\+?)(\d{1,9})\b", options)
        is_start, count = (bool(found[1]), int(found[2])) if found else (False, 10)
        if command.name == "head" or not count:
            return slice(count)
        return slice(count - 1 if is_start else -count, None)
    return None
