"""Importing the hosts' own logs: what was found, and then what is worth knowing."""

from anchorwatch.session.importing.finding import Found, find_sessions
from anchorwatch.session.importing.running import Result, import_sessions
from anchorwatch.store.sessions import Store
from anchorwatch_app.console.dialogs.frame import Dialog
from anchorwatch_app.views.document import BlankLine, Paragraph
from anchorwatch_app.views.imports import found_lines, result_lines
from anchorwatch_plugin.hosts.registry import all_own_logs

_ABOUT = "The logs are only read. The disk was not seen, so these actions are unchecked and cannot be restored."


class ImportDialog(Dialog):
    def __init__(self, store: Store) -> None:
        super().__init__("Import", {"import": "Import"}, [Paragraph("Looking for the hosts' logs…", "muted")])
        self._store, self._percent = store, 0
        self._found: Found | None = None

    def on_mount(self) -> None:
        self.offer()
        self.load(lambda: find_sessions(self._store, all_own_logs()), self._show)

    def pressed(self, name: str) -> None:
        if found := self._found:
            self.act("Importing…", lambda: import_sessions(self._store, found, self._progress), self._done)

    def _show(self, found: Found) -> None:
        self._found = found
        self.body.show([*map(Paragraph, found_lines(found)), BlankLine(), Paragraph(_ABOUT, "muted")])
        self.offer(*(self.buttons if found.sessions else ()))

    def _progress(self, done: int, total: int) -> None:
        if (percent := 100 * done // max(1, total)) != self._percent:
            self._percent = percent
            self.app.call_from_thread(self.say, f"Importing… {percent}%")

    def _done(self, results: list[Result]) -> None:
        problems = [Paragraph(each.problem, "warn") for each in results if each.problem]
        self.conclude([*map(Paragraph, result_lines(results)), *problems])
