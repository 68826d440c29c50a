"""The file in which a running Claude Code says whether it is waiting. No hook tells that a dialog was answered.

The format is Claude Code's private one. Whatever cannot be read is simply not known.
"""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path

from anchorwatch.model.inputs import LARGEST_HOST_FILE, read_input


def file_of(pid: int, env: Mapping[str, str]) -> Path:
    home = env.get("CLAUDE_CONFIG_DIR") or Path(env.get("HOME", ""), ".claude")
    return Path(home, "sessions", f"{pid}.json")


def waiting_for(file: Path) -> str | None:
    with contextlib.suppress(OSError, ValueError):
        match json.loads(read_input(file, LARGEST_HOST_FILE)):
            case {"status": "waiting"} as fields:
                return f"The host is asking you ({fields.get('waitingFor', 'a dialog')})."
            case {"kind": "interactive" | "bg", "status": "busy"}:
                return ""
    return None
