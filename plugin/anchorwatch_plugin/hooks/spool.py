"""Leaving word of a hook that no server took. `anchorwatch.session.spool` reads it.

A tool's arguments are left out: they may hold secrets, and the disk will have moved on before anyone can check them.
"""

import contextlib
import json
import os
import re
import time
import zlib
from pathlib import Path
from typing import Any

from anchorwatch.model.secrets import mask
from anchorwatch.store import durable

_FIELDS = ("session_id", "cwd", "hook_event_name", "tool_name", "tool_use_id", "agent_id", "source")
EDGE = 1 << 16


def add(folder: Path, request: dict[str, Any], reason: str, rest: bytes = b"", *, retried: bool = False) -> None:
    """`rest` is the end of a payload that was too large to hold."""
    env = request["env"]
    record = {
        "schemaVersion": 1,
        "host": request["host"],
        "owner": request["owner"],
        "id": request["id"],
        "env": {os.fsdecode(name): os.fsdecode(env[name]) for name in env if name.endswith(b"_PROJECT_DIR")},
        "event": _outline(request["payload"], rest),
        "reason": reason,
        "retried": retried,
    }
    durable.make_folder(folder / "spool")
    name = f"{time.time_ns()}-{_session_key(request)}-{os.getpid()}.json"
    durable.write_file(folder / "spool" / name, json.dumps(record).encode())


def add_to_stretch(folder: Path, request: dict[str, Any], reason: str) -> None:
    """A whole stoppage is one gap. After its first event, only what cannot be read from the disk is kept."""
    if not any(folder.glob(f"spool/*-{_session_key(request)}-*.json")):
        add(folder, request, reason)
    elif event_name(request) in ("UserPromptSubmit", "SessionEnd"):
        add(folder, request, "")


def event_name(request: dict[str, Any]) -> str:
    return _outline(request["payload"], b"").get("hook_event_name", "")


def _session_key(request: dict[str, Any]) -> str:
    return f"{zlib.crc32(ascii(_outline(request['payload'], b'').get('session_id')).encode()):08x}"


def _outline(payload: bytes, rest: bytes) -> dict[str, str]:
    """What says whose event this is, even from a payload that is cut short or does not parse."""
    edges = (payload[:EDGE] + (payload[-EDGE:] + rest)[-EDGE:]).decode(errors="replace")
    found = {}
    for name in (*_FIELDS, "prompt"):
        if match := re.search(rf'"{name}":\s*("(?:[^"\\]|\\.)*+")', edges):
            with contextlib.suppress(ValueError):
                found[name] = json.loads(match[1])
    prompt = found.pop("prompt", "")
    return found | {"prompt": mask(prompt)} if found.get("hook_event_name") == "UserPromptSubmit" else found
