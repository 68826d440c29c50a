"""Seeded SIGKILLs of server and host. For the soak: KILLS=1000 pytest tests/faults/test_kills.py --timeout 0"""

import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

from anchorwatch import Store
from anchorwatch.ledger import Ledger
from anchorwatch.session.adoption import adopt
from anchorwatch.workspace.processes import identify, is_alive
from support.audits import report
from support.waiting import wait_until

KILLS = int(os.environ.get("KILLS", "12"))


def start_host(workspace, seed):
    command = [sys.executable, "-P", "-m", "support.tireless_host", str(seed)]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    return subprocess.Popen(command, cwd=workspace, env=environment, stdout=subprocess.PIPE)


def test_nothing_acknowledged_is_lost_and_the_session_always_adopts(workspace, configure):
    configure(f"deadline = 60\n[verifier]\ncommand = {json.dumps(['echo', report()])}\n")
    chance, heard, host = random.Random(1), [], None
    for kill in range(KILLS):
        host = host or start_host(workspace, kill)
        while "server" not in (line := json.loads(host.stdout.readline())):
            heard.append(line)
        server = identify(line["server"])
        heard += [json.loads(host.stdout.readline()) for _ in range(chance.randrange(8))]
        time.sleep(chance.random() / 100)
        victims = chance.choice([[server.pid], [host.pid], [host.pid, server.pid]])
        last_kill = kill == KILLS - 1
        for pid in [host.pid, server.pid] if last_kill else victims:
            os.kill(pid, signal.SIGKILL)
        if host.pid in victims or last_kill:
            with host:
                heard += map(json.loads, host.stdout)
            wait_until(lambda server=server: not is_alive(server), "the server to follow its host")
            host = None
            if chance.random() < 0.5 or last_kill:  # Otherwise the next host adopts by itself.
                assert adopt(Store().session("s")).adopted
    log = Store().session("s")
    log.timeline.discard_index()
    summary, anchors = log.summary(), {anchor.number: anchor for anchor in log.timeline.anchors()}
    assert list(anchors) == list(range(1, len(anchors) + 1))
    assert (summary.open, summary.damaged, summary.diverged) == ([], 0, 0)
    opened = [line["opened"] for line in heard if "opened" in line]
    assert len(set(opened)) == len(opened) >= KILLS and anchors.keys() >= set(opened)
    assert all(anchors[line["closed"]].verdict == line["verdict"] for line in heard if "closed" in line)
    verified = {entry.round for entry in Ledger(log).rounds() if entry.progress}
    assert verified >= {line["round"] for line in heard if "round" in line}
    print(f"{KILLS} kills, {len(anchors)} anchors, {len(verified)} verified rounds")
