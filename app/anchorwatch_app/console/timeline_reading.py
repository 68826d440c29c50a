"""Reading the timeline from a session's index. All of this runs in workers."""

import threading
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

from anchorwatch.model.event_data import EventData
from anchorwatch.model.records import Change, FindingKind, Verdict
from anchorwatch.model.summary import Summary
from anchorwatch.model.timeline_events import Event, EventKind
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.timeline import Row, Timeline
from anchorwatch_app.console.widgets.line_list import Listing
from anchorwatch_app.console.widgets.query import Query, anchor_named

_FIRST_MATCHES = 200
T = TypeVar("T", bound=EventData)


class Entry(NamedTuple):
    """A row, with what its line needs besides."""

    row: Row
    path: str = ""
    """The file that its finding is about, or else the first that it changed."""
    event: Event | None = None

    def data(self, kind: type[T]) -> T:
        return kind.of(self.event) if self.event else kind()


class _RowsExcept(Sequence[int]):
    """The numbers from 1 to `rows` without the hidden ones, never written out."""

    def __init__(self, rows: int, hidden: Sequence[int]) -> None:
        self._rows, self._hidden = rows, hidden
        self._shown_before = [seq - 1 - place for place, seq in enumerate(hidden)]

    def __len__(self) -> int:
        return self._rows - len(self._hidden)

    def __getitem__(self, index: Any) -> Any:
        place = range(len(self))[index]
        if isinstance(place, range):
            return [self[each] for each in place]
        return place + 1 + bisect_right(self._shown_before, place)

    def index(self, value: Any, start: int = 0, stop: int = 0) -> int:
        """For a hidden row, the place of the next one that is shown."""
        place = range(1, self._rows + 1).index(value) - bisect_left(self._hidden, value)
        return min(place, len(self) - 1)


class TimelineReader:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._mutex = threading.Lock()
        self._hidden: list[int] = []
        self._scanned: tuple[Query, int, int, list[int]] = Query(), 0, 0, []

    def listing(self, summary: Summary, query: Query) -> Listing[Entry]:
        """A claim and its round are one row: the claim's stands only until the round has its own."""
        self._hidden = hidden = [seq for seq in self._timeline.search.answered_claims() if seq <= summary.rows]
        if query:
            left_out = set(hidden)
            return Listing([seq for seq in self._matches(summary, query) if seq not in left_out], self._entries)
        return Listing(_RowsExcept(summary.rows, hidden), self._entries)

    def row_filter(self, query: Query) -> RowFilter:
        terms = [(word if (number := anchor_named(word)) is None else number, wanted) for word, wanted in query.terms]
        return RowFilter(terms=terms, trouble_only=query.trouble_only, not_seqs=self._hidden)

    def latest_matches(self, query: Query) -> Listing[Entry]:
        """A screenful from the end, to show while the rest is found."""
        found = self._timeline.search.latest_matches(self.row_filter(query), _FIRST_MATCHES)
        return Listing(found, self._entries, partial=len(found) == _FIRST_MATCHES)

    def _matches(self, summary: Summary, query: Query) -> list[int]:
        """Only rows that are new, or were still open, are scanned again for the same query."""
        with self._mutex:
            earlier, revision, start, found = self._scanned
            if earlier != query or summary.revision < revision:
                start, found = 0, []
            first_open = self._timeline.search.anchor(min(summary.open)) if summary.open else None
            found = found[: bisect_left(found, start)] + self._timeline.search.matches(self.row_filter(query), start)
            self._scanned = query, summary.revision, first_open or summary.rows + 1, found
            return found

    def _entries(self, seqs: Sequence[int]) -> dict[int, Entry]:
        rows = self._timeline.rows(RowFilter(seqs=seqs))
        return {row.seq: self._entry(row) for row in rows}

    def _entry(self, row: Row) -> Entry:
        if row.kind != "anchor":
            event = self._timeline.event(row.seq)
            return Entry(row, event=event)
        changes = self._timeline.changes_of(row, limit=50)
        blamed = (each.path for each in changes if row.verdict is not Verdict.OK and each.path in row.note)
        if row.findings == FindingKind.OUTSIDE_CHANGE and self._was_told_before(row, changes):
            row = row._replace(note="")
        own = (each.path for each in changes if not each.outside)
        return Entry(row, max(blamed, key=len, default="") or next(own, ""))

    def _was_told_before(self, row: Row, changes: Sequence[Change]) -> bool:
        """An outside change that has a row of its own is still a finding of the next anchor."""
        return not any(each.outside for each in changes) and self._timeline.has_event_after(
            EventKind.OUTSIDE, row.anchor - 1
        )
