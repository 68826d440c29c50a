"""Whether a host would run our hook or plugin, found out by starting it. No list of its switches is ever complete."""

import os
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line
from anchorwatch.workspace.commands import run_command

PROBE_VARIABLE = "ANCHORWATCH_PROBE"
"""The hook and the bridges make the file that it names, and record nothing."""
_SECONDS = 120


def why_not_loaded(command: Sequence[str], folder: str, env: Mapping[str, str]) -> str | None:
    """None if it ran us. Otherwise the host's last words, if it failed."""
    with tempfile.TemporaryDirectory(prefix="anchorwatch-") as scratch:
        sign = Path(scratch, "loaded")
        env = {**os.environ, **env, PROBE_VARIABLE: str(sign)}
        try:
            done = run_command(command, cwd=folder, env=env, timeout=_SECONDS, cancel=threading.Event(), limit=4000)
        except OSError as error:
            return f"{command[0]}: {error.strerror}"
        if sign.exists():
            return None
    return one_line(mask(done.output.decode(errors="replace"))[-300:], 300) if done.exit_code else ""
