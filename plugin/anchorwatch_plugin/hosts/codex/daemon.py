"""Finding the terminal behind a session that runs in Codex's shared daemon. Nothing in a hook names it."""

import contextlib
import os
import sys
import time
from collections.abc import Collection, Mapping

import psutil

from anchorwatch_plugin.hosts.command_hooks.launching import options_in

_NOT_TERMINALS = {"app-server", "exec", "e", "mcp-server", "exec-server", "sandbox", "--no-daemon"}
# Linux updates a terminal's time of last input only every 8 seconds.
_JUST_TYPED_SECONDS = 16


def terminal_of(daemon: int, folder: str, env: Mapping[str, str], taken: Collection[int], is_new: bool) -> int | None:
    """Of the Codex terminals in this folder, the one that a person has just typed in.

    A terminal that is `taken` is likelier for a cleared or forked session, and any other for one that `is_new`.
    """
    with contextlib.suppress(psutil.Error):
        if "--managed-daemon" not in psutil.Process(daemon).cmdline():
            return None
    ranked = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.name().startswith("codex") and (device := _device_of(process)) and _shares_home(process, env):
                words, typed_at = process.cmdline()[1:], os.stat(device).st_atime
                if _NOT_TERMINALS.isdisjoint(words):
                    is_here = _folder_of(process, words) == os.path.realpath(folder)
                    just_typed = time.time() - typed_at < _JUST_TYPED_SECONDS
                    ranked.append((is_here, just_typed, (process.pid in taken) != is_new, typed_at, process.pid))
    likely = [each for each in ranked if each[0] or each[1]]
    return max(likely)[-1] if likely else None


def _device_of(process: psutil.Process) -> str | None:
    if sys.platform != "linux":
        return process.terminal()
    # psutil lists the terminals once, and would not know one that was opened since.
    device = os.readlink(f"/proc/{process.pid}/fd/0")
    return device if device.startswith(("/dev/pts/", "/dev/tty")) else None


def _shares_home(process: psutil.Process, env: Mapping[str, str]) -> bool:
    def home(variables: Mapping[str, str]) -> str:
        return os.path.realpath(variables.get("CODEX_HOME") or os.path.join(variables.get("HOME", ""), ".codex"))

    return home(process.environ()) == home(env)


def _folder_of(process: psutil.Process, words: list[str]) -> str:
    chosen = next((value for _, value in options_in(words, {"--cd": 1}, {"-C": "--cd"})), "")
    return os.path.realpath(os.path.join(process.cwd(), chosen))
