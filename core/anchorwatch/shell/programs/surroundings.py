"""Parsing a command line where it is about to run: with the host's variables, and the scripts that it names."""

import contextlib
import os
import tempfile
from collections.abc import Mapping

from anchorwatch.model.clock import Deadline
from anchorwatch.shell import parsing
from anchorwatch.shell.parsing import Command, Word
from anchorwatch.shell.parsing.dialects import agents_dialect
from anchorwatch.shell.programs import table, wildcards
from anchorwatch.workspace.fingerprint import read_file
from anchorwatch.workspace.git import Repository

_LONGEST_SCRIPT = 100_000
_MATCHING_SECONDS = 0.5


def parse_in(
    text: str,
    workspace: str,
    cwd: str = "",
    env: Mapping[str, str] | None = None,
    *,
    unroll: bool = False,
    run_by: str = "",
) -> tuple[Command, ...]:
    """The commands in shell text that starts in this folder of the workspace. Their `cwd` is absolute.

    `unroll`: a loop over a wildcard is read once for each file that matches now. `run_by`: the shell, if known.
    """
    variables = {"HOME": os.path.expanduser("~"), **(env or {})}
    folder = os.path.normpath(os.path.join(workspace, cwd))
    dialect = agents_dialect(run_by, variables)
    return parsing.parse(text, folder, variables, _OnThisMachine(unroll), dialect) if text else ()


class _OnThisMachine(parsing.Surroundings):
    def __init__(self, unroll: bool) -> None:
        self._unroll = unroll

    def matches(self, word: Word, folder: str | None) -> list[Word]:
        if not (self._unroll and folder and word.pattern and word.known):
            return [word]
        deadline = Deadline(_MATCHING_SECONDS)
        names = [Word(name) for name in sorted(wildcards.matches(word, folder, deadline))]
        return names if names and not deadline.passed else [word]

    def script(self, path: str) -> str | None:
        with contextlib.suppress(ValueError):
            content = read_file("", os.path.realpath(path), _LONGEST_SCRIPT, _LONGEST_SCRIPT)[1]
            return os.fsdecode(content) if content and b"\0" not in content else None
        return None

    def wrapped_by(self, command: Command) -> tuple[Word, ...]:
        return table.wrapped_by(command)

    def output_of(self, command: Command) -> str | None:
        folder, operands = command.cwd, command.operands()
        if folder is None or not all(word.known and not word.pattern and "\0" not in word for word in operands):
            return None
        match command.name, operands:
            case "git", ["rev-parse"] if command.arguments[1:] == ("--show-toplevel",):
                return str(Repository(folder).top() or "") or None
            case "dirname", [path]:
                return os.path.dirname(path)
            case "realpath" | "readlink", [path]:
                return os.path.realpath(os.path.join(folder, path))
            case "mktemp", []:
                return os.path.join(tempfile.gettempdir(), "tmp.new")
            case "echo", _:
                return " ".join(operands)
            case "printf", ["%s" | "%s\\n", text]:
                return text
            case "cat", [path]:
                return self.script(os.path.join(folder, path))
        return super().output_of(command)
