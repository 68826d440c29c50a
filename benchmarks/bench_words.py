"""What an agent says as it goes, in each real host: how soon it is on screen, and what it adds to the call after it.

The model is scripted, and answers with a sentence and a call, or with the call alone. A call's time runs from that
answer to the host's next request, so it includes the host's own handling of the sentence. Linux only.
"""

import os
import queue
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from bench_console import CONSOLE
from harness import Figure
from on_terminal import on_terminal

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import dsh_rig
from support.claude_rig import ClaudeRig
from support.codex_rig import CodexRig
from support.opencode_rig import OpencodeRig

ROUNDS = 15
HOSTS = {"Claude Code": ClaudeRig, "Codex": CodexRig, "DSH": dsh_rig.Rig, "opencode": OpencodeRig}


def timed(rig: dsh_rig.Rig) -> dict[str, list[float]]:
    replies, asked_at = queue.SimpleQueue(), queue.SimpleQueue()
    times: dict[str, list[float]] = {"on screen": [], "with words": [], "without": []}

    def hold(_request: object) -> object:
        asked_at.put(time.perf_counter())
        if not isinstance(reply := replies.get(timeout=200), str):
            rig.script.append(hold)
        return reply

    rig.script.append(hold)
    rig.headless()
    asked_at.get(timeout=200)
    with on_terminal(CONSOLE, rig.store.home, rig.root) as terminal:
        terminal.shown_at("Do the task")
        for number in range(2 * ROUNDS):
            words = f"Sentence number {number} here." if number % 2 else None
            call = getattr(rig, "bash", dsh_rig.bash)(f"echo {number} > made.txt")
            terminal.settle()
            time.sleep(number * 0.037 % 0.5)  # So that the answers fall anywhere in the hook server's half second.
            start = time.perf_counter()
            replies.put(dsh_rig.do(call, text=words))
            times["with words" if words else "without"].append((asked_at.get(timeout=60) - start) * 1000)
            if words:
                times["on screen"].append((terminal.shown_at(words) - start) * 1000)
    replies.put("Done.")
    rig.finish()
    return times


def measure(scratch: Path) -> Iterator[Figure]:
    for name, make_rig in HOSTS.items():
        folder = scratch / "words" / name.replace(" ", "-")
        (workspace := folder / "project").mkdir(parents=True)
        env = {"HOME": str(folder), "ANCHORWATCH_HOME": str(folder / "store")}
        with mock.patch.dict(os.environ, env), make_rig(folder, workspace) as rig:
            times = timed(rig)
        yield Figure(f"{name}: words on screen, median", statistics.median(times["on screen"]), None, 1000)
        yield Figure(f"{name}: words on screen, slowest of {ROUNDS}", max(times["on screen"]), None, 1000)
        with_words, without = (statistics.median(times[arm]) for arm in ("with words", "without"))
        yield Figure(f"{name}: a call after words, against one after none", with_words, without, None)
