"""A temporary folder for running other people's programs. It goes, and they end, however we ourselves end.

We clear it on the way out. If we are killed, a janitor process does. If both are, the next scratch folder's maker does.
"""

import contextlib
import os
import shutil
import stat
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from anchorwatch.model.errors import BadRequest
from anchorwatch.store.locks import Busy, Lock
from anchorwatch.workspace.commands import end_marked

MARK = "ANCHORWATCH_SCRATCH"
"""A process that has the folder's path in this variable ends with the folder."""
_PREFIX = "anchorwatch-scratch-"
_LOCK, _IN_USE = "lock", "in-use"


@contextlib.contextmanager
def scratch_folder(outside: Path) -> Iterator[Path]:
    """In the temporary folder, or in the system's if that one lies within `outside`."""
    place = _place_outside(outside)
    _clear_abandoned(place)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=place))
    with contextlib.ExitStack() as stack:
        stack.callback(_clear, folder)
        janitor = [sys.executable, "-P", "-m", __name__, str(folder)]
        nowhere = subprocess.DEVNULL
        # In a session of its own, it hears nothing of what is sent to our terminal or our group.
        process = subprocess.Popen(
            janitor, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, start_new_session=True
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        stack.enter_context(Lock(folder / _LOCK).held())
        stack.callback(_clear, folder)  # While it is locked, or another run would take it for abandoned.
        (folder / _IN_USE).touch()
        yield folder


def remove_folder(folder: Path) -> None:
    """Also where a program has made parts of it read-only. No link is followed."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.is_symlink():
        return
    with contextlib.suppress(OSError):
        folder.chmod(stat.S_IRWXU)
    for parent, inner, _ in os.walk(folder):
        for each in (Path(parent, name) for name in inner):
            with contextlib.suppress(OSError):
                if not each.is_symlink():
                    each.chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)


def _place_outside(outside: Path) -> Path:
    for name in (tempfile.gettempdir(), "/tmp", "/var/tmp"):
        place = Path(name).resolve()
        if not place.is_relative_to(outside) and os.access(place, os.W_OK):
            return place
    raise BadRequest(f"The temporary folder lies inside {outside}. Set TMPDIR to one outside it.")


def _clear(folder: Path) -> None:
    if folder.exists():
        end_marked(MARK, str(folder))
        # The marker goes last, so that a clearing which is cut short is taken up again.
        with contextlib.suppress(OSError):
            for entry in list(os.scandir(folder)):
                if entry.is_dir(follow_symlinks=False):
                    remove_folder(Path(entry.path))
        remove_folder(folder)


def _clear_abandoned(place: Path) -> None:
    for marker in place.glob(f"{_PREFIX}*/{_IN_USE}"):
        folder = marker.parent
        with contextlib.suppress(Busy, OSError):
            status = folder.lstat()
            if stat.S_ISDIR(status.st_mode) and (os.name != "posix" or status.st_uid == os.getuid()):
                with Lock(folder / _LOCK).held(timeout=0):
                    _clear(folder)


if __name__ == "__main__":
    sys.stdin.buffer.read()  # It ends when our parent does.
    _clear(Path(sys.argv[1]))
