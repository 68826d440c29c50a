"""Notices about what limits the watch on a workspace, each given once."""

from collections.abc import Callable

from anchorwatch.anchors.record_writer import RecordWriter
from anchorwatch.model.clock import Deadline
from anchorwatch.model.event_data import NoticeData
from anchorwatch.model.text import one_line, plural
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.workspace.observer import Observer


class Conditions:
    def __init__(self, observer: Observer, writer: RecordWriter, tell_operator: Callable[[str], None]) -> None:
        self._observer, self._writer, self._tell_operator = observer, writer, tell_operator
        self._uncovered, self._next_count = "", Deadline(0)
        self._given: set[str] = set()
        self._moved_to: str | None = None

    def record_news(self) -> None:
        """The caller holds the session's lock."""
        place = self._observer.location.moved_to()
        if place and place != self._moved_to:
            self._writer.record(EventKind.NOTICE, describe_move(place), data=NoticeData(moved_to=place))
        self._moved_to = place
        self.record_uncovered()
        for notice in self._notices():
            if notice not in self._given:
                self._given.add(notice)
                self._writer.record(EventKind.NOTICE, notice)

    def record_uncovered(self) -> None:
        """What cannot be brought back is said as soon as it is known, and then at most once a minute."""
        if not self._next_count.passed:
            return
        if (text := _describe_uncovered(self._observer.kept.uncovered())) == self._uncovered:
            return
        self._uncovered, self._next_count = text, Deadline(60)
        notice = f"No copy is kept of {text}." if text else "Every followed file has a copy again."
        self._writer.record(EventKind.NOTICE, notice, data=NoticeData(uncovered=text))
        if text:
            self._tell_operator(f"anchorwatch: {notice} See `[store]` in its settings.")

    def _notices(self) -> list[str]:
        observer, notices = self._observer, []
        if observer.too_broad:
            notices.append("The workspace is a home or root folder: only files written with a file tool are followed.")
        elif observer.no_watcher_because:
            notices.append(f"Changes are found by slower sweeps, with no watcher: {observer.no_watcher_because}.")
        return notices


def describe_move(place: str) -> str:
    return f"the workspace was moved to {place}, so nothing is checked until it is moved back or a session starts there"


def _describe_uncovered(reasons: dict[str, str]) -> str:
    named = [f"{one_line(path, 80)} ({why})" for path, why in list(reasons.items())[:3]]
    more = f" and {plural(len(reasons) - len(named), 'more file')}" if len(reasons) > len(named) else ""
    return ", ".join(named) + more
