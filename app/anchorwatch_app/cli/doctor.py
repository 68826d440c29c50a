"""`anchorwatch doctor`."""

import os
from collections.abc import Callable, Iterator
from functools import partial

from anchorwatch.history.upkeep import diagnose_store
from anchorwatch.ledger.verifying.suggested_checks import diagnose_checks
from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.errors import AnchorwatchError, BadRequest
from anchorwatch.model.platform import has_inotify
from anchorwatch.model.text import plural
from anchorwatch.monitor.alerts.diagnosing import diagnose_alerts, send_test_alert
from anchorwatch.monitor.attention.surveying import recording_problem
from anchorwatch.store.sessions import Store
from anchorwatch_app.cli.flags import Json, Switch
from anchorwatch_app.cli.output import print_json, say
from anchorwatch_app.console.keys import read_keymap
from anchorwatch_app.self_test import play
from anchorwatch_plugin.hosts.registry import HOST_NAMES, find_host

_STYLES = {"ok": "green", "note": "", "warning": "yellow", "problem": "bold red"}


def doctor(*, test_alert: Switch = False, self_test: Switch = False, json: Json = False) -> int:
    """Check the settings, the store, this folder's checks, alerts and each host's plugin. Exits 1 on a problem.

    Parameters
    ----------
    test_alert
        Also send a test alert on every channel that is set.
    self_test
        Instead, play a short loss, restore and crash in a temporary folder, to see whether they work on this machine.
    """
    found = []
    if self_test and test_alert:
        raise BadRequest("--self-test uses none of your settings, so it cannot send a test alert. Run the two in turn.")
    for diagnosis in play() if self_test else examine(Store(), os.path.realpath(os.getcwd()), test_alert=test_alert):
        found.append(diagnosis)
        if not json:
            _print(diagnosis)
    problems, warnings = (sum(each.level == level for each in found) for level in ("problem", "warning"))
    if json:
        print_json(found)
    else:
        say(f"\n{plural(problems, 'problem')}, {plural(warnings, 'warning')}.", "bold")
    return int(bool(problems))


def examine(store: Store, workspace: str, *, test_alert: bool = False) -> Iterator[Diagnosis]:
    """A part that fails costs only itself: this is the command that people run when things are broken."""
    yield from _settings(store, workspace)
    if problem := recording_problem(store):
        yield Diagnosis("problem", "store", f"Recording has stopped: {problem}.", "Agents go on, unchecked.")
    parts: list[tuple[str, Callable[[], list[Diagnosis]]]] = [
        ("store", partial(diagnose_store, store)),
        ("checks", partial(diagnose_checks, store, workspace)),
        ("watcher", partial(_watcher, store, workspace)),
        *([("alerts", partial(send_test_alert, store, workspace))] if test_alert else []),
        ("alerts", partial(diagnose_alerts, store, workspace)),
        *((host, partial(_host, store, host)) for host in HOST_NAMES),
    ]
    for subject, diagnose in parts:
        try:
            yield from diagnose()
        except (AnchorwatchError, OSError) as error:
            yield Diagnosis("problem", subject, str(error))
        except Exception as error:
            yield Diagnosis("problem", subject, f"The check itself failed: {error!r}", "This is a bug in anchorwatch.")


def _settings(store: Store, workspace: str) -> Iterator[Diagnosis]:
    path = store.config.path
    mistakes = [*store.config.mistakes(), *read_keymap(store).mistakes]
    for mistake in mistakes:
        yield Diagnosis("problem", "settings", mistake, "Other settings still apply.")
    if not mistakes:
        yield Diagnosis("ok", "settings", f"{path} is valid." if path.exists() else f"Defaults: there is no {path}.")
    if not store.is_enabled(workspace):
        cause = "ANCHORWATCH_OFF is set" if store.settings(workspace).enabled else "enabled = false"
        yield Diagnosis("warning", "settings", f"Nothing is recorded in {workspace}: {cause}.")


def _watcher(store: Store, workspace: str) -> list[Diagnosis]:
    instead = "Sweeps find the same changes, at a cost that grows with the workspace."
    if not store.settings(workspace).watcher:
        return [Diagnosis("note", "watcher", "Turned off by watcher = false.", instead)]
    if not has_inotify():
        return [Diagnosis("note", "watcher", "It uses the system's file events.", "`doctor --self-test` tries them.")]
    with open("/proc/sys/fs/inotify/max_user_watches") as stream:
        limit = int(stream.read())
    message = f"inotify allows {limit:,} watches; a workspace takes one for each folder."
    if limit <= 8192:
        return [Diagnosis("note", "watcher", message, f"Raise fs.inotify.max_user_watches for large ones. {instead}")]
    return [Diagnosis("ok", "watcher", message)]


def _host(store: Store, host: str) -> list[Diagnosis]:
    found = find_host(host)
    assert found is not None
    if found.is_present() or found.is_installed():
        return [*found.diagnose(store), *found.diagnose_loading()]
    return [Diagnosis("note", host, "Not found on this machine.")]


def _print(diagnosis: Diagnosis) -> None:
    say(f"{diagnosis.level:8} {diagnosis.subject:12} {diagnosis.message}", _STYLES[diagnosis.level])
    if diagnosis.advice:
        say(f"{'':21} {diagnosis.advice}", "dim")
