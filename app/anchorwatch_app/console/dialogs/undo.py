"""The preview of taking one action out, and its confirmation."""

from collections.abc import Callable
from typing import Self

from anchorwatch.history import restore
from anchorwatch.history.restore import Restored
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.dialogs.frame import Dialog
from anchorwatch_app.console.dialogs.restore import notify_of_outcome
from anchorwatch_app.views.document import (
    Page,
)
from anchorwatch_app.views.extent import CONSOLE
from anchorwatch_app.views.restores import undo_preview


class UndoDialog(Dialog):
    def __init__(self, log: SessionLog, title: str, planner: Callable[[], restore.Removal]) -> None:
        super().__init__(title, {"undo": "Take it out"})
        self._log, self._planner = log, planner
        self._plan: restore.RestorePlan | None = None

    @classmethod
    def of_action(cls, log: SessionLog, anchor: int) -> Self:
        return cls(log, f"Undo action #{anchor}", lambda: restore.plan_without(log, anchor, anchor))

    def on_mount(self) -> None:
        def work() -> tuple[restore.RestorePlan, Page]:
            removal = self._planner()
            return removal.plan, undo_preview(self._log, removal, CONSOLE)

        self.offer()
        self.load(work, lambda found: self._show(*found))

    def pressed(self, name: str) -> None:
        if plan := self._plan:
            self.act("Taking it out…", lambda: restore.apply(self._log, plan), lambda done: self._done(plan, done))

    def _show(self, plan: restore.RestorePlan, page: Page) -> None:
        self._plan = plan
        self.body.show(page)
        self.offer(*(self.buttons if plan.amount else ()))

    def _done(self, plan: restore.RestorePlan, done: Restored) -> None:
        notify_of_outcome(self, plan, done)
        self.dismiss("undo")
