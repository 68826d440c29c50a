"""One start of the host: the only process, with its descendants, that a night ever signals."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import psutil

from anchorwatch.model.clock import Deadline
from anchorwatch.model.records import Process
from anchorwatch.session.adoption.resuming import Launch
from anchorwatch.workspace.process_scope import ProcessScope, kill_together
from anchorwatch.workspace.processes import identify, is_alive

# The host starts only once its pid is on record, so that a killed run never leaves one that its successor misses.
_WHEN_TOLD = ("/bin/sh", "-c", 'read -r go && exec "$@" </dev/null', "sh")
_PATIENCE = ((signal.SIGINT, 10), (signal.SIGTERM, 5), (signal.SIGKILL, 30))


class HostProcess:
    def __init__(self, identity: Process, child: "subprocess.Popen[bytes] | None" = None) -> None:
        """With no `child`, an earlier process of the same night started it."""
        self.identity, self._child = identity, child
        self._family: set[psutil.Process] = set()

    @classmethod
    def start(cls, launch: Launch, output: Path, on_record: Callable[[Process], None]) -> "HostProcess":
        with open(output, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
            child = subprocess.Popen(
                [*_WHEN_TOLD, *launch.command],
                cwd=launch.cwd,
                env={**os.environ, **launch.env},
                stdin=subprocess.PIPE,
                stdout=stream,
                stderr=stream,
                start_new_session=True,  # Ctrl-C is for the run, which then stops the host in good order.
            )
        identity = identify(child.pid)
        assert child.stdin is not None and identity is not None
        with child.stdin:
            on_record(identity)
            child.stdin.write(b"go\n")
        return cls(identity, child)

    @property
    def is_running(self) -> bool:
        return self._child.poll() is None if self._child else is_alive(self.identity)

    @property
    def exit_code(self) -> int | None:
        return self._child.returncode if self._child else None

    def note_descendants(self) -> None:
        """Once it has died, nothing says any more which processes were its own."""
        if self.is_running:
            known = {each for each in self._family if each.is_running()}
            self._family = known | set(ProcessScope(self.identity.pid).members())

    def stop(self) -> None:
        """Interrupt it as Ctrl-C would, then insist."""
        self.note_descendants()
        for number, seconds in _PATIENCE:
            if self.is_running:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(self.identity.pid, number)
            patience = Deadline(seconds)
            while self.is_running and not patience.passed:
                time.sleep(0.05)

    def end_unfinished_commands(self, spared: Iterable[Process]) -> None:
        """They would go on writing beside the next host. `spared` are the servers that finished commands left."""
        kept = set(ProcessScope(self.identity.pid).members(spared))
        unfinished: set[psutil.Process] = set()
        for process in self._family:
            with contextlib.suppress(psutil.Error):
                unfinished |= {process, *process.children(recursive=True)}
        kill_together(unfinished - kept)
