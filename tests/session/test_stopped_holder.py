"""A process that is stopped while it holds a session's lock holds up only those who must write to that session."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from anchorwatch import Action, StoreError, Supervisor
from anchorwatch.store import locks
from support.driving import console
from support.mornings import cli

# It stops halfway through a step: the journal has it, the index is behind the files, and SQLite is in a transaction.
HOLDER = """
import os, signal, sys
from anchorwatch import Action, Supervisor
from anchorwatch.store.index_writer import IndexWriter

supervisor = Supervisor()
supervisor.start(sys.argv[1], session="held")
supervisor.prompt("held", "Work")
supervisor.pre("held", 1, Action.shell("echo first"))
supervisor.post("held", 1)
save = IndexWriter.save
def stop_once(writer):
    if writer.summary.open:
        IndexWriter.save = save
        os.kill(os.getpid(), signal.SIGSTOP)
    save(writer)
IndexWriter.save = stop_once
supervisor.pre("held", 2, Action.shell("echo second"))
sys.stdin.read()
"""


@pytest.fixture
def holder(workspace, git):
    with subprocess.Popen([sys.executable, "-c", HOLDER, workspace], stdin=subprocess.PIPE) as process:
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        yield process
        process.kill()


@pytest.fixture
def waits(monkeypatch):
    """Each wait that is long enough to be announced."""
    heard = []
    monkeypatch.setattr(locks, "_listeners", [heard.append])
    return heard


@pytest.mark.parametrize("has_caches", [True, False])
def test_readers_see_everything_and_do_not_wait(holder, store, has_caches):
    if not has_caches:
        shutil.rmtree(store.summary_dir)
        shutil.rmtree(store.sessions_dir / "held" / "cache")
    assert "echo second" in cli("log", "held").out
    for line in ("status", "status held", "report held", "diff held", "ledger held", "check held", "doctor", "plan"):
        ran = cli(*line.split())
        assert "lock on" not in ran.err + ran.out, line


async def test_the_console_opens_the_session(holder, store):
    async with console(store, "held") as operator:
        await operator.sees("echo first")


def test_another_session_starts_and_works(holder, store, workspace, waits):
    with Supervisor(store) as supervisor:
        supervisor.start(workspace, session="other")
        supervisor.pre("other", 1, Action.shell("make"))
        (workspace / "made").write_text("x")
        assert supervisor.post("other", 1).verdict == "OK"
        supervisor.turn_end("other", "Done.")
        supervisor.end("other")
    assert waits == []


def test_a_start_of_the_same_session_gives_up_at_its_deadline(holder, store, workspace, configure, waits):
    configure("deadline = 1")
    with Supervisor(store) as supervisor, pytest.raises(StoreError, match=f"pid {holder.pid}"):
        supervisor.start(workspace, session="held")
    assert [text.rpartition("up to ")[2] for text in waits] in (["1 seconds."], ["0 seconds."], [])


@pytest.mark.parametrize("line", ["stop held", "ack held", "say held hello"])
def test_a_writer_says_who_holds_the_lock_and_goes_on_once_it_is_free(holder, line):
    command = [sys.executable, "-m", "anchorwatch_app", *line.split()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as writer:
        said = writer.stderr.readline()
        assert all(text in said for text in ("session held", f"pid {holder.pid}", "is stopped"))
        holder.send_signal(signal.SIGCONT)
    assert writer.returncode == 0


def test_a_reader_goes_back_to_the_shared_index(holder, store):
    log = store.session("held")
    assert log.summary().anchors == 2
    holder.kill()
    holder.wait()
    log.record("notice", "Afterwards")
    assert "Afterwards" in cli("log", "held").out and log.summary().anchors == 2
