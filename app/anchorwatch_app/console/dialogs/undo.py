"""The preview of taking one action out, and its confirmation."""

from anchorwatch.analysis.secrets import mask
from anchorwatch.model.text import one_line, plural
from anchorwatch.recovery import restore
from anchorwatch.recovery.restore import Restored
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.dialogs.frame import Dialog
from anchorwatch_app.console.diff_page import DIFFED_FILES, add_diff
from anchorwatch_app.console.keys import key_for
from anchorwatch_app.console.look import BAD, MUTED
from anchorwatch_app.console.widgets.page import Page


class UndoDialog(Dialog):
    def __init__(self, log: SessionLog, anchor: int) -> None:
        super().__init__(f"Undo action #{anchor}", {"undo": "Take it out"})
        self._log, self._anchor = log, anchor
        self._plan: restore.RestorePlan | None = None

    def on_mount(self) -> None:
        def work() -> tuple[restore.RestorePlan, Page]:
            removal = restore.plan_without(self._log, self._anchor, self._anchor)
            return removal.plan, _page(self._log, removal)

        self.offer()
        self.load(work, lambda found: self._show(*found))

    def pressed(self, name: str) -> None:
        if plan := self._plan:
            self.act("Taking it out…", lambda: restore.apply(self._log, plan), self._done)

    def _show(self, plan: restore.RestorePlan, page: Page) -> None:
        self._plan = plan
        self.body.show(page)
        self.offer(*(self.buttons if plan.amount else ()))

    def _done(self, result: Restored) -> None:
        lines = [f"Took action #{self._anchor} out of {plural(len(result.changes), 'file')}."]
        lines += [f"To put it back, press {key_for(self, 'restore')} on the new row."] * bool(result.changes)
        lines += [one_line(f"Not changed: {each.path}: {each.reason}") for each in result.skipped[:3]]
        self.notify("\n".join(lines), severity="warning" if result.skipped else "information", markup=False)
        self.dismiss("undo")


def _page(log: SessionLog, removal: restore.Removal) -> Page:
    page, plan = Page(), removal.plan
    if removal.clashes:
        page.text("It cannot be taken out cleanly. Undo the later action first, or edit the file by hand.", "bold")
    elif plan.amount:
        page.text(f"Take {plan.taken_out} out of {plan.amount}, and keep the edits made since.", "bold")
        page.text("A safety copy is kept, so this can be undone. A running agent is told.", MUTED)
    else:
        page.text("No file holds a change made by this action.", "bold")
    for clash in removal.clashes:
        page.heading(f"{clash.path} · {clash.reason}", f"bold {BAD}")
        page.field("later", ", ".join(f"#{number}" for number in clash.later))
        for line, text in clash.places:
            page.field(f"line {line}", mask(text))
    page.bullets("Brought back", map(str, plan.refs))
    for step in plan.steps[:DIFFED_FILES]:
        page.heading(f"{step.path} · now (-) and afterwards (+)")
        add_diff(page, restore.diff_of_step(log, step), step.path)
    page.bullets("More files", (f"{step.verb} {step.path}" for step in plan.steps[DIFFED_FILES:]))
    return page
