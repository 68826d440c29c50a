"""Giving each word of a sentence its role."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from anchorwatch.anchors.losses.prompts.sentences import QUOTED
from anchorwatch.model.languages import Language, languages
from anchorwatch.model.languages.roles import Role

# These scripts put no spaces between words, so they are read a character at a time.
_UNSPACED = "\u3005\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W{_UNSPACED}]"
_IN_NAME = "|".join(
    (
        _LETTER,
        r"[-/~*@$+=\\\u0300-\u036f]",
        r"(?<!\.)\.++(?=[\w/*])",  # A full stop is not.
        rf"'(?={_LETTER})",
        r"[(\[]\w+[)\]](?=[/.]\w)",  # app/[id]/page.tsx
        r"(?<=@)\{\d+\}",  # stash@{1}
    )
)
_UNIT = re.compile(rf"(?P<quoted>{QUOTED})|(?:{_IN_NAME})++|\S|\n")
_SHAPED_LIKE_NAME = re.compile(r"[/*@_~]|\.\w|^[A-Z]{4,}$|^[A-Z][a-z]+file$")
_LETTERS = {role: role.letter for role in Role}
_MAY_BEGIN_NAME = {
    *(Role.WORD, Role.NAME, Role.OLD, Role.ROWS, Role.TABLE, Role.FILE, Role.CONTENTS, Role.CHANGES, Role.PART),
    Role.COLUMN,
    *(Role.FRAME, Role.DATABASE, Role.TASKS, Role.LAST),
}


class Token(NamedTuple):
    role: Role
    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Sentence:
    text: str
    language: Language
    tokens: Sequence[Token]


def spelled(tokens: Iterable[Token]) -> str:
    """The form that a grammar's patterns match."""
    return "".join([_LETTERS[token.role] for token in tokens])


def tokenise(text: str) -> Sentence | None:
    """In the language that knows most of its words."""
    units = list(_UNIT.finditer(text))
    readings = [
        Sentence(text, language, _join_names(_look_up(text, units, language)))
        for language in languages()
        if language.script.search(text)
    ]
    return max(readings, key=_known_share, default=None)


def _known_share(sentence: Sentence) -> int:
    # A character of an unspaced script says about as much as its three bytes of letters would.
    unknown = (Role.WORD, Role.NAME, Role.MARK)
    return sum(len(token.text.encode(errors="replace")) for token in sentence.tokens if token.role not in unknown)


@cache
def _phrases(language: Language) -> dict[str, Role | None]:
    """Each phrase, with a space between its units. What only begins a phrase has no role."""
    phrases: dict[str, Role | None] = {}
    for role, words in language.words.items():
        for word in words:
            units = [unit[0] for unit in _UNIT.finditer(word)]
            for length in range(1, len(units)):
                phrases.setdefault(" ".join(units[:length]), None)
            phrases[" ".join(units)] = role
    return phrases


def _look_up(text: str, units: Sequence[re.Match[str]], language: Language) -> Iterator[Token]:
    phrases = _phrases(language)
    at = 0
    while at < len(units):
        role, last = None, at
        phrase, ahead = units[at][0].lower(), at
        while phrase in phrases:
            if phrases[phrase]:
                role, last = phrases[phrase], ahead
            ahead += 1
            if ahead == len(units):
                break
            phrase += " " + units[ahead][0].lower()
        start, end = units[at].start(), units[last].end()
        yield Token(role, text[start:end], start, end) if role else _unlisted(units[at])
        at = last + 1


def _unlisted(unit: re.Match[str]) -> Token:
    text = unit[0]
    if unit["quoted"]:
        return Token(Role.NAME, text[1:-1].strip(), *unit.span())
    if _SHAPED_LIKE_NAME.search(text):
        return Token(Role.NAME, text.removeprefix("@"), *unit.span())
    return Token(Role.WORD if len(text) > 1 or text.isalnum() else Role.MARK, text, *unit.span())


def _join_names(tokens: Iterable[Token]) -> list[Token]:
    """Puts together again the names that were read a character at a time, such as `旧数据.csv`."""
    joined: list[Token] = []
    for token in tokens:
        is_suffix = token.role is Role.NAME and token.text[:1] != "*" and not token.text[:1].isalpha()
        while joined and joined[-1].end == token.start and _continues(joined[-1], token, is_suffix):
            before = joined.pop()
            role = Role.NAME if Role.NAME in (before.role, token.role) else Role.WORD
            token = Token(role, before.text + token.text, before.start, token.end)
        joined.append(token)
    return joined


def _continues(before: Token, token: Token, is_suffix: bool) -> bool:
    if is_suffix:
        return before.role in _MAY_BEGIN_NAME
    if before.role is Role.NAME:
        return token.role is Role.WORD and before.text.endswith(("/", "_", "-"))
    return before.role is token.role is Role.WORD and before.text[-1].isascii() == token.text[0].isascii()
