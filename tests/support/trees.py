"""Comparing folders, and a text that merges cleanly."""

import os

LINES = "".join(f"line {number}\n" for number in range(1, 31))


def tree(folder):
    """Each file's bytes and whether it can be run, or a link's target."""
    return {
        str(path.relative_to(folder)): (
            os.readlink(path) if path.is_symlink() else (path.read_bytes(), bool(path.stat().st_mode & 0o100))
        )
        for path in folder.rglob("*")
        if path.is_symlink() or path.is_file()
    }
