"""No command of ours removes anyone's only copy, in any order, or when it is killed.

`benchmarks/soak_destroying.py` plays many more seeds, and replays one.
"""

import shutil
from collections import Counter

import pytest

from guarantees.destroying import play as playing
from guarantees.destroying.judge import Harm
from guarantees.destroying.play import Play, play
from guarantees.vanishing.scratch import Scratch


@pytest.fixture
def scratch(tmp_path):
    with Scratch(tmp_path).entered() as scratch:
        yield scratch


@pytest.mark.parametrize("seed", [0, 2, 3])
def test_every_only_copy_stays(seed, scratch):
    counts = play(seed, scratch, steps=30)
    assert Counter(["restored at the end", "kills"]) <= counts, "this seed shows nothing"


@pytest.mark.parametrize(
    ("harm", "verdict"),
    [
        ("rm notes.md", "changed files"),
        ("git stash drop -q", "changed the stash"),
        ("git update-index --force-remove src/one.py", "changed the index"),
        ("git update-ref -d refs/heads/main", "changed refs"),
        ("git merge --quit", "changed git's state"),
        ('find .git/objects -type f -name "*$(git rev-parse HEAD:.gitignore | cut -c3-)" -delete', "fsck fails"),
    ],
)
def test_the_judge_sees_a_command_that_does_harm(scratch, monkeypatch, harm, verdict):
    with Play(0, scratch) as game:
        game.person.merge()
        monkeypatch.setattr(playing, "cli", lambda *_: (scratch.run(harm).returncode, "", ""))
        with pytest.raises(Harm, match=verdict):
            game.judged("gc")


def test_the_judge_sees_a_loss_that_cannot_be_restored(scratch):
    with Play(0, scratch) as game:
        game.agent_runs(game.live[0], "rm notes.md")
        game.judged("gc")
        shutil.rmtree(scratch.store / "shared" / "contents")
        with pytest.raises(Harm, match=r"notes\.md, lost by #1 .* cannot be restored"):
            game.bring_everything_back()
