"""Finding the clauses of a sentence that ask for something to go. A clause counts only if all of it is understood."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from anchorwatch.anchors.losses.prompts.things import Thing, commands_in, things_in
from anchorwatch.anchors.losses.prompts.tokens import Sentence, Token, spelled, tokenise
from anchorwatch.model.languages.roles import Role

VERBS = {
    *(Role.DELETE, Role.DISCARD, Role.EMPTY, Role.REPLACE, Role.RESET, Role.RESTORE, Role.REVERT, Role.UNDO),
    *(Role.RUN, Role.CAN_GO, Role.DROP),
}
_MOST_WORDS = 200  # Bounds the work of a grammar's patterns. A longer sentence can still forbid.


@dataclass(frozen=True)
class Request:
    verb: Role
    things: tuple[Thing, ...]


Remark = Sequence[Token]
"""A stretch of a sentence that asks for nothing."""


def clauses_of(sentence: Sentence, previous: str) -> Iterator[Request | Remark]:
    """In order, with exceptions last. `previous` is the sentence before, which may say what "it" is."""
    if len(sentence.tokens) > _MOST_WORDS or not any(token.role in VERBS for token in sentence.tokens):
        yield sentence.tokens
        return
    tokens, exceptions = _without_exceptions(sentence)
    sentence = Sentence(sentence.text, sentence.language, tokens)
    read_to = 0
    for found in _matches(sentence):
        if found.start() >= read_to and (request := _request(sentence, found, previous)):
            yield tokens[read_to : found.start()]
            yield request
            read_to = found.end()
    yield tokens[read_to:]
    yield from exceptions


def _without_exceptions(sentence: Sentence) -> tuple[list[Token], list[Remark]]:
    tokens = list(sentence.tokens)
    exceptions: list[Remark] = []
    for found in reversed(list(sentence.language.grammar.exception.finditer(spelled(tokens)))):
        spared = tokens[found.start() : found.end()]
        exceptions.append([Token(Role.EXCEPT, "", 0, 0), *(each for each in spared if each.role is Role.NAME)])
        del tokens[found.start() : found.end()]
    return tokens, exceptions


def _matches(sentence: Sentence) -> Iterator[re.Match[str]]:
    grammar, roles = sentence.language.grammar, spelled(sentence.tokens)
    is_question = Role.QUESTION.letter in roles
    matches = [found for pattern in grammar.requests for found in pattern.finditer(roles)]
    for found in sorted(matches, key=lambda each: each.start()):
        if is_question and Role.POLITE.letter not in roles[: found.end()]:
            continue
        if not grammar.doubt_before.search(roles[: found.start()]) and not grammar.doubt_after.search(
            roles[found.end() :]
        ):
            yield found


def _request(sentence: Sentence, found: re.Match[str], previous: str) -> Request | None:
    if "command" in found.re.groupindex:
        return Request(Role.RUN, tuple(_commands(sentence, _group(sentence, found, "command"))))
    verb = next(token.role for token in sentence.tokens[found.start() :] if token.role in VERBS)
    if "things" in found.re.groupindex:
        things = _things(sentence, found)
    elif found.start():
        things = _topic(Sentence(sentence.text, sentence.language, sentence.tokens[: found.start()]))
    else:
        things = _topic(tokenise(previous))
    return Request(verb, things) if things else None


def _commands(sentence: Sentence, tokens: Sequence[Token]) -> Iterator[Thing]:
    if tokens[0].end - tokens[0].start > len(tokens[0].text):  # It is in quotes.
        for token in tokens:
            if token.role is Role.NAME:
                yield from commands_in(token.text)
    else:
        yield from commands_in(sentence.text[tokens[0].start : tokens[-1].end])


def _topic(sentence: Sentence | None) -> tuple[Thing, ...]:
    if sentence is None or len(sentence.tokens) > _MOST_WORDS:
        return ()
    grammar, roles = sentence.language.grammar, spelled(sentence.tokens)
    found = grammar.topic.search(roles)
    return _things(sentence, found) if found and not grammar.doubt_before.search(roles[: found.start()]) else ()


def _things(sentence: Sentence, found: re.Match[str]) -> tuple[Thing, ...]:
    shared = {token.role for token in _group(sentence, found, "heading")} - {Role.THIS, Role.ALL, Role.OLD}
    if shared:
        shared.add(Role.FOLLOWING)
    if Role.ALL.letter in found.string[found.end("things") : found.end()]:
        shared.add(Role.ALL)
    tokens = _group(sentence, found, "things")
    return tuple(things_in(tokens, frozenset(shared), place_comes_first=sentence.language.place_comes_first))


def _group(sentence: Sentence, found: re.Match[str], name: str) -> Sequence[Token]:
    return sentence.tokens[found.start(name) : found.end(name)] if name in found.re.groupindex else ()
