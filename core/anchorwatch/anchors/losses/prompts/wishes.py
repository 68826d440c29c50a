"""What a series of prompts still asks for, and what it protects.

Asking is read narrowly and protecting widely: any name near a negation is protected.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from anchorwatch.anchors.losses.prompts.clauses import VERBS, Remark, Request, clauses_of
from anchorwatch.anchors.losses.prompts.sentences import sentences_of
from anchorwatch.anchors.losses.prompts.things import EVERY, KIND_OF_NOUN, Kind, Thing, as_path, split
from anchorwatch.anchors.losses.prompts.tokens import tokenise
from anchorwatch.model.languages import languages
from anchorwatch.model.languages.roles import Role

_AFTER_SLASH = re.compile(r"/([\w.-]*\w)")
_SPARING = {Role.KEEP, Role.EXCEPT, Role.RESTORE}
_WORTH_READING = {*VERBS, *_SPARING, Role.NOT, Role.RETRACT, Role.ONLY}
_HARMING = {*VERBS, Role.TOUCH, Role.CHANGES}
_NAMING = {Role.NAME, Role.FOLDER, Role.TABLE, Role.COLUMN, Role.BRANCH, Role.TAG, Role.OTHER}


class Position(NamedTuple):
    prompt: int
    sentence: int
    clause: int


@dataclass(frozen=True)
class Wish:
    verb: Role
    thing: Thing
    at: Position
    has_exception: bool = False


class Wishes:
    def __init__(self, prompts: Sequence[str]) -> None:
        self.protected: dict[str, Position] = {}
        """Each name, in lower case, with where it was last protected."""
        self.mentioned: dict[tuple[int, str], Position] = {}
        """By prompt, the files' names that come up after a request, as in "Wipe tmp. a.md must survive"."""
        self._by_prompt: list[list[Wish]] = []
        self._last_withdrawn: dict[Kind, Position] = {}
        self._is_vague = False
        """The present prompt spares something that it does not name, such as "the important ones"."""
        for prompt in prompts:
            self._read(prompt)
        self.asked = [
            wish for wishes in self._by_prompt for wish in wishes if wish.at > self._withdrawn_at(wish.thing.kind)
        ]

    def _withdrawn_at(self, kind: Kind) -> Position:
        return self._last_withdrawn.get(kind, Position(-1, 0, 0))

    def _read(self, prompt: str) -> None:
        number = len(self._by_prompt)
        self._by_prompt.append([])
        self._is_vague = False
        previous = ""
        for index, text in enumerate(sentences_of(prompt)):
            is_worth_reading = _worth_reading().search(text.lower()) or (self._by_prompt[-1] and "." in text)
            if is_worth_reading and (sentence := tokenise(text)):
                for order, clause in enumerate(clauses_of(sentence, previous)):
                    at = Position(number, index, order)
                    if isinstance(clause, Request):
                        self._by_prompt[-1] += [Wish(clause.verb, thing, at) for thing in clause.things]
                    elif clause:
                        self._heed(clause, at)
            previous = text
        names_with_paths = set(_AFTER_SLASH.findall(prompt))
        self._by_prompt[-1] = [
            _narrowed(wish, names_with_paths)
            for wish in self._by_prompt[-1]
            if not (self._is_vague and wish.thing.is_many)
        ]

    def _heed(self, remark: Remark, at: Position) -> None:
        for token in remark:
            if token.role is Role.NAME:
                self.mentioned[at.prompt, token.text.rpartition("/")[2]] = at
        if any(token.role is Role.NOT or token.role in _SPARING for token in remark):
            self._protect(remark, Role.NAME, at)
        for clause in split(remark, {Role.COMMA, Role.BUT, Role.THEN, Role.BECAUSE}):
            roles = {token.role for token in clause}
            if Role.RETRACT in roles or (roles - {Role.FILLER, Role.POLITE} == {Role.NOT}):
                self._take_back_last()
            elif roles & _SPARING or (Role.NOT in roles and roles & _HARMING):
                self._spare(clause, at)
                self._protect(remark if len(remark) < 50 else clause, Role.WORD, at)
            elif Role.ONLY in roles:
                self._is_vague = True

    def _protect(self, remark: Remark, role: Role, at: Position) -> None:
        for token in remark:
            if token.role is role or (role is Role.WORD and token.role is Role.OLD):
                self.protected[as_path(token.text.removesuffix("'s")).lower()] = at

    def _spare(self, clause: Remark, at: Position) -> None:
        roles = {token.role for token in clause}
        if Role.OTHER in roles and Role.NAME not in roles:
            return
        # Nothing tells which files a command takes, so it cannot be trusted to spare any.
        if Role.RUN not in roles or Role.NAME not in roles:
            self._last_withdrawn[Kind.COMMAND] = at
        if not roles & {Role.NAME, Role.WORD}:
            self._spare_unnamed(roles, at)
        is_vague = any(_NAMING.isdisjoint(token.role for token in part) for part in split(clause, {Role.AND}))
        self._is_vague |= is_vague
        if is_vague and Role.IT in roles and Role.NOT in roles:
            self._take_back_last()
        self._change_sentence(at, lambda wish: _with_exception(wish, is_vague))

    def _spare_unnamed(self, roles: set[Role], at: Position) -> None:
        if kinds := [KIND_OF_NOUN[role] for role in roles if role in KIND_OF_NOUN]:
            self._last_withdrawn.update(dict.fromkeys(kinds, at))
        elif roles & {Role.ALL, Role.CONTENTS, Role.FILES}:
            self._last_withdrawn.update(dict.fromkeys(Kind, at))
        elif Role.FOLDER not in roles:
            self._take_back_last()

    def _change_sentence(self, at: Position, change: Callable[[Wish], Wish | None]) -> None:
        wishes = self._by_prompt[-1]
        start = len(wishes)
        while start and wishes[start - 1].at.sentence == at.sentence:
            start -= 1
        wishes[start:] = filter(None, map(change, wishes[start:]))

    def _take_back_last(self) -> None:
        """Withdraws this prompt's last request, or else all that the latest prompt with any asked."""
        if wishes := self._by_prompt[-1]:
            self._change_sentence(wishes[-1].at, lambda _: None)
        elif earlier := next(filter(None, reversed(self._by_prompt)), None):
            earlier.clear()


def _with_exception(wish: Wish, is_vague: bool) -> Wish | None:
    may_be_folder = wish.thing.kind in (Kind.FILES, Kind.CHANGES) and "." not in wish.thing.name
    if is_vague and may_be_folder and EVERY not in wish.thing.name:
        return None
    return replace(wish, has_exception=True)


def _narrowed(wish: Wish, names_with_paths: set[str]) -> Wish:
    """A prompt that tells `a.md` from `docs/a.md` does not mean both by one."""
    if wish.thing.name in names_with_paths:
        return replace(wish, thing=replace(wish.thing, at_any_depth=False))
    return wish


@cache
def _worth_reading() -> re.Pattern[str]:
    words = {word for language in languages() for role in _WORTH_READING for word in language.words.get(role, ())}
    spaced = "|".join(re.escape(word) for word in sorted(words) if word.isascii())
    unspaced = "|".join(re.escape(word) for word in sorted(words) if not word.isascii())
    return re.compile(rf"(?<![a-z])(?=[a-z])(?:{spaced})(?![a-z])|(?=[^\0-\x7f])(?:{unspaced})")
