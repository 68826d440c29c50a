"""Sessions under the real supervisor whose owner can be killed, and commands that die at a chosen write."""

import subprocess
import sys

import pytest

from anchorwatch.ledger import Claim
from anchorwatch.ledger.verifying.verifiers import CommandVerifier
from anchorwatch.model.actions import Action
from anchorwatch.supervisor import Supervisor
from support.worker import Worker

_APPROVING = "print('Status: complete\\nIntegrity: clean\\nContract audit: aligned\\nEvidence:\\n- it is there')"
_DYING = """
import itertools, os, sys
from anchorwatch_app.cli import main

last, count = int(sys.argv.pop(1)), itertools.count(1)
def dying(operation):
    return lambda *arguments: os._exit(137) if next(count) == last else operation(*arguments)
os.fsync = dying(os.fsync)
main()
"""


class Mortal(Worker):
    def __init__(self, store, workspace, session, **options):
        self.owner = subprocess.Popen([sys.executable, "-I", "-S", "-c", "input()"], stdin=subprocess.PIPE)
        try:
            super().__init__(Supervisor(store), workspace, session, pid=self.owner.pid, **options)
        except BaseException:
            self._kill_owner()
            raise

    def prompt(self, text):
        self.supervisor.prompt(self.session, text)

    def verify(self, claim):
        verifier = CommandVerifier((sys.executable, "-I", "-S", "-c", _APPROVING))
        entry = self.supervisor.verify(self.session, Claim(claim), verifier=verifier)
        assert entry.progress, entry

    def die_writing(self, path, text, *, lands=None):
        """`lands` is what reached the disk first, if anything did."""
        self.begin(Action.write(path, text.encode()))
        if lands is not None:
            self.put(path, lands)
        return self.crash()

    def end(self):
        self.supervisor.end(self.session)
        return self.log

    def crash(self):
        self.supervisor.close()
        self._kill_owner()
        return self.log

    def _kill_owner(self):
        self.owner.kill()
        self.owner.wait()
        self.owner.stdin.close()


@pytest.fixture
def agent(store, workspace):
    """Starts a session, or resumes it under a new owner."""
    started = []

    def start(session="night", folder=workspace, **options):
        started.append(Mortal(store, folder, session, **options))
        return started[-1]

    yield start
    for each in started:
        each.crash()


def dies_at_sync(number, *arguments):
    """Run `anchorwatch` in a process that dies, with no clean-up, at that sync. False if it never got so far."""
    done = subprocess.run([sys.executable, "-P", "-c", _DYING, str(number), *arguments], capture_output=True, text=True)
    assert done.returncode in (0, 137), done.stderr
    return done.returncode == 137


def snapshot(folder, is_wanted=lambda path: True):
    """Every file and link below the folder: its bytes or target, and its mode."""
    return {
        path.relative_to(folder).as_posix(): (
            str(path.readlink()) if path.is_symlink() else (path.read_bytes(), path.stat().st_mode & 0o7777)
        )
        for path in folder.rglob("*")
        if is_wanted(path) and (path.is_symlink() or path.is_file())
    }


def records(store):
    """The store without its caches and locks, or the files that a live session is just writing."""
    found = snapshot(store.home, lambda path: not path.name.startswith(".tmp-")).items()
    return {path: state for path, state in found if "cache" not in path.split("/") and not path.endswith("lock")}
