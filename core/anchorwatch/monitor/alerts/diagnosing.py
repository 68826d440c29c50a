"""What `doctor` says about alerts."""

import os
import shutil

from anchorwatch.history.outages.assessing import is_live
from anchorwatch.model.clock import now_ms
from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.settings.alerts import AlertSettings
from anchorwatch.model.text import plural
from anchorwatch.monitor.alerts.channels import Alert, channels, deliver, desktop_command, url_problem
from anchorwatch.monitor.alerts.launching import alerts_dir, is_monitor_allowed, is_monitor_running
from anchorwatch.monitor.alerts.memory import Delivery, load_delivery, save_delivery
from anchorwatch.store.sessions import Store

_SUBJECT = "alerts"
_TRY_IT = "`anchorwatch doctor --test-alert` tries every channel."


def diagnose_alerts(store: Store, workspace: str = "") -> list[Diagnosis]:
    """Nothing is sent."""
    settings = store.settings(workspace).alerts
    found = _diagnose_channels(store, settings)
    if delivery := load_delivery(store):
        found += [
            Diagnosis("warning", _SUBJECT, f"The last alert failed on {name}: {problem}.", _TRY_IT)
            for name, problem in delivery.outcomes.items()
            if problem and name in channels(settings)
        ]
    return [*found, _diagnose_monitor(store)]


def send_test_alert(store: Store, workspace: str = "") -> list[Diagnosis]:
    alert = Alert("test", "anchorwatch: test alert", "Alerts reach you on this channel.", now_ms())
    outcomes = deliver(alert, store.settings(workspace).alerts)
    if not outcomes:
        return [Diagnosis("problem", _SUBJECT, "No channel is set, so no test alert was sent.", _how_to_set(store))]
    save_delivery(store, Delivery(alert, outcomes))
    return [
        Diagnosis("problem", _SUBJECT, f"The test alert failed on {name}: {problem}.")
        if problem
        else Diagnosis("ok", _SUBJECT, f"The test alert was sent on {name}.")
        for name, problem in outcomes.items()
    ]


def _how_to_set(store: Store) -> str:
    return f"Set desktop = true, command or urls under [alerts] in {store.config.path}."


def _diagnose_channels(store: Store, settings: AlertSettings) -> list[Diagnosis]:
    names = list(channels(settings))
    if not names:
        message = "No channel is set: with the console closed, nothing reaches you."
        return [Diagnosis("warning", _SUBJECT, message, _how_to_set(store))]
    programs = {"desktop": desktop_command("", "")[0], "command": settings.command[0] if settings.command else ""}
    problems = {name: _program_problem(program) for name, program in programs.items() if name in names}
    problems |= {f"url {number}": url_problem(url) for number, url in enumerate(settings.urls, 1)}
    found = [Diagnosis("problem", _SUBJECT, f"Channel {name}: {text}.") for name, text in problems.items() if text]
    if usable := [name for name in names if not problems[name]]:
        found.append(Diagnosis("ok", _SUBJECT, f"Channels set: {', '.join(usable)}."))
    return found


def _program_problem(program: str) -> str:
    path = os.path.expanduser(program)
    if os.path.dirname(path) and not os.path.isabs(path):
        return f"{program} is a relative path, and the monitor runs in the store; give the whole path"
    return "" if shutil.which(path) else f"the program {program} was not found"


def _diagnose_monitor(store: Store) -> Diagnosis:
    if is_monitor_running(store):
        return Diagnosis("ok", _SUBJECT, "The monitor is running.")
    if not is_monitor_allowed():
        return Diagnosis("note", _SUBJECT, "ANCHORWATCH_MONITOR=0 keeps the monitor from starting.")
    live = sum(map(is_live, store.summaries()))
    if not live:
        return Diagnosis("ok", _SUBJECT, "The monitor is not needed now; the next session starts it.")
    advice = f"`anchorwatch status` starts it again. Its errors are in {alerts_dir(store) / 'monitor.log'}."
    return Diagnosis("warning", _SUBJECT, f"No monitor is watching {plural(live, 'live session')}.", advice)
