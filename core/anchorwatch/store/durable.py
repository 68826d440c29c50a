"""Every write to the store. Files are owner-only, and whole or absent after a crash.

A sync can promise no more than the drive does: one that lies about its cache can still lose data.
"""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from anchorwatch.model import platform

_BINARY = getattr(os, "O_BINARY", 0)
TEMPORARY_PREFIX = ".tmp-"


def make_folder(folder: Path, *, sync: bool = True) -> None:
    if folder.is_dir():
        return
    make_folder(folder.parent, sync=sync)
    folder.mkdir(mode=0o700, exist_ok=True)
    if sync:
        sync_path(folder.parent)


def write_file(path: Path, content: bytes, *, sync: bool = True) -> None:
    """Replace the file in one step. Leave `sync` off only for a cache."""
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=TEMPORARY_PREFIX)
    try:
        try:
            _write_all(descriptor, content)
            if sync:
                sync_file(descriptor)
        finally:
            os.close(descriptor)
        os.replace(temporary, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise
    if sync:
        sync_path(path.parent)


def write_folder(folder: str | Path, files: Mapping[str, bytes], *, sync: bool = True) -> None:
    """Make a new folder with its files in one step. The caller holds the lock that guards its parent."""
    parent = os.path.dirname(folder)
    temporary = f"{parent}/{TEMPORARY_PREFIX}folder"
    with contextlib.suppress(FileExistsError):  # A crash may have left it, with these same names in it.
        os.mkdir(temporary, 0o700)
    for name, content in files.items():
        write_in_place(f"{temporary}/{name}", content)
    if sync:
        sync_paths([*(f"{temporary}/{name}" for name in files), temporary])
    os.replace(temporary, folder)
    if sync:
        sync_path(parent)


def add_files(folder: str, files: Mapping[str, bytes]) -> None:
    """Each appears whole, in this order, unsynced. The caller holds the lock that guards the folder."""
    temporary = f"{folder}/{TEMPORARY_PREFIX}file"
    for name, content in files.items():
        write_in_place(temporary, content)
        os.replace(temporary, f"{folder}/{name}")


def append_line(path: Path, line: bytes, *, is_listed: bool = False, sync: bool = True) -> None:
    """Append one line, synced unless it may be lost. The caller holds the lock that guards the file.

    `is_listed`: an earlier append is known to have succeeded, so the folder needs no sync unless the file is new.
    """
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND | _BINARY, 0o600)
    try:
        size = os.lseek(descriptor, 0, os.SEEK_END)
        if size:
            os.lseek(descriptor, -1, os.SEEK_END)
            if os.read(descriptor, 1) != b"\n":  # A torn line must not swallow this one.
                line = b"\n" + line
        _write_all(descriptor, line + b"\n")
        if sync:
            sync_file(descriptor)
    finally:
        os.close(descriptor)
    if sync and not (size and is_listed):  # The append that made the file may have failed before this step.
        sync_path(path.parent)


def size_of(path: Path) -> int:
    """0 if there is no such file."""
    try:
        return os.stat(path).st_size
    except FileNotFoundError:
        return 0


def sync_file(descriptor: int) -> None:
    os.fsync(descriptor)
    platform.flush_drive(descriptor)


def sync_paths(paths: Iterable[str | Path]) -> None:
    """Those that still exist, with one flush of the drive for all of them."""
    synced = None
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            sync_path(path, os.fsync)
            synced = path
    if synced:
        sync_path(os.path.dirname(synced), platform.flush_drive)


def sync_path(path: str | Path, sync: Callable[[int], None] = sync_file) -> None:
    """Sync a file or folder that is already written."""
    if os.name == "nt" and os.path.isdir(path):  # Windows cannot open a folder, and journals renames itself.
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)


def write_in_place(path: str, content: bytes) -> None:
    """For a temporary file, which the caller then renames."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | _BINARY, 0o600)
    try:
        _write_all(descriptor, content)
    finally:
        os.close(descriptor)


def _write_all(descriptor: int, content: bytes) -> None:
    rest = memoryview(content)
    while rest:
        rest = rest[os.write(descriptor, rest) :]
