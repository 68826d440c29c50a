"""The server's memory and idle time: twenty sessions take turns on one large workspace, over the real protocol."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
from harness import Figure, committed_workspace, wait_for_copies

from anchorwatch import Store

SESSIONS = [f"agent{number}" for number in range(20)]
ACTIONS = int(os.environ.get("SOAK_ACTIONS", 100_000))
ACTIONS_IN_A_TURN = 25
IDLE_SECONDS = 60


class Server:
    def __init__(self, process: "subprocess.Popen[str]", workspace: Path) -> None:
        self._process, self._workspace = process, workspace
        self.usage = psutil.Process(process.pid)

    def ask(self, method: str, **params: Any) -> Any:
        assert self._process.stdin and self._process.stdout
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())["result"]

    def act(self, session: str, number: int) -> str:
        """Two writes to each command. A session keeps to its own fifty files, and every content is new."""
        path, content = f"package0/module0/{session}_{number % 50}.py", f"value = {number}\n"
        tool, args = "write", {"file_path": path, "content": content}
        if number % 3 == 0:
            tool, args = "bash", {"command": f"generate {number} > {path}"}
        self.ask("tool.pre", session=session, call=number, tool=tool, args=args)
        (self._workspace / path).write_text(content)
        return str(self.ask("tool.post", session=session, call=number, outcome="ok")["verdict"])

    def megabytes(self) -> float:
        return self.usage.memory_info().rss / 1e6

    def idle_percent(self) -> float:
        before = sum(self.usage.cpu_times()[:4])
        time.sleep(IDLE_SECONDS)
        return (sum(self.usage.cpu_times()[:4]) - before) / IDLE_SECONDS * 100


def measure(scratch: Path) -> Iterator[Figure]:
    workspace = Path(shutil.copytree(committed_workspace(scratch, 80_000), scratch / "served"))
    command = [sys.executable, "-Im", "anchorwatch_app", "serve"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        server = Server(process, workspace)
        for session in SESSIONS:
            server.ask("session.start", session=session, workspace=str(workspace), host="generic")
        while server.act(SESSIONS[0], 0) != "OK":  # Until the first look is over.
            time.sleep(1)
        wait_for_copies(Store(), workspace)
        memory, not_ok = [], 0
        for number in range(ACTIONS):
            not_ok += server.act(SESSIONS[number // ACTIONS_IN_A_TURN % len(SESSIONS)], number) != "OK"
            memory.append(server.megabytes())
        fifth = ACTIONS // 5
        yield Figure(
            f"Server's peak memory: 20 sessions, 80,000 files, {ACTIONS:,} actions", max(memory), None, 300, "MB"
        )
        yield Figure(
            "Its peak in the last fifth against the second",
            max(memory[-fifth:]),
            max(memory[fifth : 2 * fifth]),
            1.1,
            "MB",
        )
        yield Figure("Those honest actions that were not OK", not_ok, None, 0, "actions")
        yield Figure(
            "That server in the minute after its last action", server.idle_percent(), None, None, "% of a core"
        )
        yield Figure("That server idle, in the minute after that", server.idle_percent(), None, 1, "% of a core")
