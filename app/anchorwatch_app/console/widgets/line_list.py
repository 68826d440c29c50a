"""A list of any length. Only the rows near the screen are ever read or drawn."""

import contextlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from textual import events
from textual.content import Content
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip

from anchorwatch_app.console.keys import bind
from anchorwatch_app.console.look import INFO
from anchorwatch_app.console.widgets.cells import paint
from anchorwatch_app.console.widgets.loader import Loader
from anchorwatch_app.console.widgets.scroller import Scroller

T = TypeVar("T")
_READ_AHEAD, _MOST_DRAWN = 20, 1000


class Above(NamedTuple):
    """A line that is drawn with a row and is no part of it, such as a heading or a gap."""

    line: Content = Content()


Lines = Sequence[Content | Above]


@dataclass(frozen=True)
class Listing(Generic[T]):
    """The keys of all the rows, and how a worker reads some of them."""

    keys: Sequence[Any] = ()
    fetch: Callable[[Sequence[Any]], Mapping[Any, T]] = field(default=lambda _: {})
    partial: bool = False
    """Enough to fill the screen. Reading again gives the whole."""
    stand_in: Callable[[Any], Any] = field(default=lambda _: None)
    """For a row that is not listed, the key of the one that has taken its place."""

    @classmethod
    def of(cls, items: Mapping[Any, T]) -> "Listing[T]":
        return cls(list(items), lambda keys: {key: items[key] for key in keys})

    def position(self, key: Hashable) -> int | None:
        while key is not None:
            with contextlib.suppress(ValueError):
                return self.keys.index(key)
            key = self.stand_in(key)
        return None

    def read_around(self, index: int, rows: int) -> Mapping[Any, T]:
        return self.fetch(self.keys[max(0, index - rows - _READ_AHEAD) : index + rows + _READ_AHEAD])


class LineList(Scroller, Generic[T], can_focus=True, inherit_bindings=False):
    """Rows may differ in height, so it scrolls by rows: `scroll_y` is the index of the first that is shown whole."""

    BINDINGS = bind("down", "up", "page_down", "page_up", "top", "bottom")
    COMPONENT_CLASSES = {"line-list--cursor"}

    class Changed(Message):
        """The selected row, or what it holds, may be another."""

    class Opened(Message):
        """A row was double-clicked."""

    def __init__(self, draw: Callable[[T, int], Lines]) -> None:
        super().__init__()
        self.listing: Listing[T] = Listing()
        self.cursor = 0
        self.following = False
        self.can_follow = False
        self.empty_text = Content()
        self._draw = draw
        self._items: Mapping[Any, T] = {}
        self._drawn: dict[tuple[Any, int], tuple[T, Lines, dict[tuple[int, bool], Strip]]] = {}
        self._screen: list[tuple[int, int]] | None = None
        """For each line of the screen: a row's index, and which of its lines."""
        self._screen_size = Size()
        self._revealed_at: int | None = None
        self._on_screen: dict[int, object] = {}
        self._loader = Loader(self)
        self._wants_top = False
        """The top was asked for while only the last rows were listed."""

    @property
    def selected_key(self) -> Any:
        return self.listing.keys[self.cursor] if self.listing.keys else None

    @property
    def selected(self) -> T | None:
        return self._items.get(self.selected_key)

    @property
    def visible_rows(self) -> int:
        """At most."""
        return max(1, self.size.height or self.app.size.height)

    @property
    def top(self) -> int:
        return self.scroll_offset.y

    def in_sight(self) -> list[T]:
        keys = [self.listing.keys[index] for index in dict.fromkeys(index for index, _ in self._lines())]
        return [self._items[key] for key in keys if key in self._items]

    def show(self, listing: Listing[T], items: Mapping[Any, T]) -> None:
        """Take a newer listing. Unless following, the cursor stays on its row, and that row on its line."""
        last = max(0, len(listing.keys) - 1)
        same = 0 if self._wants_top else listing.position(self.selected_key)
        self._wants_top = self._wants_top and listing.partial
        if same is None:  # In a stream, what is left of interest is the latest row.
            same = last if self.can_follow else min(self.cursor, last)
        cursor = last if self.following else same
        shift = cursor - self.cursor
        self.listing, self._items, self.cursor = listing, items, cursor
        self._measure()
        if shift and self.scroll_y:
            self._scroll(self.top + shift)
        if shift or self.following:
            self._reveal()
        self._changed()

    def move(self, index: int, *, centre: bool = False) -> None:
        self.following = self._wants_top = False
        self.cursor = max(0, min(index, len(self.listing.keys) - 1))
        if centre and (self.cursor, 0) not in self._lines():
            self._scroll(self._first_that_fits(self.cursor, self.visible_rows // 2 + 1))
        self._reveal()
        self._changed()

    def row_at(self, event: events.Click) -> int | None:
        offset, lines = event.get_content_offset(self), self._lines()
        return lines[offset.y][0] if offset is not None and offset.y < len(lines) else None

    def redraw(self) -> None:
        self._drawn.clear()
        self._screen = None
        self.refresh()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        for _, _, strips in self._drawn.values():
            strips.clear()

    def render_line(self, y: int) -> Strip:
        width, self._on_screen[y] = self.scrollable_content_region.width, self._due_at(y)
        if y >= len(self._lines()):
            text = self.empty_text.pad_left(2) if y == 1 and not self.listing.keys else Content()
            return paint(self, text, width, self.visual_style)
        index, number = self._lines()[y]
        lines, strips = self._row(index)
        line = lines[min(number, len(lines) - 1)]
        is_cursor = index == self.cursor and not isinstance(line, Above)
        if (number, is_cursor) not in strips:
            base = self.get_visual_style("line-list--cursor") if is_cursor else self.visual_style
            mark = Content.styled("▌" if is_cursor else " ", INFO)
            strips[number, is_cursor] = paint(
                self, mark + (line.line if isinstance(line, Above) else line), width, base
            )
        return strips[number, is_cursor]

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        self._screen = None
        super().watch_scroll_y(old_value, new_value)
        self.vertical_scrollbar.position = new_value  # Textual skips this while the bar has yet to be laid out.
        self._read_missing()

    def on_resize(self) -> None:
        self._measure()
        self._reveal()
        self._changed()
        self.refresh()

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
        self.move(self.cursor + max(1, len(self.in_sight())))

    def action_page_up(self) -> None:
        self.move(self.cursor - max(1, len(self.in_sight())))

    def action_top(self) -> None:
        self.move(0)
        self._wants_top = self.listing.partial

    def action_bottom(self) -> None:
        self.move(len(self.listing.keys))
        self.following = self.can_follow

    def _row(self, index: int) -> tuple[Lines, dict[tuple[int, bool], Strip]]:
        """Its lines, and those of them that have been painted. One that is still being read is a blank line."""
        key, width = self.listing.keys[index], self.scrollable_content_region.width
        if (item := self._items.get(key)) is None or not width:
            return [Content()], {}
        drawn = self._drawn.get((key, width))
        if drawn is None or (drawn[0] is not item and drawn[0] != item):
            if len(self._drawn) > _MOST_DRAWN:
                self._drawn.clear()
            drawn = item, self._draw(item, width - 2), {}
        self._drawn[key, width] = item, drawn[1], drawn[2]
        return drawn[1], drawn[2]

    def _lines_of(self, index: int) -> list[tuple[int, int]]:
        return [(index, number) for number in range(len(self._row(index)[0]))]

    def _lines(self) -> list[tuple[int, int]]:
        if self._screen is None or self._screen_size != self.size:
            self._screen_size = self.size
            height, count = self.size.height, len(self.listing.keys)
            lines: list[tuple[int, int]] = []
            first = index = min(self.top, count)
            while index < count and len(lines) < height:
                lines += self._lines_of(index)
                index += 1
            while first > 0 and len(lines) < height:  # At the end of the list, part of an earlier row fills the gap.
                first -= 1
                lines[:0] = self._lines_of(first)[len(lines) - height :]
            self._screen = lines[:height]
        return self._screen

    def _first_that_fits(self, last: int, room: int) -> int:
        """The earliest row from which all up to that one fit in so many lines."""
        for index in range(last, -1, -1):
            if (room := room - len(self._row(index)[0])) < 0:
                return min(index + 1, last)
        return 0

    def _measure(self) -> None:
        self._screen, height, count = None, self.size.height, len(self.listing.keys)
        last_top = self._first_that_fits(count - 1, height) if height else 0
        self.set_length(last_top + height if last_top else count)

    def _scroll(self, top: int) -> None:
        self.scroll_to(y=top, animate=False, force=True)

    def _reveal(self) -> None:
        if self.size.height and self.listing.keys:
            self._scroll(min(self.cursor, max(self.top, self._first_that_fits(self.cursor, self.size.height))))
            self._revealed_at = self.top

    def _due_at(self, y: int) -> object:
        """All that decides how that line of the screen looks."""
        if y >= len(self._lines()):
            return None if self.listing.keys else self.empty_text
        index, number = self._lines()[y]
        key = self.listing.keys[index]
        return key, self._items.get(key), number, index == self.cursor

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
        return [*keys[max(0, self.top - 1) : self.top + self.visible_rows + 1], *keys[self.cursor : self.cursor + 1]]

    def _read_missing(self) -> None:
        listing, top, rows = self.listing, self.top, self.visible_rows
        cursor = listing.keys[self.cursor : self.cursor + 1]
        if all(key in self._items for key in self._needed()):
            return

        def arrived(items: Mapping[Any, T]) -> None:
            if listing is self.listing:
                # The screen may have moved back meanwhile, to rows that were at hand.
                self._items = {**{key: self._items[key] for key in self._needed() if key in self._items}, **items}
                was_revealed = self._revealed_at == self.top
                self._measure()
                if was_revealed:  # These rows may be taller than the blank lines that stood for them.
                    self._reveal()
                self._repaint()

        self._loader.request(lambda: {**listing.fetch(cursor), **listing.read_around(top, rows)}, arrived)
