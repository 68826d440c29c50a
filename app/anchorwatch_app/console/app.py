"""The console: its screens, and the clocks and the watch that keep them current."""

import functools
from collections.abc import Iterable
from typing import Any

from textual.app import App, SystemCommand
from textual.message import Message
from textual.screen import Screen

from anchorwatch.monitor.alerts.channels import Alert
from anchorwatch.session.adoption import successor_of
from anchorwatch.store.foreign import ForeignFolder
from anchorwatch.store.locks import announce_waits
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch_app.console.dialogs.adopt import AdoptDialog
from anchorwatch_app.console.dialogs.frame import Dialog
from anchorwatch_app.console.dialogs.help import Help
from anchorwatch_app.console.keys import GROUPS, KEYS, bind, key_for, read_keymap, settings_warning
from anchorwatch_app.console.ledger.verifying import Verifications
from anchorwatch_app.console.look import DARK, LIGHT
from anchorwatch_app.console.overview.screen import OverviewScreen
from anchorwatch_app.console.overview.surveyor import Survey, Surveyor
from anchorwatch_app.console.requests import AdoptSession, OpenSession, ResumeSession, SurveyAgain, VerifyClaim
from anchorwatch_app.console.resuming import Resume, resume_on_terminal
from anchorwatch_app.console.session.screen import SessionScreen
from anchorwatch_app.console.summary_watcher import SummaryWatcher
from anchorwatch_app.console.target import find_target
from anchorwatch_app.console.view import Jump, Place
from anchorwatch_app.console.widgets.loader import Loader
from anchorwatch_app.views.document import (
    Page,
    Paragraph,
)

_TOASTS_AT_ONCE = 3
_NOT_IN_PALETTE = {"command_palette", "back", "down", "up", "page_down", "page_up"}


class Console(App[None]):
    TITLE = "anchorwatch"
    CSS_PATH = "console.tcss"
    BINDINGS = bind("help", "quit", "switch_theme", "command_palette")
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (140, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (32, "-tall")]

    class SummariesChanged(Message):
        """Some session's files changed."""

    def __init__(
        self, store: Store, target: str | None = None, *, read_only: bool = False, resume: Resume | None = None
    ) -> None:
        super().__init__()
        self.keymap = read_keymap(store).keys
        self._store, self._resume, self._target = store, resume, find_target(store, target)
        self._settings_warning = settings_warning(store)
        self._read_only = read_only or isinstance(self._target.subject, ForeignFolder)
        self.overview = OverviewScreen(store, read_only=read_only, workspace=self._target.workspace)
        self._surveyor = Surveyor(self, store, self._surveyed, self._alarmed)
        self._watcher = SummaryWatcher(store.summary_dir, lambda: self.post_message(self.SummariesChanged()))
        self._verifications, self._opener = Verifications(self), Loader(self)
        self.animation_level = "none"
        for theme in (DARK, LIGHT):
            self.register_theme(theme)
        self.theme = LIGHT.name if store.settings().theme == "light" else DARK.name

    @property
    def session_screen(self) -> SessionScreen | None:
        return next((each for each in self.screen_stack if isinstance(each, SessionScreen)), None)

    def get_default_screen(self) -> Screen[Any]:
        if isinstance(subject := self._target.subject, ForeignFolder):
            return SessionScreen(subject, read_only=True)
        return self.overview

    def on_mount(self) -> None:
        self.set_keymap({name: keys for name, keys in self.keymap.items() if keys != KEYS[name].default})
        self.set_interval(1, self._tick)
        announce_waits(lambda text: self.notify(text, severity="warning", timeout=10, markup=False))
        if isinstance(subject := self._target.subject, ForeignFolder):
            return
        if subject:
            if self._settings_warning:  # The overview has a banner for it.
                self.notify(self._settings_warning, severity="warning", timeout=10, markup=False)
            self.push_screen(SessionScreen(subject, read_only=self._read_only), self._back_in_overview)
            self._surveyor.survey_soon()
        else:
            self._surveyor.survey_first()
        self._watcher.start()

    def on_unmount(self) -> None:
        self._verifications.cancel()
        self._watcher.stop()

    def on_console_summaries_changed(self) -> None:
        names = self._watcher.take()
        if (screen := self.session_screen) and (names is None or screen.subject.dir.name in names):
            screen.look_again()
        self._surveyor.survey_soon()

    def on_open_session(self, message: OpenSession) -> None:
        def opened(log: SessionLog) -> None:
            if self.screen is not asked_from:
                return
            place, current = Place("timeline", "row", message.row) if message.row else None, self.session_screen
            while current and self.screen is not current:
                self.pop_screen()
            if current and current.subject.id == log.id:
                current.post_message(Jump(place or Place("timeline", "row", 1)))
                return
            if current:
                self.pop_screen()
            self.push_screen(SessionScreen(log, read_only=self._read_only, place=place), self._back_in_overview)

        asked_from = self.screen
        self._opener.request(lambda: self._store.session(message.session), opened)

    def on_survey_again(self, _: SurveyAgain) -> None:
        self._surveyor.survey_now()

    def on_adopt_session(self, message: AdoptSession) -> None:
        def found(log: SessionLog) -> None:
            if not self.screen.is_modal:
                self.push_screen(AdoptDialog(log, launches=self._resume is None))

        self._opener.request(lambda: self._store.session(message.session), found)

    def on_verify_claim(self, message: VerifyClaim) -> None:
        self._verifications.start(message.log, message.claim)

    def on_resume_session(self, message: ResumeSession) -> None:
        if resume := self._resume:
            Loader(self).request(lambda: resume(message.log))
        else:
            before = message.log.summary().started_at
            resume_on_terminal(self, message.log, message.resumption)
            Loader(self).request(lambda: _is_carried_on(message.log, before) and message.taken_up())

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        """The palette offers what the keys can do right now."""
        nodes = {each.binding.id: each.node for each in screen.active_bindings.values()}
        for group, keys in GROUPS.items():
            for name, key in keys.items():
                if name in nodes and name not in _NOT_IN_PALETTE:
                    run = functools.partial(self.run_action, name, nodes[name])
                    yield SystemCommand(key.meaning, f"{group} · key {key_for(self, name)} ".replace("[", r"\["), run)

    def action_help(self) -> None:
        about = getattr(self.screen, "view", self.overview.view).ABOUT
        self.push_screen(Help(about, self.keymap, read_only=self._read_only))

    def action_switch_theme(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name

    async def action_quit(self) -> None:
        if not self._verifications.are_running:
            self.exit()
            return
        page: Page = [
            Paragraph(
                "A verification that you started is still running. Quitting cancels it, and it certifies nothing."
            )
        ]
        self.push_screen(
            Dialog("Quit", {"quit": "Quit"}, page, brief=True), lambda button: self.exit() if button else None
        )

    def action_help_quit(self) -> None:
        """Ctrl-C, with no text selected."""
        self.call_next(self.action_quit)

    def _tick(self) -> None:
        if screen := self.session_screen:
            screen.look_again()
        else:
            self.overview.view.tick()
        self._surveyor.tick()

    def _back_in_overview(self, _: None) -> None:
        if self._surveyor.latest:
            self.overview.show(self._surveyor.latest)
        self._surveyor.survey_soon()

    def _surveyed(self, found: Survey) -> None:
        if self.session_screen is None:
            self.overview.show(found)

    def _alarmed(self, alerts: list[Alert]) -> None:
        if alerts:
            self.bell()
        # What goes wrong in the open session is already on screen, and a toast would cover it.
        shown = self.session_screen.subject.id if self.session_screen else None
        for alert in [each for each in alerts if each.session != shown][:_TOASTS_AT_ONCE]:
            title = alert.title.removeprefix("anchorwatch: ")
            self.notify(alert.message, title=title, severity="warning", timeout=8, markup=False)


def _is_carried_on(log: SessionLog, started_at: int) -> bool:
    return log.summary().started_at > started_at or successor_of(log) is not None
