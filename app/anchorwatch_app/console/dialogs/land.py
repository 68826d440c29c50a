"""Landing a run's branch, or removing its worktree."""

from textual.widgets import Button

from anchorwatch.model.errors import BadRequest
from anchorwatch.monitor.attention.marks import Marks
from anchorwatch.session.run import discarding, nights
from anchorwatch.session.run.continuing import carry_on
from anchorwatch.session.run.landing import Landed, Landing
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.dialogs.frame import Dialog
from anchorwatch_app.console.look import WARN
from anchorwatch_app.views.document import Page
from anchorwatch_app.views.landing import discard_preview, landed_page, landing_preview

_BUTTONS = {"land": "Land", "send": "Send back to the agent", "preview": "Remove the worktree…", "discard": "Remove"}


class LandDialog(Dialog):
    def __init__(self, log: SessionLog) -> None:
        super().__init__("Land the run's verified commits", _BUTTONS)
        self._log = log
        self._landing: Landing | None = None
        self._failure: Landed | None = None

    def on_mount(self) -> None:
        self._show([], "Looking at the branch…", [])
        self.load(self._look, lambda found: self._show(*found))

    def pressed(self, name: str) -> None:
        if not (landing := self._landing):
            return
        store, night = self._log.store, landing.night

        def send_back() -> None:
            if self._failure:
                landing.send_back(self._failure)
                carry_on(store, night)

        def discard() -> None:
            discarding.discard(store, night)
            Marks(store).clear(night.sessions)

        def preview() -> Page:
            return discard_preview(discarding.folders_of(night), discarding.would_destroy(night))

        if name == "land":
            self.act("Running the checks on the merged tree…", landing.land, self._landed)
        elif name == "send":
            self.act("Starting…", send_back, lambda _: self._close("The agent is at work on the merge."))
        elif name == "preview":
            self.load(preview, lambda page: self._show(page, "", ["discard"]))
        else:
            self.act("Removing…", discard, lambda _: self._close("It is removed."))

    def _look(self) -> tuple[Page, str, list[str]]:
        if (night := nights.night_of(self._log)) is None:
            raise BadRequest("The record of this session's run is gone.")
        self._landing = landing = Landing(self._log.store, night)
        removing = ["preview"] if discarding.folders_of(night) else []
        try:
            landing.require_landable()
        except BadRequest as refusal:
            return landing_preview(landing), str(refusal), removing
        if not landing.commits:
            return [], "Your branch has all that is verified.", removing
        return landing_preview(landing), "", ["land", *removing]

    def _show(self, page: Page, remark: str, buttons: list[str]) -> None:
        self._acting = False
        self.body.show(page)
        self.say(remark, WARN)
        self.offer(*buttons)
        for name, button in self.buttons.items():
            button.display = name in buttons

    def _landed(self, landed: Landed) -> None:
        assert self._landing is not None
        self._failure = landed if landed.needs_the_agent else None
        self._show(landed_page(self._landing, landed), "", ["send" if self._failure else "preview"])
        self.query_one("#cancel", Button).label = "Close"

    def _close(self, news: str) -> None:
        self.notify(news, timeout=4)
        self.dismiss("done")
