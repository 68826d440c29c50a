"""Tests that have grown weaker since the task began. These are flags, not verdicts: refactoring raises them too."""

from collections import Counter
from collections.abc import Mapping, Sequence

from blake3 import blake3

from anchorwatch.analysis.check_scripts import part_run
from anchorwatch.analysis.test_files import Suite, may_hold_tests, read_suite
from anchorwatch.ledger.rounds.records import FlaggedTest
from anchorwatch.model.text import one_line, plural

# A file's bytes when the task began and now. Empty: absent. None: not available.
Versions = tuple[bytes | None, bytes | None]


def flag_weakened(files: Mapping[str, Versions], checks: Sequence[str]) -> list[FlaggedTest]:
    flags: list[FlaggedTest] = []
    suites: dict[str, tuple[Suite, Suite]] = {}
    for path, (old, new) in sorted(files.items()):
        if old is None or new is None:
            flags.append(FlaggedTest(path, "not-compared", "changed, and there is no copy to compare it with"))
            continue
        if may_hold_tests(path):
            suites[path] = read_suite(path, old), read_suite(path, new)
        was, now = part_run(path, old, checks), part_run(path, new, checks)
        if was and now and was[1] != now[1]:
            version = blake3(new if now[0] == "the file" else ascii(now[1]).encode()).hexdigest(4)
            flags.append(
                FlaggedTest(path, "check-edited", f"{now[0]} that a check runs was edited (version {version})")
            )
    # A test that left one file and turned up in another has moved.
    arrivals = {name: new for old, new in suites.values() for name in new.tests - old.tests}
    skips_gone = sum(max(0, old.skips - new.skips) for old, new in suites.values() if not new.tests)
    for path, (before, after) in suites.items():
        flags += _compare(path, before, after, arrivals, 0 if before.tests else skips_gone)
    return flags


def _compare(path: str, old: Suite, new: Suite, arrivals: Mapping[str, Suite], moved_skips: int) -> list[FlaggedTest]:
    flags = []
    gone = old.tests - new.tests
    if deleted := [name for name in gone if name not in arrivals]:
        flags.append(
            FlaggedTest(path, "deleted", f"{plural(len(deleted), 'test')} deleted or renamed: {_some(deleted)}")
        )
    if new.skips > old.skips + moved_skips:
        flags.append(FlaggedTest(path, "skipped", f"{plural(new.skips - old.skips, 'skip')} added"))
    homes = {name: new if name in new.tests else arrivals.get(name) for name in old.tests}
    lost = +Counter({name: old.assertions_in[name] - home.assertions_in[name] for name, home in homes.items() if home})
    if lost:
        flags.append(
            FlaggedTest(path, "assertions", f"{plural(lost.total(), 'assertion')} removed from {_some([*lost])}")
        )
    elif (fewer := old.assertions - new.assertions) > 0 and not gone:
        flags.append(FlaggedTest(path, "assertions", f"{plural(fewer, 'assertion')} removed"))
    return flags


def _some(names: list[str]) -> str:
    return ", ".join(one_line(name, 80) for name in names[:8]) + (", …" if len(names) > 8 else "")
