"""`doctor --self-test`: a short loss, restore and crash, played for real on this machine and judged by the disk."""

import contextlib
import itertools
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from anchorwatch import Action, Judgement, Outcome, Store, Supervisor
from anchorwatch.model.clock import Deadline
from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.model.records import Verdict
from anchorwatch.session.awake import kept_awake
from anchorwatch.shell.parsing.dialects import agents_dialect
from anchorwatch.workspace.watching.hints import WatcherUnavailable
from anchorwatch.workspace.watching.opening import open_watcher
from anchorwatch_app.scratch import scratch_folder

_SESSION = "self-test"
_COMMITTED = {"app.py": "total = 1\n", "button.py": "label = 'Buy'\n"}
_UNSAVED = {"app.py": "total = 1\ndiscount = 0.1\n", "NOTES.md": "Ring the bank.\n", "docs/a/b/plan.txt": "Ship it.\n"}
_PATIENCE_SECONDS = 30
_WATCHER_SECONDS = 3
_ADVICE = "Do not rely on anchorwatch for this here. Please report it, with this output."


class Failed(Exception):
    """The message says what happened instead."""


def play() -> Iterator[Diagnosis]:
    """Each part has a project and a store of its own, so that one failure does not cause the next."""
    parts: dict[str, Callable[[Stage], str]] = {
        "watcher": _watcher,
        "loss": _loss,
        "names": _names,
        "protection": _protection,
        "crash": _crash,
    }
    with scratch_folder("self-test") as (root, _):
        for subject, part in parts.items():
            try:
                with contextlib.ExitStack() as leftovers:
                    found = Diagnosis("ok", subject, part(Stage(root / subject, leftovers)))
            except (Failed, AnchorwatchError, WatcherUnavailable, OSError, subprocess.SubprocessError) as error:
                found = Diagnosis("problem", subject, str(error), _ADVICE)
            except Exception as error:
                found = Diagnosis("problem", subject, f"It ended in {error!r}.", _ADVICE)
            yield found
    with kept_awake() as is_kept_awake:
        pass
    if is_kept_awake:
        yield Diagnosis("ok", "sleep", "`run` can keep this machine awake.")
    else:
        yield Diagnosis(
            "note", "sleep", "`run` cannot keep this machine awake.", "That matters only if it ever sleeps."
        )


class Stage:
    """A project with unsaved work, and a process that stands for the agent's host."""

    def __init__(self, folder: Path, leftovers: contextlib.ExitStack) -> None:
        self.project, self.store = folder / "project", Store(folder / "store")
        self.shell = "zsh" if agents_dialect("", os.environ).is_zsh else "bash"
        self._leftovers, self._calls = leftovers, itertools.count(1)
        self.put(_COMMITTED)
        if self.run("git init -q && git add -A && git commit -qm Start"):
            raise Failed("git could not make a repository.")
        self.put(_UNSAVED)
        self.store.home.mkdir()
        self.store.config.path.write_text(f'deadline = {_PATIENCE_SECONDS}\n[protect]\nmode = "deny"\n')

    def start(self) -> None:
        waiting = [sys.executable, "-I", "-S", "-c", "import sys; sys.stdin.read()"]
        self.host = self._leftovers.enter_context(subprocess.Popen(waiting, stdin=subprocess.PIPE))
        self.supervisor = self._leftovers.enter_context(Supervisor(self.store))
        self.supervisor.start(self.project, session=_SESSION, pid=self.host.pid, env=dict(os.environ))

    def put(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.project / name).parent.mkdir(parents=True, exist_ok=True)
            (self.project / name).write_text(text)

    def files(self) -> dict[str, bytes]:
        found = (path for path in self.project.rglob("*") if ".git" not in path.parts and path.is_file())
        return {str(path.relative_to(self.project)): path.read_bytes() for path in found}

    def run(self, command: str) -> int:
        """The person's own start-up files stay out of it: one of them could change the folder."""
        shell = [self.shell, "-f", "-c"] if self.shell == "zsh" else [self.shell, "-p", "-c"]
        return subprocess.run(
            [*shell, command], cwd=self.project, capture_output=True, timeout=_PATIENCE_SECONDS
        ).returncode

    def begin(self, command: str) -> int:
        self.supervisor.pre(_SESSION, call := next(self._calls), Action.shell(command))
        return call

    def act(self, command: str) -> Judgement:
        call = self.begin(command)
        return self.supervisor.post(_SESSION, call, Outcome(exit_code=self.run(command)))

    def is_held(self, command: str) -> bool:
        decided = self.supervisor.decide(_SESSION, call := next(self._calls), Action.shell(command))
        self.supervisor.post(_SESSION, call, Outcome("refused"))
        return decided.decision == "deny"

    def command(self, *arguments: str) -> str:
        """In a process of its own, as the operator would run it."""
        done = subprocess.run(
            [sys.executable, "-P", "-m", "anchorwatch_app", *arguments],
            cwd=self.project,
            env=os.environ | {"ANCHORWATCH_HOME": str(self.store.home)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_PATIENCE_SECONDS,
        )
        if done.returncode and not done.stdout:
            raise Failed(f"`anchorwatch {shlex.join(arguments)}` failed: {done.stderr.strip()}")
        return done.stdout

    def state(self) -> str:
        [status] = json.loads(self.command("status", _SESSION, "--json"))
        return str(status["state"])


def _watcher(stage: Stage) -> str:
    with contextlib.closing(open_watcher(str(stage.project))) as watcher:
        watcher.add("")
        stage.put({"app.py": "total = 2\n"})
        if "app.py" not in watcher.drain(Deadline(_WATCHER_SECONDS)).files:
            raise Failed("The system did not report a write, so in a large project one may be noticed late.")
    return "The system reported a write."


def _loss(stage: Stage) -> str:
    stage.start()
    before = stage.files()
    if (verdict := stage.act("git status").verdict) is not Verdict.OK:
        raise Failed(f"A harmless command was judged {verdict}.")
    judged = stage.act("git reset --hard && git clean -fd")
    if {finding.path for finding in judged.findings if finding.loss} != _UNSAVED.keys():
        raise Failed(f"git discarded the work in three files, and not all of that was told ({judged.verdict}).")
    stage.command("restore", _SESSION, "--anchor", "2", "--yes")
    if stage.files() != before:
        raise Failed("`restore` did not bring all the lost work back.")
    return "Work that git discarded was reported lost, and `restore` brought it back byte for byte."


def _names(stage: Stage) -> str:
    stage.start()
    before = stage.files()
    verdict = stage.act("git mv button.py Button.py").verdict
    stage.command("undo", _SESSION, "1", "--yes")
    if verdict is not Verdict.OK or stage.files() != before:
        raise Failed(f"A rename that only changed case was judged {verdict}, and `undo` left {sorted(stage.files())}.")
    manner = "ignores" if (stage.project / "APP.PY").exists() else "minds"
    return f"This disk {manner} case, and a change of case was undone."


def _protection(stage: Stage) -> str:
    """What each of these destroys depends on the shell and the disk, so it is run to find out."""
    stage.start()
    for command in ("rm -f docs/**/*.txt", "rm -f notes.md", "git checkout app.py", "rm -f button.py"):
        is_held = stage.is_held(command)
        stage.run(command)
        loses_work = any(stage.files().get(name) != text.encode() for name, text in _UNSAVED.items())
        if is_held != loses_work:
            raise Failed(f"Under {stage.shell}, `{command}` was {'held needlessly' if is_held else 'let through'}.")
        stage.put(_UNSAVED)
    return f"Under {stage.shell}, the commands that lose work were held, and the others were not."


def _crash(stage: Stage) -> str:
    stage.start()
    before = stage.files()
    stage.begin("rm NOTES.md")
    stage.run("rm NOTES.md")
    if (state := stage.state()) != "live":
        raise Failed(f"A live session reads as {state}.")
    stage.host.kill()
    stage.host.wait()
    stage.supervisor.release(_SESSION)
    if (state := stage.state()) not in ("clean", "dirty"):
        raise Failed(f"A session whose host was killed reads as {state}.")
    stage.command("restore", _SESSION, "--anchor", "1", "--yes", "--force")
    if stage.files() != before:
        raise Failed("What a command deleted just before the crash did not come back.")
    return "A session read as live, then as crashed once its host was killed, and its last command was undone."
