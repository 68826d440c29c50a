"""Reading what the words of a timeline's rows need."""

import contextlib
from collections.abc import Sequence

from anchorwatch.ledger.ledger import Ledger
from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.model.event_data import RoundData
from anchorwatch.model.records import Change, FindingKind, Verdict
from anchorwatch.model.text import one_line
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.foreign import ForeignFolder
from anchorwatch.store.sessions import SessionLog
from anchorwatch.store.timeline import Row, Timeline
from anchorwatch_app.views.rows import Entry

_CHANGES_READ = 50


class EntryReader:
    def __init__(self, subject: SessionLog | ForeignFolder) -> None:
        self._subject, self._timeline = subject, subject.timeline
        self._reasons: dict[int | None, str] = {}

    def entry(self, row: Row) -> Entry:
        if row.kind != "anchor":
            entry = Entry(row, event=self._timeline.event(row.seq))
            if row.kind == EventKind.PROMPT:
                return entry._replace(prompt=self._timeline.search.prompt_number(row.seq))
            if row.kind == EventKind.ROUND and not (marker := entry.data(RoundData)).progress:
                return entry._replace(reason=self._reason(marker.round))
            return entry
        changes = self._timeline.changes_of(row, limit=_CHANGES_READ) if row.changed else []
        blamed = (each.path for each in changes if row.verdict is not Verdict.OK and each.path in row.note)
        if row.findings == FindingKind.OUTSIDE_CHANGE and _was_told_before(self._timeline, row, changes):
            row = row._replace(note="")
        own = (each.path for each in changes if not each.outside)
        return Entry(row, max(blamed, key=len, default="") or next(own, ""))

    def _reason(self, number: int | None) -> str:
        if number not in self._reasons and isinstance(self._subject, SessionLog):
            self._reasons[number] = ""  # Its line in the ledger may be damaged.
            with contextlib.suppress(AnchorwatchError, OSError):
                for each in Ledger(self._subject).rounds():
                    # That the verifier said no is less use than what it found missing.
                    telling = (reason for reason in each.reasons if not reason.startswith("the verifier reported"))
                    told = (*telling, *each.missing, *each.reasons, "")
                    self._reasons[each.round] = one_line(told[0], 400)
        return self._reasons.get(number, "")


def _was_told_before(timeline: Timeline, row: Row, changes: Sequence[Change]) -> bool:
    """An outside change that has a row of its own is still a finding of the next anchor."""
    return not any(each.outside for each in changes) and timeline.has_event_after(EventKind.OUTSIDE, row.anchor - 1)
