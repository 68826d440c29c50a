"""A dialog with one line to type in."""

from textual.containers import Horizontal
from textual.widgets import Input

from anchorwatch_app.console.dialogs.frame import Dialog
from anchorwatch_app.views.document import Page


class TypingDialog(Dialog):
    """It is dismissed with what was typed, after a `=`: an empty answer is then no cancelling."""

    AUTO_FOCUS = ""

    def __init__(self, title: str, button: str, page: Page, *, hint: str, value: str = "") -> None:
        super().__init__(title, {"send": button}, page, brief=True)
        self.add_class("-typing")
        self.typed = Input(value, placeholder=hint, compact=True, select_on_focus=False)
        self.typed.cursor_blink = False
        self._verb = button.lower()

    async def on_mount(self) -> None:
        self._frame.border_subtitle = f"enter {self._verb} · esc cancel"
        await self._frame.mount(self.typed, before=self.query_one(Horizontal))
        self.typed.focus()
        self.call_after_refresh(self._grow)

    def on_input_submitted(self) -> None:
        if not self._acting:
            self.pressed("send")

    def pressed(self, name: str) -> None:
        self.dismiss(f"={self.typed.value}")


def typed_in(answer: str | None) -> str | None:
    return answer[1:].strip() if answer else None
