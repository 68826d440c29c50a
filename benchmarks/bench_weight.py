"""What the store takes on disk, counted in the blocks that the file system gives it."""

import os
import random
import shutil
from collections.abc import Iterator
from pathlib import Path

from harness import Figure, committed_workspace, git, wait_for_copies

from anchorwatch import Action, Store, Supervisor
from anchorwatch.history import upkeep

EDITS = 1000


def kilobytes(folder: Path) -> float:
    paths = (path for path in (folder, *folder.rglob("*")) if ".git" not in path.parts)
    return sum(path.lstat().st_blocks for path in paths) * 512 / 1000


def start(supervisor: Supervisor, workspace: Path) -> str:
    """A session whose first look is over, and has copied every file."""
    session, verdict = supervisor.start(workspace).session, None
    while verdict != "OK":
        supervisor.pre(session, "look", Action.shell("true"))
        verdict = supervisor.post(session, "look").verdict
    wait_for_copies(supervisor.store, workspace)
    return session


def small_edits(scratch: Path) -> Iterator[Figure]:
    workspace = Path(shutil.copytree(committed_workspace(scratch, 400), scratch / "edited"))
    store, chance, files = Store(scratch / "store-edits"), random.Random(1), sorted(workspace.rglob("*.py"))
    with Supervisor(store) as supervisor:
        session = start(supervisor, workspace)
        for number in range(EDITS):
            file = chance.choice(files)
            old = chance.choice(file.read_bytes().splitlines(keepends=True))
            new = f"edited_{number} = {chance.getrandbits(64)}\n".encode()
            supervisor.pre(session, number, Action.edit(str(file), old, new))
            file.write_bytes(file.read_bytes().replace(old, new))
            assert supervisor.post(session, number).verdict == "OK"
        supervisor.end(session)
    upkeep.collect(store, pack=True)
    yield Figure(
        "The whole store for each of 1,000 small edits, after `gc`", kilobytes(store.home) / EDITS, None, 1.5, "kB"
    )
    yield Figure("Files in that store", sum(len(names) for *_, names in os.walk(store.home)), None, 20, "files")


def second_worktree(scratch: Path) -> Figure:
    first = Path(shutil.copytree(committed_workspace(scratch, 8_000), scratch / "first-worktree"))
    git(first, "worktree", "add", "-q", str(second := scratch / "second-worktree"))
    store, sizes = Store(scratch / "store-worktrees"), []
    for workspace in (first, second):
        with Supervisor(store) as supervisor:
            supervisor.end(session := start(supervisor, workspace))
        store.session(session).close()  # Or its index's write-ahead log would count in one size and not the other.
        sizes.append(kilobytes(store.home))
    return Figure(
        "A second worktree in the store, against its size", sizes[1] - sizes[0], kilobytes(second), 0.05, "kB"
    )


def growing_log(scratch: Path) -> Figure:
    """Of random bytes, which is the worst case: nothing compresses."""
    (workspace := scratch / "logging").mkdir()
    store, chance, log = Store(scratch / "store-log"), random.Random(1), workspace / "run.log"
    log.write_bytes(chance.randbytes(3_000_000))
    with Supervisor(store) as supervisor:
        session = start(supervisor, workspace)
        for number in range(100):
            supervisor.pre(session, number, Action.shell("make"))
            with log.open("ab") as stream:
                stream.write(chance.randbytes(10_000))
            assert supervisor.post(session, number).changed
    copies = kilobytes(store.home / "shared")
    return Figure(
        "Copies of a log that grows to 4 MB in 100 actions, against the log", copies, kilobytes(workspace), 3, "kB"
    )


def measure(scratch: Path) -> Iterator[Figure]:
    yield from small_edits(scratch)
    yield second_worktree(scratch)
    yield growing_log(scratch)
