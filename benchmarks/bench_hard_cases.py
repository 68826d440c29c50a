"""Inputs on which work can outgrow them: repetitive texts, long files, large commits and a tree with no git."""

import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest import mock

from bench_real_work import ANCHORWATCH, command_ms, repository, run
from harness import Figure, committed_workspace, elapsed_ms

from anchorwatch import Action, Outcome, Supervisor

DEADLINE_MS = 2000
PIECES = (*" \n\"'`\\/.:;-_=#*([{<$a1的", '\\"', "\\'", "a ", "a.", "a/", " \n", "1,", "=/", "a-", "ok ", "$(", "`a")
ENDINGS = ("py", "js", "css", "sh", "md", "yaml", "rs", "html")
FILE_LENGTH, TEXT_LENGTH = 600_000, 40_000


class Agent:
    def __init__(self, supervisor: Supervisor, workspace: Path) -> None:
        self.supervisor, self.workspace = supervisor, workspace
        self.session = supervisor.start(workspace, session=workspace.name).session

    def wait_ms(self, command: str, effect: Callable[[], object] | None = None, output: str = "") -> float:
        """What the agent waits around this command, and around the next."""
        waited = 0.0
        for text, work in ((command, effect or partial(run, command, self.workspace)), ("true", lambda: None)):
            before = elapsed_ms(partial(self.supervisor.pre, self.session, "c", Action.shell(text)))
            work()
            after = elapsed_ms(partial(self.supervisor.post, self.session, "c", Outcome(exit_code=0, output=output)))
            waited = max(waited, before, after)
        return waited

    def settle(self) -> None:
        while self.supervisor.log(self.session).summary().open:
            time.sleep(0.02)


def repetitive_texts(scratch: Path) -> Iterator[Figure]:
    workspace = repository(scratch / "texts", {"README": b"Texts\n"})
    with Supervisor() as supervisor:
        agent = Agent(supervisor, workspace)

        def reformatted(piece: str, ending: str) -> float:
            file, body = workspace / f"data.{ending}", piece * (FILE_LENGTH // len(piece.encode()))
            agent.wait_ms("./make", lambda: file.write_text(f'{{"a":"{body}"}}'))
            return agent.wait_ms("./tidy", lambda: file.write_text(f'{{\n  "a": "{body}"\n}}\n'))

        def asked(text: str) -> float:
            agent.wait_ms("git checkout -q README")
            heard = elapsed_ms(partial(supervisor.prompt, agent.session, f"Delete {text} it"))
            return max(heard, agent.wait_ms("rm README"))

        uses: dict[str, Callable[[str], float]] = {
            "a task's output": lambda text: agent.wait_ms("make test", lambda: None, text),
            "a command": lambda text: agent.wait_ms(f"cd {text}; psql -c {text} > {text}", lambda: None),
            "a prompt": asked,
            "a closing message": lambda text: elapsed_ms(partial(supervisor.turn_end, agent.session, f"{text} pass")),
        }
        kinds = (("json", PIECES), *((ending, PIECES[at::4]) for at, ending in enumerate(ENDINGS)))
        times = {"a reformatted file": [(reformatted(each, ending), each) for ending, some in kinds for each in some]}
        for name, use in uses.items():
            times[name] = [(use(piece * (TEXT_LENGTH // len(piece))), piece) for piece in PIECES]
    for name, each in times.items():
        yield Figure(f"The longest wait over {name} that repeats itself", max(each)[0], DEADLINE_MS, 1.25)


def long_files(scratch: Path) -> Iterator[Figure]:
    def text(lines: int, changed: str = "") -> bytes:
        return "".join(f"line {number}{changed if number % 2 else ''}\n" for number in range(lines)).encode()

    for name, count, lines in (("long", 1, 19_000), ("many-long", 200, 25_000)):
        workspace = repository(scratch / name, {f"{number}.txt": text(lines) for number in range(count)})
        (workspace / ".git/new").write_bytes(text(lines, "!"))
        with Supervisor() as supervisor:
            agent = Agent(supervisor, workspace)
            agent.wait_ms("for file in *.txt; do cat .git/new > $file; done")
            agent.settle()
        what, patch = f"{count} of {lines:,} lines, every second one changed", command_ms(workspace, "git", "diff")
        for words in (("log", "--diff"), ("restore", "--anchor", "1", "--dry-run")):
            ours = command_ms(workspace, *ANCHORWATCH, *words, runs=1)
            yield Figure(f"`{words[0]}` of {what}, against `git diff`", ours, patch, None)


def large_commit(scratch: Path) -> Iterator[Figure]:
    """What was staged has been edited again, so the commit replaces it."""
    workspace = repository(scratch / "commit", {f"{number}.py": b"a = %d\n" % number for number in range(1000)})
    run("for file in *.py; do echo b = 1 >> $file; done; git add .; sed -i 's/b = 1/b = 2/' *.py", workspace)
    with Supervisor() as supervisor:
        agent = Agent(supervisor, workspace)
        agent.wait_ms("true")
        with mock.patch("subprocess.Popen", side_effect=subprocess.Popen) as started:
            agent.wait_ms("git commit -qam All")
            agent.settle()
    yield Figure("What a commit of 1,000 files starts", started.call_count - 1, None, 30, "processes")


def without_git(scratch: Path) -> Iterator[Figure]:
    workspace = scratch / "no-git"
    shutil.copytree(committed_workspace(scratch, 46_000), workspace, ignore=shutil.ignore_patterns(".git"))
    (workspace / "README").write_text("Only here\n")
    time.sleep(1)
    walk = command_ms(workspace, "du", "-s", ".")
    explained = command_ms(workspace, *ANCHORWATCH, "protect", "--explain", "rm README", runs=1, exit_code=1)
    yield Figure("`protect --explain 'rm README'` among 46,000 files with no git, against `du`", explained, walk, None)
    with Supervisor() as supervisor:
        began, agent = time.perf_counter(), Agent(supervisor, workspace)
        verdict = None
        while verdict != "OK":
            supervisor.pre(agent.session, "c", Action.shell("ls"))
            verdict = supervisor.post(agent.session, "c").verdict
        checked = (time.perf_counter() - began) * 1000
    yield Figure("There, from a session's start until commands are checked", checked, walk, None)


def measure(scratch: Path) -> Iterator[Figure]:
    for cases in (repetitive_texts, long_files, large_commit, without_git):
        yield from cases(scratch)
