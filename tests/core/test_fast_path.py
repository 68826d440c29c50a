"""The watcher, with its later correction, must report the same changes as a plain walk of the whole workspace."""

import mmap
import os
import random
import shutil
import subprocess
import threading
import time
from pathlib import Path

import pytest

from anchorwatch import Action
from anchorwatch.model.clock import CLOCK_TICK_NS, NEVER
from anchorwatch.store import durable
from anchorwatch.store.contents import content_hash
from anchorwatch.workspace import deferred_copies, first_look
from anchorwatch.workspace.deferred_copies import DeferredCopies
from anchorwatch.workspace.observer import Observer
from anchorwatch.workspace.watching import inotify
from anchorwatch.workspace.watching.portable import PortableWatcher
from support.waiting import wait_until
from support.worker import told


def walk(root):
    files = (Path(folder, name) for folder, _, names in os.walk(root) for name in names)
    return {str(file.relative_to(root)): content_hash(file.read_bytes()) for file in files}


def plant(folder, count):
    for number in range(count):
        (folder / f"d{number % 5}" / "deep").mkdir(parents=True, exist_ok=True)
        (folder / f"d{number % 5}" / ("deep" * (number % 2)) / f"f{number}").write_text(f"{folder.name} {number}")


def write_by_mmap(file):
    with file.open("r+b") as stream, mmap.mmap(stream.fileno(), 0) as memory:
        memory[0] ^= 1


class Comparison:
    def __init__(self, store, root):
        durable.make_folder(store.workspace_dir(str(root)))
        self.root, self.observer = root, Observer(store, str(root))
        self.observer.wait_until_ready()
        self.journal, self.truth = self.observer.subscribe(), walk(root)

    def check(self, corrected=False):
        assert self.observer.sweep(NEVER) == ""
        if corrected:
            self.observer.correction.sweep()
        before, self.truth = self.truth, walk(self.root)
        pairs = {path: (before.get(path, "absent"), self.truth.get(path, "absent")) for path in before | self.truth}
        self.observer.kept.release_changes(NEVER)
        changes = self.observer.take(self.journal).changes
        reported = {path: (noticed.before.hash, noticed.after.hash) for path, noticed in changes.items()}
        assert reported == {path: pair for path, pair in pairs.items() if pair[0] != pair[1]}
        return changes


@pytest.fixture
def compare(store, workspace):
    made = []
    plant(workspace, 100)
    yield lambda: made.append(Comparison(store, workspace)) or made[-1]
    for comparison in made:
        comparison.observer.close()


@pytest.fixture(params=["inotify", "watchfiles"])
def is_exact(request, monkeypatch):
    """Whether the watcher under test has every event as soon as the change is made."""
    if request.param == "watchfiles":
        monkeypatch.setattr("anchorwatch.workspace.observer.open_watcher", PortableWatcher)
        monkeypatch.setattr("anchorwatch.workspace.tree._MOST_WALKED", 0)
    return request.param == "inotify"


def disturb(root, chance, name):
    files, folders = sorted(walk(root)), sorted(path for path in root.rglob("*") if path.is_dir())
    if len(files) < 5 or len(folders) < 3:
        return plant(root / name, 20)
    file, folder = root / chance.choice(files), chance.choice(folders)

    def replace_folder():
        shutil.rmtree(folder)
        plant(folder, 4)

    def swap_folders():
        folder.rename(root / name)
        folder.mkdir()

    return chance.choice(
        [
            lambda: file.write_text(name),
            lambda: file.rename(folder / name),
            lambda: [(folder / f"{name}-{number}").write_text(name) for number in range(150)],
            lambda: plant(folder / name, 12),
            lambda: shutil.copytree(folder, root / name),
            lambda: folder.rename(root / name),
            lambda: shutil.rmtree(folder),
            lambda: write_by_mmap(file),
            file.unlink,
            replace_folder,
            swap_folders,
        ]
    )()


@pytest.mark.parametrize("seed", range(4))
def test_random_bursts_new_trees_renames_and_mmap_writes(compare, workspace, seed, is_exact):
    comparison, chance = compare(), random.Random(seed)
    assert comparison.observer.sweeps_are_cheap
    for step in range(25):
        for part in range(chance.randint(1, 3)):
            disturb(workspace, chance, f"s{step}p{part}")
        comparison.check(corrected=step % 2 or not is_exact)


@pytest.mark.parametrize("seed", range(4))
def test_the_same_while_committed_files_are_copied_one_at_a_time(compare, workspace, seed, monkeypatch):
    turns, copy_batch = threading.Semaphore(0), DeferredCopies._copy_batch

    def in_turn(self, batch, is_needed):
        if threading.current_thread().name == "anchorwatch-copier":
            assert turns.acquire(timeout=60)
        copy_batch(self, batch, is_needed)

    monkeypatch.setattr(first_look, "FEWEST_DEFERRED", 1)
    monkeypatch.setattr(deferred_copies, "_BATCH_FILES", 1)
    monkeypatch.setattr(DeferredCopies, "_copy_batch", in_turn)
    settled = time.time_ns() + 2 * CLOCK_TICK_NS
    wait_until(lambda: time.time_ns() > settled)
    for arguments in (("init", "-q"), ("add", workspace.name), ("commit", "-qm", "Start")):
        subprocess.run(["git", *arguments], cwd=workspace.parent, check=True)
    comparison, chance = compare(), random.Random(seed)
    contents = comparison.observer.copier.contents
    try:
        assert not any(map(contents.has, comparison.truth.values()))
        for step in range(12):
            turns.release(6)
            disturb(workspace, chance, f"s{step}")
            before = [noticed.before for noticed in comparison.check(corrected=True).values()]
            assert all(contents.get(state.hash) for state in before if state.exists)
    finally:
        turns.release(100)


def test_ordinary_changes_need_no_correction(compare, workspace):
    comparison = compare()
    steps = [
        lambda: (workspace / "d0" / "f0").write_text("new"),
        lambda: plant(workspace / "fresh", 10),
        lambda: (workspace / "fresh" / "d0" / "f0").write_text("again"),
        lambda: (workspace / "d1").rename(workspace / "moved"),
        lambda: (workspace / "moved" / "deep" / "f1").write_text("after the move"),
        lambda: shutil.rmtree(workspace / "d2"),
        lambda: plant(workspace, 10),
        lambda: (workspace / "d2" / "f2").write_text("in a folder made again"),
    ]
    for step in steps:
        step()
        assert comparison.check()


def test_watchfiles_points_at_each_change_with_no_sweep(workspace):
    plant(workspace, 5)
    watcher, seen = PortableWatcher(str(workspace)), set()
    for folder in ("", "d0", "d1"):
        watcher.add(folder)
    (workspace / "d0" / "f0").write_text("new")
    (workspace / "d4" / "f4").write_text("in a folder that is not followed")
    (workspace / "d1").rename(workspace / "moved")

    def has_told_all():
        hints = watcher.poll()
        seen.update(hints.files, hints.lost)
        return seen >= {"d0/f0", "d1", "moved"}

    wait_until(has_told_all)
    watcher.close()
    assert seen == {"d0/f0", "d1", "moved"}


def test_the_correction_finds_writes_that_send_no_event(compare, workspace, tmp_path):
    os.link(workspace / "d0" / "f0", tmp_path / "second-name")
    comparison = compare()
    with (workspace / "d2" / "f2").open("r+b") as stream, mmap.mmap(stream.fileno(), 0) as memory:
        memory[0] ^= 1
        (tmp_path / "second-name").write_text("through a hard link")
        assert sorted(comparison.check(corrected=True)) == ["d0/f0", "d2/f2"]


def test_more_events_than_the_kernel_queues(compare, workspace):
    comparison = compare()
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) // 2 + 1):
        (workspace / "d0" / f"flood{number % 3000}").write_text(str(number % 7))
    (workspace / "d3" / "deep" / "f3").write_text("behind the flood")
    assert "d3/deep/f3" in comparison.check()


def test_an_exhausted_watch_budget_falls_back_to_sweeps_and_says_so(compare, workspace, monkeypatch, start):
    monkeypatch.setattr(inotify, "watch_budget", lambda: 3)
    comparison = compare()
    assert not comparison.observer.sweeps_are_cheap
    write_by_mmap(workspace / "d0" / "f0")
    plant(workspace / "fresh", 10)
    assert len(comparison.check()) == 11
    agent = start()
    agent.bash("true")
    assert "inotify watches" in agent.log.timeline.events("notice")[0].text


def test_what_the_watcher_misses_is_found_late_by_itself(agent, workspace):
    for number in range(70):
        agent.write(f"f{number}", "text")
    # While the mapping stays open, the kernel sends no event at all.
    with (workspace / "f0").open("r+b") as stream, mmap.mmap(stream.fileno(), 0) as memory:
        memory[0] ^= 1
        judged = wait_until(lambda: (judged := agent.write("next", "")).findings and judged)
    assert told(judged) == "DIVERGED drift"
    assert judged.findings[0].late and judged.changed[0].late


@pytest.mark.parametrize("watching", ["true", "false"])
def test_a_correction_during_a_command_leaves_its_changes_its_own(agent, configure, supervisor, workspace, watching):
    configure(f"watcher = {watching}\n")
    agent.write("old.py", "a = 1\n")
    call = agent.begin(Action.shell("rm old.py; sleep 600"))
    (workspace / "old.py").unlink()
    wait_until(lambda: time.time() - workspace.stat().st_ctime > 0.1)
    supervisor.pipeline._observers._observers[str(workspace)].correction.sweep()
    judged = agent.finish(call)
    assert told(judged) == "OK discarded" and not judged.changed[0].late
