"""An agent's own to-do list."""

from collections.abc import Sequence

from anchorwatch.model.todos import DONE, UNDER_WAY, Todo
from anchorwatch_app.views.text import Span


def todo_lines(todos: Sequence[Todo]) -> list[Span]:
    """What is done is only the agent's word for it, so it is not green."""
    lines = []
    for each in todos:
        if each.status == DONE:
            lines.append(Span(f"☑ {each.text}", "muted"))
        else:
            lines.append(Span(f"▸ {each.text}", bold=True) if each.status == UNDER_WAY else Span(f"☐ {each.text}"))
    return lines
