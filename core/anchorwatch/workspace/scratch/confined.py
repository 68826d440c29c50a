"""`python -I -S confined.py PLAN PROGRAM…` runs a program that the Linux kernel keeps from writing in some folders.

It is run by its path, and uses the standard library alone. PLAN is JSON: see `confinement`.
"""

import ctypes
import json
import os
import signal
import stat
import struct
import sys
from pathlib import Path
from typing import Any

_CANNOT_START = 126
_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 1, 32, 4096, 16384, 1 << 18
_LOCKED_FLAGS = 2 | 4 | 8  # nosuid, nodev and noexec, which a remount may not drop.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_NO_NEW_PRIVILEGES = 38
_FIRST_WITH_TRUNCATE = 3
_FILE_WRITES = 1 << 1 | 1 << 14  # Write and truncate.
_ALL_WRITES = _FILE_WRITES | 0b11_1111_1111 << 4  # Also remove, make and move entries of every kind.


def _call(name: str, *arguments: Any) -> int:
    widened = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    result: int = getattr(ctypes.CDLL(None, use_errno=True), name)(*widened)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
    return result


def _mount_privately(mounts: list[tuple[str, str, bool]]) -> None:
    user, group = os.getuid(), os.getgid()
    try:
        _call("unshare", _NEW_MOUNTS)
    except PermissionError:
        _call("unshare", _NEW_USERS | _NEW_MOUNTS)
        Path("/proc/self/setgroups").write_bytes(b"deny")
        Path("/proc/self/uid_map").write_bytes(b"%d %d 1" % (user, user))
        Path("/proc/self/gid_map").write_bytes(b"%d %d 1" % (group, group))
    _call("mount", None, b"/", None, _RECURSIVE | _PRIVATE, None)
    for source, target, is_read_only in mounts:
        _call("mount", os.fsencode(source), os.fsencode(target), None, _BIND | _RECURSIVE, None)
        if is_read_only:
            flags = _BIND | _REMOUNT | _READ_ONLY | os.statvfs(target).f_flag & _LOCKED_FLAGS
            _call("mount", None, os.fsencode(target), None, flags, None)


def _forbid_writes(guarded: list[str], shared: list[str]) -> None:
    """Landlock can only allow, so it is given all that lies beside the way down to each guarded folder."""
    if _call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION) < _FIRST_WITH_TRUNCATE:
        raise OSError("this kernel's Landlock cannot stop a file from being emptied")
    ruleset = _call("syscall", _CREATE_RULESET, struct.pack("Q", _ALL_WRITES), 8, 0)
    above = {parent for folder in guarded for parent in Path(folder).parents}
    beside = {each for parent in above for each in parent.iterdir()} - above
    allowed = [each for each in beside if not any(map(each.is_relative_to, guarded))]
    for path in (*allowed, *map(Path, shared)):
        try:
            handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except OSError:
            continue
        mode = os.fstat(handle).st_mode
        if stat.S_ISDIR(mode) or stat.S_ISREG(mode):
            rule = struct.pack("=Qi", _ALL_WRITES if stat.S_ISDIR(mode) else _FILE_WRITES, handle)
            _call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
        os.close(handle)
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)


def _main(plan: dict[str, Any], program: list[str]) -> None:
    try:
        if "mounts" in plan:
            _mount_privately(plan["mounts"])
        else:
            _forbid_writes(plan["guarded"], plan["shared"])
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the program would inherit that.
            signal.signal(number, signal.SIG_DFL)
        os.execvp(program[0], program)
    except OSError as error:
        print(f"anchorwatch: the check could not be confined: {error}", file=sys.stderr)
        sys.exit(_CANNOT_START)


if __name__ == "__main__":
    _main(json.loads(sys.argv[1]), sys.argv[2:])
