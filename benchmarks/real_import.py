"""Imports and searches real Claude Code logs beside agentsview, and prints a Markdown table.

    unshare -rn sh -c 'ip link set lo up; python benchmarks/real_import.py AGENTSVIEW CLONE...'

`unshare` takes the network away. AGENTSVIEW is that program. Each CLONE has the branch entire/checkpoints/v1. Its logs
are copied under new ids until there are about 400 MB, and both programs get the same throwaway home.
"""

import compileall
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from typing import NamedTuple

from real_claims import BRANCH, git, longest_transcripts

SIZE, IMPORTS, SEARCHES = 380 * 2**20, 3, 9
TEXTS = ("migration", "the", "no such words", "论文", "数据增强")
ANSWERS_ID = re.compile(r'"msg_|"req_|"id":"(?=[0-9a-f]{8}-)')
ANCHORWATCH = str(Path(sys.executable).with_name("anchorwatch"))
QUIET = {"AGENTSVIEW_TELEMETRY_ENABLED": "0", "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1", "ANCHORWATCH_MONITOR": "0"}


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float
    """Of the largest process."""


def write_logs(home: Path, clones: list[str], size: int) -> int:
    """Returns how many sessions."""
    count = written = copy = 0
    while written < size:
        for clone in clones:
            folder = home / ".claude" / "projects" / f"project-{copy}-{clones.index(clone)}"
            folder.mkdir(parents=True)
            for session, path in longest_transcripts(clone).items():
                name = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{copy} {session}"))
                text = git(clone, "show", f"{BRANCH}:{path}").replace(session, name)
                text = ANSWERS_ID.sub(rf"\g<0>{copy}", text)
                written += (folder / f"{name}.jsonl").write_bytes(text.encode())
                count += 1
        copy += 1
    return count


def plain_count(home: Path) -> tuple[int, int]:
    """Input and output tokens, straight from the logs. Each block of a message repeats its usage so far."""
    answers = {}
    for file in home.glob(".claude/projects/*/*.jsonl"):
        for entry in (json.loads(line) for line in file.read_bytes().splitlines() if b'"usage"' in line):
            if entry["type"] == "assistant":
                usage = entry["message"]["usage"]
                given = sum(count for name, count in usage.items() if name.endswith("input_tokens"))
                answers[entry["message"]["id"]] = given, usage["output_tokens"]
    return tuple(map(sum, zip(*answers.values(), strict=True)))


def environment(home: Path, **more: str) -> dict[str, str]:
    return {"PATH": os.defpath, "LANG": "C.UTF-8", "HOME": str(home), **QUIET, **more}


def cost_of(command: list[str], env: dict[str, str]) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0, command
    return Cost(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)


def medians(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def answer(command: list[str], env: dict[str, str]):
    return json.loads(subprocess.run(command, env=env, capture_output=True, check=True).stdout)


def row(what: str, ours: float, theirs: float, form: str) -> None:
    print(f"| {what} | {form.format(ours)} | {form.format(theirs)} | {ours / theirs:.2f}× |", flush=True)


def compare_imports(agentsview: str, home: Path) -> tuple[Cost, Cost]:
    ours, theirs = [], []
    for _ in range(IMPORTS):
        for folder in (".local", ".agentsview"):
            shutil.rmtree(home / folder, ignore_errors=True)
        os.sync()
        ours.append(cost_of([ANCHORWATCH, "import", "--yes"], environment(home)))
        theirs.append(cost_of([agentsview, "sync"], environment(home, AGENTSVIEW_NO_DAEMON="1")))
    return medians(ours), medians(theirs)


def compare_answers(agentsview: str, env: dict[str, str]) -> None:
    """agentsview answers from a server, which is left to settle first. Its start is not counted."""
    subprocess.run([agentsview, "daemon", "start"], env=env, capture_output=True, check=True)
    try:
        days = answer([ANCHORWATCH, "status", "--by", "day", "--json"], env)
        for side, logged in zip(("input", "output"), plain_count(Path(env["HOME"])), strict=True):
            ours = sum(each["usage"][side] for each in days)
            row(f"Tokens of {side}, against a plain count of the logs", ours, logged, "{:,}")
        time.sleep(10)
        everything = ["--include-one-shot", "--include-automated", "--include-children"]
        for text in TEXTS:
            commands = (
                [ANCHORWATCH, "search", text, "--json"],
                [agentsview, "session", "search", text, "--json", *everything],
            )
            times = [[cost_of(each, env).seconds * 1000 for each in commands] for _ in range(SEARCHES)]
            what = f"Search for `{text}` ({len(answer(commands[0], env))} shown)"
            row(what, *map(statistics.median, zip(*times, strict=True)), "{:,.0f} ms")
    finally:
        subprocess.run([agentsview, "daemon", "stop"], env=env, capture_output=True)


def main(agentsview: str, *clones: str) -> None:
    for source in ("core", "plugin", "app"):  # As pip does when it installs them.
        compileall.compile_dir(Path(__file__).parents[1] / source, quiet=1)
    with tempfile.TemporaryDirectory(prefix="anchorwatch-bench-") as folder:
        home, small = Path(folder, "home"), Path(folder, "small")
        sessions, few = write_logs(home, list(clones), SIZE), write_logs(small, list(clones), 1)
        print("| What | Ours | Baseline | Ratio |\n|---|---|---|---|")
        ours, theirs = compare_imports(agentsview, home)
        row(f"Import of {sessions} sessions", ours.seconds, theirs.seconds, "{:.1f} s")
        row("Its CPU time", ours.cpu, theirs.cpu, "{:.1f} s")
        row("Its largest process", ours.megabytes, theirs.megabytes, "{:.0f} MB")
        ours, theirs = compare_imports(agentsview, small)
        row(f"The same, for {few} sessions", ours.megabytes, theirs.megabytes, "{:.0f} MB")
        compare_answers(agentsview, environment(home))


if __name__ == "__main__":
    main(*sys.argv[1:])
