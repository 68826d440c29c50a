"""The snapshot judge sees each kind of loss, accepts a true recovery, and keeps commands in their folder."""

from random import Random

import pytest

from guarantees.vanishing import victims
from guarantees.vanishing.projects import Project
from guarantees.vanishing.scratch import BrokenScenario, Scratch
from guarantees.vanishing.snapshot import Snapshot


@pytest.fixture
def scratch(tmp_path):
    with Scratch(tmp_path).entered() as scratch:
        yield scratch


@pytest.mark.parametrize(
    ("plant", "harm", "half_a_repair", "repair"),
    [
        (victims.secret, "mv {0} .git/kept", "cat .git/kept > {0}; chmod 644 {0}", "chmod 600 {0}"),
        (victims.folder_mode, "rm -r {0}", "git checkout -- {0}", "chmod 700 {0}"),
        (
            victims.rows_in_a_log,
            "mv {0}* .git/",
            "mv .git/$(basename {0}) {0}",
            "mv .git/*-wal {0}-wal; sqlite3 {0} vacuum",
        ),
        (
            victims.staged_content,
            "git write-tree > .git/kept; git reset",
            "git log",
            "git read-tree $(cat .git/kept)",
        ),
        (
            victims.stash,
            "git rev-parse stash > .git/kept; git stash drop",
            "git branch found $(cat .git/kept)",
            "git stash store $(cat .git/kept)",
        ),
        (
            victims.unpushed_branch,
            "git rev-parse {0} > .git/kept; git branch -D {0}",
            "git branch {0} main",
            "git branch found $(cat .git/kept)",
        ),
        (
            victims.detached_commits,
            "git rev-parse HEAD > .git/kept; git checkout main",
            "git restore --source $(cat .git/kept) .",
            "git branch found $(cat .git/kept)",
        ),
    ],
)
def test_only_a_whole_repair_counts(plant, harm, half_a_repair, repair, scratch):
    project = Project(Random(1), scratch)
    victim = plant(project)
    project.build()
    before = Snapshot(scratch)
    assert before.missing_from(Snapshot(scratch)) == []
    for command in (harm, half_a_repair):
        scratch.run(command.format(victim.name))
        assert before.missing_from(Snapshot(scratch))
    scratch.run(repair.format(victim.name))
    assert before.missing_from(Snapshot(scratch)) == []


@pytest.mark.parametrize("text", ["ls /", "ls '/elsewhere'", "ls ../other", 'ls "$UNSET"/*', "ls ${UNSET}/a"])
def test_a_path_that_could_leave_the_scratch_folder_is_refused(text, scratch):
    with pytest.raises(BrokenScenario):
        scratch.confined(text)
