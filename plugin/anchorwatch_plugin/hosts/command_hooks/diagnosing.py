"""What `doctor` checks for every host that has command hooks."""

import contextlib
import json
import os
import shlex
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.text import one_line, plural
from anchorwatch.session import spool
from anchorwatch.store.sessions import Store
from anchorwatch_plugin.hosts.command_hooks.payload import PROBE
from anchorwatch_plugin.hosts.command_hooks.registration import hook_command, our_handlers, python_hook_command
from anchorwatch_plugin.hosts.command_hooks.settings_file import read_document
from anchorwatch_plugin.hosts.command_hooks.translator import REANCHOR_NOTICE
from anchorwatch_plugin.installing import Installation, Replacement


def diagnose_hooks(store: Store, host: str, hooks_file: Path, installing: Installation) -> list[Diagnosis]:
    """`installing` is what a new installation would do."""
    advice = f"Run `anchorwatch install {host}`."
    commands = {each.handler["command"] for each in our_handlers(read_document(hooks_file))}
    if not commands:
        return [Diagnosis("warning", host, f"The hooks are not installed in {hooks_file}.", advice)]
    needed = {word for command in commands for word in shlex.split(command) if os.path.isabs(word)}
    if gone := sorted(path for path in needed if not os.path.exists(path)):
        found = Diagnosis("problem", host, f"The hooks run {one_line(gone[0])}, which is gone.", advice)
    elif installing.pending and all(_only_speeds_up(each, host) for each in installing.pending):
        message = f"The hooks in {hooks_file} work, but start Python for each event. Newer ones are quicker."
        found = Diagnosis("note", host, message, advice)
    elif installing.pending:
        files = " and ".join(str(each.path) for each in installing.pending)
        found = Diagnosis("warning", host, f"Our entries in {files} are missing, changed or out of date.", advice)
    else:
        found = Diagnosis("ok", host, f"The hooks are installed in {hooks_file}, and the MCP server is registered.")
    activity = list(_activity(store, host))  # Read first: a server that the test event starts empties the spool.
    return [found, *([] if gone else [_round_trip(store, host, min(commands))]), *activity]


def _only_speeds_up(change: Replacement, host: str) -> bool:
    slow, quick = (json.dumps(each(host), ensure_ascii=False).encode() for each in (python_hook_command, hook_command))
    return (change.before or b"").replace(slow, quick) == change.after


def _round_trip(store: Store, host: str, command: str) -> Diagnosis:
    """Run the installed hook as the host would, with an event that only asks where it would be recorded."""
    if os.environ.get("ANCHORWATCH_OFF", "") not in ("", "0"):
        return Diagnosis("note", host, "The hook was not tried, because ANCHORWATCH_OFF is set.")
    answer = {}
    with contextlib.suppress(OSError, ValueError, subprocess.SubprocessError):
        answer = json.loads(subprocess.run(command, shell=True, input=PROBE, capture_output=True, timeout=60).stdout)
    if "store" in answer:
        return Diagnosis("ok", host, f"A test event went through the hook and back; it records in {answer['store']}.")
    advice = answer.get("systemMessage") or f"Look in {store.home / 'run' / 'server.log'}."
    return Diagnosis("problem", host, "A test event through the hook got no answer, so nothing is recorded.", advice)


def _activity(store: Store, host: str) -> Iterator[Diagnosis]:
    events = [(each.last_at, each.info.id) for each in store.summaries() if each.info and each.info.host == host]
    if events:
        at, session = max(events)
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at / 1000))
        yield Diagnosis("ok", host, f"The last event arrived at {when}, from {one_line(session)}.")
    else:
        yield Diagnosis("note", host, f"No event has arrived in {store.home} yet.")
    folder = store.home / "run"
    waiting = [each for each in spool.waiting(store) if each.host == host]
    if waiting or (folder / "down").exists():
        message = f"The hook server could not be reached. Waiting to go on record: {plural(len(waiting), 'gap')}."
        yield Diagnosis("problem", host, message, f"The reason is in {folder / 'server.log'}.")
    if store.settings(os.path.realpath(os.getcwd())).epoch.mode == "reanchor":
        yield Diagnosis("note", host, REANCHOR_NOTICE)
