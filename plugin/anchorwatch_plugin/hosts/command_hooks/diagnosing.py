"""What `doctor` checks for every host that has command hooks."""

import contextlib
import json
import os
import shlex
import subprocess
import time
from collections.abc import Iterator

from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.text import one_line, plural
from anchorwatch.session import spool
from anchorwatch.store.sessions import Store
from anchorwatch_plugin.hosts.command_hooks.host import HookedHost
from anchorwatch_plugin.hosts.command_hooks.payload import PROBE
from anchorwatch_plugin.hosts.command_hooks.registration import our_handlers
from anchorwatch_plugin.hosts.command_hooks.settings_file import read_document
from anchorwatch_plugin.hosts.command_hooks.translator import REANCHOR_NOTICE


def diagnose_hooks(store: Store, host: HookedHost) -> list[Diagnosis]:
    name, hooks_file, advice = host.name, host.hooks_file(os.environ), host.install_advice
    commands = {each.handler["command"] for each in our_handlers(read_document(hooks_file))}
    if not commands:
        return [Diagnosis("warning", name, f"The hooks are not installed in {hooks_file}.", advice)]
    activity = list(_activity(store, name))  # Read first: a server that the test event starts empties the spool.
    round_trip = _round_trip(store, name, min(commands))
    needed = {word for command in commands for word in shlex.split(command) if os.path.isabs(word)}
    gone = sorted(path for path in needed if not os.path.exists(path))
    if gone and round_trip.level != "ok":
        return [Diagnosis("problem", name, f"The hooks run {one_line(gone[0])}, which is gone.", advice), *activity]
    if pending := host.plan_install().pending:
        files = " and ".join(str(each.path) for each in pending)
        found = Diagnosis("warning", name, f"Our entries in {files} are missing, changed or out of date.", advice)
    else:
        found = Diagnosis("ok", name, f"The hooks are installed in {hooks_file}, and the MCP server is registered.")
    return [found, round_trip, *activity]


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
    events = [(each.last_at, each.info.id) for each in store.summaries() if each.info and each.info.is_seen_in(host)]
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
