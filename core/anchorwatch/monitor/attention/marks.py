"""Where each session stood when the operator last looked at it."""

import contextlib
from collections.abc import Iterable
from typing import NamedTuple

from anchorwatch.model.clock import now_ms
from anchorwatch.model.records import Record
from anchorwatch.model.summary import Summary
from anchorwatch.model.text import plural
from anchorwatch.store import codec, durable
from anchorwatch.store.locks import Busy, Lock
from anchorwatch.store.sessions import Store

_MARKING_SECONDS, _CLEARING_SECONDS = 0.2, 5


class Mark(Record, frozen=True):
    """After `at`, mostly the summary's counts of the same names. The default is a session that was never looked at."""

    at: int = 0
    anchors: int = 0
    last_anchor: int = 0
    diverged: int = 0
    turns: int = 0
    epoch: int = 1
    verified: int = 0
    rejected: int = 0
    reviewed: int = 0
    cleared_at: int = 0
    """When the operator last acknowledged all that the session needed."""


class _Seen(Record, frozen=True):
    marks: dict[str, Mark] = {}


class News(NamedTuple):
    """True when anything is new. As text: `12 actions, 1 divergence`."""

    sessions: int = 0
    actions: int = 0
    divergences: int = 0
    verified: int = 0
    rejected: int = 0
    turns: int = 0
    epochs: int = 0
    reviewed: int = 0
    """Those among `verified` that had no checks."""

    def __bool__(self) -> bool:
        return any(self)

    def __str__(self) -> str:
        counts = {
            "action": self.actions,
            "divergence": self.divergences,
            "verified claim": max(0, self.verified - self.reviewed),
            "reviewed claim": self.reviewed,
            "rejected claim": self.rejected,
            "finished turn": self.turns,
            "new epoch": self.epochs,
        }
        text = ", ".join(plural(count, noun) for noun, count in counts.items() if count) or "nothing new"
        return f"{text} in {self.sessions} sessions" if self.sessions > 1 else text


def _mark_of(summary: Summary, at: int, cleared_at: int) -> Mark:
    counts = {name: getattr(summary, name) for name in Mark.__struct_fields__ if name not in ("at", "cleared_at")}
    return Mark(at=at, cleared_at=cleared_at, **counts)


def news_since(summary: Summary, mark: Mark) -> News:
    if summary.info and summary.info.is_imported:
        return News()
    grown = (
        summary.anchors - mark.anchors,
        summary.diverged - mark.diverged,
        summary.verified - mark.verified,
        summary.rejected - mark.rejected,
        summary.turns - mark.turns,
        summary.epoch - mark.epoch,
        summary.reviewed - mark.reviewed,
    )
    counts = [max(0, each) for each in grown]
    return News(int(any(counts)), *counts)


class Marks:
    """The marks as they stood when this was made, plus those set through it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._path = store.home / "seen.json"
        self._lock = Lock(store.home / "seen.lock")
        self._marks = self._read()

    def of(self, summary: Summary) -> Mark:
        return self._marks.get(summary.info.id, Mark()) if summary.info else Mark()

    def news(self, summaries: Iterable[Summary]) -> News:
        each = [news_since(summary, self.of(summary)) for summary in summaries]
        return News(*map(sum, zip(*each, strict=True)))

    def clear(self, sessions: Iterable[str]) -> None:
        self.mark((log.summary() for log in map(self._store.find, sessions) if log), cleared=True)

    def mark(self, summaries: Iterable[Summary], *, opened: bool = True, cleared: bool = False) -> None:
        """The operator has now seen these sessions, as they stand in these summaries.

        Without `opened` they were only listed: the news starts afresh, and what needs the operator still does.
        """
        if seen := {each.info.id: each for each in summaries if each.info}:
            durable.make_folder(self._path.parent)
            # Looking must not wait, and a mark that is missed only leaves the news new.
            tolerated = () if cleared else (Busy,)
            with contextlib.suppress(*tolerated), self._lock.held(_CLEARING_SECONDS if cleared else _MARKING_SECONDS):
                marks, now = self._read(), now_ms()
                for name, summary in seen.items():
                    earlier = marks.get(name, Mark())
                    marks[name] = _mark_of(
                        summary, now if opened else earlier.at, now if cleared else earlier.cleared_at
                    )
                self._marks = marks
                durable.write_file(self._path, codec.encode(_Seen(self._marks)), sync=False)

    def _read(self) -> dict[str, Mark]:
        try:
            return codec.loads(self._path.read_bytes(), _Seen).marks
        except (OSError, ValueError):  # Losing the marks only makes everything look new.
            return {}
