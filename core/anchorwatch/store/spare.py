"""Telling that the store cannot be written, and where to leave word meanwhile. Only the standard library is used."""

import hashlib
import os
import tempfile
from pathlib import Path

TOLD = "told"
"""In the spare folder while the operator knows of a stoppage."""


def write_problem(folder: Path) -> str:
    """Why no file can be made here, found by trying. Empty if one can."""
    nearest = next(each for each in (folder, *folder.parents) if os.path.exists(each))
    try:
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as probe:
            probe.write(b"0")
    except OSError as error:
        return f"{nearest} cannot be written ({error.strerror})"
    return ""


def spare_folder(home: Path, *, make: bool = False) -> Path | None:
    """A private folder outside the store. Not under TMPDIR, which hosts change. None if there is none."""
    name = hashlib.sha256(os.fsencode(home)).hexdigest()[:16]
    folder = Path("/tmp" if os.name == "posix" else tempfile.gettempdir(), f"anchorwatch-{name}")
    try:
        if make:
            folder.mkdir(0o700, exist_ok=True)
        status = folder.lstat()
    except OSError:
        return None
    is_private = os.name != "posix" or (status.st_uid == os.getuid() and not status.st_mode & 0o077)
    return folder if is_private else None
