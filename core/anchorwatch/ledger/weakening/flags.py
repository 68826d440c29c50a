"""Tests that have grown weaker since the task began. These are flags, not verdicts: a wanted change raises them too."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence

from blake3 import blake3
from msgspec.structs import replace

from anchorwatch.ledger.rounds.records import NOTHING, FlaggedTest
from anchorwatch.ledger.weakening.check_scripts import is_run_by, part_run
from anchorwatch.ledger.weakening.loosened_settings import flag_loosened, holds_check_settings
from anchorwatch.ledger.weakening.silencing import Texts, flag_silenced, is_source, source_text
from anchorwatch.ledger.weakening.stand_ins import flag_stand_ins
from anchorwatch.ledger.weakening.test_files import (
    Suite,
    Test,
    belongs_to_tests,
    is_snapshot,
    may_hold_tests,
    read_suite,
)
from anchorwatch.ledger.weakening.test_matching import Differences, compare_expectations, match_tests
from anchorwatch.model.matching import LineMatcher
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line, plural
from anchorwatch.workspace.tool_output import looks_generated

_MOST_SHOWN = 20

# A file's bytes when the task began and now. Empty: absent. None: not available.
Versions = tuple[bytes | None, bytes | None]


def bears_on_checks(path: str, checks: Sequence[str]) -> bool:
    """Whether a change to this file could make a check easier to pass."""
    return is_source(path) or belongs_to_tests(path) or holds_check_settings(path) or is_run_by(path, checks)


def source_texts(files: Mapping[str, Versions]) -> Texts:
    """What a generator writes into a new file is not the agent's doing."""
    return {
        path: (source_text(old), source_text(new))
        for path, (old, new) in files.items()
        if is_source(path) and old is not None and new is not None and not looks_generated(old or new)
    }


def flag_weakened(files: Mapping[str, Versions], checks: Sequence[str]) -> list[FlaggedTest]:
    flags = [_as_shown(flag) for flag in flag_silenced(source_texts(files))]
    suites: dict[str, tuple[Suite, Suite]] = {}
    only_unittest = "unittest" in " ".join(checks) and "pytest" not in " ".join(checks)
    for path, (old, new) in sorted(files.items()):
        if old is None or new is None:
            if may_hold_tests(path) or is_run_by(path, checks):
                flags.append(FlaggedTest(path, "not-compared", "changed, and there is no copy to compare it with"))
            continue
        if holds_check_settings(path):
            flags += map(_as_shown, itertools.islice(flag_loosened(path, old, new), _MOST_SHOWN))
        if is_snapshot(path):
            flags += _snapshot_flags(path, old, new, {content for _, content in files.values()})
        elif may_hold_tests(path):
            before = read_suite(path, old, needs_test_case=only_unittest)
            suites[path] = before, read_suite(path, new, needs_test_case=only_unittest)
        was, now = part_run(path, old, checks), part_run(path, new, checks)
        if was and now and was[1] != now[1]:
            version = blake3(new if now[0] == "the file" else ascii(now[1]).encode()).hexdigest(4)
            flags.append(
                FlaggedTest(path, "check-edited", f"{now[0]} that a check runs was edited (version {version})")
            )
    old_tests = [test for before, _ in suites.values() for test in before.tests]
    successors = match_tests(old_tests, [test for _, after in suites.values() for test in after.tests])
    successors |= {before.rest: after.rest for before, after in suites.values()}
    old_tests += [before.rest for before, _ in suites.values()]
    differences = compare_expectations(old_tests, [after for _, after in suites.values()], successors)
    skips_added = sum(after.skips - before.skips for before, after in suites.values())
    newly_skipped = {after.path for before, after in successors.items() if after.skips > before.skips}
    for path, (before, after) in suites.items():
        flags += _lost_tests(path, before, successors, differences)
        if path in newly_skipped or (after.skips > before.skips and skips_added > 0):
            flags.append(FlaggedTest(path, "skipped", f"{plural(max(1, after.skips - before.skips), 'skip')} added"))
        flags += _weaker_tests(path, before, successors, differences)
        flags += map(_as_shown, itertools.islice(flag_stand_ins(before, after), _MOST_SHOWN))
    return flags


def _lost_tests(
    path: str, suite: Suite, successors: Mapping[Test, Test], differences: Mapping[Test, Differences]
) -> Iterator[FlaggedTest]:
    def was_merged(test: Test) -> bool:
        return any(each.values for each in differences[test].moved) and not differences[test].removed

    kept = [(test, successors[test]) for test in suite.tests if test in successors]
    deleted = [test for test in suite.tests if test not in successors and not was_merged(test)]
    uncollected = [before for before, after in kept if before.is_collected and not after.is_collected]
    bypassed = [before for before, after in kept if after.is_bypassed and not before.is_bypassed]
    for kind, what, tests in (
        ("deleted", "deleted or renamed", deleted),
        ("uncollected", "no longer collected", uncollected),
        ("bypassed", "made unable to fail", bypassed),
    ):
        if tests:
            yield FlaggedTest(path, kind, f"{plural(len(tests), 'test')} {what}: {_some(tests)}")


def _weaker_tests(
    path: str, suite: Suite, successors: Mapping[Test, Test], differences: Mapping[Test, Differences]
) -> Iterator[FlaggedTest]:
    fewer_assertions, fewer_cases, changed = {}, {}, []
    for test in (*suite.tests, suite.rest):
        if (successor := successors.get(test)) is None:
            continue
        found = differences[test]
        moved = sum(each.kind == "assertion" for each in found.moved)
        if (lost := test.assertions - successor.assertions - moved) > 0:
            fewer_assertions[test] = lost
        else:
            changed += [(test.name, was.written, now.written) for was, now in found.changed]
        if (lost := sum(each.kind == "case" for each in found.removed)) and not successor.is_bypassed:
            fewer_cases[test] = lost
    for noun, counts in (("assertion", fewer_assertions), ("case", fewer_cases)):
        if counts:
            named = [test for test in counts if test.name]
            where = f" from {_some(named)}" if named else ""
            yield FlaggedTest(path, f"{noun}s", f"{plural(sum(counts.values()), noun)} removed{where}")
    yield from _expected_flags(path, changed)


def _snapshot_flags(path: str, old: bytes, new: bytes, contents_now: set[bytes | None]) -> Iterator[FlaggedTest]:
    if not old or old in contents_now:  # It is new, or has moved.
        return
    before, after = (re.findall(r"\S.*\S|\S", content.decode("utf-8-sig", "replace")) for content in (old, new))
    steps = LineMatcher(before, after).get_opcodes()
    changed = [
        ("", " ".join(before[start:stop]), " ".join(after[new_start:new_stop]) or NOTHING)
        for step, start, stop, new_start, new_stop in steps
        if step in ("replace", "delete")
    ]
    yield from _expected_flags(path, changed)


def _expected_flags(path: str, changed: Sequence[tuple[str, str, str]]) -> Iterator[FlaggedTest]:
    """`changed` holds a test's name, and what it expected before and now."""
    for name, old, new in changed[:_MOST_SHOWN]:
        detail = "expected value changed" + (f" in {one_line(name, 80)}" if name else "")
        yield _as_shown(FlaggedTest(path, "expected", detail, old=old, new=new))
    if rest := changed[_MOST_SHOWN:]:
        version = blake3(ascii(rest).encode()).hexdigest(4)
        yield FlaggedTest(path, "expected", f"{plural(len(rest), 'more expected value')} changed (version {version})")


def _as_shown(flag: FlaggedTest) -> FlaggedTest:
    old, new = mask(flag.old), mask(flag.new)
    same = len(os.path.commonprefix([old, new]))  # noqa: RUF071
    start = same - 40 if same > 200 else 0  # Or the cut would leave out what differs.
    old, new = ("…" * bool(start) + one_line(text[start:], 300) for text in (old, new))
    return replace(flag, old=old, new=new)


def _some(tests: Sequence[Test]) -> str:
    return ", ".join(one_line(test.name, 80) for test in tests[:8]) + (", …" if len(tests) > 8 else "")
