"""The single lines that frame a screen."""

import functools
from collections.abc import Callable, Mapping, Sequence

from textual import events
from textual.content import Content
from textual.strip import Strip
from textual.widget import Widget

from anchorwatch_app.console.keys import KEYS, key_for
from anchorwatch_app.console.look import INFO, MUTED
from anchorwatch_app.console.widgets.cells import paint, spread, words
from anchorwatch_app.console.widgets.wrapping import in_two_lines

_NONE = Content()
_NARROWEST_BANNER = 20
Click = Callable[[], object]


class Bar(Widget):
    """One line: a left part that gives way, and a right part that does not. It repaints only when they change."""

    ALLOW_SELECT = False

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._left = self._right = _NONE
        self._clicks: list[tuple[range, Click]] = []

    def show(self, left: Content, right: Content = _NONE) -> None:
        if not (left.is_same(self._left) and right.is_same(self._right)):
            self._left, self._right = left, right
            self.refresh()

    def show_buttons(self, buttons: Sequence[tuple[Content, Click]], right: Content = _NONE) -> None:
        self._clicks, start = [], 0
        for label, click in buttons:
            self._clicks.append((range(start, start := start + label.cell_length), click))
        self.show(Content().join(label for label, _ in buttons), right)

    def render_line(self, y: int) -> Strip:
        return paint(self, spread(self._left, self._right, self.size.width), self.size.width, self.visual_style)

    def on_click(self, event: events.Click) -> None:
        for columns, click in self._clicks:
            if event.x - self.gutter.left in columns:
                click()


class Banner(Bar):
    """It takes a second line rather than cut a question or a command short."""

    def show(self, left: Content, right: Content = _NONE) -> None:
        super().show(left, right)
        self.styles.height = len(self._lines())

    def on_resize(self) -> None:
        self.styles.height = len(self._lines())

    def render_line(self, y: int) -> Strip:
        lines, width = self._lines(), self.size.width
        line = spread(lines[y] if y < len(lines) else _NONE, _NONE if y else self._right, width)
        return paint(self, line, width, self.visual_style)

    def _lines(self) -> list[Content]:
        room = self.app.size.width - self.gutter.width - self._right.cell_length - bool(self._right)
        return in_two_lines(self._left, max(_NARROWEST_BANNER, room))


class KeyBar(Bar):
    """The keys that apply right now, as many as fit. Those for going back and for help always do."""

    _ALWAYS = ("back", "help")

    _renamed: Mapping[str, str] = {}

    def update_keys(self, renamed: Mapping[str, str]) -> None:
        """A key that is renamed to nothing works, and is not worth its room."""
        self._renamed = renamed
        usable = {each.binding.id for each in self.screen.active_bindings.values()}
        labels = {
            name: words(key_for(self, name), f"bold {INFO}") + words(f" {word}  ", MUTED)
            for name, key in KEYS.items()
            if name in usable and (word := renamed.get(name, key.label))
        }
        room = self.size.width + 2 - sum(labels[name].cell_length for name in self._ALWAYS if name in labels)
        buttons: list[tuple[Content, Click]] = []
        for name, label in labels.items():
            if (needed := 0 if name in self._ALWAYS else label.cell_length) <= room:
                buttons.append((label, functools.partial(self._press, name)))
                room -= needed
        self.show_buttons([*buttons[:-1], *((label.rstrip(), click) for label, click in buttons[-1:])])

    def on_resize(self) -> None:
        self.update_keys(self._renamed)

    def _press(self, name: str) -> None:
        if keys := [key for key, each in self.screen.active_bindings.items() if each.binding.id == name]:
            self.app.simulate_key(keys[0])
