"""The whole session on one line."""

from collections.abc import Sequence

from textual import events
from textual.content import Content
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from anchorwatch_app.console.look import ACCENT, BAD, FAINT, GOOD, INFO, MUTED, WARN
from anchorwatch_app.console.widgets.cells import paint

# Where several share a cell, the last of these is shown.
_SYMBOLS = {
    "reviewed": ("☆", WARN),
    "round": ("★", GOOD),
    "epoch": ("║", ACCENT),
    "acknowledged": ("×", MUTED),
    "unchecked": ("?", WARN),
    "rejected": ("⊘", WARN),
    "crashed": ("†", f"bold {BAD}"),
    "diverged": ("✗", f"bold {BAD}"),
}
_WEIGHT = {name: weight for weight, name in enumerate(_SYMBOLS)}


class Minimap(Widget):
    ALLOW_SELECT = False

    class Picked(Message):
        def __init__(self, seq: int) -> None:
            super().__init__()
            self.seq = seq

    def __init__(self) -> None:
        super().__init__()
        self._rows, self._seq = 0, 0
        self.display = False
        self._landmarks: Sequence[tuple[int, str]] = ()
        self._drawn: list[tuple[str, str]] = []

    def show(self, rows: int, landmarks: Sequence[tuple[int, str]]) -> None:
        self.display = bool(landmarks)
        self._rows, self._landmarks = rows, sorted(landmarks, key=lambda each: _WEIGHT[each[1]])
        self._repaint()

    def point_at(self, seq: int) -> None:
        if seq != self._seq:
            self._seq = seq
            self._repaint()

    def render_line(self, y: int) -> Strip:
        self._drawn = self._cells()
        return paint(self, Content.assemble(*self._drawn).simplify(), self.size.width, self.visual_style)

    def on_click(self, event: events.Click) -> None:
        if self._rows and (offset := event.get_content_offset(self)) is not None:
            between = 1 + round(offset.x * (self._rows - 1) / max(1, self.size.width - 1))
            self.post_message(self.Picked(self._by_column().get(offset.x, (between,))[0]))

    def _repaint(self) -> None:
        if self._cells() != self._drawn:
            self.refresh()

    def _cells(self) -> list[tuple[str, str]]:
        cells = [("─", FAINT)] * self.size.width
        if self._rows and cells:
            here = self._column(self._seq, len(cells))
            cells[here] = "●", INFO
            for column, (_, name) in self._by_column().items():
                symbol, style = _SYMBOLS[name]
                cells[column] = symbol, f"reverse {style}" if column == here else style
        return cells

    def _by_column(self) -> dict[int, tuple[int, str]]:
        width = self.size.width
        return {self._column(each[0], width): each for each in self._landmarks}

    def _column(self, seq: int, width: int) -> int:
        return round((max(1, min(seq, self._rows)) - 1) * (width - 1) / max(1, self._rows - 1))
