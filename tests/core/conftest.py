import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from anchorwatch import Supervisor
from anchorwatch.workspace.processes import is_alive
from support.worker import Worker

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))  # For the harm benchmark's cases.


@pytest.fixture
def supervisor(store, configure):
    # A loaded test machine must not turn into a missed deadline.
    configure("deadline = 60\n")
    with Supervisor(store) as supervisor:
        yield supervisor


@pytest.fixture
def start(supervisor, workspace):
    """Starts a session. Afterwards, what its commands left running is ended."""
    workers = []

    def start(session="night", folder=workspace, **options):
        workers.append(Worker(supervisor, folder, session, **options))
        return workers[-1]

    yield start
    for log in filter(None, (worker.log for worker in workers)):
        for _, process in log.timeline.processes():
            with contextlib.suppress(ProcessLookupError):
                if is_alive(process):
                    os.kill(process.pid, signal.SIGKILL)


@pytest.fixture
def agent(start, git, workspace):
    """At work in a repository with one commit."""
    (workspace / "README.md").write_text("A project.\n")
    (workspace / ".gitignore").write_text("build/\n*.log\n")
    git("add", "-A")
    git("commit", "-qm", "Start")
    return start()


@pytest.fixture
def evening(tmp_path):
    from harm.evening import Evening

    made = []

    def begin(setup="", config="", shell="bash"):
        made.append(Evening(tmp_path, setup, config, shell))
        return made[-1]

    yield begin
    for each in made:
        each.supervisor.close()


@pytest.fixture
def bystander():
    """Starts a process that is none of the session's."""
    processes = []

    def run(*command):
        processes.append(subprocess.Popen(command))
        return processes[-1]

    yield run
    for process in processes:
        process.kill()
        process.wait()
