"""Verified means it passes: on a fresh checkout, with nothing of a rejected item or of the operator's."""

import pytest

from guarantees import verified_nights
from support.projects import editable_project


@pytest.mark.parametrize("seed", range(3))
def test_a_night_of_random_trouble_breaks_no_rule(tmp_path, seed):
    assert verified_nights.play(seed, tmp_path).broken == []


def test_the_judge_finds_each_fault(tmp_path):
    (workspace := tmp_path / "project").mkdir()
    project = editable_project(workspace)
    (workspace / project.source).write_text(project.broken)
    verified_nights.sh(f"echo {verified_nights.OPERATORS} > Item2.txt; git add .; git commit -qm Bad", workspace)
    assert len(verified_nights._judge(tmp_path, "main", project, [], ["Item2"])) == 3
