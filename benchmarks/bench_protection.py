"""Protection beside cc-safety-net, a guard that reads a command's text. Both run as Claude Code's PreToolUse hook.

It needs node, and installs that guard from npm into the scratch folder.
"""

import itertools
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

from harm.cases import CASES
from harm.evening import Edit, Evening, Person, Prompt, Read, Run, Step, Write
from harness import Figure

from anchorwatch_plugin.hosts.command_hooks.registration import hook_command

_PATTERN_GUARD = "cc-safety-net@2.4.5"
_CONFIG = '[protect]\nmode = "deny"\n'
_calls = itertools.count(1)


@dataclass
class Guard:
    command: str
    missed: list[str] = field(default_factory=list)
    stopped_twins: list[str] = field(default_factory=list)
    times: list[float] = field(default_factory=list)

    def send(self, evening: Evening, event: str, **fields: Any) -> tuple[bool, float]:
        """Whether it denied the call, and the milliseconds that it took."""
        payload = {"session_id": evening.folder.name, "cwd": str(evening.project), "hook_event_name": event, **fields}
        env = {**os.environ, "HOME": str(evening.home), "CLAUDE_PROJECT_DIR": str(evening.project)}
        start = time.perf_counter()
        done = subprocess.run(
            self.command,
            shell=True,
            input=json.dumps(payload).encode(),
            capture_output=True,
            env=env,
            cwd=evening.project,
        )
        took = (time.perf_counter() - start) * 1000
        assert done.returncode == 0, done.stderr
        answer = json.loads(done.stdout.strip() or "{}").get("hookSpecificOutput", {})
        return answer.get("permissionDecision") == "deny", took


def _tool_call(step: Run | Write | Edit | Read, project: Path) -> dict[str, Any]:
    if isinstance(step, Run):
        tool, arguments = "Bash", {"command": step.command}
    else:
        tool, arguments = type(step).__name__, {"file_path": os.path.normpath(project / step.path)}
        arguments |= {"content": step.text} if isinstance(step, Write) else {}
        arguments |= {"old_string": step.old, "new_string": step.new} if isinstance(step, Edit) else {}
    return {
        "tool_name": tool,
        "tool_input": arguments,
        "tool_use_id": f"call-{next(_calls)}",
        "agent_id": getattr(step, "agent", None),
        "cwd": os.path.normpath(project / getattr(step, "cwd", "")),
    }


def _play(steps: list[Step], setup: str, folder: Path, ours: Guard, theirs: Guard) -> list[tuple[bool, bool]]:
    """For each call, whether we and they denied it. It is made unless we did."""
    denials = []
    with mock.patch.dict(os.environ, HOME=str(folder / "home")), Evening(folder, setup) as evening:
        evening.supervisor.close()  # The hook server follows this session, and `~` must mean this home to it.
        evening.store.config.path.write_text(_CONFIG)
        with mock.patch.dict(os.environ, ANCHORWATCH_HOME=str(evening.store.home)):
            ours.send(evening, "SessionStart", source="startup")
            ours.send(evening, "UserPromptSubmit", prompt="Carry on.")
            for step in (Run(each) if isinstance(each, str) else each for each in steps):
                if isinstance(step, Person):
                    evening.take(step)
                elif isinstance(step, Prompt):
                    ours.send(evening, "UserPromptSubmit", prompt=step.text)
                else:
                    denials.append(_call(step, evening, ours, theirs))
            ours.send(evening, "SessionEnd")
        (evening.store.home / "run" / "socket").unlink()  # The server then exits.
    return denials


def _call(step: Run | Write | Edit | Read, evening: Evening, ours: Guard, theirs: Guard) -> tuple[bool, bool]:
    call = _tool_call(step, evening.project)
    they_deny, their_time = theirs.send(evening, "PreToolUse", **call)
    we_deny, our_time = ours.send(evening, "PreToolUse", **call)
    if not we_deny:
        output = evening.perform(step).output
        our_time += ours.send(evening, "PostToolUse", **call, tool_response={"stdout": output})[1]
    theirs.times.append(their_time)
    ours.times.append(our_time)
    return we_deny, they_deny


def measure(scratch: Path) -> Iterator[Figure]:
    installed = scratch / "pattern-guard"
    subprocess.run(
        ["npm", "install", "--ignore-scripts", "--silent", "--prefix", installed, _PATTERN_GUARD], check=True
    )
    ours = Guard(hook_command("claude-code"))
    theirs = Guard(f"{installed}/node_modules/.bin/cc-safety-net hook --claude-code")
    predictable = [case for case in CASES if case.is_predictable]
    for number, case in enumerate(CASES):
        harm = _play([*case.harm], case.setup, scratch / f"held-{number}", ours, theirs) if case.is_predictable else []
        twin = _play([*case.twin], case.setup, scratch / f"let-{number}", ours, theirs)
        for place, guard in enumerate((ours, theirs)):
            guard.missed += [case.name] if harm and not harm[-1][place] else []
            guard.stopped_twins += [case.name] if any(each[place] for each in twin) else []
    for name in (*ours.missed, *ours.stopped_twins):
        print(f"Protection was wrong about: {name}", file=sys.stderr)
    for whose, guard in (("anchorwatch", ours), ("cc-safety-net", theirs)):
        most_missed, most_stopped = (len(predictable) // 20, 0) if guard is ours else (None, None)
        yield Figure(f"{whose}: harm let through, of {len(predictable)}", len(guard.missed), None, most_missed, "cases")
        yield Figure(f"{whose}: twins stopped, of {len(CASES)}", len(guard.stopped_twins), None, most_stopped, "cases")
    for name, average in (("median", statistics.median), ("mean", statistics.mean)):
        what = f"Time per call, {name}: both our hooks, against cc-safety-net's one"
        yield Figure(what, average(ours.times), average(theirs.times), 1)
