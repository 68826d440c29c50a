"""The words that we read, in one table for each language. A language with no table is not understood.

`[words]` gives, for each `Role`, its words and phrases with commas between. The longest one that fits is taken.
`[grammar]` holds regular expressions over a sentence's roles, in which `ROLE` is one word and `{rule}` is another rule.
`[elisions]` holds regular expressions over text, with `{rule}` as above.
`[claims]` holds the same for an agent's closing message. claim_words.py says what each rule is for.
"""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from anchorwatch.model.languages.roles import Role

_RULE = re.compile(r"\{([a-z_]+)\}")
_ROLE = re.compile(r"\b[A-Z][A-Z_]+\b")
_NOTHING = "(?!)"
_PUNCTUATION = {Role.COMMA: ",，、()（）—–-\n", Role.COLON: ":：", Role.QUESTION: "?？", Role.AND: "&"}


@dataclass(frozen=True)
class Grammar:
    requests: tuple[re.Pattern[str], ...]
    """Whole clauses. The object is the group `things` or `command`; with neither, it is the topic."""
    topic: re.Pattern[str]
    """Calls `things` obsolete, at the end of what comes before "delete it"."""
    exception: re.Pattern[str]
    """Names what is spared. It is taken out before the rest is read."""
    doubt_before: re.Pattern[str]
    """Found before a clause in its sentence, it shows that the clause is no request."""
    doubt_after: re.Pattern[str]


@dataclass(frozen=True)
class Elisions:
    """What is written in place of content that was left out."""

    in_comment: re.Pattern[str]
    """Counts anywhere in a comment."""
    alone: re.Pattern[str]
    """Counts as a whole line or a whole comment, but for punctuation."""


class Language:
    """Each part is compiled when it is first used."""

    def __init__(self, table: Mapping[str, Any]) -> None:
        self._table = table
        self.phrases: Mapping[str, list[str]] = table["phrases"]
        self.script = re.compile(table["script"])
        self.place_comes_first: bool = table["place_comes_first"]
        self.claims: Mapping[str, Any] = table["claims"]

    @cached_property
    def words(self) -> Mapping[Role, tuple[str, ...]]:
        words = {role: tuple(marks) for role, marks in _PUNCTUATION.items()}
        for name, listed in self._table["words"].items():
            role = Role[name]
            words[role] = (*words.get(role, ()), *(each.strip() for each in listed.split(",")))
        return words

    @cached_property
    def grammar(self) -> Grammar:
        rules = self._table["grammar"]
        return Grammar(
            requests=tuple(self._compile(each) for each in rules["requests"]),
            topic=self._compile(rules["topic"]),
            exception=self._compile(rules["exception"]),
            doubt_before=self._compile(rules["doubt_before"]),
            doubt_after=self._compile(rules["doubt_after"]),
        )

    @cached_property
    def elisions(self) -> Elisions:
        rules = self._table["elisions"]
        in_comment, alone = (expand("|".join(rules[name]) or _NOTHING, rules) for name in ("in_comment", "alone"))
        return Elisions(re.compile(in_comment, re.IGNORECASE), re.compile(rf"[\W_]*(?:{alone})[\W_]*"))

    def _compile(self, rule: str) -> re.Pattern[str]:
        expanded = expand(rule, self._table["grammar"])
        return re.compile("".join(_ROLE.sub(lambda found: Role[found[0]].letter, expanded).split()))


@cache
def languages() -> tuple[Language, ...]:
    paths = sorted(Path(__file__).parent.glob("*.toml"))
    return tuple(Language(tomllib.loads(path.read_text(encoding="utf-8"))) for path in paths)


def expand(pattern: str, rules: Mapping[str, str]) -> str:
    return _RULE.sub(lambda found: f"(?:{expand(rules[found[1]], rules)})", pattern)
