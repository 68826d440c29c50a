"""How a process ended that is not our child. Linux tells this from 6.15 on."""

import contextlib
import os
import struct
import sys
import weakref
from pathlib import Path

# From linux/pidfd.h.
_GET_INFO, _INFO_SIZE, _INFO_EXIT, _EXIT_OFFSET = 0xC040FF0B, 64, 1 << 3, 60


class ExitWatch:
    """Make it while the process is alive."""

    def __init__(self, pid: int) -> None:
        self._pid, self._descriptor = pid, -1
        with contextlib.suppress(AttributeError, OSError):
            self._descriptor = os.pidfd_open(pid)
            weakref.finalize(self, os.close, self._descriptor)

    def exit_code(self) -> int | None:
        """As `subprocess` gives it, negative for a signal. None while it runs, and where the system does not say."""
        if sys.platform != "linux":
            return None
        import fcntl

        with contextlib.suppress(OSError):  # Until its parent has collected it, it is still in the process table.
            fields = Path(f"/proc/{self._pid}/stat").read_bytes().rpartition(b")")[2].split()
            if fields[0] == b"Z":
                return os.waitstatus_to_exitcode(int(fields[49]))
        with contextlib.suppress(OSError, ValueError):
            info = fcntl.ioctl(self._descriptor, _GET_INFO, struct.pack("Q", _INFO_EXIT).ljust(_INFO_SIZE, b"\0"))
            if struct.unpack_from("Q", info)[0] & _INFO_EXIT:
                return os.waitstatus_to_exitcode(struct.unpack_from("i", info, _EXIT_OFFSET)[0])
        return None
