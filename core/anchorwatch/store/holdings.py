"""Which contents each running observer holds for its files, so that `gc` and `purge` leave them.

It appends a line for each file's new state. A blank line says that every change before it is on record, so that only
each file's last state from before there is needed still. The file counts while its writer keeps it locked.
"""

import contextlib
import os
import uuid
from collections.abc import Iterable
from pathlib import Path

from anchorwatch.store import durable
from anchorwatch.store.names import short_hash

_FOLDER = "holdings"
_SPARE_LINES = 10_000


class Holdings:
    """Not thread-safe. It is no record, so nothing is synced, and a failure to write costs only this protection."""

    def __init__(self, workspace_dir: Path) -> None:
        self._folder = workspace_dir / _FOLDER
        self._open: tuple[int, Path] | None = None
        self._lines = self._lines_when_whole = 0
        self._has_news = False
        self.write_anew(())

    @property
    def is_long(self) -> bool:
        return self._lines > 2 * self._lines_when_whole + _SPARE_LINES

    def add(self, path: str, digest: str) -> None:
        self._has_news = True
        self._write(_line(path, digest))

    def mark_recorded(self) -> None:
        if self._has_news:
            self._has_news = False
            self._write(b"\n")

    def write_anew(self, files: Iterable[tuple[str, str]]) -> None:
        """The earlier file goes only once this one is whole."""
        from filelock import lock_descriptor

        with contextlib.suppress(OSError):
            durable.make_folder(self._folder, sync=False)
            lines, name = [_line(path, digest) for path, digest in files], uuid.uuid4().hex
            draft = self._folder / f"{durable.TEMPORARY_PREFIX}{name}"
            descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            with contextlib.ExitStack() as undo:
                undo.callback(os.close, descriptor)
                lock_descriptor(descriptor, blocking=False)
                os.write(descriptor, b"".join(lines))
                os.replace(draft, self._folder / name)
                undo.pop_all()
            self.close()
            self._open = descriptor, self._folder / name
            self._lines = self._lines_when_whole = len(lines)

    def close(self) -> None:
        if self._open:
            with contextlib.suppress(OSError):
                self._open[1].unlink()
            os.close(self._open[0])
            self._open = None

    def _write(self, line: bytes) -> None:
        self._lines += 1
        with contextlib.suppress(OSError):
            if self._open:
                os.write(self._open[0], line)


def held_in(workspace_dir: Path) -> set[str] | None:
    """None if no observer runs there. What a dead one left is cleared away."""
    from filelock import lock_descriptor

    for _ in range(3):  # A file may be replaced between the listing and the reading.
        found: list[bytes] = []
        with contextlib.suppress(FileNotFoundError):
            for path in (workspace_dir / _FOLDER).glob("[!.]*"):
                with path.open("rb") as stream:
                    if lock_descriptor(stream.fileno(), blocking=False):
                        path.unlink()
                    else:
                        found.append(stream.read())
            break
    return set().union(*map(_needed, found)) if found else None


def _needed(content: bytes) -> set[str]:
    recorded, _, since = content.decode("ascii", "replace").rpartition("\n\n")
    latest = dict(line.partition(" ")[::2] for line in recorded.splitlines())
    return {*latest.values(), *(line.partition(" ")[2] for line in since.splitlines())}


def _line(path: str, digest: str) -> bytes:
    return f"{short_hash(path)} {digest}\n".encode()
