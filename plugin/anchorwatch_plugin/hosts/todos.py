"""The hosts' to-do tools."""

from collections.abc import Mapping
from typing import Any

from anchorwatch.model.todos import Todo, TodoChange


def whole_list(arguments: Mapping[str, Any]) -> TodoChange | None:
    """From the arguments of Claude Code's TodoWrite, DSH's todo_write or Codex's update_plan."""
    match arguments:
        case {"todos": list(items)} | {"plan": list(items)}:
            return TodoChange(tuple(filter(None, map(_todo, items))))
    return None


def _todo(item: Any) -> Todo | None:
    match item:
        case {"content": str(text), "status": str(status)} | {"step": str(text), "status": str(status)}:
            return Todo(text, status)
    return None
