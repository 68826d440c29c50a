"""The preview of a restore, and its confirmation."""

from collections.abc import Callable, Sequence
from typing import Self

from anchorwatch.history import restore
from anchorwatch.history.restore import Restored, RestorePlan
from anchorwatch.history.restore.moments import plan_before_row
from anchorwatch.model.event_data import RestoreData
from anchorwatch.model.text import one_line, plural
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.dialogs.choices import Choice
from anchorwatch_app.console.dialogs.frame import Dialog
from anchorwatch_app.console.keys import key_for
from anchorwatch_app.console.look import WARN
from anchorwatch_app.console.widgets.cells import time_of
from anchorwatch_app.console.widgets.printer import drawn
from anchorwatch_app.views.document import (
    Page,
)
from anchorwatch_app.views.extent import CONSOLE, Extent
from anchorwatch_app.views.restores import restore_outcome, restore_preview
from anchorwatch_app.views.rows import Entry

Planner = Callable[[], RestorePlan]
_EVERYTHING = (".",)
_NOTIFICATION = Extent(max_items=3)


class RestoreDialog(Dialog):
    """With `wider`, the operator can choose that plan instead."""

    def __init__(self, log: SessionLog, planner: Planner, wider: Planner | None = None) -> None:
        super().__init__("Restore", {"restore": "Restore", "force": "Restore anyway"})
        self._log, self._planner, self._wider = log, planner, wider
        self._plan: RestorePlan | None = None
        self.buttons["force"].display = False

    @classmethod
    def before_anchor(cls, log: SessionLog, anchor: int, paths: Sequence[str]) -> Self:
        return cls(log, lambda: restore.plan_before(log, anchor, paths))

    @classmethod
    def to_verified(cls, log: SessionLog) -> Self:
        return cls(log, lambda: restore.plan_to_verified(log))

    @classmethod
    def for_row(cls, log: SessionLog, entry: Entry) -> Self:
        row = entry.row
        if row.kind == EventKind.RESTORED and (number := entry.data(RestoreData).restore) is not None:
            return cls(log, lambda: restore.plan_undo(log, number))
        if row.kind not in ("anchor", "panic"):
            prompt = f'before the prompt "{one_line(row.text, 60)}"' if row.kind == EventKind.PROMPT else ""
            return cls(log, lambda: plan_before_row(log, row, prompt or f"at {time_of(row.at)}"))
        return cls(
            log, lambda: restore.plan_before(log, row.anchor), lambda: restore.plan_before(log, row.anchor, _EVERYTHING)
        )

    def on_mount(self) -> None:
        if self._wider:
            self.ask({"wider": Choice(("the files of this action", "every file changed since"), "")})
        self.on_choices_toggled()

    def on_choices_toggled(self) -> None:
        planner = self._wider if self._wider and self.choices.is_taken("wider") else self._planner
        self.offer()
        self.load(
            lambda: (plan := planner(), restore_preview(self._log, plan, CONSOLE)), lambda found: self._show(*found)
        )

    def pressed(self, name: str) -> None:
        if plan := self._plan:
            self.act(
                "Restoring…",
                lambda: restore.apply(self._log, plan, force=name == "force"),
                lambda done: self._done(plan, done),
            )

    def _show(self, plan: RestorePlan, page: Page) -> None:
        self._plan = plan
        self.body.show(page)
        self.buttons["force"].display, self.buttons["restore"].display = bool(plan.conflicts), not plan.conflicts
        self.offer(*(self.buttons if plan.amount or plan.interrupted else ()))
        overwrites = f"This would overwrite {plural(len(plan.conflicts), 'change')} that the session never recorded."
        self.say(overwrites if plan.conflicts else "", WARN)

    def _done(self, plan: RestorePlan, done: Restored) -> None:
        notify_of_outcome(self, plan, done)
        self.dismiss("restore")


def notify_of_outcome(dialog: Dialog, plan: RestorePlan, done: Restored) -> None:
    lines = [one_line(drawn(line).plain) for line in restore_outcome(plan, done, _NOTIFICATION)]
    if done.changes:
        lines.append(f"To undo it, press {key_for(dialog, 'restore')} on its row of the timeline.")
    text = "\n".join(lines) or "No file was changed."
    dialog.notify(text, severity="warning" if done.skipped else "information", markup=False)
