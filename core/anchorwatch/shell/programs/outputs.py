"""What a command would print. Only git, find, grep and ls are ever asked, and only in ways that write nothing."""

import codecs
import itertools
import os
from collections.abc import Sequence

from anchorwatch.shell.parsing import Command, Word
from anchorwatch.shell.parsing.commands import UNKNOWN
from anchorwatch.shell.programs import find
from anchorwatch.shell.programs.asking import LONGEST_LISTING, ask
from anchorwatch.shell.programs.disk import Disk
from anchorwatch.workspace.fingerprint import LARGEST_READ
from anchorwatch.workspace.git import Repository

FILTERS = {
    *("cat", "bat", "head", "tail", "less", "more", "nl", "sed", "awk", "grep", "egrep", "rg", "jq", "yq", "diff"),
    *("sort", "uniq", "cut", "tac", "tr", "envsubst", "iconv"),
}
_GIT_LISTING_OPTIONS = ("--merged", "--no-merged", "--list", "--format=", "--no-color")
_GIT_DIFF_OPTIONS = {"--", "--cached", "--staged", "--binary", "-p", "-z", "--name-only", "--no-color"}


def output_of(command: Command, disk: Disk) -> bytes | None:
    """None if it cannot be told. A filter such as `sed` or `sort` is taken to pass on all that it reads."""
    name = command.name
    if name in ("", ":", "true"):
        return b""
    if not command.is_spelled_out:
        return None
    if name == "echo":
        return os.fsencode(" ".join(word for word in command.arguments if word not in ("-n", "-e")) + "\n")
    if name == "printf" and command.arguments:
        form, *values = command.arguments
        if len(form) * len(values) > LONGEST_LISTING:
            return None
        text = "".join(form.replace("%s", value) for value in values) or form
        return codecs.escape_decode(os.fsencode(text), "replace")[0]
    if name == "git":
        return _of_git(command)
    if name == "tee":
        return input_of(command, disk)
    if name in FILTERS:
        files = [path for path in disk.paths(command, command.operands()) if disk.exists(path)]
        contents = [disk.content(path) for path in files[:20] if not disk.is_folder(path)] or [input_of(command, disk)]
        return None if None in contents else b"".join(filter(None, contents))[:LONGEST_LISTING]
    return None


def input_of(command: Command, disk: Disk) -> bytes | None:
    if command.input_text is not None:
        return os.fsencode(command.input_text)
    for path in disk.paths(command, [each.target for each in command.redirects if each.operator == "<"]):
        return disk.content(path)
    return output_of(command.piped_from, disk) if command.piped_from else None


def arguments_of(command: Command, disk: Disk, options_with_value: Sequence[str] = ()) -> list[Word]:
    """Its operands, with those that `xargs`, `$(…)` or `while read` would supply."""
    operands = command.operands(options_with_value)
    words = [word for word in operands if word.known and word != "{}"]
    feeding = [word.sources[-1] for word in operands if word == UNKNOWN and word.sources]
    if command.takes_input_as_arguments and command.piped_from:
        feeding.append(command.piped_from)
    for source in feeding:
        listed = os.fsdecode(_listing(source, disk) or b"")
        names = listed.split("\0") if "\0" in listed else listed.splitlines()
        words += [Word(name.strip()) for name in names if name.strip()]
    return words


def option_values(command: Command, *options: str) -> list[Word]:
    """Whether each is given as the next word or after `=`."""
    values = [value for option, value in itertools.pairwise(command.arguments) if option in options]
    joined = (word.partition("=") for word in command.arguments)
    return values + [Word(value) for option, equals, value in joined if equals and option in options]


def _listing(command: Command, disk: Disk) -> bytes | None:
    """Names, a line each. Unlike `output_of`, this is exact or None."""
    name, feeding = command.name, command.piped_from
    if name in ("read", "sort", "uniq") and feeding:
        return _listing(feeding, disk)
    if not all(word.known for word in command.arguments):
        return None
    if name == "find":
        return find.listing(command, disk)
    if name in ("ls", "grep", "egrep"):
        given = _listing(feeding, disk) if feeding else b""
        words = [
            each for word in command.arguments for each in (disk.paths(command, [word]) if word.pattern else [word])
        ]
        is_unmatched = len(words) < len(command.arguments)
        is_endless = name != "ls" and any(_is_too_much(os.path.join(command.cwd or "", word)) for word in words)
        reads_patterns = any(word.startswith(("-f", "--file")) for word in words)
        if given is None or is_unmatched or is_endless or reads_patterns:
            return None
        return answer.output if (answer := ask(command, words, disk, given)) else None
    if name == "echo":
        return os.fsencode("\n".join(disk.paths(command, command.operands())))
    return output_of(command, disk) if name in ("git", "cat", "printf") else None


def _is_too_much(path: str) -> bool:
    """Whether it is a device, a pipe or a large file."""
    if "\0" in path or not os.path.exists(path) or os.path.isdir(path):
        return False
    return not os.path.isfile(path) or os.path.getsize(path) > LARGEST_READ


def _of_git(command: Command) -> bytes | None:
    if command.cwd is None or not command.arguments:
        return None
    repository = Repository(command.cwd)
    action, *rest = command.arguments
    options = {word for word in rest if word.startswith("-")}
    if action in ("show", "diff") and options <= _GIT_DIFF_OPTIONS:
        return repository.run(action, "--no-ext-diff", "--no-textconv", "--no-color", *rest)
    if action == "branch" and all(option.startswith(_GIT_LISTING_OPTIONS) for option in options):
        return repository.run("branch", "--list", "--no-color", *rest) if options or not rest else None
    return repository.run(action, *rest) if action == "ls-files" else None
