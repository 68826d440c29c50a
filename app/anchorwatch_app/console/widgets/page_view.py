"""The pane that shows a page."""

from itertools import zip_longest

from textual.content import Content
from textual.message import Message
from textual.strip import Strip

from anchorwatch_app.console.keys import bind
from anchorwatch_app.console.widgets.cells import paint
from anchorwatch_app.console.widgets.printer import lay_out
from anchorwatch_app.console.widgets.scroller import Scroller
from anchorwatch_app.views.document import (
    Page,
)


class PageView(Scroller, can_focus=True, inherit_bindings=False):
    BINDINGS = bind("down", "up", "page_down", "page_up", "top", "bottom")

    class LaidOut(Message):
        """Its length may have changed."""

    def __init__(self, page: Page | None = None) -> None:
        super().__init__()
        self.page = page or []
        self._lines: list[Content] = []
        self._width = 0

    @property
    def length(self) -> int:
        return len(self._lines)

    def show(self, page: Page, *, from_top: bool = True) -> None:
        self.page = page
        self._lay_out()
        if from_top:
            self.scroll_to(y=0, animate=False)

    def on_resize(self) -> None:
        if self._width != self.scrollable_content_region.width:
            self._lay_out()

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y
        line = self._lines[index] if index < len(self._lines) else Content()
        return paint(self, line, self.scrollable_content_region.width, self.visual_style)

    def action_down(self) -> None:
        self.scroll_to(y=self.scroll_y + 1, animate=False)

    def action_up(self) -> None:
        self.scroll_to(y=self.scroll_y - 1, animate=False)

    def action_page_down(self) -> None:
        self.scroll_to(y=self.scroll_y + self.size.height, animate=False)

    def action_page_up(self) -> None:
        self.scroll_to(y=self.scroll_y - self.size.height, animate=False)

    def action_top(self) -> None:
        self.scroll_to(y=0, animate=False)

    def action_bottom(self) -> None:
        self.scroll_to(y=self.max_scroll_y, animate=False)

    def _lay_out(self) -> None:
        self._width = self.scrollable_content_region.width
        earlier, self._lines = self._lines, lay_out(self.page, self._width - 1) if self._width else []
        self.set_length(len(self._lines))
        if len(earlier) != len(self._lines):
            self.post_message(self.LaidOut())
        in_sight = slice(self.scroll_offset.y, self.scroll_offset.y + self.size.height)
        pairs = zip_longest(earlier[in_sight], self._lines[in_sight], fillvalue=Content())
        for index, (old, new) in enumerate(pairs, in_sight.start):
            if not old.is_same(new):
                self.refresh_line(index)
