"""What zsh makes of a word where bash would not. A pattern that is not understood in full reaches more, never less."""

import itertools
import posixpath
import re
from collections.abc import Callable, Iterator

from anchorwatch.shell.parsing.commands import Word
from anchorwatch.shell.parsing.syntax import Node

_QUALIFIERS = re.compile(r"\((?:#q)?([^|()]*)\)")
_ALTERNATIVES = re.compile(r"\(([^()]*\|[^()]*)\)")
_NUMBER_RANGE = re.compile(r"<\d*-\d*>")
_EXCLUSIONS = re.compile(r"(?<=.)~.*")
_NEGATION = re.compile(r"\^[^/]*")
_BARE_MODIFIERS = re.compile(r"(?::[htre])+")
_MODIFIERS: dict[str, Callable[[str], str]] = {
    "h": lambda path: posixpath.dirname(path) or ".",
    "t": posixpath.basename,
    "r": lambda path: posixpath.splitext(path)[0],
    "e": lambda path: posixpath.splitext(path)[1][1:],
}


def with_modifiers(parts: list[Node]) -> list[Node]:
    """The parts of a word, with `$f:t` as if it were `${f:t}`."""
    parts = list(parts)
    for at, (part, following) in enumerate(itertools.pairwise(parts)):
        if part.get("Short") and following["Type"] == "Lit" and (found := _BARE_MODIFIERS.match(following["Value"])):
            parts[at] = part | {"Modifiers": [{"Value": letter} for letter in found[0].split(":")[1:]]}
            parts[at + 1] = following | {"Value": following["Value"][found.end() :]}
    return parts


def modified(value: Word, modifiers: list[Node]) -> Word | None:
    """None if that cannot be told."""
    text = str(value)
    for modifier in modifiers:
        if modifier.get("Value") not in _MODIFIERS or not value.known or value.pattern:
            return None
        text = _MODIFIERS[modifier["Value"]](text)
    return Word(text, sources=value.sources)


def without_qualifiers(parts: list[Node]) -> tuple[list[Node], str]:
    """`*(.D)` as `*`, and those of the qualifiers that a `Word` has."""
    if len(parts) < 2 or parts[-1]["Type"] != "Lit" or not (found := _QUALIFIERS.fullmatch(parts[-1]["Value"])):
        return parts, ""
    kind = found[1].lstrip("ND")[:1] if "," not in found[1].partition("[")[0] else ""
    return parts[:-1], (kind if kind in (".", "/") else "") + "".join(letter for letter in "DN" if letter in found[1])


def as_wildcards(text: str, excludes: bool) -> Iterator[str]:
    """Unquoted text, in the wildcards that every shell has: once for each choice in `(a|b)`."""
    if choices := _ALTERNATIVES.search(text):
        for choice in choices[1].split("|"):
            yield from as_wildcards(text[: choices.start()] + choice + text[choices.end() :], excludes)
    else:
        text = _NUMBER_RANGE.sub("[0-9]*", text)
        yield _NEGATION.sub("*", _EXCLUSIONS.sub("", text)) if excludes else text
