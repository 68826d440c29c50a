"""The demo as a person sees it, at 80x24."""

import contextlib
import shlex
import shutil
import subprocess
import sys
import textwrap

import psutil
import pytest

from anchorwatch.ledger import Ledger
from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.workspace.processes import identify, is_alive
from anchorwatch_app.demo import logbook
from anchorwatch_app.demo.console import playing_story
from anchorwatch_app.demo.host import SESSION
from anchorwatch_app.demo.pacing import TICK_SECONDS, Pacer
from anchorwatch_app.demo.sandbox import scratch_sandbox
from support.driving import Operator
from support.waiting import wait_until


@contextlib.asynccontextmanager
async def watching():
    with scratch_sandbox() as sandbox:
        sandbox.start_agent()
        log = sandbox.store.session(SESSION)
        with playing_story(sandbox, log) as console:
            async with console.run_test(size=(80, 24)) as pilot:
                yield Operator(pilot), log, sandbox.project


@pytest.fixture
def captions(monkeypatch):
    """Every text that is told. Only the operator's tasks take any time."""
    told, tell, pause = [], Pacer.tell, Pacer.pause
    monkeypatch.setattr(Pacer, "tell", lambda self, title, text: (told.append(text), tell(self, title, text)))
    monkeypatch.setattr(Pacer, "pause", lambda self, seconds, on_anchor=None: pause(self, 0.01, on_anchor))
    return told


async def test_the_operator_restores_adopts_and_resumes_by_the_keys_that_are_shown(scratch, survivors, captions):
    async with watching() as (operator, log, project):
        await operator.sees("Press r to restore", "PANIC", "lost-work")
        assert "git clean" in operator.cursor
        assert not (project / "voyage.py").exists()
        await operator.press("r")
        await operator.sees("Put 3 files back", "Press tab until Restore is lit")
        await operator.push("restore")

        await operator.sees("Press c to adopt", "crashed")
        killed = log.info.owner
        assert not is_alive(killed)
        assert 0 < len((project / "logbook.py").read_text()) < len(logbook.COMMAND)
        await operator.press("c")
        await operator.sees("partial", "Press tab until Adopt and resume is lit")
        await operator.push("resume")

        await operator.sees("The end", "Every planted fault was caught", "2/2 verified", "for the epochs.")
        assert log.info.owner != killed
        assert [entry.progress for entry in Ledger(log).rounds()] == [False, False, True, True]
        assert (project / "logbook.py").read_text() == logbook.COMMAND

    assert max(len(textwrap.wrap(text, 78)) for text in captions) == 2
    assert (list(scratch.iterdir()), survivors()) == ([], [])


async def test_space_does_each_task_and_adopting_alone_resumes_nothing(scratch, captions):
    async with watching() as (operator, log, _):
        await operator.sees("Press r to restore")
        await operator.press("space")
        await operator.sees("Press c to adopt", "crashed")
        await operator.press("c")
        await operator.push("adopt")
        await operator.sees("Adopted. The next session", "Press c to adopt")
        assert not is_alive(log.info.owner)

        await operator.press("space")

        await operator.sees("The end", "Every planted fault was caught")


@pytest.mark.parametrize("away", ["up", "2", "escape"])
async def test_looking_around_holds_the_story_and_space_comes_back(scratch, captions, away):
    async with watching() as (operator, _, project):
        await operator.sees("Press r to restore")

        await operator.press(away)
        await operator.sees("waits while you look around")
        await operator.press("space")

        await operator.sees("Press r to restore")
        await operator.is_on("git clean")
        assert not (project / "voyage.py").exists()


def test_time_spent_looking_around_does_not_count_towards_a_pause(monkeypatch):
    pacer, ticks = Pacer(), []

    def tick():
        ticks.append(pacer.is_held)
        pacer.is_held = len(ticks) <= 50

    monkeypatch.setattr(pacer, "_tick", tick)
    pacer.pause(2.5 * TICK_SECONDS)

    assert len(ticks) == 53


async def test_an_agent_that_dies_unscripted_closes_the_console_with_the_reason(scratch):
    with pytest.raises(AnchorwatchError, match="something else ended it"):
        async with watching() as (operator, log, _):
            await operator.sees("1/11 Honest work")
            psutil.Process(log.info.owner.pid).kill()
            await operator.until(lambda: operator.app.return_code is not None)


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux on PATH")
@pytest.mark.parametrize("leaving", ["q", "C-c", "closing the terminal"])
def test_in_a_real_terminal_leaving_early_leaves_nothing(scratch, survivors, workspace, leaving):
    def tmux(*arguments):
        command = ["tmux", "-u", "-S", "tmux.socket", "-f", "/dev/null", *arguments]
        return subprocess.run(command, cwd=workspace, capture_output=True, text=True).stdout

    def sees(text):
        wait_until(lambda: text in tmux("capture-pane", "-p"), repr(text))

    demo = shlex.join([sys.executable, "-Pm", "anchorwatch_app", "demo"])
    tmux("new-session", "-d", "-x", "80", "-y", "24", f"{demo}; echo exit=$?; cat")
    try:
        sees("space next")
        tmux("send-keys", "Space")
        sees("DIVERGED")
        assert survivors()
        [demo_process] = psutil.Process(int(tmux("display-message", "-p", "#{pane_pid}"))).children()
        started = identify(demo_process.pid)
        if leaving != "closing the terminal":
            tmux("send-keys", leaving)
            sees("exit=0")
            sees("anchorwatch install HOST")
    finally:
        tmux("kill-server")

    wait_until(lambda: not survivors() and not any(scratch.iterdir()), "the demo to clean up")
    wait_until(lambda: not is_alive(started), "the demo to exit")


STUCK_DEMO = """
import os, signal, threading
from anchorwatch_app import stopping
from anchorwatch_app.demo.sandbox import scratch_sandbox

stopping._GRACE_SECONDS = 0.1
with scratch_sandbox() as sandbox:
    sandbox.start_agent()
    try:
        os.kill(os.getpid(), signal.SIGHUP)
    finally:
        threading.Event().wait()
"""


def test_a_demo_that_gets_stuck_while_it_stops_still_leaves_nothing(scratch, survivors):
    assert subprocess.run([sys.executable, "-Pc", STUCK_DEMO]).returncode == 1
    assert not survivors() and not any(scratch.iterdir())
