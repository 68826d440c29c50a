"""Ordinary and sweeping work in two real projects, through `serve` and the command line, each against git's like."""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from harness import Figure, elapsed_ms, git, median_ms, wait_for_copies
from releases import release_files

from anchorwatch import Store

ANCHORWATCH = (sys.executable, "-P", "-m", "anchorwatch_app")
PROJECTS = {"pytest": ("8.3.3", "src/_pytest/main.py"), "django": ("5.1", "django/db/models/query.py")}
ROUNDS = 9
MIX = (
    "ls",
    "git status --short",
    "git diff --stat | tail -3",
    "grep -n 'def ' {file} | head -{n}",
    "sed -n '{n},60p' {file}",
    "python3 -c 'print({n})'",
    "cat > note{n}.py <<'END'\nprint({n})\nEND",
    "echo '# {n}' >> {file}",
    "sed -i 's/import/import /' {file}",
    "python3 rewrite.py {file} {n}",
    "mkdir -p made/{n} && mv note{n}.py made/{n}/",
    "git add -A && git commit -qm 'Step {n}'",
    "git log --oneline | head -{n}",
)
REWRITE = """\
import pathlib, sys
for name in sys.argv[1:-1] or sys.stdin.read().split("\\0")[:-1]:
    file = pathlib.Path(name)
    file.write_bytes(b"# %s\\n" % sys.argv[-1].encode() + file.read_bytes())
"""
CHANGE_ALL = "git ls-files -z | python3 rewrite.py all"


class Served:
    def __init__(self, server: subprocess.Popen[str], workspace: Path) -> None:
        self._server, self._workspace = server, workspace
        self.ask("session.start", workspace=str(workspace), host="generic")

    def ask(self, method: str, **params: object) -> dict:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"session": self._workspace.name, **params}}
        print(json.dumps(request), file=self._server.stdin, flush=True)
        return json.loads(self._server.stdout.readline())["result"]

    def added_ms(self, command: str) -> float:
        spent = elapsed_ms(lambda: self.ask("tool.pre", call="c", tool="bash", args={"command": command}))
        run(command, self._workspace)
        return spent + elapsed_ms(lambda: self.ask("tool.post", call="c", outcome="ok", exitCode=0))

    def wait_for_verdict(self) -> None:
        log = Store().session(self._workspace.name)
        while log.summary().open:
            time.sleep(0.02)


def run(command: str, folder: Path) -> None:
    subprocess.run(command, shell=True, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def checkpoint_ms(twin: Path, command: str) -> float:
    """With an index of its own, as tools that checkpoint have."""
    run(command, twin)
    return elapsed_ms(lambda: run("export GIT_INDEX_FILE=.git/checkpoint; git add -A && git write-tree", twin))


def repository(folder: Path, files: dict[str, bytes]) -> Path:
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    git(folder, "init", "-q")
    for name, value in (("user.name", "bench"), ("user.email", "bench@example.invalid"), ("gc.auto", "0")):
        git(folder, "config", name, value)
    time.sleep(1)  # Or git reads every file again, since its time is that of the index.
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start")
    shutil.copy(folder / ".git/index", folder / ".git/checkpoint")
    return folder


@contextlib.contextmanager
def serving(workspace: Path) -> Iterator[Served]:
    with subprocess.Popen([*ANCHORWATCH, "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        served = Served(server, workspace)
        served.added_ms("true")
        wait_for_copies(Store(), workspace)
        os.sync()
        yield served


def command_ms(folder: Path, *words: str, runs: int = 3, exit_code: int = 0) -> float:
    def once() -> None:
        done = subprocess.run(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        assert done.returncode == exit_code, (words, done.stderr)

    return median_ms(once, runs)


def in_project(name: str, scratch: Path) -> Iterator[Figure]:
    version, file = PROJECTS[name]
    files = release_files(name, version) | {"rewrite.py": REWRITE.encode()}
    workspace, twin = (repository(scratch / f"{name}{ending}", files) for ending in ("", "-twin"))
    where, is_large = f"{len(files):,} files", len(files) > 5000

    def figure(what: str, ours: float, baseline: float, target: float) -> Figure:
        return Figure(f"{where}: {what}", ours, baseline, target if is_large else None)

    with serving(workspace) as served:
        ours, checkpoints = defaultdict(list), []
        for number in range(1, ROUNDS + 1):
            for kind in MIX:
                ours[kind].append(served.added_ms(command := kind.format(file=file, n=number)))
                checkpoints.append(checkpoint_ms(twin, command))
        medians, checkpoint = (
            {kind: statistics.median(each) for kind, each in ours.items()},
            statistics.median(checkpoints),
        )
        yield figure(
            "the median of a mix, against a git checkpoint", statistics.median(medians.values()), checkpoint, 0.2
        )
        yield figure("the slowest of that mix", max(medians.values()), checkpoint, 0.5)
        last = Store().session(name).summary().last_anchor
        waited = served.added_ms(CHANGE_ALL)
        late = elapsed_ms(served.wait_for_verdict)
        checkpoint = checkpoint_ms(twin, CHANGE_ALL)
        yield figure("a command that changes them all, against a checkpoint of that", waited, checkpoint, 1)
        yield Figure(f"{where}: until its verdict", waited + late, checkpoint, None)
    stat, patch = command_ms(twin, "git", "diff", "--stat"), command_ms(twin, "git", "diff")
    since = ("--since", str(last))
    yield figure("`diff --stat` of that", command_ms(workspace, *ANCHORWATCH, "diff", "--stat", *since), stat, 3)
    logged = command_ms(workspace, *ANCHORWATCH, "log", "--diff", "--last", "1", "--tool", "bash", runs=1)
    yield figure("`log --diff` of that", logged, patch, 5)
    explained = command_ms(workspace, *ANCHORWATCH, "protect", "--explain", "git reset --hard", runs=1, exit_code=1)
    yield figure("`protect --explain` of a reset across them", explained, stat, 3)


def measure(scratch: Path) -> Iterator[Figure]:
    for name in PROJECTS:
        yield from in_project(name, scratch)
