"""Having the operating system keep a check out of the real workspace, by whatever path the check goes there."""

import json
import subprocess
import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

_CONFINED = Path(__file__).with_name("confined.py")
_PROBE_SECONDS = 30


class Confinement(StrEnum):
    REPLACED = "replaced"
    """For the check, the copy is mounted in the workspace's place."""
    READ_ONLY = "read-only"
    """The check can still read the workspace as it is now."""
    NONE = "none"


class Mount(NamedTuple):
    source: Path
    target: Path
    is_read_only: bool = False


def mounting(mounts: Sequence[Mount]) -> list[str]:
    """The words to put before a program, so that it alone sees these mounts."""
    return _confined({"mounts": mounts})


def forbidding_writes(guarded: Sequence[Path], shared: Sequence[Path]) -> list[str]:
    """The same, so that it cannot write in the guarded folders, apart from the shared ones within them."""
    if sys.platform != "darwin":
        return _confined({"guarded": guarded, "shared": shared})
    rules = [("deny", each) for each in guarded] + [("allow", each) for each in shared]
    words, profile = ["/usr/bin/sandbox-exec"], "(version 1) (allow default)"
    for number, (ruling, folder) in enumerate(rules):
        words += ["-D", f"FOLDER{number}={folder}"]
        profile += f' ({ruling} file-write* (subpath (param "FOLDER{number}")))'
    return [*words, "-p", profile]


def best_confinement(folder: Path) -> Confinement:
    """Each kind is tried, in this scratch folder, and believed only if it keeps a write out."""
    guarded, stand_in = folder / "guarded", folder / "stand-in"
    guarded.mkdir()
    stand_in.mkdir()
    if sys.platform == "linux" and _keeps_out(mounting([Mount(stand_in, guarded)]), guarded):
        return Confinement.REPLACED
    if sys.platform in ("linux", "darwin") and _keeps_out(forbidding_writes([guarded], []), guarded):
        return Confinement.READ_ONLY
    return Confinement.NONE


def _keeps_out(words: list[str], guarded: Path) -> bool:
    probe = [*words, "/bin/sh", "-c", '(: > "$0/written"); exit 0', str(guarded)]
    try:
        done = subprocess.run(probe, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0 and not (guarded / "written").exists()


def _confined(plan: dict[str, object]) -> list[str]:
    return [sys.executable, "-I", "-S", str(_CONFINED), json.dumps(plan, default=str)]
