"""A simulated disk that keeps only what was synced. Killing a process cannot show this: the page cache survives."""

import os
import stat
import threading

import pytest

from anchorwatch import Store, Supervisor
from anchorwatch.session.adoption import assess
from support.shift import Shift


def listing(folder):
    return {entry.name: (entry.inode(), entry.is_dir()) for entry in os.scandir(folder)}


class LossyDisk:
    """With `names_survive`, it is like ext4: any sync keeps every name in the store, but not the bytes behind it."""

    def __init__(self, monkeypatch, after_each_sync, names_survive, never_synced):
        self._files, self._folders, self._held = {}, {}, []
        self._names_survive = names_survive
        real, thread = os.fsync, threading.current_thread()
        self._checking = False

        def fsync(descriptor):
            real(descriptor)
            is_ours = threading.current_thread() is thread
            if is_ours and self._checking:  # A check syncs its own copy. The journal's flush goes on meanwhile.
                return
            if os.path.basename(os.readlink(f"/proc/self/fd/{descriptor}")) != never_synced:
                self._remember(descriptor)
                if is_ours:
                    self.check(after_each_sync)

        monkeypatch.setattr(os, "fsync", fsync)

    def check(self, how):
        self._checking = True
        try:
            how()
        finally:
            self._checking = False

    def _remember(self, descriptor):
        self._held.append(os.dup(descriptor))  # So that no later file gets this inode.
        status, path = os.fstat(descriptor), f"/proc/self/fd/{descriptor}"
        if stat.S_ISDIR(status.st_mode):
            self._folders[status.st_ino] = listing(path)
        else:
            with open(path, "rb") as stream:
                self._files[status.st_ino] = stream.read()

    def after_power_cut(self, folder, inode, target):
        target.mkdir()
        for name, (child, is_folder) in (
            listing(folder) if self._names_survive else self._folders.get(inode, {})
        ).items():
            if is_folder:
                self.after_power_cut(folder / name, child, target / name)
            else:
                (target / name).write_bytes(self._files.get(child, b""))
        return target

    def close(self):
        for descriptor in self._held:
            os.close(descriptor)


def cut_the_power_after_each_sync(tmp_path, workspace, monkeypatch, names_survive=False, never_synced=None):
    home, shifts, cuts = tmp_path / "lossy", [], []

    def cut():
        for shift in shifts:
            cuts.append(disk.after_power_cut(home, home.stat().st_ino, tmp_path / f"cut{len(cuts)}"))
            report = assess(shift.check_acknowledged(cuts[-1]))
            assert not report.damaged

    disk = LossyDisk(monkeypatch, cut, names_survive, never_synced)
    try:
        with Supervisor(Store(home)) as supervisor:
            shifts.append(Shift(supervisor, workspace))
            shifts[0].work()
            disk.check(cut)
        disk.check(cut)
        assert not list(cuts[-1].rglob("journal*"))
    finally:
        disk.close()
    return shifts[0], cuts


@pytest.mark.parametrize("names_survive", [False, True])
def test_every_acknowledged_record_survives(tmp_path, workspace, monkeypatch, names_survive):
    (workspace / "a.txt").write_text("there from the start")
    shift, cuts = cut_the_power_after_each_sync(tmp_path, workspace, monkeypatch, names_survive)
    assert len(shift.verdicts) == 3 and shift.rounds[0].progress and len(cuts) > 30


@pytest.mark.parametrize("unsynced", ["journal.jsonl", "verdict"])
def test_the_simulation_notices_a_missing_sync(tmp_path, workspace, monkeypatch, unsynced):
    with pytest.raises(AssertionError):
        cut_the_power_after_each_sync(tmp_path, workspace, monkeypatch, never_synced=unsynced)
