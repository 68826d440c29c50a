"""What `find` would list or delete. It is asked itself, with each action that deletes turned into one that prints."""

import itertools
import os
import re
from collections.abc import Iterator

from anchorwatch.shell.parsing import Command, Word
from anchorwatch.shell.parsing.wrappers import unwrap
from anchorwatch.shell.programs.asking import ask
from anchorwatch.shell.programs.disk import Disk

_REMOVERS = ("rm", "unlink", "trash")
_RUNNING = ("-exec", "-execdir", "-ok", "-okdir")
# Whatever else either kind of `find` understands only tests or prints.
_WRITING = re.compile(r"-(?:delete|rm|exec|ok|fprint|fls)")
_LEADING_OPTIONS = re.compile(r"-[EHLPXdsx]+|-O\d")


def deletes(find: Command) -> bool:
    words = iter(find.arguments)
    return any(word == "-delete" or (word in _RUNNING and _runs_a_remover(words)) for word in words)


def found(find: Command, disk: Disk) -> list[Word]:
    """What it would delete."""
    return [Word(name) for name in os.fsdecode(listing(find, disk) or b"").split("\0") if name]


def listing(find: Command, disk: Disk) -> bytes | None:
    """None if that cannot be told."""
    words = list(_harmless(find, disk))
    if not all(Word(word).known for word in words) or any(map(_WRITING.match, words)):
        return None
    options = list(itertools.takewhile(_LEADING_OPTIONS.fullmatch, words))
    places = list(itertools.takewhile(lambda word: word[:1] not in "-(!", words[len(options) :]))
    tests = words[len(options) + len(places) :]
    # A Mac may have GNU's beside its own, so the one that is asked need not be the one that runs.
    in_gnu_words = ["-regextype", "posix-extended"] if "E" in "".join(options) else []
    for before, after in ((options, tests), ([], [*in_gnu_words, *tests])):
        answer = ask(find, [*before, *places, *after], disk)
        if answer is None or answer.output or not answer.has_failed:
            return answer.output if answer else None
        if (trial := ask(find, [*before, os.devnull, *after], disk)) and not trial.has_failed:
            return b""  # It understood, and only could not read some place.
    # With tests that it does not understand, any file there may be meant.
    answer = ask(find, [*(places or ["."]), "-name", ".git", "-prune", "-o", "!", "-type", "d", "-print0"], disk)
    return answer.output if answer else None


def _harmless(find: Command, disk: Disk) -> Iterator[str]:
    words = iter(find.arguments)
    for word in words:
        if word in _RUNNING:
            yield "-print0" if _runs_a_remover(words) else "-true"
        elif word == "-delete":
            yield "-print0"
        elif word in ("-print", "-ls") and deletes(find):
            yield "-true"
        else:
            yield from (disk.names(find, word) or [word]) if word.pattern else [word]


def _runs_a_remover(words: Iterator[Word]) -> bool:
    """This takes the words that follow `-exec`."""
    program = tuple(itertools.takewhile(lambda word: word not in (";", "+"), words))
    return unwrap(Command(program)).name in _REMOVERS
