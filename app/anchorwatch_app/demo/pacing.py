"""The story's clock, for a person who is watching. It stands still while they look around."""

import threading

from anchorwatch.model.errors import AnchorwatchError, BadRequest
from anchorwatch_app.demo.viewer import Task

TICK_SECONDS = 0.1


class Pacer:
    """The story's thread calls the methods of `Viewer`. The console reads the attributes, and calls the rest."""

    def __init__(self) -> None:
        self.caption = "", ""
        self.task: Task | None = None
        self.anchor: int | None = None
        """The row to look at; None for the newest."""
        self.is_held = True
        self._hurried, self._closed = threading.Event(), threading.Event()

    def tell(self, title: str, text: str) -> None:
        self._hurried.clear()
        self.caption = title, text

    def pause(self, seconds: float, on_anchor: int | None = None) -> None:
        self.anchor = on_anchor
        while seconds > 0 and not self._hurried.is_set():
            self._tick()
            seconds -= 0 if self.is_held else TICK_SECONDS
        self.anchor = None

    def hand_over(self, task: Task, on_anchor: int | None = None) -> None:
        self.task, self.anchor = task, on_anchor
        while self.is_held or not task.is_done():
            if self._hurried.is_set():
                task.do()
                break
            self._tick()
        self.task = self.anchor = None

    def hurry(self) -> None:
        """On to the next caption, doing the operator's task if one is waiting."""
        self._hurried.set()

    def resume(self, _: object) -> None:
        if not (self.task and self.task.action == "adopt"):
            raise BadRequest("The demo's agent has nothing left to do. Run `anchorwatch demo` to see it again.")
        self.hurry()

    def close(self) -> None:
        self._closed.set()

    def _tick(self) -> None:
        if self._closed.wait(TICK_SECONDS):
            raise AnchorwatchError("The demo is over.")
