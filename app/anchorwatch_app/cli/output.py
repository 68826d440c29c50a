"""Printing and asking."""

import json
import sys
from typing import Any

import msgspec
from rich.console import Console
from rich.text import Text

from anchorwatch.model.errors import BadRequest
from anchorwatch.model.inputs import LONGEST_ANSWER
from anchorwatch.model.text import printable
from anchorwatch_app.cli.waiting import note_answer


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit with 1, which several commands give a meaning of their own."""
        raise BrokenPipeError


def terminal(*, stderr: bool = False) -> Console:
    """Strings printed here are never read as markup. Pass text from outside through `printable` first."""
    return _Console(markup=False, emoji=False, highlight=False, stderr=stderr)


def say(text: str = "", style: str = "", *, stderr: bool = False) -> None:
    terminal(stderr=stderr).print(Text(printable(text), style), soft_wrap=True)


def print_json(value: Any, *, one_line: bool = False) -> None:
    print(json.dumps(msgspec.to_builtins(value), indent=None if one_line else 2), flush=True)


def confirm(question: str, yes: bool) -> bool:
    """No is the default."""
    return yes or ask(f"{question} [y/N]") in ("y", "yes")


def ask(question: str) -> str:
    """The answer, in lower case."""
    print(f"{printable(question)} ", end="", file=sys.stderr, flush=True)
    try:
        answer = sys.stdin.readline(LONGEST_ANSWER) if sys.stdin else ""
    except UnicodeDecodeError:
        return ""
    note_answer()
    if not answer:
        print(file=sys.stderr)
        raise BadRequest("No answer came, so nothing was changed. Add --yes to confirm.")
    return answer.strip().lower()
