"""What follows a first `install`: the choices that are worth making at once, and the sessions from before."""

import contextlib
import shutil

from anchorwatch.model.errors import BadRequest
from anchorwatch.model.text import plural
from anchorwatch.monitor.alerts.channels import desktop_command
from anchorwatch.session.importing.finding import find_sessions
from anchorwatch.store.sessions import Store
from anchorwatch.store.setting_changes import save_setting
from anchorwatch_app.cli.importing import import_logs
from anchorwatch_app.cli.output import confirm, say
from anchorwatch_app.views.text import from_home
from anchorwatch_plugin.hosts.registry import all_own_logs


def welcome(*, can_ask: bool) -> None:
    """A question that gets no answer changes nothing, and what is already set is not asked about."""
    store = Store()
    say()
    with contextlib.suppress(BadRequest):  # The input has ended. The plugin is installed all the same.
        _offer_protection(store, can_ask)
        _offer_alerts(store, can_ask)
        _offer_import(store, can_ask)


def _offer_protection(store: Store, can_ask: bool) -> None:
    if store.settings().protect.mode != "off":
        return
    if can_ask and confirm("Hold a call that would destroy uncommitted work, and ask you first?", yes=False):
        save_setting(store, "", "protect", "mode", "ask")
        say("Protection is on. `anchorwatch protect off` turns it off.", "green")
    else:
        say("Lost work can be restored afterwards. `anchorwatch protect ask` holds such calls beforehand.", "dim")


def _offer_alerts(store: Store, can_ask: bool) -> None:
    alerts = store.settings().alerts
    if alerts.desktop or alerts.command or alerts.urls:
        return
    has_desktop = shutil.which(desktop_command("", "")[0]) is not None
    question = "Show a desktop notification when an agent waits for you, crashes or loses work?"
    if can_ask and has_desktop and confirm(question, yes=False):
        save_setting(store, "", "alerts", "desktop", True)
        say("Desktop alerts are on.", "green")
    else:
        say(f"Alerts ring only in the console. For others, see [alerts] in {from_home(str(store.config.path))}.", "dim")


def _offer_import(store: Store, can_ask: bool) -> None:
    if count := len(find_sessions(store, all_own_logs()).sessions):
        found = f"Your agents' own logs hold {plural(count, 'session')} from before."
        if can_ask and confirm(f"{found} Import them?", yes=False):
            import_logs(yes=True)
        else:
            say(f"{found} `anchorwatch import` reads them.", "dim")
