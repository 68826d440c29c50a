import json
import sys

import pytest

from support.rpc_client import Client

_VERIFIER = """
import os, pathlib, sys, time
folder = pathlib.Path(sys.argv[1])
(folder / "prompt").write_text(sys.stdin.read())
(folder / "pid.tmp").write_text(str(os.getpid()))
(folder / "pid.tmp").rename(folder / "pid")
while not (folder / "report").exists():
    time.sleep(0.02)
print((folder / "report").read_text())
"""


@pytest.fixture
def client(throwaway_home):
    with Client() as running:
        yield running


@pytest.fixture
def verifier(tmp_path, configure):
    """The folder of a verifier that writes `prompt` and `pid` there, then waits for a `report` to print."""
    folder = tmp_path / "verifier"
    folder.mkdir()
    configure(f"[verifier]\ncommand = {json.dumps([sys.executable, '-c', _VERIFIER, str(folder)])}\n")
    return folder
