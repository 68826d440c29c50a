"""Four independent items in the real Claude Code, with four jobs against one. The model is scripted, and slow."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from harness import Figure

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.anthropic_model import Reply, Request
from support.audits import python, report
from support.claude_rig import ClaudeRig
from support.dsh_rig import do
from support.projects import editable_project

ITEMS = 4
THINKING_SECONDS = 10
"""For each of an item's two replies."""


class SlowClaude(ClaudeRig):
    def __init__(self, folder: Path, workspace: Path) -> None:
        super().__init__(folder, workspace)
        self._begun: set[str] = set()

    def _decide(self, request: Request) -> Reply:
        if self.speaker(request) is None:
            return Reply("A title")
        time.sleep(THINKING_SECONDS)
        item = re.findall(r"This is item (\d+)", request.text)[-1]
        if item in self._begun:
            return Reply("Done.")
        self._begun.add(item)
        return do(self.bash(f"echo {item} > part-{item}.txt"))


def seconds_with(jobs: int, folder: Path) -> float:
    (workspace := folder / "project").mkdir(parents=True)
    (folder / ".gitconfig").write_text("[user]\nname = bench\nemail = bench@example.invalid\n")
    (workspace / "PLAN.md").write_text("".join(f"- [ ] Part {number}\n" for number in range(1, ITEMS + 1)))
    with mock.patch.dict(os.environ, HOME=str(folder), ANCHORWATCH_HOME=str(folder / "store")):
        check = editable_project(workspace).check
        with SlowClaude(folder, workspace) as rig:
            rig.store.home.mkdir(exist_ok=True)
            rig.store.config.path.write_text(f"[verifier]\ncommand = {json.dumps(python(f'print({report()!r})'))}\n")
            options = ("--plan", "PLAN.md", "--check", check, "--worktree", "--jobs", str(jobs), "--yes")
            command = [sys.executable, "-P", "-m", "anchorwatch_app", "run", *options, "--", *rig.options]
            began = time.perf_counter()
            done = subprocess.run(command, cwd=workspace, env=rig.env, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            return time.perf_counter() - began


def measure(scratch: Path) -> Iterator[Figure]:
    one, four = (seconds_with(jobs, scratch / f"jobs-{jobs}") for jobs in (1, ITEMS))
    yield Figure(f"{ITEMS} items with {ITEMS} jobs, against one job", four, one, 0.4, "s")
