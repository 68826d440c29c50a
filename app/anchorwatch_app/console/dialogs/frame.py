"""The frame of every confirmation: it shows exactly what will happen, and Cancel has the focus."""

from collections.abc import Callable, Hashable, Mapping
from typing import TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Static

from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.model.text import one_line
from anchorwatch_app.console.dialogs.choices import Choice, Choices
from anchorwatch_app.console.keys import bind
from anchorwatch_app.console.look import BAD, INFO
from anchorwatch_app.console.widgets.cells import words
from anchorwatch_app.console.widgets.loader import Loader
from anchorwatch_app.console.widgets.page_view import PageView
from anchorwatch_app.console.widgets.printer import as_plain_text
from anchorwatch_app.views.document import (
    Page,
)

T = TypeVar("T")
_LOWEST, _TALLEST = 7, 42


class Dialog(ModalScreen[str]):
    """It is dismissed with the id of the button that was pressed, or with nothing."""

    AUTO_FOCUS = "#cancel"
    BINDINGS = [
        *bind("back", "down", "up", "page_down", "page_up", "top", "bottom", "copy"),
        Binding("space", "choose"),
        Binding("right", "app.focus_next"),
        Binding("left", "app.focus_previous"),
    ]

    def __init__(
        self, title: str, buttons: Mapping[str, str], page: Page | None = None, *, brief: bool = False
    ) -> None:
        super().__init__(classes="-brief" if brief else "")
        self.body = PageView(page)
        self.body.can_focus = False
        self.buttons = {name: Button(label, id=name, compact=True) for name, label in buttons.items()}
        self.choices = Choices()
        self._frame = Vertical(classes="dialog")
        self._frame.border_title = Content(one_line(title, 70))
        self._frame.styles.height = self._height = _LOWEST
        self._message = Static(classes="message")
        self._acting = False
        self._loader = Loader(self, self._failed)

    def on_screen_resume(self) -> None:
        self.app.clear_notifications()  # On a small terminal they would cover the buttons.

    def on_page_view_laid_out(self) -> None:
        self.call_after_refresh(self._grow)

    def compose(self) -> ComposeResult:
        self._frame.border_subtitle = "↑↓ scroll · ←→ button · enter press"
        with self._frame:
            yield self.body
            yield self.choices
            yield self._message
            with Horizontal(classes="buttons"):
                yield Button("Cancel", id="cancel", compact=True)
                yield from self.buttons.values()

    def ask(self, choices: Mapping[Hashable, Choice]) -> None:
        self.choices.ask(choices)
        self.call_after_refresh(self._grow)
        if choices:
            moving = "↑↓ select · pgdn scroll" if len(choices) > 1 else "↑↓ scroll"
            self._frame.border_subtitle = f"{moving} · space choose · ←→ button · enter press"

    def say(self, text: str, style: str = INFO) -> None:
        self._message.update(words(text, style))
        self._message.display = bool(text)
        self.call_after_refresh(self._grow)

    def offer(self, *names: str) -> None:
        """Only these buttons can be pressed."""
        for name, button in self.buttons.items():
            if button.has_focus and name not in names:
                self.set_focus(self.query_one("#cancel"))
            button.disabled = name not in names

    def load(self, work: Callable[[], T], then: Callable[[T], object]) -> None:
        """What a later request has overtaken is never shown, so the buttons always mean what is on screen."""
        self._loader.request(work, lambda result: self._loader.is_overtaken or then(result))

    def act(self, doing: str, work: Callable[[], T], then: Callable[[T], object]) -> None:
        """Once begun it cannot be cancelled, so the dialog stays until it is done, or says why it failed."""
        self._acting = self.choices.disabled = True
        self.offer()
        self.say(doing)
        self._loader.request(work, then)

    def conclude(self, page: Page) -> None:
        """After `act`: stay open, to show what came of it."""
        self._acting = False
        self.say("")
        self.body.show(page)
        self.query_one("#cancel", Button).label = "Close"
        for button in self.buttons.values():
            button.display = False

    def pressed(self, name: str) -> None:
        self.dismiss(name)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        if event.button.id == "cancel":
            self.action_back()
        elif not self._acting:
            self.pressed(event.button.id or "")

    def action_back(self) -> None:
        if not self._acting:
            self.dismiss()

    def action_choose(self) -> None:
        self.choices.toggle()

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(as_plain_text(self.body.page))

    def action_down(self) -> None:
        self._movable().action_down()

    def action_up(self) -> None:
        self._movable().action_up()

    def action_page_down(self) -> None:
        self.body.action_page_down()

    def action_page_up(self) -> None:
        self.body.action_page_up()

    def action_top(self) -> None:
        self.body.action_top()

    def action_bottom(self) -> None:
        self.body.action_bottom()

    def _grow(self) -> None:
        """To fit what it holds. It never shrinks, so that a choice does not move the buttons to and fro."""
        others = (each.outer_size.height for each in self._frame.displayed_children if each is not self.body)
        needed = min(_TALLEST, self._frame.gutter.height + self.body.length + 1 + sum(others))
        if needed > self._height:
            self._frame.styles.height = self._height = needed

    def _movable(self) -> Choices | PageView:
        return self.choices if len(self.choices.listing.keys) > 1 else self.body

    def _failed(self, error: Exception) -> None:
        self._acting = False
        self.offer()
        self.say(str(error) if isinstance(error, AnchorwatchError | OSError) else repr(error), BAD)
