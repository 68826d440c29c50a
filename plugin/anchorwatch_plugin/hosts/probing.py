"""Whether a host would run our hook or plugin, found out by starting it. No list of its switches is ever complete."""

import os
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from anchorwatch.model.secrets import mask
from anchorwatch.model.settings.protect import PROTECT_VARIABLE
from anchorwatch.model.text import one_line
from anchorwatch.workspace.commands import run_command

PROBE_VARIABLE = "ANCHORWATCH_PROBE"
"""The hook and the bridges make the file that it names, and record nothing. The hook lists our variables in it."""
_SECONDS = 120


class Probed(NamedTuple):
    ran_us: bool
    last_words: str = ""
    """The host's, if it failed."""
    overridden: str = ""
    """A variable of ours that reached the hook with another value."""


def probe(command: Sequence[str], folder: str, env: Mapping[str, str]) -> Probed:
    with tempfile.TemporaryDirectory(prefix="anchorwatch-") as scratch:
        sign = Path(scratch, "loaded")
        env = {**os.environ, **env, PROBE_VARIABLE: str(sign)}
        try:
            done = run_command(command, cwd=folder, env=env, timeout=_SECONDS, cancel=threading.Event(), limit=4000)
        except OSError as error:
            return Probed(False, f"{command[0]}: {error.strerror}")
        if sign.exists():
            return Probed(True, overridden=_overridden(env, os.fsdecode(sign.read_bytes())))
    said = one_line(mask(done.output.decode(errors="replace"))[-300:], 300)
    return Probed(False, said if done.exit_code else "")


def _overridden(given: Mapping[str, str], listed: str) -> str:
    """Claude Code's settings have an `env`, which wins over the one that it is started with."""
    seen = dict(entry.partition("=")[::2] for entry in listed.split("\0"))
    names = ("ANCHORWATCH_HOME", PROTECT_VARIABLE) if PROTECT_VARIABLE in given else ("ANCHORWATCH_HOME",)
    return next((name for name in names if name in seen and seen[name] != given.get(name)), "")
