"""Who watches the demo: an operator at the console, or a pipe."""

from collections.abc import Callable
from typing import Literal, NamedTuple, Protocol


class Task(NamedTuple):
    """What the story needs of the operator before it can go on."""

    action: Literal["restore", "adopt"]
    """The name of its key."""
    do: Callable[[], object]
    is_done: Callable[[], bool] = lambda: False


class Viewer(Protocol):
    def tell(self, title: str, text: str) -> None:
        """`text` has to fit two lines of an 80-column terminal."""

    def pause(self, seconds: float, on_anchor: int | None = None) -> None:
        """Let what has happened be seen."""

    def hand_over(self, task: Task, on_anchor: int | None = None) -> None:
        """Returns once the task is done."""
