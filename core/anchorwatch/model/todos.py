"""The to-do list that an agent keeps for itself. It is the agent's word, and is never progress."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from anchorwatch.model.records import Record
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line

DONE, UNDER_WAY, DELETED = "completed", "in_progress", "deleted"
_MOST_ITEMS, _LONGEST = 100, 160


class Todo(Record, frozen=True):
    text: str = ""
    status: str = ""
    """`completed` or `in_progress`. Any other is still to do."""
    id: str = ""
    """Where the host changes its list an item at a time."""


class TodoChange(NamedTuple):
    items: tuple[Todo, ...]
    is_whole: bool = True
    """Otherwise each item is new, or changes the one with its id, which keeps what is left empty."""

    def applied_to(self, earlier: Sequence[Todo]) -> tuple[Todo, ...]:
        items = [replace(each, text=one_line(mask(each.text), _LONGEST)) for each in self.items]
        if not self.is_whole:
            by_id = {each.id: each for each in earlier if each.id}
            for each in items:
                known = by_id.get(each.id, each)
                by_id[each.id] = Todo(each.text or known.text, each.status or known.status, each.id)
            items = list(by_id.values())
        return tuple(each for each in items if each.text and each.status != DELETED)[-_MOST_ITEMS:]


def count_done(todos: Sequence[Todo]) -> int:
    return sum(each.status == DONE for each in todos)


def current_todo(todos: Sequence[Todo]) -> Todo | None:
    """The one under way, or else the next."""
    left = [each for each in todos if each.status != DONE]
    return min(left, key=lambda each: each.status != UNDER_WAY, default=None)
