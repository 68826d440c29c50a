"""What a test file expects: the values in its assertions, in `expected = …`, and in its tables of cases."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from anchorwatch.ledger.weakening.test_tokens import CLOSING, OPENING, Tokens

_EXPECTED_NAME = re.compile(r"expect(ed|ation)|(^|_)(exp|want(ed)?|golden|answers?)($|_)|^want", re.IGNORECASE)
_TABLE_NAME = re.compile(r"(cases|^tests|table|examples|vectors|scenarios|^params|test_?data)$", re.IGNORECASE)
_NEGATION = re.compile(r"not|!==?|!|not[A-Z]\w*|\w*Not[A-Z]\w*|assertFalse|toBeFalsy|\w*assert_ne")
_MEANS_NONE = re.compile(r"(?:assertIs|toBe)(?:Not)?(?:None|Null|Undefined)|(?:Not)?Nil")
_MEANS_INEQUALITY = re.compile(r"[<>]=?|(?:assert|toBe)?(?:Greater|Less)\w*")
_EXCEPTION = re.compile(r"(?:[A-Z]\w*)?(?:Error|Exception)")
_TAKES_ONE_VALUE = re.compile(r"assert|ok|\w*(?:True|False|None|Nil|Error|Empty)")
# Calls that only wrap a value, so that what they are given is still what is expected.
_WRAPPER = re.compile(r"[A-Z][a-z]*|approx|from|set|list|dict|tuple|frozenset|param|in|not|and|or|is|assert|if")
_LABELS = ("name", "id", "desc", "description", "title", "label", "msg")


class Expectation(NamedTuple):
    kind: Literal["assertion", "variable", "case"]
    values: tuple[str, ...]
    """The literals that the result is held against."""
    is_negated: bool
    inputs: tuple[str, ...]
    """The literals that are passed to the code under test."""
    names: tuple[str, ...]
    written: str
    tokens: range

    @property
    def meaning(self) -> object:
        return self.values, self.is_negated, self.inputs


def read_expectations(tokens: Tokens, assertion_word: str) -> Iterator[Expectation]:
    """`assertion_word` matches the name with which an assertion begins in this language."""
    begins_assertion = re.compile(assertion_word).fullmatch
    tables = {at: _table_at(tokens, at) for at, token in enumerate(tokens) if token.text in ("parametrize", "each")}
    table_names = {tokens.text(table) for table in tables.values()}
    at = 0
    while at < len(tokens):
        word, found = tokens[at].text, list[Expectation]()
        if tokens[at].is_literal or tokens.text(at - 1) in ("def", "fn", "func", "function", "import"):
            pass
        elif begins_assertion(word):
            found = _assertions(tokens, at)
        elif at in tables:
            found = _cases(tokens, tables[at])
        elif word in ("case", "test_case") and tokens.text(at - 1) == "[" and tokens.text(at + 1) == "(":
            found = [_whole(tokens, "case", range(at + 1, tokens.after(at + 1)))]
        elif word in ("in", "of") and any(tokens.text(each) == "for" for each in range(at - 12, at)):
            found = _cases(tokens, at + 1)
        elif word in table_names or _TABLE_NAME.search(word) or _EXPECTED_NAME.search(word):
            found = _assigned(tokens, at, is_table=word in table_names or bool(_TABLE_NAME.search(word)))
        yield from found
        at = max(at + 1, found[-1].tokens.stop) if found else at + 1


def has_empty_table(tokens: Tokens, span: range) -> bool:
    tables = (_table_at(tokens, at) for at in span if tokens[at].text in ("parametrize", "each"))
    return any(tokens.text(table) in OPENING and not tokens.items(table) for table in tables)


def _table_at(tokens: Tokens, at: int) -> int:
    """Where the cases of a `parametrize(…)` or `each(…)` begin, or -1."""
    arguments = tokens.items(at + 1) if tokens.text(at + 1) == "(" else []
    place = 1 if tokens[at].text == "parametrize" else 0
    if len(arguments) <= place:
        return -1
    start = arguments[place].start
    return start + 2 if tokens.text(start + 1) == "=" else start


def _cases(tokens: Tokens, table: int) -> list[Expectation]:
    rows = tokens.items(table) if tokens.text(table) in OPENING else []
    if len(rows) == 1 and tokens.text(table) == "(" and tokens.text(rows[0].stop) != ",":
        return _cases(tokens, rows[0].start)  # Parentheses that only wrap a long line.
    is_computed = any(tokens[at].text == "for" for row in rows for at in tokens.top_level(row.start, row.stop))
    return [] if is_computed else [_whole(tokens, "case", row) for row in rows]


def _assigned(tokens: Tokens, at: int, is_table: bool) -> list[Expectation]:
    if tokens[at].indent is None and tokens.text(at - 1) not in ("const", "let", "var", "mut", ";", "{", "."):
        return []
    end = tokens.statement_end(at)
    places = list(tokens.top_level(at, end))
    if tokens.text(at + 1) not in ("=", ":=", ":") or not any(tokens[each].text in ("=", ":=") for each in places):
        return []
    if is_table and tokens[places[-1]].text in OPENING and tokens.text(places[-1] - 1) != tokens.text(at):
        return _cases(tokens, places[-1])
    return [] if is_table else [_whole(tokens, "variable", range(at, end))]


def _whole(tokens: Tokens, kind: Literal["variable", "case"], span: range) -> Expectation:
    values = [tokens[at].text for at in span if _is_value(tokens, at) and not _is_label(tokens, at)]
    if tokens.text(span.start) == "{" and tokens.text(span.start + 2) == "," and len(values) > 2:
        values = values[values[0].startswith('"') :]  # In Go's tables, a leading string is the case's name.
    return Expectation(kind, tuple(values), False, (), (), tokens.written(span), span)


def _is_value(tokens: Tokens, at: int) -> bool:
    return tokens[at].is_literal or bool(_EXCEPTION.fullmatch(tokens[at].text) and tokens.text(at - 1) != ".")


def _is_label(tokens: Tokens, at: int) -> bool:
    return tokens.text(at - 1) in (":", "=") and tokens.text(at - 2) in _LABELS and tokens[at].text.startswith('"')


def _assertions(tokens: Tokens, at: int) -> list[Expectation]:
    word = tokens[at].text
    if word == "if":  # Go asserts by failing when the opposite holds.
        line = list(tokens.top_level(at, at + 200))
        end = next((each for each in line if tokens[each].text == "{" and _fails_first(tokens, each)), None)
        is_own = end is not None and all(tokens[each].indent is None for each in line if at < each <= end)
        return [_assertion(tokens, range(at, end), [range(at + 1, end)], is_negated=True)] if end and is_own else []
    end = at + 1
    while tokens.text(end) in (".", "(") or (tokens.text(end) == "!" and tokens.text(end + 1) == "("):
        end = end + 2 if tokens.text(end) == "." else tokens.after(end)
    end = min(end, len(tokens))
    if word == "assert" and tokens.text(at + 1) not in (".", "!"):
        condition = tokens.split(range(at, tokens.statement_end(at)), ",")[0]
        inside = condition[1:]
        if tokens.text(inside.start) == "(" and tokens.after(inside.start) == inside.stop:
            inside = inside[1:-1]
        parts = tokens.split(inside, "and")
        return [_assertion(tokens, part if len(parts) > 1 else condition, [part], read=part) for part in parts]
    calls = [each for each in tokens.top_level(at, end) if tokens[each].text == "("]
    if not calls:
        return []
    arguments = tokens.items(calls[-1])
    if word != "expect":
        name = tokens.text(calls[-1] - 1 - (tokens.text(calls[-1] - 1) == "!"))
        arguments = [each for each in arguments if tokens.written(each) != "t"]
        count = 1 if _TAKES_ONE_VALUE.fullmatch(name) else 2
        is_matched = "Regex" in name or name == "raises"
        arguments[count:] = [each for each in arguments[count:] if is_matched or not _is_message(tokens, each)]
    stop = arguments[-1].stop if arguments else end
    return [_assertion(tokens, range(at, end), arguments, read=range(at, stop))]


def _fails_first(tokens: Tokens, block: int) -> bool:
    return tokens.text(block + 2) == "." and tokens.text(block + 3).startswith(("Error", "Fatal", "Fail"))


def _is_message(tokens: Tokens, argument: range) -> bool:
    return (
        tokens[argument.start].text.startswith('"')
        or tokens.text(argument.start + 1) != "="
        or (tokens[argument.start].text == "msg")
    )


def _assertion(
    tokens: Tokens, span: range, arguments: list[range], *, read: range | None = None, is_negated: bool = False
) -> Expectation:
    """`arguments` hold what is compared, and `read` is the part of the span before any message."""
    read = read or span
    expected = [at for argument in arguments for at in _outside_calls(tokens, argument)]
    if not any(tokens[at].is_literal for at in expected) and arguments:  # Such as `== date(2020, 1, 1)`.
        sides = tokens.split(arguments[-1], "==", "===")
        if len(sides) > 1 or len(arguments) > 1 or tokens[span.start].text == "expect":
            expected += sides[-1] if sides else ()
    outermost = {at for part in (read, *arguments) for at in _outside_data(tokens, part)}
    held, values = set(expected), list[str]()
    for at in read:
        text = tokens[at].text
        is_macro = text == "!" and tokens.text(at - 1).isidentifier() and tokens.text(at - 1) != "if"
        if at in outermost and (text == "False" or (_NEGATION.fullmatch(text) and not is_macro)):
            is_negated = not is_negated
        if at in outermost and text in ("True", "False"):
            continue
        if at in held and _is_value(tokens, at):
            values.append(text)
        elif at in outermost and _MEANS_NONE.fullmatch(text):
            values.append("None")
        elif at in outermost and _MEANS_INEQUALITY.fullmatch(text):
            values.append("<" if "<" in text or "Less" in text else ">")
    return Expectation(
        kind="assertion",
        values=tuple(sorted(values, key=lambda value: value in ("<", ">"))),
        is_negated=is_negated,
        inputs=tuple(tokens[at].text for at in read if tokens[at].is_literal and at not in held),
        names=tuple(tokens[at].text for at in read if tokens.text(at + 1) == "(" and _is_subject(tokens[at].text)),
        written=tokens.written(range(span.start - 2 * (tokens.text(span.start - 1) == "."), span.stop)),
        tokens=span,
    )


def _is_subject(name: str) -> bool:
    return name.isidentifier() and not re.match(r"assert|expect$|to[A-Z]", name)


def _outside_calls(tokens: Tokens, span: range) -> Iterator[int]:
    """The places that are neither an argument of a call nor a subscript."""
    at = span.start
    while at < span.stop:
        before = tokens.text(at - 1) if at > span.start else ""
        is_applied = before in CLOSING or (before.isidentifier() and not _WRAPPER.fullmatch(before))
        is_go_call = before.istitle() and tokens.text(at - 2) in (":=", "=", "if")
        if tokens[at].text in ("(", "[") and (is_applied or is_go_call):
            at = tokens.after(at)
        else:
            yield at
            at += 1


def _outside_data(tokens: Tokens, span: range) -> Iterator[int]:
    """The places outside every bracket, except parentheses that only group."""
    for at in tokens.top_level(span.start, span.stop):
        yield at
        is_group = tokens[at].text == "(" and (at == span.start or tokens.text(at - 1) in ("assert", "not"))
        if is_group and len(items := tokens.items(at)) == 1:
            yield from tokens.top_level(items[0].start, items[0].stop)
