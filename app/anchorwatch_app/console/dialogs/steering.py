"""Answering a held call, choosing the protection mode, and speaking to or stopping the agent."""

from anchorwatch.model.steering import HeldCall
from anchorwatch.model.text import for_you
from anchorwatch.session import steering
from anchorwatch.store.sessions import SessionLog
from anchorwatch.store.setting_changes import save_setting
from anchorwatch_app.console.dialogs.frame import Dialog
from anchorwatch_app.console.widgets.cells import time_of
from anchorwatch_app.views.document import (
    BlankLine,
    Bullets,
    Field,
    Page,
    Paragraph,
)
from anchorwatch_app.views.text import short_id


class HeldDialog(Dialog):
    def __init__(self, log: SessionLog, held: HeldCall) -> None:
        page: Page = [
            Paragraph(held.call, "strong"),
            Bullets("It would", list(map(for_you, held.harms)), "✗", "bad"),
            BlankLine(),
            Paragraph(f"With no answer by {time_of(held.until, '%H:%M:%S')}, it is denied.", "muted"),
        ]
        super().__init__("A call is held", {"deny": "Deny", "allow": "Allow once"}, page)
        self._log, self._held = log, held

    def pressed(self, name: str) -> None:
        is_allowed = name == "allow"
        self.act(
            "Answering…",
            lambda: steering.answer(self._log, self._held.id, allow=is_allowed),
            lambda _: self.dismiss(name),
        )


class ProtectDialog(Dialog):
    def __init__(self, log: SessionLog) -> None:
        super().__init__("Protection in this workspace", {"off": "Off", "ask": "Ask", "deny": "Deny"}, brief=True)
        self._log = log

    def on_mount(self) -> None:
        self.load(lambda: self._log.settings().protect.mode, self._show)

    def pressed(self, name: str) -> None:
        def save() -> None:
            save_setting(self._log.store, self._log.workspace, "protect", "mode", name)

        self.act("Saving…", save, lambda _: self._saved(name))

    def _show(self, mode: str) -> None:
        page: Page = [
            Paragraph(f"It is set to {mode}. A call that would lose work:", "strong"),
            Field("off", "runs, and is judged afterwards"),
            Field("ask", "waits for your answer"),
            Field("deny", "is denied, and the agent reads why"),
        ]
        self.body.show(page)

    def _saved(self, mode: str) -> None:
        self.notify(f"Protection is set to {mode}.", timeout=3)
        self.dismiss(mode)


class StopDialog(Dialog):
    def __init__(self, log: SessionLog, *, is_driven: bool) -> None:
        page: Page = [Paragraph("Its turn ends at its next step. The session can be resumed.")]
        if is_driven:
            page.append(Paragraph("The `anchorwatch run` that drives it stops too."))
        super().__init__(f"Stop session {short_id(log.id)}", {"stop": "Stop"}, page, brief=True)
        self._log = log

    def pressed(self, name: str) -> None:
        self.act("Stopping…", lambda: steering.stop(self._log), lambda _: self.dismiss(name))
