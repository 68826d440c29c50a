"""The files in which a running Claude Code says how it was started, and whether it is waiting. No hook tells.

The format is Claude Code's private one. Whatever cannot be read is simply not known.
"""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path

from anchorwatch.model.inputs import LARGEST_HOST_FILE, read_input


def file_of(pid: int, env: Mapping[str, str]) -> Path:
    return _home(env) / "sessions" / f"{pid}.json"


def background_options(env: Mapping[str, str]) -> list[str]:
    """A background session runs in a spare process of the host's, whose command line has none of its options."""
    session = env.get("CLAUDE_CODE_SESSION_ID", "")
    with contextlib.suppress(OSError, ValueError):
        match json.loads(read_input(_home(env) / "jobs" / session[:8] / "state.json", LARGEST_HOST_FILE)):
            case {"sessionId": str(named), "respawnFlags": list(words)} if named == session:
                return list(map(str, words))
    return []


def _home(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or Path(env.get("HOME", ""), ".claude"))


def waiting_for(file: Path) -> str | None:
    with contextlib.suppress(OSError, ValueError):
        match json.loads(read_input(file, LARGEST_HOST_FILE)):
            case {"status": "waiting"} as fields:
                return f"The host is asking you ({fields.get('waitingFor', 'a dialog')})."
            case {"kind": "interactive" | "bg", "status": "busy"}:
                return ""
    return None
