"""Notices about what limits the watch on a workspace, each given once."""

from anchorwatch.anchors.record_writer import RecordWriter
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.workspace.observer import Observer


class Conditions:
    def __init__(self, observer: Observer, writer: RecordWriter) -> None:
        self._observer, self._writer = observer, writer
        self._given: set[str] = set()
        self._moved_to: str | None = None

    def record_news(self) -> None:
        """The caller holds the session's lock."""
        place = self._observer.location.moved_to()
        if place and place != self._moved_to:
            self._writer.record(EventKind.NOTICE, describe_move(place), data={"movedTo": place})
        self._moved_to = place
        for notice in self._notices():
            if notice not in self._given:
                self._given.add(notice)
                self._writer.record(EventKind.NOTICE, notice)

    def _notices(self) -> list[str]:
        observer, notices = self._observer, []
        if observer.too_broad:
            notices.append("The workspace is a home or root folder: only files written with a file tool are followed.")
        elif observer.no_watcher_because:
            notices.append(f"Changes are found by slower sweeps, with no watcher: {observer.no_watcher_because}.")
        return notices


def describe_move(place: str) -> str:
    return f"the workspace was moved to {place}, so nothing is checked until it is moved back or a session starts there"
