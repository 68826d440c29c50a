"""The events that tell what an agent said, read and planned. Nothing is judged by them, so they are not synced."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from anchorwatch.model.event_data import ReadData, SubagentData, TodoData
from anchorwatch.model.records import Record
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line
from anchorwatch.model.timeline_events import Event, EventKind
from anchorwatch.model.todos import Todo, count_done, current_todo

_LONGEST = 32_000


class Words(NamedTuple):
    """What a host's log or plugin says that an agent wrote, or was given to do."""

    text: str
    at: int
    agent: str | None = None
    is_task: bool = False
    """They are the task that this subagent was given."""


def message_event(words: Words) -> Event:
    return _event(EventKind.MESSAGE, words.at, words.text, words.agent)


def subagent_event(task: Words, anchor: int | None) -> Event:
    """`anchor` is the action that started it."""
    return _event(EventKind.SUBAGENT, task.at, task.text, task.agent, SubagentData(anchor))


def read_event(tool: str, target: str, at: int, agent: str | None) -> Event:
    return _event(EventKind.READ, at, one_line(mask(target[:4000]), 400), agent, ReadData(one_line(tool, 80)))


def todos_event(todos: Sequence[Todo], at: int, agent: str | None) -> Event:
    current = current_todo(todos)
    text = f"{count_done(todos)} of {len(todos)} done" + (f": {current.text}" if current else "")
    return _event(EventKind.TODOS, at, text, agent, TodoData(tuple(todos)))


def _event(kind: EventKind, at: int, text: str, agent: str | None, data: Record | None = None) -> Event:
    # Cut after masking, or half of a secret could be left.
    kept = mask(text[: 2 * _LONGEST])[:_LONGEST]
    return Event(kind, at, text=kept, agent=agent, data=msgspec.to_builtins(data or {}))
