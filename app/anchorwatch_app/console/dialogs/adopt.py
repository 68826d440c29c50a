"""Adopting a dead session: keep or restore each changed file, leave or stop each process, then carry on."""

from collections.abc import Hashable
from typing import NamedTuple

from anchorwatch.history import restore
from anchorwatch.history.restore import RestorePlan
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.text import plural
from anchorwatch.session import adoption
from anchorwatch.session.adoption import AdoptionReport, LeftProcess
from anchorwatch.session.adoption.resuming import Resumption, plan_resume
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.console.dialogs.choices import Choice
from anchorwatch_app.console.dialogs.frame import Dialog
from anchorwatch_app.console.look import WARN
from anchorwatch_app.console.requests import ResumeSession
from anchorwatch_app.console.widgets.cells import progress_line
from anchorwatch_app.views.adoption import adoption_page
from anchorwatch_app.views.document import (
    Field,
    Page,
    Verbatim,
)
from anchorwatch_app.views.extent import CONSOLE
from anchorwatch_app.views.text import short_id
from anchorwatch_plugin.hosts.registry import find_host


class _Found(NamedTuple):
    report: AdoptionReport
    plan: RestorePlan
    """For every changed file."""
    resumption: Resumption


class AdoptDialog(Dialog):
    """`launches` is false where the console was given its own way to resume."""

    def __init__(self, log: SessionLog, *, launches: bool) -> None:
        super().__init__(f"Adopt session {short_id(log.id)}", {"adopt": "Adopt", "resume": "Adopt and resume"})
        self._log, self._launches = log, launches
        self._found: _Found | None = None

    def on_mount(self) -> None:
        self.offer()
        self.say("Judging the disk…")
        self.load(self._look, self._show)

    def on_choices_toggled(self) -> None:
        if (found := self._found) is None:
            return
        log, (paths, processes) = self._log, self._chosen(found)
        resumption = found.resumption if self._launches else None

        def write() -> Page:
            brief = adoption.preview_brief(log, found.report, restoring=paths, stopping=processes)
            launch = [Field("command", resumption.line), Field("note", resumption.note)] if resumption else []
            page = adoption_page(log, found.report, CONSOLE, launch)
            return [*page, Verbatim(brief, "The brief, as the agent will get it")]

        def show(page: Page) -> None:
            self.body.show(page, from_top=False)
            self.offer("adopt", *([] if resumption and resumption.problem else ["resume"]))

        self.load(write, show)

    def pressed(self, name: str) -> None:
        if found := self._found:
            chosen = self._chosen(found)
            self.act("Adopting…", lambda: self._adopt(found, *chosen), lambda done: self._done(found, name, done))

    def _look(self) -> _Found:
        self._log.summary(lambda done, total: self.app.call_from_thread(self.say, progress_line(done, total)))
        resumption = plan_resume(self._log, find_host(self._log.info.host))
        return _Found(adoption.assess(self._log), restore.plan_to_recorded(self._log), resumption)

    def _show(self, found: _Found) -> None:
        self._found = found
        happened = {change.path: adoption.what_happened(change) for change in found.report.changed}
        choices: dict[Hashable, Choice] = {
            step.path: Choice(("keep", "restore"), step.path, happened.get(step.path, "")) for step in found.plan.steps
        }
        for each in found.report.processes:
            choices[each.pid] = Choice(("leave", "stop"), f"pid {each.pid}", f"{each.command}, from {each.action}")
        self.ask(choices)
        warnings = [f"{each.path} cannot be restored: {each.reason}." for each in found.plan.skipped[:2]]
        if self._launches:
            warnings.append(found.resumption.problem)
        self.say(" ".join(warnings).strip(), WARN)
        self.on_choices_toggled()

    def _chosen(self, found: _Found) -> tuple[list[str], list[LeftProcess]]:
        paths = [step.path for step in found.plan.steps if self.choices.is_taken(step.path)]
        return paths, [each for each in found.report.processes if self.choices.is_taken(each.pid)]

    def _adopt(self, found: _Found, paths: list[str], processes: list[LeftProcess]) -> str:
        log, done = self._log, ["Adopted"]
        adoption.require_adoptable(log)  # Someone may have resumed it while the dialog was open.
        if steps := tuple(step for step in found.plan.steps if step.path in paths):
            restored = restore.apply(log, RestorePlan(found.plan.goal, steps, ()))
            if failed := next(iter(restored.skipped), None):
                raise BadRequest(f"{failed.path} was not restored: {failed.reason}. The session was not adopted.")
            done.append(f"restored {plural(len(restored.changes), 'file')}")
        if processes:
            done.append(f"stopped {plural(len(adoption.stop_processes(log, processes)), 'process', 'processes')}")
        adoption.adopt(log)
        return ", ".join(done) + "."

    def _done(self, found: _Found, button: str, done: str) -> None:
        self.notify(done, timeout=3)
        self.dismiss(button)
        if button == "resume":
            self.app.post_message(ResumeSession(self._log, found.resumption))
