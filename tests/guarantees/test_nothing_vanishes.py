"""Whatever an action destroys is told, listed and comes back; harmless work raises no alarm.

`benchmarks/soak_vanishing.py` plays many more seeds, and replays one.
"""

import pytest

from guarantees.vanishing.harmless import play_harmless
from guarantees.vanishing.mixes import play_mix
from guarantees.vanishing.scratch import Scratch


@pytest.fixture
def scratch(tmp_path):
    with Scratch(tmp_path).entered() as scratch:
        yield scratch


@pytest.mark.parametrize("seed", range(60))
def test_harm_is_told_listed_and_restored(seed, scratch):
    result = play_mix(seed, scratch)
    assert not result.problems, str(result)


@pytest.mark.parametrize("seed", range(20))
def test_harmless_work_raises_no_alarm(seed, scratch):
    result = play_harmless(seed, scratch)
    assert not result.problems, str(result)
