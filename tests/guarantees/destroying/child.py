"""A command of ours as a process of its own: `child.py DAYS_ON KILL_AT ARGUMENT …`.

It gets SIGKILL just before its KILL_AT-th step that changes the disk or starts a program. With 0 it runs to its end.
"""

import itertools
import os
import signal
import sys
import time

from anchorwatch import Store
from anchorwatch.session.run.places.commits import commit_own_changes
from anchorwatch.workspace.git_command import GitFailed
from anchorwatch_app.cli import main

_STEPS = {"os.rename", "os.remove", "os.rmdir", "os.link", "os.chmod", "os.truncate", "subprocess.Popen", "fsync"}


def commit(session, after):
    """What `run --commit` does after a verified item."""
    log = Store().session(session)
    log.summary()
    changes = [found.change for found in log.timeline.changes_after(after)]
    try:
        return str(commit_own_changes([log], changes, "An item"))
    except GitFailed as refusal:
        return str(refusal)


def _move_clock(days):
    real = time.time_ns
    time.time_ns = lambda: real() + days * 86_400 * 10**9
    time.time = lambda: time.time_ns() / 10**9


def _die_at(last):
    steps, fsync = itertools.count(1), os.fsync

    def count(event, _):
        if event in _STEPS and next(steps) == last:
            os.kill(os.getpid(), signal.SIGKILL)

    os.fsync = lambda descriptor: sys.audit("fsync") or fsync(descriptor)
    sys.addaudithook(count)


if __name__ == "__main__":
    _move_clock(int(sys.argv.pop(1)))
    _die_at(int(sys.argv.pop(1)))
    if sys.argv[1] == "commit":
        print(commit(sys.argv[2], int(sys.argv[3])))
    else:
        main()
