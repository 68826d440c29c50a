"""What a person or a host waits for: `status`, an anchor through the server, a first look, and a lost index."""

import collections
import functools
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench_anchors import checkpoint, medians
from harness import Figure, committed_workspace, elapsed_ms, git, median_ms, wait_for_copies
from long_sessions import full_store, long_session

from anchorwatch import Action, Store, Supervisor
from anchorwatch.store.anchor_tree import AnchorTree
from anchorwatch.store.contents import content_hash

ANCHORWATCH = (sys.executable, "-P", "-m", "anchorwatch_app")
FIRST_LOOKS = 5
REBUILT_ANCHORS = int(os.environ.get("REBUILT_ANCHORS", 100_000))


def status(scratch: Path) -> Figure:
    env = os.environ | {"ANCHORWATCH_HOME": str(full_store(scratch, 5).home)}

    def timed(*command: str) -> float:
        return median_ms(lambda: subprocess.run(command, env=env, check=True, capture_output=True))

    return Figure(
        "`status`, against a bare Python", timed(*ANCHORWATCH, "status"), timed(sys.executable, "-c", "pass"), 15
    )


def through_the_server(scratch: Path) -> Figure:
    workspace, twin = (Path(shutil.copytree(committed_workspace(scratch, 8_000), scratch / name)) for name in "ab")
    numbers = itertools.count()
    with subprocess.Popen([*ANCHORWATCH, "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def ask(method: str, **params: object) -> dict:
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"session": "served", **params}}
            print(json.dumps(request), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"]

        def write() -> float:
            arguments = {"file_path": "written.txt", "content": f"{next(numbers)}\n"}
            spent = elapsed_ms(lambda: ask("tool.pre", call="c", tool="write", args=arguments))
            (workspace / "written.txt").write_text(arguments["content"])
            return spent + elapsed_ms(lambda: ask("tool.post", call="c", outcome="ok"))

        ask("session.start", workspace=str(workspace), host="generic")
        while ask("tool.pre", call="c", tool="bash", args={"command": "true"}):
            if ask("tool.post", call="c", outcome="ok")["verdict"] == "OK":
                break
        wait_for_copies(Store(), workspace)
        os.sync()
        ours, baseline = medians(write, lambda: checkpoint(twin))
    return Figure("A file tool's anchor through `serve`, against a git checkpoint", ours, baseline, 0.15)


class Newcomer:
    """A session in a store that has never seen the workspace."""

    def __init__(self, supervisor: Supervisor, workspace: Path) -> None:
        self._supervisor, self._began = supervisor, time.perf_counter()
        self.session = supervisor.start(workspace).session

    def age_ms(self) -> float:
        return (time.perf_counter() - self._began) * 1000

    def command(self, text: str, effect: Callable[[], object] = lambda: None) -> str | None:
        self._supervisor.pre(self.session, "call", Action.shell(text))
        effect()
        return self._supervisor.post(self.session, "call").verdict


def first_look(scratch: Path) -> Iterator[Figure]:
    """Each wait counts from before the session's start."""
    workspace = committed_workspace(scratch, 80_000)
    notes, unsaved = workspace / "notes.txt", b"In no commit.\n"
    notes.write_bytes(unsaved)
    times: dict[str, list[float]] = collections.defaultdict(list)

    def run_first(supervisor: Supervisor, text: str) -> Newcomer:
        def note_wait() -> None:
            times[text].append(agent.age_ms())
            assert supervisor.log(agent.session).contents.get(content_hash(unsaved)) == unsaved

        agent = Newcomer(supervisor, workspace)
        agent.command(text, note_wait)
        return agent

    for turn in range(FIRST_LOOKS):
        os.sync()
        times["git"].append(median_ms(lambda: git(workspace, "status", "--porcelain"), 5))
        with Supervisor(Store(scratch / f"store-first-delete-{turn}")) as supervisor:
            run_first(supervisor, "rm -f made.txt")
        with Supervisor(Store(scratch / f"store-first-look-{turn}")) as supervisor:
            agent = run_first(supervisor, "make")
            while agent.command("true") != "OK":
                pass
            times["checked"].append(agent.age_ms())
            if turn == FIRST_LOOKS - 1:
                meanwhile = median_ms(functools.partial(agent.command, "true"), 100)
                wait_for_copies(supervisor.store, workspace)
                copied = agent.age_ms()
                afterwards = median_ms(functools.partial(agent.command, "true"), 100)
    notes.unlink()
    median = {name: statistics.median(each) for name, each in times.items()}
    yield Figure("The first look at 80,000 files, against a warm `git status`", median["checked"], median["git"], 10)
    yield Figure("The first action's wait, likewise", median["make"], median["git"], None)
    yield Figure("The same for a command that deletes", median["rm -f made.txt"], median["git"], None)
    yield Figure("Until the background has copied every file, likewise", copied, median["git"], None)
    yield Figure("A command's anchor meanwhile, against one afterwards", meanwhile, afterwards, None)


def lost_index(scratch: Path) -> Figure:
    log = long_session(scratch, REBUILT_ANCHORS, "for-rebuilding")
    tree = AnchorTree(log.dir / "anchors")

    def read_all() -> None:
        for number, name in tree.folders():
            tree.read(number, name)

    read_all()  # So that both find the files in the page cache.
    reading = elapsed_ms(read_all)
    log.timeline.discard_index()
    return Figure(f"Indexing {REBUILT_ANCHORS:,} anchors, against reading them", elapsed_ms(log.summary), reading, 2)


def measure(scratch: Path) -> Iterator[Figure]:
    for each in (status, through_the_server, lost_index):
        yield each(scratch)
    yield from first_look(scratch)
