"""What Linux and macOS do differently. The rest of the core asks here, or is right on both."""

import contextlib
import functools
import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

# On Linux, asking whether a process is alive needs no psutil, which is slow to load.
if TYPE_CHECKING:
    import psutil

NAME: str = sys.platform

# From macOS's sys/fcntl.h, sys/param.h and time.h.
F_GETPATH, F_FULLFSYNC = 50, 51
_LONGEST_PATH = 1024
_CLOCK_WITH_SLEEP = {"linux": 7, "darwin": 4}  # CLOCK_BOOTTIME and CLOCK_MONOTONIC_RAW.
_LONGEST_LOAD_SECONDS = 0.25


def has_inotify() -> bool:
    return NAME == "linux"


def usual_shell() -> str:
    return "zsh" if NAME == "darwin" else "bash"


def login_shell() -> str:
    import pwd

    with contextlib.suppress(KeyError):
        return pwd.getpwuid(os.getuid()).pw_shell
    return ""


def flush_drive(descriptor: int) -> None:
    """Make lasting all that was synced to this file's drive. On a Mac, `fsync` leaves it in the drive's cache."""
    if NAME == "darwin":
        import fcntl

        with contextlib.suppress(OSError):  # Network shares and some external drives cannot.
            fcntl.fcntl(descriptor, F_FULLFSYNC)


def sync_everything() -> bool:
    """Far quicker than syncing thousands of files. False where the system would not wait for it to finish."""
    if NAME == "linux":
        os.sync()
    return NAME == "linux"


def place_of(descriptor: int) -> str | None:
    """Where the open folder is now. None if it was removed, which on a Mac its count of links does not show."""
    import fcntl

    with contextlib.suppress(OSError):
        if NAME == "darwin":
            place = os.fsdecode(fcntl.fcntl(descriptor, F_GETPATH, bytes(_LONGEST_PATH)).partition(b"\0")[0])
        else:
            place = os.readlink(f"/proc/self/fd/{descriptor}")
        return place if os.path.samestat(os.stat(place), os.fstat(descriptor)) else None
    return None


def seconds_asleep() -> float:
    """Since the machine started. Python's monotonic clock stands still while it sleeps."""
    return time.clock_gettime(_CLOCK_WITH_SLEEP[NAME]) - time.monotonic() if NAME in _CLOCK_WITH_SLEEP else 0


@functools.cache
def boot_id() -> str:
    """Needed only where a process's start is counted from the boot."""
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip() if NAME == "linux" else ""


def process_start(pid: int) -> float | None:
    """A number that stays the same for as long as the process lives. None if there is none, or it is a zombie.

    psutil's `create_time` is not one: it shifts when the clock is set, and on a Mac after sleep.
    """
    if NAME == "linux":
        try:
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            return None if fields[0] == b"Z" else float(fields[19])
        except (OSError, IndexError):
            return None
    import psutil

    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return None
        # The time by which psutil itself tells processes apart. It has no public name.
        return float(process._ident[1])  # type: ignore[attr-defined]
    except (psutil.Error, ValueError, OverflowError, TypeError):
        return None


def time_started(process: "psutil.Process") -> float:
    """Seconds since 1970. Raises psutil.Error."""
    return (NAME == "darwin" and process_start(process.pid)) or process.create_time()


def words_of(process: "psutil.Process") -> list[str]:
    """Its command line. Empty while it exits, and where macOS does not say. Raises psutil.Error."""
    give_up = time.monotonic() + _LONGEST_LOAD_SECONDS
    with contextlib.suppress(SystemError):
        while not (words := process.cmdline()) and _is_loading(process) and time.monotonic() < give_up:
            time.sleep(0.001)
        return words
    return []


def _is_loading(process: "psutil.Process") -> bool:
    """Of one with no command line. Linux gives it none while its program loads; one that exits has no memory either."""
    return NAME == "linux" and process.memory_info().vms > 0


def variables_of(process: "psutil.Process") -> dict[str, str]:
    """Its environment. Empty where macOS does not say, as for its own programs. Raises psutil.Error."""
    with contextlib.suppress(SystemError):
        return process.environ()
    return {}


def device_of(pid: int) -> str | None:
    """Its terminal. psutil lists the terminals once, and would not know one that was opened since. Raises OSError."""
    if NAME == "linux":
        device = os.readlink(f"/proc/{pid}/fd/0")
    else:
        import subprocess

        listed = subprocess.run(["/bin/ps", "-o", "tty=", "-p", str(pid)], capture_output=True, text=True)
        device = f"/dev/{listed.stdout.strip()}"
    return device if device.startswith(("/dev/pts/", "/dev/tty")) else None
