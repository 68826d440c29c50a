"""Silence from a watcher is no evidence, however late its events are, and if they never come."""

import pytest
import watchfiles

from anchorwatch.workspace import tree
from anchorwatch.workspace.watching.portable import PortableWatcher
from support.late_events import late
from support.worker import told

UNNAMED = "printf '%s\\n' 'import os' \"{}\" > scripts/tidy.py; echo todo.txt > target"
DELETES = UNNAMED.format("os.remove(open('target').read().strip())")
EMPTIES = UNNAMED.format("open(open('target').read().strip(), 'w')")


@pytest.fixture(params=["walked", "watched"])
def through(request, monkeypatch):
    """Sets what stands for `watchfiles.watch`, in a tree that is small enough to walk and in one that is not."""
    monkeypatch.setattr("anchorwatch.workspace.observer.open_watcher", PortableWatcher)
    if request.param == "watched":
        monkeypatch.setattr(tree, "_MOST_WALKED", 0)
    return lambda watch: monkeypatch.setattr(watchfiles, "watch", watch)


@pytest.mark.parametrize("seconds", [0.05, 600])
@pytest.mark.parametrize("setup", [DELETES, EMPTIES], ids=["deletes", "empties"])
def test_a_loss_is_told_at_once(evening, through, seconds, setup):
    through(late(watchfiles.watch, seconds))
    night = evening(setup)
    before = night.work()
    assert told(night.take("true")) == "OK"
    judged = night.take("python scripts/tidy.py")
    assert judged.verdict == "DIVERGED" and [each.path for each in judged.findings if each.loss] == ["todo.txt"]
    night.restore_last()
    assert night.work() == before


def test_a_deletion_whose_event_is_dropped_is_told_at_once(evening, through):
    watch = watchfiles.watch

    def dropping(root, *paths, **options):
        for batch in watch(root, *paths, **options):
            yield {change for change in batch if not change[1].startswith(f"{root}/")}

    through(dropping)
    assert told(evening(DELETES).take("python scripts/tidy.py")) == "DIVERGED lost-work"


def test_a_correction_before_the_event_leaves_the_change_the_commands_own(evening, through, monkeypatch):
    through(late(watchfiles.watch, 0.2))
    night = evening(EMPTIES)
    observer, perform = night.supervisor.pipeline._observers._observers[str(night.project)], night.perform

    def perform_and_correct(step):
        outcome = perform(step)
        observer.correction.sweep()
        return outcome

    monkeypatch.setattr(night, "perform", perform_and_correct)
    assert night.take("python scripts/tidy.py; sleep 0.05").verdict == "DIVERGED"
