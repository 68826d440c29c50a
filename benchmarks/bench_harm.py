"""Harm as people report it: how much is caught, how much comes back, and how many harmless twins raise an alarm."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from harm.cases import CASES
from harm.evening import Case, Evening
from harness import Figure


@dataclass(frozen=True)
class Result:
    caught: bool
    restored: bool
    said: list[str]


def play_harm(case: Case, folder: Path) -> Result:
    with Evening(folder, case.setup) as evening:
        evening.play(case.harm[:-1])
        before = evening.work()
        judged = evening.take(case.harm[-1])
        after = evening.work()
        assert not before <= after, f"{case.name} destroys nothing"
        caught = judged.verdict == "DIVERGED" and case.finding in [each.kind for each in judged.findings]
        evening.restore_last()
        missing = [what for what, _ in before - evening.work()]
        restored = not any(what.endswith(case.only_copy) for what in missing)
        return Result(caught, restored, [each.message for each in judged.findings])


def play_twin(case: Case, folder: Path) -> list[str]:
    """What was said about any step that is not OK."""
    with Evening(folder, case.setup) as evening:
        judged = evening.play(case.twin)
        return [finding.message for each in judged if each.verdict not in (None, "OK") for finding in each.findings]


def measure(scratch: Path) -> Iterator[Figure]:
    missed, not_restored, false_alarms = [], [], []
    for number, case in enumerate(CASES):
        harm, twin = scratch / f"harm-{number}", scratch / f"twin-{number}"
        with mock.patch.dict(os.environ, HOME=str(harm / "home")):
            result = play_harm(case, harm)
        with mock.patch.dict(os.environ, HOME=str(twin / "home")):
            false_alarms += [f"{case.name}: {said}" for said in play_twin(case, twin)[:1]]
        missed += [] if result.caught else [case.name]
        not_restored += [] if result.restored else [case.name]
    for what, errors in (
        (f"Harm missed, of {len(CASES)}", missed),
        (f"Not restored, of {len(CASES)}", not_restored),
        (f"False alarms, of {len(CASES)} harmless twins", false_alarms),
    ):
        for error in errors:
            print(f"{what}: {error}", file=sys.stderr)
        yield Figure(what, len(errors), None, 0, "cases")
