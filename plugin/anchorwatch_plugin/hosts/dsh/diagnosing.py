"""`doctor` for DSH. DSH runs on without a plugin that fails to load, so only traces of a real load count."""

import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.errors import NewerFormat
from anchorwatch.model.records import Natural, Record
from anchorwatch.model.text import one_line
from anchorwatch.session import spool
from anchorwatch.store import codec
from anchorwatch.store.sessions import Store
from anchorwatch_plugin.hosts.dsh import setup
from anchorwatch_plugin.hosts.javascript.gaps import gap_in
from anchorwatch_plugin.hosts.javascript.setup import round_trip
from anchorwatch_plugin.hosts.versions import diagnose_version, reported_version

TESTED_VERSION = "0.2.1-rc.2"
_SUBJECT = "dsh"
_INSTALL = "Run `anchorwatch install dsh`."
_SLACK_MS = 60_000  # DSH writes to its log a little after our last event.


class Load(Record, frozen=True):
    """The bridge's note of the last time that DSH loaded it."""

    at: Natural
    version: str = ""
    problem: str = ""
    """Why the server did not start."""


def diagnose(store: Store, home: Path, program: str | None) -> list[Diagnosis]:
    bridge = setup.bridge_folder(home)
    load = _last_load(bridge)
    version = (load and load.version) or reported_version(program, {"DSH_HOME": str(home)})
    found = [diagnose_version(_SUBJECT, version, TESTED_VERSION)]
    if (python := setup.installed_python(home)) is None:
        return [*found, Diagnosis("warning", _SUBJECT, f"The plugin is not installed in {home}.", _INSTALL)]
    found += [_installation(home, python), round_trip(_SUBJECT, python), *_activity(store, home, load)]
    for gap in filter(None, (gap_in(each, _SUBJECT) for each in spool.waiting(store))):
        message = f"In session {one_line(gap.session)}, since {_when(gap.since)}, {gap.describe('DSH')}."
        found.append(Diagnosis("warning", _SUBJECT, message, "The session's record gets this gap when it is resumed."))
    return found


def _installation(home: Path, python: str) -> Diagnosis:
    if not shutil.which(python):
        return Diagnosis("problem", _SUBJECT, f"The plugin starts {one_line(python)}, which is gone.", _INSTALL)
    if any(each.before != each.after for each in setup.bridge_files(home)):
        message = f"The plugin's files in {setup.bridge_folder(home)} are missing, changed or from another release."
        return Diagnosis("problem", _SUBJECT, message, _INSTALL)
    if python != sys.executable:
        message = f"The plugin starts {one_line(python)}, and this anchorwatch runs on {sys.executable}."
        return Diagnosis("warning", _SUBJECT, message, _INSTALL)
    return Diagnosis("ok", _SUBJECT, f"The plugin is installed in {setup.patch_path(home)}.")


def _activity(store: Store, home: Path, load: Load | None) -> Iterator[Diagnosis]:
    if load is None:
        yield Diagnosis("note", _SUBJECT, "DSH has not loaded the plugin yet.", f"Start DSH with DSH_HOME={home}.")
    elif load.problem:
        message = f"DSH loaded the plugin at {_when(load.at)}, but {one_line(load.problem, 400)}."
        yield Diagnosis("problem", _SUBJECT, message, f"{_INSTALL} Then start DSH again.")
    else:
        yield Diagnosis("ok", _SUBJECT, f"DSH loaded the plugin at {_when(load.at)}, and the server answered.")
    events = [(each.last_at, each.info.id) for each in store.summaries() if each.info and each.info.is_seen_in("dsh")]
    last_event, session = max(events, default=(0, ""))
    if last_event:
        yield Diagnosis("ok", _SUBJECT, f"The last event arrived at {_when(last_event)}, from {one_line(session)}.")
    else:
        yield Diagnosis("note", _SUBJECT, f"No event from DSH has arrived in {store.home}.")
    last_run = max(map(_modified, (home / "sessions").glob("*/*/session.v*")), default=0)
    if last_run > max(_modified(setup.patch_path(home)), last_event and last_event + _SLACK_MS):
        advice = "Unless you turned supervision off, look for a warning about anchorwatch when DSH starts."
        yield Diagnosis("warning", _SUBJECT, f"DSH worked unsupervised at {_when(last_run)}.", advice)


def _last_load(bridge: Path) -> Load | None:
    try:
        return codec.decode((bridge / "loaded.json").read_bytes(), Load)
    except (OSError, codec.Damaged, NewerFormat):  # Another DSH may be half way through it.
        return None


def _modified(path: Path) -> int:
    return path.stat().st_mtime_ns // 1_000_000


def _when(at: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at / 1000))
