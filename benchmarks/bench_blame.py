"""`blame` against `git blame` on a real project's history, and its time with few sessions and with many."""

import itertools
import os
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from harness import Figure, git, median_ms
from releases import RELEASES, release_files, steps_between

from anchorwatch import Action, Outcome, Store, Supervisor
from anchorwatch.history.blame import blame

PERSONS_SHARE = 0.25


def act(supervisor: Supervisor, session: str, action: Action, file: Path, content: bytes) -> None:
    supervisor.pre(session, "call", action)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    supervisor.post(session, "call", Outcome())


def sources(project: str, version: str) -> dict[str, bytes]:
    files = release_files(project, version).items()
    return {path.removeprefix("src/"): content for path, content in files if path.endswith(".py") and content}


def commit(workspace: Path, author: str) -> None:
    git(workspace, "add", "-A")
    git(workspace, "commit", "-qm", author, "--allow-empty")


def disagreement(project: str, scratch: Path) -> Iterator[Figure]:
    """Each release is one session's work, hunk by hunk, but for a share of the files that a person changes first."""
    (workspace := scratch / project).mkdir()
    git(workspace, "init", "-q")
    store, chance, now = Store(scratch / f"store-{project}"), random.Random(0), dict[str, bytes]()
    for version in RELEASES[project]:
        files = sources(project, version)
        for path in [path for path in files if chance.random() < PERSONS_SHARE]:
            (workspace / path).parent.mkdir(parents=True, exist_ok=True)
            (workspace / path).write_bytes(files[path])
            now[path] = files[path]
        commit(workspace, "nobody")
        with Supervisor(store) as supervisor:
            supervisor.start(workspace, session=version)
            for path, content in files.items():
                for step in steps_between(path, now.get(path), content):
                    act(supervisor, version, step.action, workspace / path, step.after)
            supervisor.end(version)
        commit(workspace, version)
        now |= files
    every, distinct = list[bool](), list[bool]()
    for path in files:
        said = git(workspace, "blame", "--line-porcelain", path).split("\n")
        theirs = [line.removeprefix("summary ") for line in said if line.startswith("summary ")]
        ours = blame(store, str(workspace / path))
        counts = Counter(line.text for line in ours)
        for line, author in zip(ours, theirs, strict=True):
            every.append(differs := (line.edit.log.id if line.edit else "nobody") != author)
            distinct += [differs] if counts[line.text] == 1 else []
    # Where lines repeat, as blank ones do, two alignments can both be right.
    for kind, found, limit in (("lines", every, None), ("lines that do not repeat", distinct, 1)):
        what = f"Of {project}'s {len(found):,} {kind}, those credited otherwise than by git"
        yield Figure(what, sum(found) / len(found) * 100, None, limit, "%")


def blame_ms(sessions: int, scratch: Path) -> float:
    """Each session changes five of click's files, and the first five all change the one that is blamed."""
    (workspace := scratch / f"blamed-{sessions}").mkdir()
    files, chance = sources("click", "8.1.7"), random.Random(0)
    for path, content in files.items():
        (workspace / path).parent.mkdir(parents=True, exist_ok=True)
        (workspace / path).write_bytes(content)
    git(workspace, "init", "-q")
    commit(workspace, "nobody")
    store = Store(scratch / f"store-blamed-{sessions}")
    with Supervisor(store) as supervisor:
        for number in range(sessions):
            supervisor.start(workspace, session=(session := f"session-{number}"))
            supervisor.prompt(session, f"Task {number}")
            for path in itertools.chain(["click/core.py"] if number < 5 else [], chance.sample(sorted(files), 5)):
                lines = files[path].splitlines(keepends=True)
                lines.insert(chance.randrange(len(lines)), b"# Task %d\n" % number)
                files[path] = b"".join(lines)
                act(supervisor, session, Action.write(path, files[path]), workspace / path, files[path])
            supervisor.end(session)
    command = [sys.executable, "-P", "-m", "anchorwatch_app", "blame", "click/core.py"]
    environment = os.environ | {"ANCHORWATCH_HOME": str(store.home)}
    return median_ms(
        lambda: subprocess.run(command, cwd=workspace, env=environment, capture_output=True, check=True), 7
    )


def measure(scratch: Path) -> Iterator[Figure]:
    for project in RELEASES:
        yield from disagreement(project, scratch)
    yield Figure("`blame` of 3,000 lines, 500 sessions against 5", blame_ms(500, scratch), blame_ms(5, scratch), 2)
