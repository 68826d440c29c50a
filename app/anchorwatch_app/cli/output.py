"""What every command shares: its flags, printing and asking."""

import json
import sys
from typing import Annotated, Any

import msgspec
from cyclopts import Parameter
from rich.console import Console
from rich.text import Text

from anchorwatch.facade.sessions import Store
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.text import one_line, printable


def session_ids(_: object) -> list[str]:
    """What the shell offers for a session. An id that could not be shown as it is, is left out."""
    ids = (summary.info.id for summary in Store().summaries() if summary.info)
    return [each for each in ids if each == one_line(each)]


Session = Annotated[str, Parameter(help="A session's id, a unique prefix, or its project.", completer=session_ids)]
Switch = Annotated[bool, Parameter(negative="")]
Json = Annotated[bool, Parameter(name="--json", negative="", help="Print JSON.")]
Yes = Annotated[bool, Parameter(name=["--yes", "-y"], negative="", help="Answer the confirmation with yes.")]


def terminal(*, stderr: bool = False) -> Console:
    """Strings printed here are never read as markup. Pass text from outside through `printable` first."""
    return Console(markup=False, emoji=False, highlight=False, stderr=stderr)


def say(text: str = "", style: str = "", *, stderr: bool = False) -> None:
    terminal(stderr=stderr).print(Text(printable(text), style), soft_wrap=True)


def say_diff(diff: str, *, stderr: bool = False) -> None:
    for line in diff.splitlines():
        say(line, {"+": "green", "-": "red", "@": "cyan"}.get(line[:1], ""), stderr=stderr)


def print_json(value: Any, *, one_line: bool = False) -> None:
    print(json.dumps(msgspec.to_builtins(value), indent=None if one_line else 2), flush=True)


def confirm(question: str, yes: bool) -> bool:
    """No is the default."""
    if yes:
        return True
    print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not answer:
        print(file=sys.stderr)
        raise BadRequest("No answer came, so nothing was changed. Add --yes to confirm.")
    return answer.strip().lower() in ("y", "yes")
