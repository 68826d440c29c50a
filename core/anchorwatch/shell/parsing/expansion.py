"""Turning a word of the syntax tree into the arguments that a program would get."""

import codecs
import glob
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from anchorwatch.shell.parsing import zsh
from anchorwatch.shell.parsing.commands import UNKNOWN, Command, Word
from anchorwatch.shell.parsing.dialects import BASH, Dialect
from anchorwatch.shell.parsing.syntax import Node

_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)
_ESCAPED_IN_QUOTES = re.compile(r'\\([$`"\\])')
_WILDCARD = re.compile(r"[*?]|\[.+\]")
_RECURSION = re.compile(r"(?<![^/])\*{2,3}/")
_ALTERATIONS = ("Length", "Excl", "Slice", "Repl", "Flags")
_MOST_CHOICES = 200
_MOST_LISTED = 2000
_LONGEST_VALUE = 100_000
_BREAK = Word(" ")
"""Where an unquoted variable's value splits a word. Recognised by identity."""


@dataclass(frozen=True)
class Expander:
    variables: Mapping[str, Word]
    substitute: Callable[[list[Node]], Word]
    """Reads the statements of a `$(…)`, and returns what is known of their output."""
    arguments: tuple[Word, ...] | None = None
    """What `"$@"` stands for, if that is known."""
    arrays: Mapping[str, tuple[Word, ...]] = field(default_factory=dict)
    dialect: Dialect = BASH

    def words(self, node: Node) -> list[Word]:
        if (listed := self._whole_list(node)) is not None:
            return list(listed[:_MOST_LISTED])
        parts, qualifiers = zsh.without_qualifiers(self._parts(node))
        choices = [self._choices(part, first=at == 0) for at, part in enumerate(parts)]
        words = []
        for chosen in itertools.islice(itertools.product(*choices), _MOST_CHOICES):
            pieces = itertools.chain.from_iterable(chosen)
            runs = itertools.groupby(pieces, lambda piece: piece is _BREAK)
            words += [_joined(list(run)) for is_break, run in runs if not is_break]
        qualifiers += "D" if self.dialect.finds_hidden else ""
        for word in words:
            word.pattern = word.pattern and _RECURSION.sub("**/" if self.dialect.recurses else "*/", word.pattern)
            word.qualifiers = qualifiers if self.dialect.is_zsh else f"{qualifiers}N"
        return words

    def text(self, node: Node | None) -> Word:
        """As one value, the way an assignment takes it."""
        parts = self._parts(node or {})
        pieces = [
            _joined(self._unquoted(part["Value"], first=at == 0)) if part["Type"] == "Lit" else self._quoted(part)
            for at, part in enumerate(parts)
        ]
        value = _joined(pieces)
        return Word(value, sources=value.sources)

    def _parts(self, node: Node) -> list[Node]:
        parts: list[Node] = node.get("Parts", [])
        return zsh.with_modifiers(parts) if self.dialect.is_zsh else parts

    def _whole_list(self, word: Node) -> tuple[Word, ...] | None:
        """What `"$@"` or `"${array[@]}"` stands for. None for any other word, or if it is not known."""
        match word.get("Parts"):
            case [{"Type": "DblQuoted"} as quoted]:
                return self._whole_list(quoted)
            case [{"Type": "ParamExp"} as part] if not part.keys().isdisjoint((*_ALTERATIONS, "Exp")):
                return None
            case [{"Type": "ParamExp", "Param": {"Value": name}, "Index": {"Parts": [{"Value": "@"}]}}]:
                return self.arrays.get(name)
            case [{"Type": "ParamExp", "Param": {"Value": "@"}}]:
                return self.arguments
            case [{"Type": "ParamExp", "Param": {"Value": name}} as part] if self.dialect.is_zsh:
                is_whole = part.keys().isdisjoint(("Index", "Modifiers")) and word.get("Type") != "DblQuoted"
                return self.arrays.get(name) if is_whole else None
        return None

    def _choices(self, part: Node, first: bool) -> list[list[Word]]:
        """The pieces of one part of a word, once for each choice in its braces."""
        if part["Type"] == "Lit":
            texts = _expand_braces(part["Value"])
            if self.dialect.is_zsh:
                texts = (each for text in texts for each in zsh.as_wildcards(text, self.dialect.excludes))
            return [self._unquoted(text, first) for text in itertools.islice(texts, _MOST_CHOICES)]
        value = self._quoted(part)
        if part["Type"] not in ("ParamExp", "CmdSubst") or value.pattern or not value.known:
            return [[value]]
        if self.dialect.is_zsh and part["Type"] == "ParamExp" and not part.get("Split") and value:
            return [[_as_pattern(value, value.sources) if part.get("GlobSubst") else value]]
        fields = [piece for text in value.split() for piece in (_BREAK, _as_pattern(text, value.sources))]
        return [fields[1:]]

    def _unquoted(self, text: str, first: bool) -> list[Word]:
        pieces = []
        if first and text.partition("/")[0] == "~":
            pieces, text = [self.variables.get("HOME", Word("~"))], text[1:]
        for at, piece in enumerate(_ESCAPED.split(text)):
            pieces.append(Word(piece) if at % 2 else _as_pattern(piece))
        return pieces

    def _quoted(self, part: Node) -> Word:
        value = part.get("Value", "")
        match part["Type"]:
            case "Lit":
                return Word(_ESCAPED_IN_QUOTES.sub(r"\1", value))
            case "SglQuoted" if part.get("Dollar"):
                return Word(codecs.escape_decode(value.encode(), "replace")[0].decode(errors="replace"))
            case "SglQuoted":
                return Word(value)
            case "DblQuoted":
                return _joined([self._quoted(each) for each in self._parts(part)])
            case "CmdSubst" | "ProcSubst":
                return self.substitute(part.get("Stmts", []))
            case "ParamExp":
                return self._variable(part)
        return Word(UNKNOWN)

    def _variable(self, part: Node) -> Word:
        name, operator = part.get("Param", {}).get("Value", ""), part.get("Exp", {}).get("Op")
        value = self.variables.get(name, Word(UNKNOWN))
        if "NestedParam" in part:
            value = self._quoted(part["NestedParam"])
        if name == "BASH_SOURCE" and operator is None:
            return value
        if "Index" in part:
            value = self._element(self.arrays.get(name, ()), part["Index"])
        if operator in (":-", ":=") and not self.variables.get(name) and "HOME" in self.variables:
            return self.text(part["Exp"].get("Word"))  # With the environment known, it is likely not set.
        keeps_value = operator is None or (operator in (":?", "?", ":-", "-", ":=") and value)
        is_altered = not part.keys().isdisjoint(_ALTERATIONS)
        if is_altered or not keeps_value or len(value) > _LONGEST_VALUE:
            return Word(UNKNOWN, sources=value.sources)
        if "Modifiers" in part:
            return zsh.modified(value, part["Modifiers"]) or Word(UNKNOWN)
        return value

    def _element(self, array: tuple[Word, ...], index: Node) -> Word:
        """bash counts from 0, and zsh from 1. A wildcard may stand for any number of elements."""
        from_the_end = index.get("Type") == "UnaryArithm" and index.get("Op") == "-"
        number = self.text(index["X"] if from_the_end else index)
        if re.fullmatch("[0-9]{1,4}", number) and all(word.known and not word.pattern for word in array):
            place = len(array) - int(number) if from_the_end else int(number) - self.dialect.is_zsh
            if 0 <= place < len(array):
                return array[place]
        return Word(UNKNOWN, sources=tuple(source for word in array for source in word.sources))


def _expand_braces(text: str) -> Iterator[str]:
    if braces := _BRACES.search(text):
        for choice in braces[1].split(","):
            yield from _expand_braces(text[: braces.start()] + choice + text[braces.end() :])
    else:
        yield text


def _as_pattern(text: str, sources: tuple[Command, ...] = ()) -> Word:
    return Word(text, text if _WILDCARD.search(text[:1024]) else None, sources)


def _joined(pieces: list[Word]) -> Word:
    pattern = None
    if any(piece.pattern for piece in pieces):
        pattern = "".join(piece.pattern or glob.escape(piece) for piece in pieces)
    sources: dict[Command, None] = {source: None for piece in pieces for source in piece.sources}
    return Word("".join(pieces), pattern, tuple(sources))
