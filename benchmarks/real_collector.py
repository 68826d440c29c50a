"""Live export to a real collector that is killed in the middle: python benchmarks/real_collector.py PATH/TO/otel-tui

otel-tui is the OpenTelemetry Collector with a screen; conda-forge has it. It runs in tmux, on loopback, and what
arrived is read from that screen.
"""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from anchorwatch import Action, Outcome
from anchorwatch.ledger import Claim
from anchorwatch.ledger.verifying.verifiers import CommandVerifier
from anchorwatch.store.sessions import Store
from anchorwatch.supervisor import Supervisor

REPORT = "Status: complete\nIntegrity: clean\nContract audit: aligned\nEvidence:\n- file.txt"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition: Callable[[], object], what: str) -> None:
    give_up = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < give_up, f"Gave up waiting for {what}."
        time.sleep(0.2)


class Screen:
    def __init__(self, scratch: Path) -> None:
        self._socket = scratch / f"tmux-{time.monotonic_ns()}"

    def tmux(self, *arguments: str) -> str:
        return subprocess.run(["tmux", "-S", self._socket, *arguments], capture_output=True, text=True).stdout

    def after(self, *keys: str) -> str:
        for key in keys:
            self.tmux("send-keys", key)
            time.sleep(1)
        return self.tmux("capture-pane", "-p")

    def tools(self) -> set[int]:
        """The numbers of the tools in the first trace."""
        shown = self.after("Enter")
        self.after("Escape")
        return set(map(int, re.findall(r"execute_tool tool(\d+)", shown)))


@contextlib.contextmanager
def collector(program: str, port: int, scratch: Path) -> Iterator[Screen]:
    screen = Screen(scratch)
    options = ["--host", "127.0.0.1", "--http", str(port), "--grpc", str(free_port()), "--disable-internal-metrics"]
    screen.tmux("new-session", "-d", "-x", "300", "-y", "120", program, *options)
    pid = int(screen.tmux("display-message", "-p", "#{pane_pid}"))
    try:
        yield screen
    finally:
        os.kill(pid, signal.SIGKILL)  # It would take the hangup of tmux for a request to reload.
        screen.tmux("kill-server")


def main(program: str, scratch: Path) -> None:
    port, workspace = free_port(), scratch / "project"
    workspace.mkdir()
    for name in [name for name in os.environ if name.startswith(("OTEL_", "ANCHORWATCH_"))]:
        del os.environ[name]
    os.environ.update(ANCHORWATCH_HOME=str(scratch / "store"), no_proxy="*", OTEL_EXPORTER_OTLP_TIMEOUT="1")
    os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{port}"
    store = Store()
    store.config.path.parent.mkdir(parents=True, exist_ok=True)
    store.config.path.write_text("[export]\notlp = true\nheartbeat = 2\n")

    def work(numbers: range) -> None:
        for number in numbers:
            supervisor.pre("night", str(number), Action.write("file.txt", b"%d" % number, tool=f"tool{number}"))
            (workspace / "file.txt").write_text(str(number))
            supervisor.post("night", str(number), Outcome("ok"))

    with Supervisor(store) as supervisor:
        with collector(program, port, scratch) as screen:
            supervisor.start(workspace, session="night")
            work(range(1, 11))
            wait_until(lambda: screen.tools() == set(range(1, 11)), "the first ten actions")
            print("Before the outage: actions 1 to 10 arrived.")
        work(range(11, 21))
        supervisor.verify("night", Claim("Done."), verifier=CommandVerifier(["echo", REPORT]))
        wait_until(lambda: "the traces" in (store.home / "alerts/monitor.log").read_text(), "the outage to be met")
        with collector(program, port, scratch) as screen:
            work(range(21, 31))
            supervisor.end("night")
            wait_until(lambda: screen.tools() == set(range(11, 31)), "the other twenty, and no more")
            print("After it: actions 11 to 30 arrived, and none of the first ten again.")
            wait_until(lambda: "anchorwatch.heartbeat" in screen.after("Tab"), "the heartbeat")
            wait_until(lambda: "gen_ai.evaluation.result" in screen.after("Tab"), "the round")
            print("So did the heartbeat, and the round that was verified during the outage.")
            subprocess.run([sys.executable, "-m", "anchorwatch_app", "export", "night"], check=True)
            wait_until(lambda: "Traces (t)" in screen.after("Tab"), "the list of traces")
            wait_until(lambda: screen.tools() == set(range(1, 31)), "all thirty in one trace")
            print("After `anchorwatch export`, that same trace holds all thirty.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="anchorwatch-otlp-", ignore_cleanup_errors=True) as folder:
        main(sys.argv[1], Path(folder).resolve())
