"""Large losses in a session's first action, under default settings: the agent's wait, and whether all comes back."""

import filecmp
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import Figure, committed_workspace, elapsed_ms, git

from anchorwatch import Action, Store, Supervisor
from anchorwatch.history import restore
from anchorwatch.history.late_verdicts import wait_for_verdicts

Prepare = Callable[[Path, Path], tuple[str, Path]]
"""Given the scratch folder and the workspace: the command, and the file or folder that it harms."""


def _removed_by_a_script(workspace: Path) -> tuple[str, Path]:
    (workspace / ".gitignore").write_text("uploads/\n")
    (workspace / "tidy.py").write_text("import shutil\nshutil.rmtree('upl' + 'oads')\n")
    git(workspace, "init", "-q")
    git(workspace, "add", "-A")
    git(workspace, "commit", "-qm", "Start")
    return f"{sys.executable} tidy.py", workspace / "uploads"


def gigabyte(_: Path, workspace: Path) -> tuple[str, Path]:
    (workspace / "uploads").mkdir(parents=True)
    with (workspace / "uploads" / "film.mov").open("wb") as film:
        film.writelines(os.urandom(1 << 20) for _ in range(1024))
    return _removed_by_a_script(workspace)


def uploads(count: int) -> Prepare:
    def prepare(_: Path, workspace: Path) -> tuple[str, Path]:
        (workspace / "uploads").mkdir(parents=True)
        for number in range(count):
            (workspace / "uploads" / f"{number}.jpg").write_bytes(os.urandom(500 + number % 40 * 1000))
        return _removed_by_a_script(workspace)

    return prepare


def _edited_clone(scratch: Path, workspace: Path, files: int) -> Path:
    git(scratch, "clone", "-q", str(committed_workspace(scratch, files)), str(workspace))
    git(workspace, "checkout", "-qb", "other")
    for path in workspace.rglob("*.py"):
        path.write_text(path.read_text().upper())
    git(workspace, "commit", "-qam", "Shout")
    git(workspace, "checkout", "-q", "-")
    (edited := workspace / "package0/module0/file0.py").write_text("an evening's work\n")
    return edited


def forced_checkout(scratch: Path, workspace: Path) -> tuple[str, Path]:
    return "git checkout -qf other", _edited_clone(scratch, workspace, 20_000)


def _lose(scratch: Path, name: str, prepare: Prepare) -> Iterator[Figure]:
    workspace, twin, store = scratch / "losing", scratch / "twin", Store(scratch / "losing-store")
    command, victim = prepare(scratch, workspace)
    subprocess.run(["cp", "-a", victim, twin], check=True)
    deadline = store.settings(str(workspace)).deadline * 1000
    with Supervisor(store) as supervisor:
        start = elapsed_ms(lambda: supervisor.start(workspace, session="night"))
        before = elapsed_ms(lambda: supervisor.pre("night", 1, Action.shell(command)))
        subprocess.run(command, shell=True, cwd=workspace, check=True)
        after = elapsed_ms(lambda: supervisor.post("night", 1))
        late = elapsed_ms(lambda: wait_for_verdicts(store.session("night")))
    log = store.session("night")
    log.summary()
    anchor = log.timeline.anchor(1)
    assert anchor and anchor.verdict == "DIVERGED", anchor and anchor.findings[:3]
    back = elapsed_ms(lambda: restore.apply(log, restore.plan_before(log, 1, [str(victim.relative_to(workspace))])))
    pairs = [(each, victim / each.name) for each in twin.iterdir()] if twin.is_dir() else [(twin, victim)]
    missing = sum(not (copy.exists() and filecmp.cmp(original, copy, shallow=False)) for original, copy in pairs)
    yield Figure(f"{name}: the longest wait, against the deadline", max(start, before, after), deadline, 1.25)
    yield Figure(f"{name}: the verdict is later by", late, None, None)
    yield Figure(f"{name}: restoring", back, None, None)
    yield Figure(f"{name}: not back", missing, None, 0, "files")
    subprocess.run(["rm", "-rf", workspace, twin, store.home], check=True)


def _held_reset(scratch: Path) -> Figure:
    workspace, store = scratch / "resetting", Store(scratch / "resetting-store")
    _edited_clone(scratch, workspace, 10_000)
    store.home.mkdir()
    store.config.path.write_text('[protect]\nmode = "deny"\n')
    decisions = []
    with Supervisor(store) as supervisor:
        supervisor.start(workspace, session="night")
        reset = Action.shell("git reset --hard other")
        spent = elapsed_ms(lambda: decisions.append(supervisor.decide("night", 1, reset).decision))
    assert decisions == ["deny"]
    shutil.rmtree(workspace)
    return Figure("Denying a reset across 10,000 files", spent, store.settings(str(scratch)).deadline * 1000, 1.25)


def measure(scratch: Path) -> Iterator[Figure]:
    yield from _lose(scratch, "A gigabyte", gigabyte)
    yield from _lose(scratch, "3,000 uploads", uploads(3_000))
    yield from _lose(scratch, "30,000 uploads", uploads(30_000))
    yield from _lose(scratch, "A forced checkout of 20,000 files", forced_checkout)
    yield _held_reset(scratch)
