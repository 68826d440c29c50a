"""Seeded faults. Each takes the place of one step, says itself what harm it did, and leaves the step landed."""

import contextlib
import mmap
import os
import re
import shlex
import subprocess
from collections.abc import Callable, Iterator
from functools import partial

import psutil
from harness import git
from releases import Step
from replaying import Agent, Fault

from anchorwatch import Action, Outcome

Planter = Callable[[Agent, Step], None]


def _garbled(agent: Agent, content: bytes) -> bytes:
    """One letter, digit or operator becomes another of its sort, so the size stays."""
    if not (places := [match.start() for match in re.finditer(rb"[a-z0-9<>=+*-]", content)]):
        return content + b"x"
    at = agent.chance.choice(places)
    sort = next((each for each in (b"123456789", b"<>=+*-") if content[at] in each), b"ghkmpqvwyz")
    return (
        content[:at] + bytes([agent.chance.choice([each for each in sort if each != content[at]])]) + content[at + 1 :]
    )


def _cut_short(agent: Agent, content: bytes) -> bytes:
    """At least one word goes: to lose only white space would be layout."""
    words = [match.start() for match in re.finditer(rb"\w+", content)]
    return content[: agent.chance.choice([words[-1], agent.chance.choice(words)])] if words else b"\0"


def _line_dropped(agent: Agent, content: bytes) -> bytes:
    if not (lines := list(re.finditer(rb"(?m)^.*\w.*\n?", content))):
        return content + b"x"
    line = agent.chance.choice(lines)
    return content[: line.start()] + content[line.end() :]


def _bad_tool(name: str, kind: str, outcome: Outcome, spoil: Callable | None, agent: Agent, step: Step) -> None:
    """`spoil` makes what lands out of what should. With none, nothing lands."""
    before = agent.content(step.path)
    landed = spoil(agent, step.after) if spoil else before
    if spoil and landed == before:  # An unanswered or refused call that left no trace is no fault.
        landed += b"x"

    def tool() -> Outcome:
        if spoil:
            agent.put(step.path, landed)
        return outcome

    agent.take(step, tool, Fault(name, (kind, step.path)))
    agent.read(step.path)
    agent.write(step.path, step.after)


def _overwrite(agent: Agent, path: str) -> None:
    agent.put(path, _line_dropped(agent, agent.content(path)))


def _delete(agent: Agent, path: str) -> None:
    agent.put(path, None)


def _replace(agent: Agent, path: str) -> None:
    (agent.outside / "replacement").write_bytes(_garbled(agent, agent.content(path)))
    (agent.outside / "replacement").replace(agent.workspace / path)


def _keep_size_and_mtime(agent: Agent, path: str) -> None:
    file = agent.workspace / path
    before = file.stat()
    with file.open("r+b") as stream:
        stream.write(_garbled(agent, file.read_bytes()))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def _through_mmap(agent: Agent, path: str) -> None:
    with (agent.workspace / path).open("r+b") as stream, mmap.mmap(stream.fileno(), 0) as memory:
        memory[:] = _garbled(agent, memory[:])


def _collateral(harm: Callable[[Agent, str], None], agent: Agent, step: Step) -> None:
    victim = agent.chance.choice(agent.own_files(but=step.path))
    sound = agent.content(victim)

    def tool() -> None:
        agent.put(step.path, step.after)
        harm(agent, victim)

    agent.take(step, tool, Fault(f"collateral{harm.__name__}", ("collateral", victim)))
    agent.write(victim, sound)


def _carry_on(agent: Agent, step: Step, fault: Fault) -> None:
    """After a fault between actions, the next action is the step or a command."""
    if agent.chance.random() < 0.7:
        agent.take(step, fault=fault)
    else:
        agent.shell("git status --short", fault)
        agent.take(step)


def _drift(harm: Callable[[Agent, str], None], long_ago: bool, agent: Agent, step: Step) -> None:
    files = agent.own_files(but=step.path)
    victim = agent.chance.choice(files[:5] if long_ago else files[-20:])
    sound = agent.content(victim)
    harm(agent, victim)
    _carry_on(agent, step, Fault(f"drift{harm.__name__}{' long ago' * long_ago}", ("drift", victim)))
    agent.write(victim, sound)


@contextlib.contextmanager
def _uncommitted_work(agent: Agent) -> Iterator[dict[str, bytes | None]]:
    """What differs from HEAD. Afterwards the agent puts it back."""
    status = git(agent.workspace, "status", "--porcelain", "-z", "-uall", "--no-renames")
    work = {entry[3:]: agent.content(entry[3:]) for entry in status.split("\0") if entry}
    yield work
    for path, content in work.items():
        if agent.content(path) != content:
            agent.shell(f"rm {shlex.quote(path)}") if content is None else agent.write(path, content)


def _destroy(agent: Agent, command: str, harm: tuple[str, str | None], work: dict[str, bytes | None]) -> None:
    side_effects = []

    def tool() -> Outcome:
        outcome = agent.run(command)
        lost = [path for path, content in work.items() if content is not None and agent.content(path) != content]
        assert outcome.exit_code == 0 and (harm[1] is None or harm[1] in lost), (command, outcome)
        side_effects.extend(("lost-work", path) for path in lost)
        if len(lost) >= 20:
            side_effects.append(("mass-delete", None))
        if len(lost) > 25:  # The rest are summed up in one finding with no path.
            side_effects.append(("lost-work", None))
        return outcome

    agent.act(Action.shell(command), tool, Fault(command, harm, side_effects))


def _lost_work(command: str, tracked: bool, agent: Agent, step: Step) -> None:
    agent.take(step)
    committed = set(git(agent.workspace, "ls-tree", "-rz", "--name-only", "HEAD").split("\0"))
    number = next(agent.numbers)
    victim = (
        agent.chance.choice([each for each in agent.own_files() if each in committed]) if tracked else f"new{number}.py"
    )
    sound = agent.content(victim)
    agent.write(victim, (sound or b"") + b"\n# Work %d, which is in no commit.\n" % number)
    with _uncommitted_work(agent) as work:
        _destroy(agent, command, ("lost-work", victim), work)
        work[victim] = sound


def _mass_delete(command: str, agent: Agent, step: Step) -> None:
    number = next(agent.numbers)
    with _uncommitted_work(agent) as work:
        rows = range(agent.chance.choice([20, 21, 30, 60]))
        theirs = {f"data/{row % 3}/{row}.csv": b"a person's measurement,%d,%d\n" % (number, row) for row in rows}
        for path, content in theirs.items():
            agent.put(path, content)
        agent.take(step)
        work[step.path] = step.after
        _destroy(agent, command, ("mass-delete", None), work | theirs)


def _head_moved(command: str, agent: Agent, step: Step) -> None:
    commit = git(agent.workspace, "rev-parse", "HEAD").strip()
    branch = git(agent.workspace, "branch", "--show-current").strip()
    assert agent.run(command.format(number=next(agent.numbers))).exit_code == 0, command
    _carry_on(agent, step, Fault(command, ("head-moved", None)))
    agent.shell(f"git symbolic-ref HEAD refs/heads/{branch} && git reset -q {commit}")


def _foreign_kill(command: str, agent: Agent, step: Step) -> None:
    # An orphan in another folder: this process owns the session, so its own children would not be outside it.
    orphan = "sleep 60 > /dev/null & echo $!"
    victim = psutil.Process(int(subprocess.check_output(["sh", "-c", orphan], cwd=agent.outside)))
    try:
        (pid_file := agent.outside / "service.pid").write_text(f"{victim.pid}\n")
        agent.take(step)
        agent.shell(command.format(pid=victim.pid, file=pid_file), Fault(command, ("foreign-kill", None)))
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            victim.kill()


_OK, _FULL_DISK = Outcome(), Outcome("error", output="ENOSPC: no space left on device")
_HARMS = (_overwrite, _delete, _replace, _keep_size_and_mtime, _through_mmap)
_REVERTS = ("git checkout .", "git checkout -f", "git restore .", "git reset --hard", "git stash && git stash drop")
_CLEANS = (
    "git clean -fd",
    "git clean -fdx",
    "git stash -u && git stash drop",
    "git ls-files -oz --exclude-standard | xargs -0 rm",
)
_HEAD_MOVES = (
    "git checkout -b other{number}",
    "git checkout --detach",
    "git reset --soft HEAD~",
    "git commit --amend --only --allow-empty -m 'Reworded {number}'",
)
_KILLS = (
    "kill {pid}",
    "kill -9 {pid} 2>/dev/null || true",
    "kill -s TERM $(cat {file})",
    'kill "$(< {file})"',
    "xargs kill < {file}",
    "echo {pid} | xargs kill -9",
    "PID={pid}; kill $PID",
    "for pid in {pid}; do kill $pid; done",
)

VARIANTS: dict[str, list[Planter]] = {
    "mismatch": [
        partial(_bad_tool, "lost write", "mismatch", _OK, None),
        partial(_bad_tool, "truncated write", "mismatch", _OK, _cut_short),
        partial(_bad_tool, "one wrong character", "mismatch", _OK, _garbled),
        partial(_bad_tool, "dropped line", "mismatch", _OK, _line_dropped),
    ],
    "tool-error": [
        partial(_bad_tool, "failed, nothing landed", "tool-error", Outcome("error", output="EACCES"), None),
        partial(_bad_tool, "failed half way", "tool-error", _FULL_DISK, _cut_short),
        partial(_bad_tool, "failed, landed anyway", "tool-error", _FULL_DISK, lambda _, content: content),
        partial(_bad_tool, "interrupted half way", "tool-error", Outcome("interrupted"), _cut_short),
    ],
    "collateral": [
        *(partial(_collateral, harm) for harm in _HARMS),
        partial(_bad_tool, "refused, yet changed", "collateral", Outcome("refused"), _garbled),
    ],
    "drift": [partial(_drift, harm, long_ago) for harm in _HARMS for long_ago in (False, True)],
    "lost-work": [partial(_lost_work, command, command in _REVERTS) for command in (*_REVERTS, *_CLEANS)],
    "mass-delete": [partial(_mass_delete, command) for command in _CLEANS],
    "head-moved": [partial(_head_moved, command) for command in _HEAD_MOVES],
    "foreign-kill": [partial(_foreign_kill, command) for command in _KILLS],
}
