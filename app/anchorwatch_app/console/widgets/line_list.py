"""A list of any length. Only the rows near the screen are ever read or drawn."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from textual import events
from textual.content import Content
from textual.message import Message
from textual.strip import Strip

from anchorwatch_app.console.keys import bind
from anchorwatch_app.console.look import INFO
from anchorwatch_app.console.widgets.cells import paint
from anchorwatch_app.console.widgets.loader import Loader
from anchorwatch_app.console.widgets.scroller import Scroller

T = TypeVar("T")
_READ_AHEAD = 20


@dataclass(frozen=True)
class Listing(Generic[T]):
    """The keys of all the rows, and how a worker reads some of them."""

    keys: Sequence[Any] = ()
    fetch: Callable[[Sequence[Any]], Mapping[Any, T]] = field(default=lambda _: {})
    partial: bool = False
    """Enough to fill the screen. Reading again gives the whole."""

    @classmethod
    def of(cls, items: Mapping[Any, T]) -> "Listing[T]":
        return cls(list(items), lambda keys: {key: items[key] for key in keys})

    def position(self, key: Hashable) -> int | None:
        try:
            return None if key is None else self.keys.index(key)
        except ValueError:
            return None

    def read_around(self, index: int, rows: int) -> Mapping[Any, T]:
        return self.fetch(self.keys[max(0, index - rows - _READ_AHEAD) : index + rows + _READ_AHEAD])


class LineList(Scroller, Generic[T], can_focus=True, inherit_bindings=False):
    BINDINGS = bind("down", "up", "page_down", "page_up", "top", "bottom")
    COMPONENT_CLASSES = {"line-list--cursor", "line-list--stripe"}

    class Changed(Message):
        """The selected row, or what it holds, may be another."""

    class Opened(Message):
        """A row was double-clicked."""

    def __init__(self, draw: Callable[[T, int], Sequence[Content]], row_height: int = 1) -> None:
        super().__init__()
        self.listing: Listing[T] = Listing()
        self.cursor = 0
        self.following = False
        self.can_follow = False
        self.empty_text = Content()
        self._draw, self._row_height = draw, row_height
        self._items: Mapping[Any, T] = {}
        self._strips: dict[tuple[Any, str, int], tuple[T, list[Strip]]] = {}
        self._on_screen: dict[int, object] = {}
        self._loader = Loader(self)

    @property
    def selected_key(self) -> Any:
        return self.listing.keys[self.cursor] if self.listing.keys else None

    @property
    def selected(self) -> T | None:
        return self._items.get(self.selected_key)

    @property
    def visible_rows(self) -> int:
        return max(1, (self.size.height or self.app.size.height) // self._row_height)

    @property
    def top(self) -> int:
        return self.scroll_offset.y // self._row_height

    def in_sight(self) -> list[T]:
        keys = self.listing.keys[self.top : self.top + self.visible_rows + 1]
        return [self._items[key] for key in keys if key in self._items]

    def show(self, listing: Listing[T], items: Mapping[Any, T]) -> None:
        """Take a newer listing. Unless following, the cursor stays on its row, and that row on its line."""
        last = max(0, len(listing.keys) - 1)
        same = listing.position(self.selected_key)
        if same is None:  # In a stream, what is left of interest is the latest row.
            same = last if self.can_follow else min(self.cursor, last)
        cursor = last if self.following else same
        shift = (cursor - self.cursor) * self._row_height
        self.listing, self._items, self.cursor = listing, items, cursor
        self.set_length(len(listing.keys) * self._row_height)
        if shift and self.scroll_y:
            self.scroll_to(y=self.scroll_y + shift, animate=False, force=True)
        if shift or self.following:
            self._reveal()
        self._changed()

    def move(self, index: int, *, centre: bool = False) -> None:
        self.following = False
        self.cursor = max(0, min(index, len(self.listing.keys) - 1))
        if centre and not self.top <= self.cursor < self.top + self.visible_rows:
            self.scroll_to(y=(self.cursor - self.visible_rows // 2) * self._row_height, animate=False, force=True)
        self._reveal()
        self._changed()

    def row_at(self, event: events.Click) -> int | None:
        offset = event.get_content_offset(self)
        index = -1 if offset is None else (self.scroll_offset.y + offset.y) // self._row_height
        return index if 0 <= index < len(self.listing.keys) else None

    def redraw(self) -> None:
        self._strips.clear()
        self.refresh()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips.clear()

    def render_line(self, y: int) -> Strip:
        width, self._on_screen[y] = self.scrollable_content_region.width, self._due_at(y)
        index, line = divmod(self.scroll_offset.y + y, self._row_height)
        if index >= len(self.listing.keys):
            text = self.empty_text.pad_left(2) if y == 1 and not self.listing.keys else Content()
            return paint(self, text, width, self.visual_style)
        key, is_cursor = self.listing.keys[index], index == self.cursor
        if (item := self._items.get(key)) is None:
            return Strip.blank(width, self.visual_style.rich_style)
        look = "line-list--cursor" if is_cursor else "line-list--stripe" if self._row_height > 1 and index % 2 else ""
        drawn = self._strips.get((key, look, width))
        if drawn is None or drawn[0] != item:
            if len(self._strips) > 1000:
                self._strips.clear()
            base = self.get_visual_style(look) if look else self.visual_style
            mark = Content.styled("▌" if is_cursor else " ", INFO)
            strips = [paint(self, mark + each, width, base) for each in self._draw(item, width - 2)]
            drawn = self._strips[key, look, width] = item, strips
        return drawn[1][line]

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.vertical_scrollbar.position = new_value  # Textual skips this while the bar has yet to be laid out.
        self._read_missing()

    def on_resize(self) -> None:
        self._reveal()
        self._read_missing()

    def on_mouse_scroll_up(self) -> None:
        self.following = False
        self.post_message(self.Changed())

    def on_click(self, event: events.Click) -> None:
        if (index := self.row_at(event)) is not None:
            self.move(index)
            if event.chain == 2:
                self.post_message(self.Opened())

    def action_down(self) -> None:
        if not self.following:
            self.move(self.cursor + 1)

    def action_up(self) -> None:
        self.move(self.cursor - 1)

    def action_page_down(self) -> None:
        self.move(self.cursor + self.visible_rows)

    def action_page_up(self) -> None:
        self.move(self.cursor - self.visible_rows)

    def action_top(self) -> None:
        self.move(0)

    def action_bottom(self) -> None:
        self.move(len(self.listing.keys))
        self.following = self.can_follow

    def _reveal(self) -> None:
        if self.size.height:
            first = self.cursor * self._row_height
            lowest = first + self._row_height - self.size.height
            self.scroll_to(y=min(first, max(self.scroll_y, lowest)), animate=False, force=True)

    def _due_at(self, y: int) -> object:
        """All that decides how that line of the screen looks."""
        index, keys = (self.scroll_offset.y + y) // self._row_height, self.listing.keys
        if index >= len(keys):
            return None if keys else self.empty_text
        return keys[index], self._items.get(keys[index]), index == self.cursor

    def _changed(self) -> None:
        self._read_missing()
        self._repaint()

    def _repaint(self) -> None:
        for y in range(self.size.height):
            if self._on_screen.get(y) != self._due_at(y):
                self.refresh_line(self.scroll_offset.y + y)
        self.post_message(self.Changed())

    def _needed(self) -> list[Any]:
        keys = self.listing.keys
        return [*keys[self.top : self.top + self.visible_rows + 1], *keys[self.cursor : self.cursor + 1]]

    def _read_missing(self) -> None:
        listing, top, rows = self.listing, self.top, self.visible_rows
        cursor = listing.keys[self.cursor : self.cursor + 1]
        if all(key in self._items for key in self._needed()):
            return

        def arrived(items: Mapping[Any, T]) -> None:
            if listing is self.listing:
                # The screen may have moved back meanwhile, to rows that were at hand.
                self._items = {**{key: self._items[key] for key in self._needed() if key in self._items}, **items}
                self._repaint()

        self._loader.request(lambda: {**listing.fetch(cursor), **listing.read_around(top, rows)}, arrived)
