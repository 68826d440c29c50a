"""Which test and which expectation became which, however they were renamed, moved or laid out."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import TypeVar

from anchorwatch.ledger.weakening.test_expectations import Expectation
from anchorwatch.ledger.weakening.test_files import Suite, Test

T = TypeVar("T")
_MOST_COMPARISONS = 10_000


@dataclass
class Differences:
    """What became of one test's expectations."""

    changed: list[tuple[Expectation, Expectation]] = field(default_factory=list)
    removed: list[Expectation] = field(default_factory=list)
    moved: list[Expectation] = field(default_factory=list)
    """Now in another test, a helper or a table."""


def match_tests(old: Sequence[Test], new: Sequence[Test]) -> dict[Test, Test]:
    """Each old test's successor, if it has one."""
    left, unclaimed = list(old), list(new)
    keys: list[Callable[[Test], Hashable]] = [
        lambda test: (test.path, test.group, test.name, test.body),
        lambda test: (test.name, test.body),
        lambda test: (test.path, test.group, test.name),
        lambda test: test.body,
        lambda test: (test.path, test.name),
        lambda test: test.name,
        lambda test: tuple(each.meaning for each in test.expectations if each.values) or id(test),
        lambda test: tuple((each.names, each.inputs) for each in test.expectations if each.inputs) or id(test),
    ]
    matched = {before: after for key in keys for before, after in _take_pairs(left, unclaimed, key)}
    for before in left if len(left) * len(unclaimed) <= _MOST_COMPARISONS else ():
        if after := next((each for each in unclaimed if _is_reworded(before, each)), None):
            matched[before] = after
            unclaimed.remove(after)
    return matched


def compare_expectations(
    old: Sequence[Test], new: Sequence[Suite], successors: dict[Test, Test]
) -> dict[Test, Differences]:
    gone = {test: list(test.expectations) for test in old}
    added = {test: list(test.expectations) for suite in new for test in (suite.rest, *suite.tests)}
    for before, after in successors.items():
        _take_pairs(gone[before], added[after], lambda each: (each.meaning, each.names))
        _take_pairs(gone[before], added[after], lambda each: each.meaning)
    arrivals = [each for expectations in added.values() for each in expectations]
    in_tests = [each for test, expectations in added.items() if test.name for each in expectations]
    literals = {literal for suite in new for literal in suite.literals}
    found = {}
    for test, left in gone.items():
        differences = found[test] = Differences()
        candidates = added[successors[test]] if test in successors else []
        # A whole test that became a helper no longer runs.
        homes = (arrivals if test in successors else in_tests) if left else []
        meanings = {each.meaning for each in homes}
        differences.moved = [each for each in left if each.meaning in meanings or _changed_kind(each, arrivals)]
        left = [each for each in left if each not in differences.moved]
        pairs = _take_pairs(left, candidates, lambda each: each.inputs or id(each))
        _take_pairs(left, candidates, lambda each: (each.values, each.is_negated))  # Only its inputs changed.
        pairs += _take_pairs(left, candidates, lambda each: (each.kind, each.names))
        pairs += _take_pairs(left, candidates, lambda each: each.kind)
        differences.changed = [(was, now) for was, now in pairs if _expects_otherwise(was, now, literals)]
        differences.removed = left
    return found


def _take_pairs(old: list[T], new: list[T], key: Callable[[T], Hashable]) -> list[tuple[T, T]]:
    """Pair off those with equal keys, in order, and take them out of both lists."""
    waiting: dict[Hashable, list[T]] = {}
    for each in reversed(new):
        waiting.setdefault(key(each), []).append(each)
    pairs = [(each, others.pop()) for each in old if (others := waiting.get(key(each)))]
    taken = {id(each) for pair in pairs for each in pair}
    old[:] = [each for each in old if id(each) not in taken]
    new[:] = [each for each in new if id(each) not in taken]
    return pairs


def _is_reworded(before: Test, after: Test) -> bool:
    """Whether it still expects all that it did, in much the same words."""
    kept = Counter(each.meaning for each in before.expectations) <= Counter(each.meaning for each in after.expectations)
    return kept and SequenceMatcher(None, before.body, after.body, autojunk=False).quick_ratio() > 0.7


def _changed_kind(old: Expectation, arrivals: Sequence[Expectation]) -> bool:
    """Whether an assertion became a row of a table or a variable, or the other way round."""
    wanted = Counter((*old.values, *old.inputs))
    others = (each for each in arrivals[:_MOST_COMPARISONS] if each.kind != old.kind and each.values)
    return bool(old.values) and any(wanted <= Counter((*each.values, *each.inputs)) for each in others)


def _expects_otherwise(old: Expectation, new: Expectation, literals_elsewhere: set[str]) -> bool:
    if not old.values:
        return (
            old.is_negated != new.is_negated and not new.values and (old.names, old.inputs) == (new.names, new.inputs)
        )
    if old.is_negated != new.is_negated:
        return True
    was_given_a_name = not new.values and literals_elsewhere.issuperset(old.values)
    return old.values != new.values and not was_given_a_name
