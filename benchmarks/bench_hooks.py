"""What our hooks add to a tool call in the real Claude Code and Codex, against hooks that only start Python.

Five copies of a host run at once, each held at its request to a scripted model, and take turns: one without hooks, one
with `python -S -I -c pass` before and after each call, one with `/bin/true`, which is the least that a hook can cost,
and two with ours, in a short session and in a long one.
A call's time runs from the model's reply to the host's next request.
"""

import contextlib
import itertools
import json
import os
import queue
import shlex
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest import mock

from bench_anchors import Timed
from harness import Figure
from long_sessions import long_session

from anchorwatch import Action, Supervisor
from anchorwatch.store.sessions import SessionLog

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.claude_rig import ClaudeRig
from support.codex_rig import CodexRig
from support.hooked_rig import HookedRig, stop_hook_server

ROUNDS = 21
WARM_UP = 2
FIRST_ACTIONS = (10, 10_000)
THINKING_SECONDS = 0.04  # So that what a host does in the background is not charged to the next one.
HOSTS = {"Claude Code": ClaudeRig, "Codex": CodexRig}
KINDS = {"write": "a file tool", "command": "a command"}
_EMPTY_HOOKS = {"empty": shlex.join([sys.executable, "-S", "-I", "-c", "pass"]), "least": "/bin/true"}
_COUNT = itertools.count()


class HeldHost:
    """A running host whose model answers only when a call is to be timed."""

    def __init__(self, rig: HookedRig) -> None:
        self.rig, self._replies, self._asked_at = rig, queue.SimpleQueue(), queue.SimpleQueue()

    def resume(self) -> None:
        self.rig.script.append(self._hold)
        self.rig.headless(resume=self.rig.root)
        self._asked_at.get(timeout=200)

    def finish(self) -> None:
        self._replies.put("Done.")
        done = self.rig.finish()
        assert done.returncode == 0, done.stderr

    def write(self) -> float:
        content = f"{next(_COUNT)}\n"
        return self._time(self.rig.write("written.txt", content), "written.txt", content)

    def command(self) -> float:
        number = next(_COUNT)
        return self._time(self.rig.bash(f"echo {number} > made.txt"), "made.txt", f"{number}\n")

    def _time(self, call: object, path: str, content: str) -> float:
        self.rig.script.append(self._hold)
        start = time.perf_counter()
        self._replies.put(call)
        spent = self._asked_at.get(timeout=200) - start
        assert (self.rig.workspace / path).read_text() == content
        return spent * 1000

    def _hold(self, _request: object) -> object:
        self._asked_at.put(time.perf_counter())
        return self._replies.get()


class Twin(Timed):
    """The library's pre and post, for the very calls that a host is given."""

    def command(self) -> float:
        number = next(_COUNT)
        return self._checked(Action.shell(f"echo {number} > made.txt"), "made.txt", f"{number}\n".encode())


def held_host(stack: contextlib.ExitStack, make_rig: type[HookedRig], past: SessionLog, hooks: str) -> HeldHost:
    """The host makes a session and then resumes it. Under our hooks, it has `past`'s anchors by then."""
    folder = past.store.home.with_name(f"{past.store.home.name}-host")
    with mock.patch.dict(os.environ, HOME=str(folder), ANCHORWATCH_HOME=str(past.store.home)):
        rig = stack.enter_context(make_rig(folder, Path(past.workspace), install=hooks == "ours"))
    if hooks in _EMPTY_HOOKS:
        groups = [{"hooks": [{"type": "command", "command": _EMPTY_HOOKS[hooks]}]}]
        rig.hooks_file.write_text(json.dumps({"hooks": {"PreToolUse": groups, "PostToolUse": groups}}))
        rig.trust()
    rig.run()
    if hooks == "ours":
        stop_hook_server(rig.store)
        log = rig.log()
        for name in ("anchors", "cache"):
            shutil.rmtree(log.dir / name, ignore_errors=True)
        (past.dir / "anchors").rename(log.dir / "anchors")
        shutil.rmtree(past.dir)
        log.publish()
    host = HeldHost(rig)
    host.resume()
    return host


def in_turns(steps: dict[object, Callable[[], float]]) -> dict[object, list[float]]:
    times = {name: [] for name in steps}
    for _ in range(WARM_UP + ROUNDS):
        for name, step in steps.items():
            time.sleep(THINKING_SECONDS)
            times[name].append(step())
    return {name: each[WARM_UP:] for name, each in times.items()}


def measure_host(scratch: Path, name: str, make_rig: type[HookedRig]) -> Iterator[Figure]:
    def past(arm: str, first_action: int) -> SessionLog:
        return long_session(scratch, first_action - 1 - WARM_UP * len(KINDS), f"hooks-{arm}")

    with contextlib.ExitStack() as stack:
        start = partial(held_host, stack, make_rig)
        others = ("none", *_EMPTY_HOOKS)
        hosts = {hooks: start(past(f"{make_rig.name}-{hooks}", FIRST_ACTIONS[0]), hooks) for hooks in others}
        hosts |= {action: start(past(make_rig.name, action), "ours") for action in FIRST_ACTIONS}
        anchors = {}
        for action in FIRST_ACTIONS:  # The anchor itself: the library's pre and post, in a twin of the host's session.
            twin = past("twin", action)
            anchors["anchor", action] = Twin(stack.enter_context(Supervisor(twin.store)), Path(twin.workspace), "long")
        os.sync()
        arms = hosts | anchors
        times = in_turns({(arm, kind): getattr(each, kind) for kind in KINDS for arm, each in arms.items()})
        for host in hosts.values():
            host.finish()
        for action in FIRST_ACTIONS:
            made = hosts[action].rig.anchors()[action - 1 :]
            assert [each.verdict for each in made] == ["OK"] * ROUNDS * len(KINDS), "a timed call went unchecked"

    def added(arm: object, kind: str) -> float:
        return statistics.median(ours - bare for ours, bare in zip(times[arm, kind], times["none", kind], strict=True))

    for (kind, words), action in itertools.product(KINDS.items(), FIRST_ACTIONS):
        anchor = statistics.median(times[("anchor", action), kind])
        what = f"{name}, {words} from action {action:,}: hooks less the anchor ({anchor:.1f} ms), against empty hooks"
        baseline = added("empty", kind)
        assert baseline > 0, "the empty hooks did not run"
        yield Figure(what, added(action, kind) - anchor, baseline, 1.1)
    yield Figure(f"{name}, two hooks of `/bin/true`, likewise", added("least", "write"), added("empty", "write"), None)


def measure(scratch: Path) -> Iterator[Figure]:
    for name, make_rig in HOSTS.items():
        yield from measure_host(scratch, name, make_rig)
