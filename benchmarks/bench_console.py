"""The console on a 160x48 terminal: as quick for a long session or a full store as for a small one, and cheap at rest.

Every time runs until the expected text has been written to the terminal. Linux only.
"""

import contextlib
import os
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from harness import Figure
from long_sessions import full_store, long_session, talkative_session
from on_terminal import Terminal, on_terminal

from anchorwatch.model.clock import now_ms
from anchorwatch.model.records import Intent, Post, Pre, Verdict
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.processes import identify
from anchorwatch_app.console.summary_watcher import QUIET_MS

T = TypeVar("T")
STARTS, RUNS, VERDICTS = 15, 5, 15
TWO_FRAMES_MS = 2000 / 60

# The clock starts after Python's imports, which cost the same for any store and would flatter every ratio.
CONSOLE = """
import sys, anchorwatch_app.console.app
from anchorwatch.store.sessions import Store
print("imported", flush=True)
anchorwatch_app.console.run_console(Store(sys.argv[1]), *sys.argv[2:])
"""
# It is given the console's own batching, which is quicker than watchfiles' default.
BARE_LOOP = f"""
import contextlib, json, pathlib, sys, watchfiles
from textual.app import App
from textual.widgets import Static

class Bare(App):
    def compose(self):
        yield Static("watching")

    def on_mount(self):
        self.run_worker(self.follow())

    async def follow(self):
        path, line = pathlib.Path(sys.argv[1]), self.query_one(Static)
        async for _ in watchfiles.awatch(path.parent, step={QUIET_MS}, debounce=100):
            with contextlib.suppress(FileNotFoundError):
                summary = json.loads(path.read_bytes())
                line.update(summary["last_action"] + ("" if summary["open"] else "  exit 1"), layout=False)

Bare().run()
"""


def in_turns(timing: Callable[[T], float], arms: Sequence[T], runs: int) -> list[float]:
    """Each arm's median. They take turns, so that a busy machine weighs on all alike."""
    rounds = [[timing(arm) for arm in arms] for _ in range(runs)]
    return list(map(statistics.median, zip(*rounds, strict=True)))


def opening_ms(pattern: str, *arguments: object) -> float:
    with on_terminal(CONSOLE, *arguments) as terminal:
        return (terminal.shown_at(pattern) - terminal.shown_at("imported")) * 1000


def jump_ms(terminal: Terminal, key: str, pattern: str) -> float:
    terminal.press("G")
    return terminal.ms_from(lambda: terminal.press(key), pattern)


def ask(terminal: Terminal, keys: str) -> None:
    terminal.press("G")
    terminal.settle()
    terminal.press(keys)


def search_ms(terminal: Terminal, text: str, pattern: str) -> float:
    ask(terminal, f"/{text}")
    return terminal.ms_from(lambda: terminal.press("\r"), pattern)


def filter_ms(terminal: Terminal, text: str, pattern: str) -> float:
    ask(terminal, "f")
    took = terminal.ms_from(lambda: terminal.paste(text), pattern)
    terminal.press("\x15\r")  # Ctrl-U empties the filter.
    terminal.settle()
    return took


def trouble_ms(terminal: Terminal, pattern: str) -> float:
    took = jump_ms(terminal, "!", pattern)
    terminal.press("!")
    return took


# Each pattern is a row that is not on screen beforehand.
MOVES: dict[str, Callable[[Terminal], float]] = {
    "jump to the top": lambda terminal: jump_ms(terminal, "g", r"write file7\.py"),
    "jump to a divergence": lambda terminal: jump_ms(terminal, "e", r"case_\d*501 "),
    "jump to an anchor by number": lambda terminal: search_ms(terminal, "#300", "case_301 "),
    "search for a word in one row": lambda terminal: search_ms(terminal, "file7.py", r"write file8\.py"),
    "filter by a word in many old rows": lambda terminal: filter_ms(terminal, "case_1", r"case_199+ "),
    "filter by a word in one row": lambda terminal: filter_ms(terminal, "file7.py", r"write file7\.py"),
    "filter to trouble": lambda terminal: trouble_ms(terminal, r"DIVERGED +bash"),
}


def verdict_ms(terminal: Terminal, log: SessionLog) -> float:
    """From the moment that the verdict begins to be written."""
    command = f"probe {log.summary().last_anchor}."
    anchor = log.open_anchor(Intent("", "ok", "bash", summary=command), Pre(now_ms()))
    terminal.shown_at(command)
    post = Post(now_ms(), "ok", outcome="ok", exit_code=1)
    return terminal.ms_from(lambda: log.close_anchor(anchor, post, Verdict.OK), f"{command}  exit 1")


def idle_percent(terminals: Sequence[Terminal], seconds: float) -> list[float]:
    for terminal in terminals:
        terminal.settle()
    before = [terminal.cpu_seconds() for terminal in terminals]
    time.sleep(seconds)
    return [(terminal.cpu_seconds() - used) / seconds * 100 for terminal, used in zip(terminals, before, strict=True)]


def talkative(scratch: Path, lengths: tuple[int, int]) -> Iterator[Figure]:
    logs, rows = [talkative_session(scratch, each) for each in lengths], "{:,} rows against {:,}".format(*lengths)
    for log in logs:
        log.update_info(owner=identify(os.getpid()))
        log.record(EventKind.PROMPT, "Carry on.")
    long, short = in_turns(lambda log: opening_ms("» Carry on", log.store.home, log.id), logs, STARTS)
    yield Figure(f"Conversation, first paint: {rows}", long, short, 2)
    with contextlib.ExitStack() as running:
        consoles = [running.enter_context(on_terminal(CONSOLE, log.store.home, log.id)) for log in logs]
        for terminal in consoles:
            terminal.shown_at("» Carry on")
        long, short = in_turns(lambda arm: verdict_ms(*arm), list(zip(consoles, logs, strict=True)), VERDICTS)
        yield Figure(f"Conversation, from verdict to row on screen: {rows}", long, short, 2)
        moves: dict[str, Callable[[Terminal], float]] = {
            "jump to the top": lambda terminal: jump_ms(terminal, "g", "case_3 "),
            "search for a folded read": lambda terminal: search_ms(terminal, "file30_1.py", "case_31 "),
        }
        for name, move in moves.items():
            long, short = in_turns(move, consoles, RUNS)
            yield Figure(f"Conversation, {name}: {rows}", long, short, 2)
        yield Figure(
            f"Console's peak memory, a conversation of {lengths[0]:,} rows", consoles[0].peak_mb(), None, 200, "MB"
        )


def measure(
    scratch: Path,
    lengths: tuple[int, int] = (100_000, 1_000),
    sessions: tuple[int, int] = (500, 5),
    idle_seconds: float = 30,
) -> Iterator[Figure]:
    logs, stores = [long_session(scratch, each) for each in lengths], [full_store(scratch, each) for each in sessions]
    anchors, stored = f"{lengths[0]:,} anchors against {lengths[1]:,}", f"{sessions[0]} sessions against {sessions[1]}"
    for log in logs:
        log.update_info(owner=identify(os.getpid()))
        log.record(EventKind.PROMPT, "Carry on.")

    long, short = in_turns(lambda log: opening_ms("» Carry on", log.store.home, log.id), logs, STARTS)
    yield Figure(f"Console, first paint: {anchors}", long, short, 2)
    full, few = in_turns(
        lambda store: opening_ms(r"(?s)\d sessions.*Task \d|Task \d.*\d sessions", store.home), stores, STARTS
    )
    yield Figure(f"Overview, first paint: {stored}", full, few, 2)
    full, few = in_turns(lambda store: opening_ms("none needs you", store.home), stores, STARTS)
    yield Figure(f"Overview, until the older workspaces' plans are in too: {stored}", full, few, None)

    with contextlib.ExitStack() as running:
        consoles = [running.enter_context(on_terminal(CONSOLE, log.store.home, log.id)) for log in logs]
        overviews = [running.enter_context(on_terminal(CONSOLE, store.home)) for store in stores]
        for terminal in (*consoles, *overviews):
            terminal.shown_at(r"Carry on|Task \d")
        for name, move in MOVES.items():
            long, short = in_turns(move, consoles, RUNS)
            yield Figure(f"Console, {name}: {anchors}", long, short, 2)

        console, other = consoles[0], long_session(scratch, 100, "for-bare-loop")
        console.press("G")
        with on_terminal(BARE_LOOP, other.store.summary_dir / other.dir.name) as bare:
            bare.shown_at("watching")
            bare.settle()
            ours, least = in_turns(lambda arm: verdict_ms(*arm), ((console, logs[0]), (bare, other)), VERDICTS)
        yield Figure("From verdict to row on screen, against a bare watchfiles and Textual loop", ours, least, None)
        yield Figure("The same, as time over the bare loop", ours - least, None, round(TWO_FRAMES_MS, 1))

        in_session, in_overview = idle_percent((console, overviews[0]), idle_seconds)
        yield Figure(f"Idle console, on a live session of {lengths[0]:,} anchors", in_session, None, 1, "% of a core")
        yield Figure(f"Idle overview of {sessions[0]} sessions", in_overview, None, 1, "% of a core")
        yield Figure(f"Console's peak memory, {lengths[0]:,} anchors", console.peak_mb(), None, 200, "MB")
        yield Figure(f"Overview's peak memory, {sessions[0]} sessions", overviews[0].peak_mb(), None, 200, "MB")
        many, few = (terminal.watches() for terminal in overviews)
        assert few, "The overview holds no watch, so it was polling."
        yield Figure(f"Overview's watches: {stored}", many, few, 1, "watches")
    yield from talkative(scratch, lengths)
