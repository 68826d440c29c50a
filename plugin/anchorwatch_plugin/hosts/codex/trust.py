"""Asking Codex which hooks it will run. It skips an untrusted one without a word."""

import contextlib
import json
import subprocess
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psutil

from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.version import __version__
from anchorwatch.workspace.process_scope import kill_together

_SECONDS = 30


def listed_hooks(program: str, folder: Path, env: Mapping[str, str] | None = None) -> list[dict[str, Any]]:
    """Each hook that applies in this folder, with its `key`, `command`, `enabled`, `currentHash` and `trustStatus`."""
    command = [program, "--disable", "plugins", "app-server"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as server:
        process = psutil.Process(server.pid)
        watchdog = threading.Timer(_SECONDS, _end, [process])
        watchdog.start()
        try:
            _ask(server, "initialize", {"clientInfo": {"name": "anchorwatch", "version": __version__}})
            return list(_ask(server, "hooks/list", {"cwds": [str(folder)]})["data"][0]["hooks"])
        except (OSError, ValueError, LookupError, TypeError, StopIteration) as error:
            raise AnchorwatchError(f"`{program} app-server` did not list its hooks ({error!r}).") from error
        finally:
            watchdog.cancel()
            _end(process)


def _end(server: psutil.Process) -> None:
    """With its children: installed from npm, `codex` is a script that starts the real program."""
    with contextlib.suppress(psutil.Error):
        kill_together([server, *server.children(recursive=True)])


def _ask(server: "subprocess.Popen[bytes]", method: str, params: dict[str, Any]) -> Any:
    assert server.stdin and server.stdout
    server.stdin.write(json.dumps({"id": method, "method": method, "params": params}).encode() + b"\n")
    server.stdin.flush()
    return next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == method)["result"]
