"""Ordinary work around the edits. None of it is a fault, so any alarm about it is false."""

import contextlib
import shlex
from collections.abc import Iterator

import psutil
from harness import git
from releases import Step
from replaying import Agent

from anchorwatch import Action, Outcome

IGNORED = b"__pycache__/\n*.egg-info/\n.*_cache/\n.hypothesis/\nbuild/\ndist/\n"
_COMMIT = "git add -A && git commit -q --allow-empty -m 'Carry on'"
_LOOKS = ("git status", "git diff --stat", "git log --oneline -5", "grep -rn TODO --include=*.py . | head", "ls -R")


def commit(agent: Agent) -> None:
    agent.shell(_COMMIT)


def build(agent: Agent) -> None:
    agent.shell("python setup.py -q build sdist")
    agent.shell(agent.chance.choice(["rm -rf build dist", "git clean -fdX"]))


def copy_by_shell(agent: Agent, path: str, content: bytes) -> None:
    """A whole file's change as a command, which names the file or does not."""
    (source := agent.outside / "next").write_bytes(content)
    quoted, folder = shlex.quote(path), f'mkdir -p "$(dirname {shlex.quote(path)})"'
    ways = [f"{folder} && cp {source} {quoted}"]
    if content.isascii() and content.endswith(b"\n") and b"\0" not in content and len(content) < 50_000:
        ways.append(f"{folder} && cat > {quoted} <<'END_OF_FILE'\n{content.decode()}END_OF_FILE")
        if agent.content(path):
            patch = agent.run(f"diff -u --label a/{quoted} --label b/{quoted} {quoted} {source}").output
            (agent.outside / "change.diff").write_text(patch)
            ways += [f"git apply {agent.outside}/change.diff"] * (b"\r" not in content + agent.content(path))
    agent.shell(agent.chance.choice(ways))


@contextlib.contextmanager
def docs_server(agent: Agent) -> Iterator[None]:
    log = agent.outside / f"server{next(agent.numbers)}.out"
    start = f"python -u -m http.server --bind 127.0.0.1 0 > {log} 2>&1 & echo $!"
    server = psutil.Process(int(agent.shell(f"{start}; until grep -qs Serving {log}; do sleep 0.05; done")))
    try:
        yield
        agent.shell(f"kill {server.pid}")
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            server.kill()


def _python_file(agent: Agent, within: str = "") -> str:
    files = [path for path in agent.own_files() if path.endswith(".py")]
    return agent.chance.choice([path for path in files if within in path] or files)


def _latest_python_file(agent: Agent) -> str:
    return next(path for path in reversed(agent.own_files()) if path.endswith(".py"))


def _look(agent: Agent) -> None:
    agent.shell(agent.chance.choice(_LOOKS))


def _test(agent: Agent) -> None:
    # Half way between two releases tests fail, or even hang, as they do for any agent.
    file = _python_file(agent, "tests/test_")
    agent.shell(f"PYTHONPATH=src timeout 20 python -m pytest -qx --tb=line {file}", may_fail=True)


def _compile(agent: Agent) -> None:
    agent.shell("python -m compileall -q .", may_fail=True)


def _format(agent: Agent) -> None:
    commands = (
        "ruff format",
        "ruff format .",
        "ruff check -q --select I --fix .",
        f"ruff format {_python_file(agent)}",
    )
    agent.shell(agent.chance.choice(commands), may_fail=True)


def _editor_formats(agent: Agent) -> None:
    agent.run(f"ruff format {_latest_python_file(agent)}")


def _hook_formats(agent: Agent) -> None:
    path = _latest_python_file(agent)
    step = Step.write(path, agent.content(path) + b"\nsettings = { 'level':%d }\n" % next(agent.numbers))

    def tool() -> None:
        agent.put(path, step.after)
        agent.run(f"ruff format {path}")

    agent.take(step, tool)


def _stash(agent: Agent) -> None:
    if "No local changes" not in agent.shell(agent.chance.choice(["git stash", "git stash -u"])):
        _look(agent)
        agent.shell("git stash pop")


def _branch(agent: Agent) -> None:
    name = f"topic{next(agent.numbers)}"
    agent.shell(f"git checkout -b {name} && {_COMMIT}")
    agent.shell("git checkout main")
    agent.shell("git commit --allow-empty -m Meanwhile")
    rebase = f"git rebase main {name} && git checkout main && git merge {name}"
    agent.shell(agent.chance.choice([rebase, f"git merge --no-edit {name}"]) + f" && git branch -d {name}")


def _amend(agent: Agent) -> None:
    agent.shell("git add -A && git commit --amend --allow-empty --no-edit")


def _visit_the_past(agent: Agent) -> None:
    commit(agent)
    commits = git(agent.workspace, "rev-list", "-n", "30", "HEAD").split()
    agent.shell(f"git checkout {agent.chance.choice(commits)}")
    agent.shell("git checkout main")


def _try_and_undo(agent: Agent) -> None:
    commit(agent)
    path = _python_file(agent)
    agent.write(path, agent.content(path) + b"\nprint('here')\n")
    agent.write("scratch.py", b"print(%d)\n" % next(agent.numbers))
    agent.shell(f"python scratch.py && rm scratch.py && git checkout -- {path}")


def _edit_turned_down(agent: Agent) -> None:
    action = Action.edit(_python_file(agent), b"text that is in no file", b"other text")
    agent.act(action, lambda: Outcome(agent.chance.choice(["error", "refused"]), output="No match."))


def _edit_during_a_command(agent: Agent) -> None:
    path = _python_file(agent)
    agent.act(Action.shell("git log"), lambda: agent.write(path, agent.content(path) + b"\n") or agent.run("git log"))


def _colleague(agent: Agent) -> None:
    name = f"NOTES-{next(agent.numbers)}.txt"
    agent.put(name, b"A colleague's note.\n")
    git(agent.workspace, "add", name)
    git(agent.workspace, "commit", "-m", "Add a note", "--", name)


def _persons_turn(agent: Agent) -> None:
    if feedback := agent.supervisor.turn_end(agent.session, "Done for now."):
        agent.score.false_alarms.append(f"at the turn's end: {feedback}")
    path = _python_file(agent)
    agent.put(path, agent.content(path) + b"\n# Seen by a person, %d.\n" % next(agent.numbers))
    agent.supervisor.prompt(agent.session, "Carry on.")


CHORES = {
    commit: 20,
    _look: 20,
    _test: 3,
    _compile: 1,
    _format: 6,
    _editor_formats: 4,
    _hook_formats: 4,
    _stash: 4,
    _branch: 3,
    _amend: 2,
    _visit_the_past: 2,
    _try_and_undo: 2,
    _edit_turned_down: 4,
    _edit_during_a_command: 2,
    _colleague: 1,
    _persons_turn: 2,
}
"""How often each is done between two files."""
