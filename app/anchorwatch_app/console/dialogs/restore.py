"""The preview of a restore, and its confirmation."""

from collections.abc import Callable, Sequence
from typing import Self

from anchorwatch.model.text import one_line, plural
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.recovery import restore
from anchorwatch.recovery.restore import Restored, RestorePlan
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.dialogs.choices import Choice
from anchorwatch_app.console.dialogs.frame import Dialog
from anchorwatch_app.console.diff_page import DIFFED_FILES, add_diff
from anchorwatch_app.console.keys import key_for
from anchorwatch_app.console.look import BAD, MUTED, WARN
from anchorwatch_app.console.timeline_reading import Entry
from anchorwatch_app.console.widgets.cells import words
from anchorwatch_app.console.widgets.page import Page

Planner = Callable[[], RestorePlan]
_EVERYTHING = (".",)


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
        if row.kind == EventKind.RESTORED and isinstance(number := entry.data.get("restore"), int):
            return cls(log, lambda: restore.plan_undo(log, number))
        if row.kind not in ("anchor", "panic"):
            return cls.before_anchor(log, row.anchor + 1, _EVERYTHING)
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
        self.load(lambda: (plan := planner(), _page(self._log, plan)), lambda found: self._show(*found))

    def pressed(self, name: str) -> None:
        if plan := self._plan:
            self.act("Restoring…", lambda: restore.apply(self._log, plan, force=name == "force"), self._done)

    def _show(self, plan: RestorePlan, page: Page) -> None:
        self._plan = plan
        self.body.show(page)
        self.buttons["force"].display, self.buttons["restore"].display = bool(plan.conflicts), not plan.conflicts
        self.offer(*(self.buttons if plan.amount or plan.interrupted else ()))
        overwrites = f"This would overwrite {plural(len(plan.conflicts), 'change')} that the session never recorded."
        self.say(overwrites if plan.conflicts else "", WARN)

    def _done(self, result: Restored) -> None:
        lines = [f"Restored the {ref}." for ref in result.refs[:3]]
        lines += [f"Restored {plural(len(result.changes), 'file')}."] if result.changes or not lines else []
        lines += [f"To undo it, press {key_for(self, 'restore')} on its row of the timeline."] * bool(result.changes)
        lines += [one_line(f"Not restored: {each.path}: {each.reason}") for each in result.skipped[:3]]
        self.notify("\n".join(lines), severity="warning" if result.skipped else "information", markup=False)
        self.dismiss("restore")


def _page(log: SessionLog, plan: RestorePlan) -> Page:
    page = Page()
    if plan.amount:
        were = "they were" if len(plan.steps) + len(plan.refs) > 1 else "it was"
        page.text(f"Put {plan.amount} back as {were} {plan.goal}.", "bold")
        safety = "A safety copy is kept, so this can be undone. No other file is touched."
        page.text(safety if plan.steps else "No file is touched.", MUTED)
        page.gap()
    else:
        page.text("Nothing can be put back." if plan.skipped else "There is nothing to put back.", "bold")
    for step in plan.steps:
        conflict = words(f"  ! {step.conflict}" if step.conflict else "", WARN)
        page.line(step.path, conflict, lead=words(f"{step.verb:<11}", BAD if step.verb == "delete" else MUTED))
    for ref in plan.refs:
        page.line(str(ref), lead=words(f"{'recreate':<11}", MUTED))
    page.bullets("Left as they are", (f"{each.path}: {each.reason}" for each in plan.left), "·", MUTED)
    page.bullets("Cannot be put back", (f"{each.path}: {each.reason}" for each in plan.skipped), "!", WARN)
    for step in plan.steps[:DIFFED_FILES]:
        page.heading(f"{step.path} · now (-) and restored (+)")
        add_diff(page, restore.diff_of_step(log, step), step.path)
    return page
