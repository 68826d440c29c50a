"""Reading TOML so that a line which does not parse costs that line alone."""

import re
import tomllib
from typing import Any, NamedTuple

Names = tuple[str, ...]

# A heading, a setting, or a stray word. Other lines continue the value above them.
_ENTRY_START = re.compile(r"""^(?=[ \t]*(?:[\[\w-]|["'][^\n=]{0,500}["'][ \t]*[=.]))""", re.MULTILINE)
_NAME = re.compile(r""""([^"]*)"|'([^']*)'|["']([^\]]*)|([^\s.\[\]"']+)""")
_KEY = re.compile(r"""\s*((?:"[^"\n]*"|[^=:\s])*)\s*[=:]?""")
_MOST_PIECES_IN_A_VALUE = 100
_MOST_NAMES = 6


class Unparsed(NamedTuple):
    """Stands in place of a value."""

    text: str


class Entry(NamedTuple):
    names: Names
    value: Any


def read_entries(text: str) -> tuple[list[Entry], list[str]]:
    """Each value under its full name, and what is wrong with the syntax."""
    whole = _parsed(text)
    if isinstance(whole, dict):
        return _entries(whole, ()), []
    entries: dict[Names, Any] = {}
    errors: list[str] = []
    pieces = _ENTRY_START.split(text)
    heading: Names = ()
    start, line = 0, 1
    while start < len(pieces):
        end, parsed = _next_entry(pieces, start)
        piece = "".join(pieces[start:end])
        if isinstance(parsed, str):
            errors.append(f"line {line} is not valid TOML: {parsed.partition(' (at ')[0]}")
        if piece.lstrip().startswith("["):
            heading = _names_in(piece.partition("\n")[0].partition("#")[0])
        else:
            for names, value in _entries(parsed, heading) if isinstance(parsed, dict) else [_guess(piece, heading)]:
                if names in entries and entries[names] != value:
                    errors.append(f"line {line} is not valid TOML: {'.'.join(names)} is set twice")
                    value = Unparsed(f"{entries[names]!r} {value!r}")
                entries[names] = value
        start, line = end, line + piece.count("\n")
    return [Entry(*each) for each in entries.items()], errors or [f"it is not valid TOML: {whole}"]


def _parsed(text: str) -> dict[str, Any] | str:
    """The table, or the parser's complaint."""
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        return str(error)


def _next_entry(pieces: list[str], start: int) -> tuple[int, dict[str, Any] | str]:
    """Where it ends, and what it holds. A text of several lines may have been cut into several pieces."""
    for end in range(start + 1, min(start + _MOST_PIECES_IN_A_VALUE, len(pieces)) + 1):
        parsed = _parsed("".join(pieces[start:end]))
        if isinstance(parsed, dict):
            return end, parsed
        if "end of document" not in parsed:
            break
    return start + 1, _parsed(pieces[start])


def _entries(table: dict[str, Any], above: Names) -> list[Entry]:
    found = []
    for name, value in table.items():
        if isinstance(value, dict) and value and len(above) < _MOST_NAMES:
            found += _entries(value, (*above, name))
        else:
            found.append(Entry((*above, name), value))
    return found


def _guess(piece: str, heading: Names) -> Entry:
    key = _KEY.match(piece)
    assert key is not None
    return Entry((*heading, *(_names_in(key[1]) or ("",))), Unparsed(piece[key.end() :].strip()))


def _names_in(text: str) -> Names:
    """The parts of a dotted name, whether or not its quotes and brackets are closed."""
    return tuple("".join(groups) for groups in _NAME.findall(text))[:_MOST_NAMES]
