"""A bridge's files, and whether it can reach its server."""

import contextlib
import subprocess
from pathlib import Path

from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch_plugin.installing import Replacement, read_existing


def plugin_files(own: Path, folder: Path) -> list[Replacement]:
    """Each module, from what is installed in `folder` to what this release ships."""
    shipped = {each.name: each.read_bytes() for place in (Path(__file__).parent, own) for each in place.glob("*.mjs")}
    names = sorted({*shipped, *(each.name for each in folder.glob("*.mjs"))})
    return [Replacement(folder / name, read_existing(folder / name), shipped.get(name), ours=True) for name in names]


def round_trip(host: str, python: str) -> Diagnosis:
    """Start the server as the plugin does, and say hello."""
    request = f'{{"jsonrpc": "2.0", "id": 1, "method": "{host}.hello"}}\n'.encode()
    command = [python, "-E", "-P", "-m", "anchorwatch_plugin.server"]
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        if b'"result"' in subprocess.run(command, input=request, capture_output=True, timeout=60).stdout:
            return Diagnosis("ok", host, "A test request went through the plugin's server and back.")
    advice = f"Run `anchorwatch install {host}`."
    return Diagnosis("problem", host, "The plugin's server does not answer, so nothing is recorded.", advice)
