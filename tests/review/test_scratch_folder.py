"""The folder in which checks and hooks run. Other runs on the machine make and clear theirs beside it."""

import shutil
import tempfile

import pytest

from anchorwatch.workspace.scratch import folder as scratch


@pytest.fixture(autouse=True)
def place(tmp_path, monkeypatch):
    (place := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(place))
    return place


def as_it_is_cleared(monkeypatch, interfere):
    real = scratch.end_marked

    def end_marked(*mark):
        monkeypatch.setattr(scratch, "end_marked", real)
        interfere()
        real(*mark)

    monkeypatch.setattr(scratch, "end_marked", end_marked)


def test_one_that_is_being_cleared_is_not_taken_for_abandoned(workspace, place, monkeypatch):
    found = []

    def another_run():
        with scratch.scratch_folder(workspace):
            found.append(ours.exists())

    with scratch.scratch_folder(workspace) as ours:
        as_it_is_cleared(monkeypatch, another_run)
    assert found == [True] and not list(place.iterdir())


def test_one_that_vanishes_as_it_is_cleared_is_no_failure(workspace, place, monkeypatch):
    with scratch.scratch_folder(workspace) as ours:
        as_it_is_cleared(monkeypatch, lambda: shutil.rmtree(ours))
    assert not list(place.iterdir())
