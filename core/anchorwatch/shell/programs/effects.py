"""One thing that a command does to one path."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from anchorwatch.shell.programs.disk import Disk


class Verb(Enum):
    DELETE = auto()
    OVERWRITE = auto()
    """With another file, or with a program's output."""
    COMPOSE = auto()
    """Overwrite with text that the agent wrote out, as a file tool does."""
    EDIT = auto()
    APPEND = auto()
    ARCHIVE = auto()
    MAKE_FOLDER = auto()
    READ = auto()
    """As a program's input."""
    SHOW = auto()
    """To the agent."""
    MENTION = auto()
    """A program that we do not know is given this path, or has it in its text."""


WRITES = (Verb.DELETE, Verb.OVERWRITE, Verb.COMPOSE, Verb.EDIT, Verb.APPEND, Verb.ARCHIVE)


@dataclass(frozen=True, slots=True)
class Effect:
    verb: Verb
    path: str
    """Absolute. A folder stands for everything in it."""
    source: str = ""
    """What is copied or moved here, or packed into this archive."""
    moves: bool = False
    spares: Callable[[str], bool] | None = None
    """Whether it leaves this file, at or below `path`, as it is."""
    text: Callable[[Disk], bytes | None] | None = None
    """What is written. It may take a program to find out, so only foresight asks."""
    lines: slice | None = None
    """Those that are shown."""
