"""The neutral actions that a host adapter turns its tool calls into."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from anchorwatch.model.todos import TodoChange


class ActionKind(StrEnum):
    FILES = "files"
    COMMAND = "command"
    READ = "read"
    OTHER = "other"
    # A subagent or a script: the calls inside it are reported one by one, and own their changes.
    WRAPPER = "wrapper"


class Inapplicable(Exception):
    """Raised by a prediction when the host has to turn the edit down, such as for no match."""


@dataclass(frozen=True)
class FileEdit:
    """One declared change to one file."""

    path: str
    predict: Callable[[bytes | None], bytes | None]
    """From the bytes before to the bytes after. None is an absent file."""
    source: str | None = None
    """For a move: the file whose bytes `predict` is given."""
    equivalent: Callable[[bytes, bytes], bool] | None = None
    """For a host that re-serialises the file: whether (predicted, found) mean the same."""
    shared: bool = False
    """The host rewrites the file by itself too, so a later change to it is no drift."""


@dataclass(frozen=True)
class Action:
    """A tool call. Relative paths are resolved against the call's working directory."""

    tool: str
    kind: ActionKind = ActionKind.OTHER
    edits: tuple[FileEdit, ...] = ()
    command: str = ""
    reads: tuple[str, ...] = ()
    detail: str = ""
    """What to show where there is no path or command. It also tells one call from a repeat of it."""
    lines: range | None = None
    """For a read that shows only these lines of its files, counted from 1."""
    run_by: str = ""
    """The shell that runs the command, if it is not the one that the host's `SHELL` names."""
    todos: TodoChange | None = None
    """What it does to the agent's own to-do list."""

    def summary(self, paths: Sequence[str]) -> str:
        """`paths` are those that it names, as records have them."""
        return self.command or ", ".join(dict.fromkeys(paths)) or self.detail

    @classmethod
    def write(cls, path: str, content: bytes, tool: str = "write") -> "Action":
        return cls(tool, ActionKind.FILES, (FileEdit(path, lambda _: content),))

    @classmethod
    def edit(cls, path: str, old: bytes, new: bytes, replace_all: bool = False, tool: str = "edit") -> "Action":
        def predict(before: bytes | None) -> bytes:
            return replace_literal(before, old, new, replace_all)

        return cls(tool, ActionKind.FILES, (FileEdit(path, predict),))

    @classmethod
    def shell(cls, command: str, tool: str = "bash", run_by: str = "") -> "Action":
        return cls(tool, ActionKind.COMMAND, command=command, run_by=run_by)

    @classmethod
    def read(
        cls,
        *paths: str,
        tool: str = "read",
        detail: str = "",
        lines: range | None = None,
        todos: TodoChange | None = None,
    ) -> "Action":
        return cls(tool, ActionKind.READ, reads=paths, detail=detail, lines=lines, todos=todos)


Status = Literal["ok", "error", "refused", "interrupted"]


@dataclass(frozen=True)
class Outcome:
    """What the host says became of a call."""

    status: Status = "ok"
    """`refused`: turned down before it ran. `error`: tried and failed. `interrupted`: no answer came."""
    exit_code: int | None = None
    output: str = ""
    running: bool = False
    """The command went on in the background."""
    todos: TodoChange | None = None
    """As an action's, where only the answer tells."""


def replace_literal(before: bytes | None, old: bytes, new: bytes, replace_all: bool = False) -> bytes:
    if before is None:
        raise Inapplicable("the file does not exist")
    matches = before.count(old) if old else 0
    if matches == 0:
        raise Inapplicable("the text to replace is not in the file")
    if matches > 1 and not replace_all:
        raise Inapplicable(f"the text to replace occurs {matches} times")
    return before.replace(old, new)
