"""Names as the file system compares them.

APFS, and some disks under Linux, take `Notes.md` for `notes.md` and one Unicode form for another, and keep the spelling
that a file was given. Records use that spelling. The disk is asked, so it does not matter which kind it is.
"""

import functools
import os
import time
import unicodedata

from anchorwatch.model.clock import is_too_new

LONGEST_PATH = 4096
"""The system refuses a longer one."""


def folded(name: str) -> str:
    """The same for any two names that a file system may take for one."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFD", name).casefold()


def real_path(path: str | os.PathLike[str]) -> str:
    """With links followed, and spelled as it is stored."""
    return as_stored(os.path.realpath(path))


def as_stored(path: str, below: str = "/") -> str:
    """The absolute path, with each name that exists spelled as its folder lists it. `below` is known to be."""
    top = below.rstrip("/") if path.startswith(os.path.join(below, "")) else ""
    for name in filter(None, path.removeprefix(top).split("/")):
        top = f"{top}/{stored_name(top or '/', name)}"
    return top or "/"


def stored_name(folder: str, name: str) -> str:
    """How the folder lists the entry that this name reaches. The name itself if it reaches none."""
    # Listing is slow, and needless on a disk where the name's other spellings reach nothing.
    if not any(os.path.lexists(f"{folder}/{other}") for other in _other_spellings(name)):
        return name
    try:
        os.lstat(f"{folder}/{name}")
        status = os.stat(folder)
        listing = _listing.__wrapped__ if is_too_new(status.st_ctime_ns, time.time_ns()) else _listing
        alike = listing(folder, (status.st_ino, status.st_mtime_ns, status.st_ctime_ns)).get(folded(name), [name])
    except OSError:
        return name
    return name if name in alike else alike[0]


def is_other_spelling(workspace: str, path: str) -> bool:
    """Whether it reaches a file that has another name, so that nothing has this one."""
    absolute = os.path.normpath(os.path.join(workspace, path))
    return as_stored(absolute, workspace or "/") != absolute


def _other_spellings(name: str) -> set[str]:
    if name.isascii():
        return {name.swapcase()} - {name}
    in_ascii_only = "".join(each.swapcase() if each.isascii() else each for each in name)
    forms = (unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name))
    return {name.swapcase(), in_ascii_only, *forms} - {name}


@functools.lru_cache(maxsize=256)
def _listing(folder: str, _version: tuple[int, int, int]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name in os.listdir(folder):
        names.setdefault(folded(name), []).append(name)
    return names
