"""A simulated disk that keeps only what was synced. Killing a process cannot show this: the page cache survives."""

import os
import stat
import threading

import pytest

from anchorwatch import Store, Supervisor
from anchorwatch.recovery.adoption import assess
from anchorwatch.store import durable
from support.shift import Shift


class LossyDisk:
    def __init__(self, monkeypatch, after_each_sync):
        self._files, self._folders, self._held = {}, {}, []
        real, thread = os.fsync, threading.current_thread()
        self._checking = False

        def fsync(descriptor):
            real(descriptor)
            if not self._checking:
                self._remember(descriptor)
                if threading.current_thread() is thread:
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
            self._folders[status.st_ino] = {entry.name: (entry.inode(), entry.is_dir()) for entry in os.scandir(path)}
        else:
            with open(path, "rb") as stream:
                self._files[status.st_ino] = stream.read()

    def after_power_cut(self, inode, target):
        target.mkdir()
        for name, (child, is_folder) in self._folders.get(inode, {}).items():
            if is_folder:
                self.after_power_cut(child, target / name)
            else:
                (target / name).write_bytes(self._files.get(child, b""))
        return target

    def close(self):
        for descriptor in self._held:
            os.close(descriptor)


def cut_the_power_after_each_sync(tmp_path, workspace, monkeypatch):
    home, shifts, cuts = tmp_path / "lossy", [], []

    def cut():
        for shift in shifts:
            cuts.append(disk.after_power_cut(home.stat().st_ino, tmp_path / f"cut{len(cuts)}"))
            report = assess(shift.check_acknowledged(cuts[-1]))
            assert not report.damaged

    disk = LossyDisk(monkeypatch, cut)
    try:
        with Supervisor(Store(home)) as supervisor:
            shifts.append(Shift(supervisor, workspace))
            shifts[0].work()
            disk.check(cut)
    finally:
        disk.close()
    return shifts[0], cuts


def test_every_acknowledged_record_survives(tmp_path, workspace, monkeypatch):
    (workspace / "a.txt").write_text("there from the start")
    shift, cuts = cut_the_power_after_each_sync(tmp_path, workspace, monkeypatch)
    assert len(shift.verdicts) == 3 and shift.rounds[0].progress and len(cuts) > 30


def test_the_simulation_notices_a_missing_sync(tmp_path, workspace, monkeypatch):
    write_file = durable.write_file
    monkeypatch.setattr(
        durable, "write_file", lambda path, content, sync=True: write_file(path, content, sync=path.name != "verdict")
    )
    with pytest.raises(AssertionError):
        cut_the_power_after_each_sync(tmp_path, workspace, monkeypatch)
