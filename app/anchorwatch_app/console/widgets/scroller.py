"""The base of the panes that scroll."""

from textual.geometry import Size
from textual.scroll_view import ScrollView


class Scroller(ScrollView, inherit_bindings=False):
    def set_length(self, lines: int) -> None:
        """Setting `virtual_size` lays out and repaints the whole screen, which only a new or lost scroll bar needs."""
        height, size = self.size.height, Size(0, lines)
        if not height or (lines > height) != self.show_vertical_scrollbar:
            self.virtual_size = size
            return
        self.set_reactive(Scroller.virtual_size, size)
        if self.show_vertical_scrollbar:
            self.vertical_scrollbar.window_virtual_size = lines
        if self.scroll_y > self.max_scroll_y:
            self.scroll_to(y=self.max_scroll_y, animate=False, force=True)
