"""What every view is: a list that can be filtered and searched, beside the details of the selected row."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, Generic, TypeVar

from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.content import Content
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Input, Static

from anchorwatch.model.text import plural
from anchorwatch_app.console.keys import bind
from anchorwatch_app.console.look import INFO, MUTED
from anchorwatch_app.console.widgets.cells import joined, words
from anchorwatch_app.console.widgets.line_list import LineList, Lines, Listing
from anchorwatch_app.console.widgets.loader import Loader
from anchorwatch_app.console.widgets.page_view import PageView
from anchorwatch_app.console.widgets.printer import as_plain_text
from anchorwatch_app.console.widgets.query import Query
from anchorwatch_app.views.document import (
    Page,
)

T = TypeVar("T")
_HINTS = {"filter": "words that must occur; !word leaves out", "search": "words, then enter"}


class Browser(Container, Generic[T]):
    """A subclass says how its rows are read, drawn and described. `read` and `describe` run in a worker."""

    BINDINGS = bind("open", "filter", "search", "next_match", "previous_match", "trouble", "copy", "back")
    SHRINKS = True
    """A short list leaves its room to the details."""
    HAS_TROUBLE = True
    """Some rows may be trouble, and can be listed alone."""
    ABOUT = ""
    """What the help says about this view."""

    class Changed(Message):
        """The selection, the filter or the focus changed, and with it the keys that apply."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: LineList[T] = LineList(self.draw)
        self._list, self.details = Vertical(classes="rows"), PageView()
        self.filtered = Query()
        self._searched = self._asking = ""
        self._input = Input(compact=True, select_on_focus=False)
        self._input.cursor_blink = False  # A blink would wake an idle console.
        self._prompt, self._question = Horizontal(classes="prompt"), Static(classes="question")
        self._described: tuple[Any, T | None] | None = None
        self._wanted: Any = None
        self._listing_loader, self._page_loader, self.finder = Loader(self), Loader(self), Loader(self)

    def read(self, query: Query) -> Listing[T]:
        raise NotImplementedError

    def draw(self, item: T, width: int) -> Lines:
        raise NotImplementedError

    def describe(self, item: T) -> Page:
        raise NotImplementedError

    def describe_nothing(self) -> Page:
        """What the view says while it has no rows at all."""
        return []

    def read_first(self, query: Query) -> Listing[T]:
        """For a new filter: a view with many rows may answer with a part of them."""
        return self.read(query)

    def match_from(self, text: str, keys: Sequence[Any], cursor: int, step: int) -> Any:
        """The key of the next listed row with these words, in that direction, going round at the ends."""
        matches, split = set(self.read(Query(text)).keys), cursor + (step > 0)
        after, before = keys[split:], keys[:split]
        ring = chain(after, before) if step > 0 else chain(reversed(before), reversed(after))
        return next((key for key in ring if key in matches), None)

    def key_labels(self) -> Mapping[str, str]:
        """For the keys that have a better name here than their usual one."""
        return {}

    def above_rows(self) -> list[Widget]:
        return []

    def listed(self) -> None:
        """A new listing is on screen."""

    def compose(self) -> ComposeResult:
        with self._list:
            yield from self.above_rows()
            yield self.rows
            with self._prompt:
                yield self._question
                yield self._input
        yield self.details

    def status(self) -> Content:
        trouble = "trouble" if self.filtered.trouble_only else ""
        shown = " + ".join(filter(None, (trouble, self.filtered.text.strip())))
        count = "…" if self.rows.listing.partial else f"{len(self.rows.listing.keys):,}"
        return joined([words(f"only {shown[:20]}: {count}", INFO) if self.filtered else None])

    def reload(self, *, first: bool = False) -> None:
        query, rows = self.filtered, self.rows
        at_end, top, height, wanted = rows.following, rows.top, rows.visible_rows, self._wanted

        def work() -> tuple[Listing[T], Mapping[Any, T]]:
            listing = self.read_first(query) if first else self.read(query)
            return listing, listing.read_around(len(listing.keys) if at_end else top, height)

        def arrived(result: tuple[Listing[T], Mapping[Any, T]]) -> None:
            rows.empty_text = words("Nothing fits the filter." if query and not result[0].partial else "", MUTED)
            self.set_class(not query and not result[0].keys, "-empty")
            if self.SHRINKS and not query:
                self._list.styles.max_height = max(4, len(result[0].keys) + 1)
            rows.show(*result)
            if wanted == self._wanted and (index := rows.listing.position(wanted)) is not None:
                rows.move(index, centre=True)
            if query == self.filtered and wanted == self._wanted:
                if rows.listing.partial:
                    self.call_after_refresh(self.reload)
                else:
                    self._wanted = None
            self.listed()

        self._listing_loader.request(work, arrived)

    def select(self, key: Any) -> None:
        """Put the cursor on that row, dropping a filter that hides it."""
        if (index := self.rows.listing.position(key)) is not None:
            self.rows.move(index, centre=True)
        else:
            self.select_once_listed(key)

    def select_once_listed(self, key: Any) -> None:
        self._wanted, self.rows.following = key, False
        self._set_filter(Query())

    def describe_again(self) -> None:
        key, item = self.rows.selected_key, self.rows.selected
        if item is None and key is not None:
            return  # Its row is still being read.
        from_top = self._described is None or self._described[0] != key
        self._described = key, item
        is_filtered = self.filtered

        def write() -> Page:
            if item is not None:
                return self.describe(item)
            return [] if is_filtered else self.describe_nothing()

        self._page_loader.request(write, lambda page: self.details.show(page, from_top=from_top))

    def on_line_list_changed(self) -> None:
        if self._described != (self.rows.selected_key, self.rows.selected) or not self.rows.listing.keys:
            self.describe_again()
        self.post_message(self.Changed())

    def on_line_list_opened(self) -> None:
        self.action_open()

    def on_descendant_focus(self) -> None:
        self.post_message(self.Changed())

    def on_input_changed(self, event: Input.Changed) -> None:
        if self._asking == "filter" and event.value != self.filtered.text:
            self._set_filter(replace(self.filtered, text=event.value))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if self._asking == "search":
            self._searched = event.value.strip()
            self._find(1)
        self._ask("")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self._asking:
            return action == "back"
        match action:
            case "back":
                return bool(self.filtered) or self.has_class("-enlarged") or self.details.has_focus
            case "open":
                return self.rows.selected is not None and not self.has_class("-enlarged")
            case "next_match" | "previous_match":
                return bool(self._searched)
            case "trouble" if not self.HAS_TROUBLE:
                return False
            case "filter" | "search" | "trouble":
                return not self.has_class("-enlarged") and not self.has_class("-empty")
        return True

    def action_open(self) -> None:
        self.rows.move(self.rows.cursor)
        self.add_class("-enlarged")
        self.details.focus()

    def action_back(self) -> None:
        if self._asking:
            if self._asking == "filter":
                self._set_filter(replace(self.filtered, text=""))
            self._ask("")
        elif self.has_class("-enlarged") or self.details.has_focus:
            self.take_focus()
        else:
            self._set_filter(Query())

    def take_focus(self) -> None:
        self.remove_class("-enlarged")
        self._ask("")

    def action_filter(self) -> None:
        self._ask("filter", self.filtered.text)

    def action_search(self) -> None:
        self._ask("search")

    def action_trouble(self) -> None:
        self._set_filter(replace(self.filtered, trouble_only=not self.filtered.trouble_only))

    def action_next_match(self) -> None:
        self._find(1)

    def action_previous_match(self) -> None:
        self._find(-1)

    def action_copy(self) -> None:
        text = as_plain_text(self.details.page)
        self.app.copy_to_clipboard(text)
        self.notify(f"Sent {plural(len(text.splitlines()), 'line')} to the terminal's clipboard.", timeout=2)

    def _ask(self, question: str, value: str = "") -> None:
        self._asking = question
        self._prompt.display = bool(question)
        self._question.update(question)
        if question:
            self._input.placeholder = _HINTS[question]
            self._input.value, self._input.cursor_position = value, len(value)
        self.screen.set_focus(self._input if question else self.rows)

    def _set_filter(self, query: Query) -> None:
        self.filtered = query
        self.reload(first=True)

    def _find(self, step: int) -> None:
        text, keys, cursor = self._searched, self.rows.listing.keys, self.rows.cursor

        def found(key: Any) -> None:
            if key is None:
                self.notify(words(f"No match for {text}").plain, severity="warning", timeout=2, markup=False)
            else:
                self.select(key)

        if text:
            self.finder.request(lambda: self.match_from(text, keys, cursor, step), found)
