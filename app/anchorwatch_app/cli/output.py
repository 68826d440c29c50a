"""Printing and asking."""

import json
import os
import sys
from typing import TYPE_CHECKING, Any

import msgspec

from anchorwatch.model.errors import BadRequest
from anchorwatch.model.inputs import LONGEST_ANSWER
from anchorwatch.model.text import printable

if TYPE_CHECKING:
    from rich.console import Console

_ANSI_CODES = {
    "": "",
    "bold": "1",
    "dim": "2",
    "red": "31",
    "green": "32",
    "yellow": "33",
    "cyan": "36",
    "bold red": "1;31",
}
_COLOUR_SETTINGS = ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE")


def terminal(*, stderr: bool = False) -> "Console":
    """Strings printed here are never read as markup. Pass text from outside through `printable` first."""
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False, stderr=stderr)


def say(text: str = "", style: str = "", *, stderr: bool = False) -> None:
    say_parts((text, style), stderr=stderr)


def say_parts(*parts: tuple[str, str], stderr: bool = False) -> None:
    """Each part is a text and its style. Rich is slow to load, so it gets only what takes more than a colour code."""
    parts = tuple((printable(text), style) for text, style in parts)
    stream = sys.stderr if stderr else sys.stdout
    is_simple = all(style in _ANSI_CODES and "\t" not in text for text, style in parts)
    if is_simple and stream and os.name == "posix" and not any(name in os.environ for name in _COLOUR_SETTINGS):
        has_colour = stream.isatty() and os.environ.get("TERM", "").lower() not in ("dumb", "unknown")
        print("".join(_styled(text, style if has_colour else "") for text, style in parts), file=stream, flush=True)
    else:
        from rich.text import Text

        terminal(stderr=stderr).print(Text.assemble(*parts), soft_wrap=True)


def _styled(text: str, style: str) -> str:
    code = _ANSI_CODES[style]
    return "\n".join(f"\x1b[{code}m{line}\x1b[0m" if code and line else line for line in text.split("\n"))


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
    try:
        answer = sys.stdin.readline(LONGEST_ANSWER) if sys.stdin else ""
    except UnicodeDecodeError:
        return False
    if not answer:
        print(file=sys.stderr)
        raise BadRequest("No answer came, so nothing was changed. Add --yes to confirm.")
    return answer.strip().lower() in ("y", "yes")
