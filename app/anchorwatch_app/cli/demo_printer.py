"""The story as a stream of lines, with the operator's part played for them."""

import textwrap
from itertools import takewhile

from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.cli.output import say, terminal
from anchorwatch_app.cli.rows import format_row
from anchorwatch_app.demo.viewer import Task
from anchorwatch_app.views.row_reading import EntryReader


class Printer:
    def __init__(self, log: SessionLog) -> None:
        self._log, self._printed, self._title = log, 0, ""

    def tell(self, title: str, text: str) -> None:
        if title != self._title:
            say(f"\n{title}" if self._title else title, "bold")
            self._title = title
        say(textwrap.fill(text, 100), "italic")

    def pause(self, seconds: float, on_anchor: int | None = None) -> None:
        self._log.summary()
        rows = self._log.timeline.rows(RowFilter(after_seq=self._printed))
        # An open anchor is printed once, when it has its verdict.
        for row in takewhile(lambda row: row.kind != "anchor" or row.verdict, rows):
            terminal().print(format_row(EntryReader(self._log).entry(row)), soft_wrap=True)
            self._printed = row.seq

    def hand_over(self, task: Task, on_anchor: int | None = None) -> None:
        task.do()
