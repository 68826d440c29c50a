"""Handing a session to `anchorwatch run`, which goes on in the background, and choosing its number of jobs."""

from anchorwatch.model.errors import BadRequest
from anchorwatch.session.run import nights
from anchorwatch.session.run.continuing import carry_on
from anchorwatch.session.run.outcome import item_outcomes
from anchorwatch.session.run.preparing import Prepared, Request
from anchorwatch.session.run.requests import Requests
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.processes import is_alive
from anchorwatch_app.console.dialogs.frame import Dialog
from anchorwatch_app.console.look import WARN
from anchorwatch_app.views.document import BlankLine, Field, Page
from anchorwatch_app.views.runs import item_lines, start_page
from anchorwatch_app.views.text import short_id
from anchorwatch_plugin.hosts.registry import all_hosts

_GOES_ON = "The run goes on in the background, also after you quit."


class NightDialog(Dialog):
    def __init__(self, log: SessionLog) -> None:
        super().__init__(f"Keep session {short_id(log.id)} going until it is verified", {"start": "Start the run"})
        self._log = log
        self._prepared: Prepared | None = None

    def on_mount(self) -> None:
        self.offer()
        self.say("Looking at the host…")
        self.load(self._prepare, self._show)

    def pressed(self, name: str) -> None:
        if prepared := self._prepared:
            self.act("Trying the checks…", lambda: carry_on(self._log.store, prepared.begin()), self._started)

    def _prepare(self) -> tuple[Page, list[str]]:
        self._prepared = Prepared(self._log.store, Request(session=self._log.id), all_hosts())
        return start_page(self._prepared)

    def _show(self, found: tuple[Page, list[str]]) -> None:
        page, warnings = found
        self.body.show(page)
        self.say(" ".join(warnings), WARN)
        self.offer("start")

    def _started(self, _: object) -> None:
        self.notify(_GOES_ON, timeout=4)
        self.dismiss("start")


class JobsDialog(Dialog):
    def __init__(self, log: SessionLog) -> None:
        super().__init__("Items and jobs", {"jobs-1": "1 job", "jobs-2": "2 jobs", "jobs-4": "4 jobs"})
        self._log = log

    def on_mount(self) -> None:
        self.offer()
        self.load(self._read, self._show)

    def pressed(self, name: str) -> None:
        count = name.removeprefix("jobs-")

        def change() -> None:
            store, night = self._log.store, self._night()
            if is_alive(night.process):
                Requests(store, night.id).ask_for_jobs(int(count))
            else:
                carry_on(store, night, options=("--jobs", count))

        self.act("Asking the run…", change, lambda _: self._changed(name))

    def _night(self) -> nights.Night:
        if (night := nights.night_of(self._log)) is None:
            raise BadRequest("The record of this session's run is gone.")
        return night

    def _read(self) -> tuple[Page, str]:
        """The page, and why the number cannot be changed."""
        night = self._night()
        items = item_outcomes(night, nights.contents_of(self._log.store, night))
        page: Page = [*item_lines(items), BlankLine()]
        for number, lane in enumerate(night.lanes, 1):
            doing = f"item {lane.item}" if lane.item else "free"
            page.append(Field(f"Job {number}", f"{doing}, in session {lane.session}" if lane.session else doing))
        if not night.origin:
            return page, "This run works in your own folder, where only one job can."
        return page, "" if any(item.state != "verified" for item in items) else f"Every item is {night.proof}."

    def _show(self, found: tuple[Page, str]) -> None:
        page, obstacle = found
        self.body.show(page)
        self.say(obstacle or "Choose how many items to work on side by side. A run that has stopped goes on.")
        self.offer(*(() if obstacle else self.buttons))

    def _changed(self, name: str) -> None:
        self.notify(_GOES_ON, timeout=4)
        self.dismiss(name)
