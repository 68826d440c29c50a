"""A host that works until it is killed. It restarts a dead server, and prints whatever that acknowledged."""

import itertools
import json
import os
import random
import sys
from pathlib import Path

from support.rpc_client import Client


def say(**fields):
    os.write(1, json.dumps(fields).encode() + b"\n")


def put(path, text):
    with open(f"{path}.tmp", "w") as file:
        file.write(text)
    os.replace(f"{path}.tmp", path)


def work(client, chance):
    say(server=client.process.pid, adoption=client.start(os.getcwd())["adoption"]["state"])
    for step in itertools.count():
        path = Path(f"file{chance.randrange(8)}")
        # What it wrote with no server there counts as someone else's, so it keeps every line.
        text = (path.read_text() if path.exists() else "") + f"{chance.random()}\n"
        if chance.random() < 0.1:
            say(round=client.call("ledger.verify", session="s", claim="The files exist.")["round"])
        tool, args = chance.choice(
            [("write", {"file_path": path.name, "content": text}), ("bash", {"command": f"x {path}"})]
        )
        try:
            anchor = client.call("tool.pre", session="s", call=step, tool=tool, args=args)["anchor"]
            say(opened=anchor)
        finally:
            put(path, text)  # The agent carries on, whatever has become of the server.
        say(closed=anchor, verdict=client.call("tool.post", session="s", call=step, outcome="ok")["verdict"])


if __name__ == "__main__":
    seeded = random.Random(sys.argv[1])
    while True:
        server = Client()
        try:
            work(server, seeded)
        except (BrokenPipeError, json.JSONDecodeError):
            server.process.wait()
