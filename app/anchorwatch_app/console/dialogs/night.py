"""Handing a crashed or stopped session to `anchorwatch run`, which goes on in the background."""

from anchorwatch.monitor.runs import describe_night
from anchorwatch.session.run.preparing import Prepared, Request, start_detached
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.dialogs.frame import Dialog
from anchorwatch_app.console.look import WARN
from anchorwatch_app.views.document import (
    Field,
    Page,
)
from anchorwatch_plugin.hosts.registry import all_hosts


class NightDialog(Dialog):
    def __init__(self, log: SessionLog) -> None:
        super().__init__(f"Keep session {log.id} going until it is verified", {"start": "Start the run"})
        self._log = log
        self._prepared: Prepared | None = None

    def on_mount(self) -> None:
        self.offer()
        self.say("Looking at the host…")
        self.load(self._prepare, self._show)

    def pressed(self, name: str) -> None:
        if prepared := self._prepared:
            self.act("Starting…", lambda: start_detached(self._log.store, prepared.begin()), self._started)

    def _prepare(self) -> tuple[Page, list[str]]:
        self._prepared = Prepared(self._log.store, Request(session=self._log.id), all_hosts())
        facts, warnings = describe_night(self._prepared)
        return [Field(label.lower(), text) for label, text in facts], warnings

    def _show(self, found: tuple[Page, list[str]]) -> None:
        page, warnings = found
        self.body.show(page)
        self.say(" ".join(warnings), WARN)
        self.offer("start")

    def _started(self, _: object) -> None:
        self.notify("The run goes on in the background, also after you quit.", timeout=4)
        self.dismiss("start")
