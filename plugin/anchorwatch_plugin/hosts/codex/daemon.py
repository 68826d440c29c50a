"""Finding the terminal behind a session that runs in Codex's shared daemon. Nothing in a hook names it."""

import contextlib
import os
import time
from collections.abc import Collection, Mapping

import psutil

from anchorwatch.model.platform import device_of, variables_of, words_of
from anchorwatch_plugin.hosts.command_hooks.launching import options_in

_NOT_TERMINALS = {"app-server", "exec", "e", "mcp-server", "exec-server", "sandbox", "--no-daemon"}
# Linux updates a terminal's time of last input only every 8 seconds.
_JUST_TYPED_SECONDS = 16


def terminal_of(daemon: int, folder: str, env: Mapping[str, str], taken: Collection[int], is_new: bool) -> int | None:
    """Of the Codex terminals in this folder, the one that a person has just typed in.

    A terminal that is `taken` is likelier for a cleared or forked session, and any other for one that `is_new`.
    """
    with contextlib.suppress(psutil.Error):
        if "--managed-daemon" not in words_of(psutil.Process(daemon)):
            return None
    ranked = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.name().startswith("codex") and (device := device_of(process.pid)) and _shares_home(process, env):
                words, typed_at = words_of(process)[1:], os.stat(device).st_atime
                if _NOT_TERMINALS.isdisjoint(words):
                    is_here = _folder_of(process, words) == os.path.realpath(folder)
                    just_typed = time.time() - typed_at < _JUST_TYPED_SECONDS
                    ranked.append((is_here, just_typed, (process.pid in taken) != is_new, typed_at, process.pid))
    likely = [each for each in ranked if each[0] or each[1]]
    return max(likely)[-1] if likely else None


def _shares_home(process: psutil.Process, env: Mapping[str, str]) -> bool:
    def home(variables: Mapping[str, str]) -> str:
        return os.path.realpath(variables.get("CODEX_HOME") or os.path.join(variables.get("HOME", ""), ".codex"))

    return home(variables_of(process)) == home(env)


def _folder_of(process: psutil.Process, words: list[str]) -> str:
    chosen = next((value for _, value in options_in(words, {"--cd": 1}, {"-C": "--cd"})), "")
    return os.path.realpath(os.path.join(process.cwd(), chosen))
