"""Disk work, kept off the thread that draws."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from textual.dom import DOMNode

from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.model.text import printable

T = TypeVar("T")


def report(node: DOMNode, error: Exception) -> None:
    expected = isinstance(error, AnchorwatchError | OSError)
    message, title = (str(error), "") if expected else (repr(error), "Internal error")
    node.app.notify(printable(message), title=title, severity="error", timeout=15, markup=False)


class Loader:
    """Runs one job at a time in a thread. A newer request replaces one that is still waiting."""

    def __init__(self, node: DOMNode, failed: Callable[[Exception], object] | None = None) -> None:
        self._node = node
        self._failed = failed or (lambda error: report(node, error))
        self._waiting: tuple[Callable[[], Any], Callable[[Any], object]] | None = None
        self.busy = False

    @property
    def is_overtaken(self) -> bool:
        return self._waiting is not None

    def request(self, work: Callable[[], T], then: Callable[[T], object] = lambda _: None) -> None:
        self._waiting = work, then
        if not self.busy:
            self.busy = True
            self._node.run_worker(self._drain, group="loader")  # type: ignore[arg-type]

    async def _drain(self) -> None:
        try:
            while self._waiting:
                (work, then), self._waiting = self._waiting, None
                try:
                    result = await asyncio.to_thread(work)
                except Exception as error:  # One unreadable record must not take the whole console down.
                    self._failed(error)
                else:
                    if self._node.is_running and self._node.app.is_running:
                        then(result)
        finally:
            self.busy = False
