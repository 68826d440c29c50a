"""A screen that is one list under a title."""

from typing import Any

from textual.app import ComposeResult
from textual.screen import Screen

from anchorwatch_app.console.keys import bind
from anchorwatch_app.console.look import INFO, MUTED
from anchorwatch_app.console.widgets.bars import Bar, KeyBar
from anchorwatch_app.console.widgets.browser import Browser
from anchorwatch_app.console.widgets.cells import words


class ListScreen(Screen[None]):
    BINDINGS = bind("back")

    def __init__(self, kind: str, subject: str, view: Browser[Any]) -> None:
        super().__init__()
        self._title, self.view, self._keys = Bar(id="title"), view, KeyBar()
        self._heading = words(f"{kind}  ", MUTED) + words(subject, f"bold {INFO}")

    def compose(self) -> ComposeResult:
        yield from (self._title, self.view, self._keys)

    def on_mount(self) -> None:
        self.view.take_focus()
        self.on_browser_changed()

    def on_screen_resume(self) -> None:
        """A dialog may have changed what it lists."""
        self.view.reload()

    def on_browser_changed(self) -> None:
        self._title.show(self._heading, self.view.status())
        self._keys.update_keys(self.view.key_labels())

    def action_back(self) -> None:
        self.dismiss()
