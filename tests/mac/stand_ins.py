"""Makes this Python behave as macOS's is documented to. Every Python process of the profile imports it as it starts."""

import fcntl
import os
import shutil
import time

import psutil
import reflink_copy
import watchfiles

from anchorwatch.model import platform
from support.late_events import late

_SYSTEM_FOLDERS = ("/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/")
_FALLS_ASLEEP_AT = time.monotonic() + 2
_BOOT_TIME = psutil.boot_time()
_Process = psutil._psplatform.Process
_real_fcntl, _real_cmdline, _real_environ = fcntl.fcntl, _Process.cmdline, _Process.environ
_real_create_time = _Process.create_time
full_syncs = []


def _fcntl(descriptor, command, argument=0):
    if command == platform.F_GETPATH:  # A removed folder keeps its last path.
        path = os.readlink(f"/proc/self/fd/{descriptor}").removesuffix(" (deleted)")
        return os.fsencode(path).ljust(len(argument), b"\0")
    if command == platform.F_FULLFSYNC:
        full_syncs.append(os.readlink(f"/proc/self/fd/{descriptor}"))
        return 0
    return _real_fcntl(descriptor, command, argument)


def _create_time(self, monotonic=False):
    """The boot time has moved by an hour in any process that has lived for a while."""
    is_shifted = not monotonic and time.monotonic() > _FALLS_ASLEEP_AT
    return _BOOT_TIME + _real_create_time(self, monotonic=True) + (3600 if is_shifted else 0)


def _cmdline(self):
    words = _real_cmdline(self)
    if not words or "secretive" in words[0]:
        raise SystemError("<built-in function proc_cmdline> returned a result with an exception set")
    return words


def _environ(self):
    _cmdline(self)
    return {} if self.exe().startswith(_SYSTEM_FOLDERS) else _real_environ(self)


def _net_connections(kind="inet"):
    raise psutil.AccessDenied


platform.NAME = "darwin"
fcntl.fcntl = _fcntl
watchfiles.watch = late(watchfiles.watch, 0.05)
reflink_copy.reflink = shutil.copyfile
psutil.net_connections = _net_connections
_Process.create_time, _Process.cmdline, _Process.environ = _create_time, _cmdline, _environ
del psutil.Process.io_counters
