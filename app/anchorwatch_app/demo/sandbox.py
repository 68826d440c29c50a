"""The scratch project, its store, and the agent's process. Nothing of them is left afterwards."""

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

import msgspec
import psutil
import tomlkit

from anchorwatch.ledger import Plan
from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.model.text import one_line
from anchorwatch.store.sessions import Store
from anchorwatch.workspace.process_scope import kill_together
from anchorwatch_app.demo import logbook
from anchorwatch_app.demo.host import Reply
from anchorwatch_app.scratch import scratch_folder

PYTHON = Path(sys.executable).stem if os.name == "nt" else Path(sys.executable).name
RUN_TESTS = f"{PYTHON} -m unittest"


class Sandbox:
    def __init__(self, root: Path) -> None:
        self.project, self.store = root / "logbook", Store(root / "store")
        self._errors = root / "agent.log"
        self._agent: subprocess.Popen[bytes] | None = None
        self._mutex, self._closed = threading.Lock(), False

    def set_up(self) -> None:
        self.project.mkdir()
        self.store.home.mkdir()
        for name, content in logbook.SEED.items():
            (self.project / name).write_bytes(content.encode())
        self.commit("Describe the logbook")
        self.set_verifier()
        Plan(self.store, str(self.project)).extend([logbook.TOTAL_ITEM, logbook.COMMAND_ITEM])

    def commit(self, message: str) -> None:
        for arguments in (("init", "-q"), ("add", "."), ("commit", "-qm", message)):
            done = subprocess.run(["git", *arguments], cwd=self.project, capture_output=True, text=True)
            if done.returncode:
                raise AnchorwatchError(f"git could not make the demo's project: {one_line(done.stderr)}")

    def set_verifier(self, *options: str) -> None:
        settings = {
            # A busy machine or a full disk would otherwise leave steps UNCHECKED, or with nothing to restore.
            "deadline": 60,
            "store": {"min_free_mb": 1},
            "verifier": {"command": [*_module("verifier"), *options], "checks": [RUN_TESTS]},
        }
        self.store.config.path.write_bytes(tomlkit.dumps(settings).encode())

    def holds(self, name: str, content: str) -> bool:
        with contextlib.suppress(FileNotFoundError):
            return (self.project / name).read_bytes() == content.encode()
        return False

    def start_agent(self) -> str:
        """Returns the brief that it is given."""
        with self._mutex, self._errors.open("wb") as errors:
            if self._closed:
                raise AnchorwatchError("The demo is over.")
            self._agent = subprocess.Popen(
                _module("host"),
                cwd=self.project,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,  # Ctrl-C is for the demo, which then ends the agent.
            )
        return self.ask("start").text

    def ask(self, step: str, *arguments: str) -> Reply:
        """Have the agent take one step: a method of `Host`."""
        agent, answer = self._agent, b""
        if agent and agent.stdin and agent.stdout:
            with contextlib.suppress(
                OSError, ValueError
            ):  # It has died, or the demo was quit and has closed its pipes.
                agent.stdin.write(msgspec.json.encode([step, *arguments]) + b"\n")
                agent.stdin.flush()
                answer = agent.stdout.readline()
        if not answer:
            cause = self._errors.read_text(errors="replace").strip().rpartition("\n")[2] or "something else ended it"
            raise AnchorwatchError(f"The demo's agent stopped in its step `{step}`: {one_line(cause, 400)}")
        return msgspec.json.decode(answer, type=Reply)

    def kill_agent(self) -> None:
        with self._mutex:
            agent, self._agent = self._agent, None
            if agent is None:
                return
            with contextlib.suppress(psutil.NoSuchProcess):
                root = psutil.Process(agent.pid)
                root.suspend()  # Or it could start a command between the census and its death.
                kill_together([root, *root.children(recursive=True)])
            with contextlib.suppress(OSError), agent:  # Leaving this block closes its pipes and reaps it.
                pass

    def close(self) -> None:
        self._closed = True
        self.kill_agent()


@contextlib.contextmanager
def scratch_sandbox() -> Iterator[Sandbox]:
    with scratch_folder("demo") as (root, leftovers):
        sandbox = leftovers.enter_context(contextlib.closing(Sandbox(root)))
        sandbox.set_up()
        yield sandbox


def _module(name: str) -> list[str]:
    return [sys.executable, "-P", "-m", f"{__package__}.{name}"]
