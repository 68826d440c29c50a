"""The screen of one session, or of one foreign folder."""

import contextlib
import functools
import time
from typing import Any

from textual.app import ComposeResult
from textual.content import Content

from anchorwatch.history.lost_work import to_bring_back
from anchorwatch.ledger import Claim, Ledger
from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.model.timeline_events import Event
from anchorwatch.monitor.attention import Marks
from anchorwatch.monitor.attention.clearing import clear_needs
from anchorwatch.store.foreign import ForeignFolder
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.dialogs.night import NightDialog
from anchorwatch_app.console.dialogs.restore import RestoreDialog
from anchorwatch_app.console.keys import bind, key_for
from anchorwatch_app.console.ledger.view import LedgerView
from anchorwatch_app.console.look import INFO, MUTED
from anchorwatch_app.console.requests import AdoptSession, VerifyClaim
from anchorwatch_app.console.review.view import ReviewView
from anchorwatch_app.console.session.epochs_view import EpochsView
from anchorwatch_app.console.session.header import Header
from anchorwatch_app.console.session.steering_keys import SteeringKeys
from anchorwatch_app.console.standing import Figures, Standing, Subject, read_figures, read_standing
from anchorwatch_app.console.timeline.view import TimelineView
from anchorwatch_app.console.view import Jump, Place, View
from anchorwatch_app.console.widgets.bars import Bar, KeyBar
from anchorwatch_app.console.widgets.cells import words
from anchorwatch_app.console.widgets.loader import Loader, report
from anchorwatch_plugin.hosts.registry import find_host

_VIEWS: dict[str, type[View[Any]]] = {
    "timeline": TimelineView,
    "ledger": LedgerView,
    "review": ReviewView,
    "epochs": EpochsView,
}


class SessionScreen(SteeringKeys):
    BINDINGS = bind(
        *_VIEWS,
        "next_view",
        "previous_view",
        *SteeringKeys.NAMES,
        "adopt",
        "keep_going",
        "acknowledge_all",
        "restore_lost",
        "restore_verified",
        "verify",
        "back",
    )
    AUTO_FOCUS = ""

    def __init__(self, subject: Subject, *, read_only: bool, place: Place | None = None) -> None:
        super().__init__()
        self.subject = subject
        self._writable = subject if isinstance(subject, SessionLog) and not read_only else None
        self._names = list(_VIEWS)
        if isinstance(subject, ForeignFolder):
            self._names = ["timeline"] if subject.has_anchors else []
            if subject.run:
                self._names.append("ledger")
        self._current = self._names[0]
        self._views = {self._current: _VIEWS[self._current](subject, self._writable is None)}
        self._header, self._tabs, self._keys = Header(subject, self._writable is None), Bar(id="tabs"), KeyBar()
        self._standing: Standing | None = None
        self._figures, self._figures_version, self._figures_due = Figures(), object(), 0.0
        self._figures_asked, self._last_error = 0.0, ""
        self._standing_loader, self._figures_loader = Loader(self, self._failed), Loader(self, self._failed)
        self._actor, self._first_place = Loader(self), place

    @property
    def view(self) -> View[Any]:
        return self._views[self._current]

    def compose(self) -> ComposeResult:
        yield from (self._header, self._tabs, self.view, self._keys)

    def on_mount(self) -> None:
        self.view.take_focus()
        self.look_again()

    def on_screen_resume(self) -> None:
        self._figures_due = 0
        self.look_again()

    def on_resize(self) -> None:
        self._draw_frame()

    def on_unmount(self) -> None:
        if self._writable and self._standing:
            with contextlib.suppress(OSError, AnchorwatchError):  # Losing a mark only makes old news look new.
                Marks(self._writable.store).mark([self._standing.summary])

    def look_again(self) -> None:
        owed = self._figures.open_items
        self._standing_loader.request(
            lambda: read_standing(self.subject, owed, self._indexing, self._standing), self._arrived
        )

    def on_browser_changed(self) -> None:
        self._draw_frame()

    async def on_jump(self, message: Jump) -> None:
        await self._switch_to(message.place.view)
        self.view.go_to(message.place)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        standing = self._standing
        if action in self.NAMES:
            return self.can_steer(action)
        if action in _VIEWS:
            return action in self._names
        if action == "back":
            return isinstance(self.subject, SessionLog)
        if action in ("adopt", "acknowledge_all", "restore_verified", "verify") and not (self._writable and standing):
            return False
        if action == "restore_lost":
            return bool(self._writable and standing and to_bring_back(standing.lost))
        if action == "keep_going":
            return bool(self._writable and find_host(self._writable.info.host)) and self.check_action("adopt", ())
        if action == "adopt" and standing:
            return not standing.attention.live and not self._figures.successor
        if action == "acknowledge_all" and standing:
            return bool(standing.summary.unacknowledged or standing.summary.contradicted)
        if action == "verify" and standing:
            return standing.summary.unverified and not standing.running
        return action != "restore_verified" or self._figures.tally.verified > 0

    def action_back(self) -> None:
        self.dismiss()

    def action_adopt(self) -> None:
        self.post_message(AdoptSession(self.subject.id))

    def action_keep_going(self) -> None:
        if self._writable:
            self.app.push_screen(NightDialog(self._writable))

    def action_acknowledge_all(self) -> None:
        if (log := self._writable) and (standing := self._standing):
            self._actor.request(lambda: clear_needs(log, standing.summary), lambda _: self.look_again())

    def action_verify(self) -> None:
        def found(said: Event | None) -> None:
            if said and self._writable:
                self.post_message(VerifyClaim(self._writable, Claim(said.text)))
            else:
                self.notify("No unverified change is left.", timeout=3)

        if log := self._writable:
            self._actor.request(lambda: Ledger(log).unverified_claim(), found)

    def action_restore_lost(self) -> None:
        if self._writable and self._standing and (lost := to_bring_back(self._standing.lost)):
            self.app.push_screen(RestoreDialog.before_anchor(self._writable, lost.anchor, ()))

    def action_restore_verified(self) -> None:
        if self._writable:
            self.app.push_screen(RestoreDialog.to_verified(self._writable))

    async def action_timeline(self) -> None:
        await self._switch_to("timeline")

    async def action_ledger(self) -> None:
        await self._switch_to("ledger")

    async def action_epochs(self) -> None:
        await self._switch_to("epochs")

    async def action_review(self) -> None:
        await self._switch_to("review")

    async def action_next_view(self) -> None:
        await self._switch_to(self._names[(self._names.index(self._current) + 1) % len(self._names)])

    async def action_previous_view(self) -> None:
        await self._switch_to(self._names[self._names.index(self._current) - 1])

    async def _switch_to(self, name: str) -> None:
        if name not in self._views:
            self._views[name] = _VIEWS[name](self.subject, self._writable is None)
            await self.mount(self._views[name], before=self._keys)
        self._current = name
        for view in self._views.values():
            view.display = view is self.view
        self.view.take_focus()
        if self._standing:
            self.view.update(self._standing)
        self._draw_frame()

    def _arrived(self, standing: Standing) -> None:
        earlier, self._standing = self._standing, standing
        self.view.update(standing)
        if earlier is None and self._first_place:
            self.view.go_to(self._first_place)
        is_news = standing.version != self._figures_version or not self._figures_due
        if is_news and time.monotonic() >= self._figures_due:
            self._figures_version, self._figures_due = standing.version, time.monotonic() + 0.5
            self._figures_asked = time.monotonic()
            self._figures_loader.request(lambda: read_figures(self.subject, standing.attention), self._figures_arrived)
        if earlier is None:
            self._draw_frame()
        elif earlier.version == standing.version:  # Otherwise it is drawn with the new rows, and does not delay them.
            self._draw_header()

    def _figures_arrived(self, figures: Figures) -> None:
        earlier, self._figures = self._figures, figures
        if self._figures_due:  # With thousands of changed files they take a while, and must not keep a core busy.
            self._figures_due = max(self._figures_due, time.monotonic() + 3 * (time.monotonic() - self._figures_asked))
        if figures.open_items != earlier.open_items:
            self.look_again()
        self._draw_frame()

    def _indexing(self, done: int, total: int) -> None:
        if done:
            self.app.call_from_thread(self._header.show_progress, done, total)  # Once the app is gone, this raises.

    def _failed(self, error: Exception) -> None:
        if str(error) != self._last_error:  # It would otherwise be said again every second.
            self._last_error = str(error)
            report(self, error)

    def _draw_header(self) -> None:
        if self._standing:
            offered = {
                name: key_for(self, name)
                for name in (
                    "decide",
                    "pause_agent",
                    "adopt",
                    "keep_going",
                    "say",
                    "pane",
                    "land",
                    "restore_lost",
                    "verify",
                    "ledger",
                    "review",
                    "next_divergence",
                )
                if self.check_action(name, ()) and (name != "next_divergence" or self._current == "timeline")
            }
            self._header.show(self._standing, self._figures, offered)

    def _draw_frame(self) -> None:
        self._draw_header()
        tabs = []
        for name in self._names:
            style = f"bold underline {INFO}" if name == self._current else MUTED
            label = Content.assemble(" ", words(key_for(self, name), MUTED), " ", (name.title(), style), " ")
            tabs.append((label, functools.partial(self.call_next, self._switch_to, name)))
        self._tabs.show_buttons(tabs, self.view.status())
        is_asked = self._standing and self._standing.summary.open_question
        self._keys.update_keys({"say": "answer"} if is_asked else {})
