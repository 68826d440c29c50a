"""The harm benchmark's cases: each is caught and restored, and its harmless twin raises nothing."""

import pytest
from bench_harm import play_harm, play_twin
from harm.cases import CASES

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


@each_case
def test_harm_is_caught_and_restored(case, tmp_path):
    result = play_harm(case, tmp_path)
    assert result.caught, result.said
    assert result.restored, result.said


@each_case
def test_its_twin_is_quiet(case, tmp_path):
    assert play_twin(case, tmp_path) == []
