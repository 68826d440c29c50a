"""Writing anchors and events for a running session. A store that fails costs a gap, never the agent's action."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import msgspec

from anchorwatch.anchors.unanswered import close_from_disk
from anchorwatch.model.clock import Deadline
from anchorwatch.model.errors import StoreError
from anchorwatch.model.records import Anchor, Finding, FindingKind, Intent, Post, Pre, Verdict
from anchorwatch.model.timeline_events import Event, EventKind
from anchorwatch.store.sessions import SessionLog

_STORE_FAILURES = (OSError, StoreError)
_MOST_POSTPONED = 1000


class RecordWriter:
    def __init__(self, log: SessionLog) -> None:
        self.log = log
        self.failure = ""
        """Why something could not be recorded, until the record shows that."""
        self._locked = False
        self._unclosed: dict[int, tuple[Anchor, Post, Verdict]] = {}
        self._unrecorded: list[tuple[EventKind, str, dict[str, Any]]] = []
        self._seen_rows = log.summary().rows

    @contextlib.contextmanager
    def locked(self, deadline: Deadline) -> Iterator[None]:
        """Hold the session's lock, so that a restore is seen either whole or not at all."""
        with contextlib.ExitStack() as stack:
            with self._tolerant():
                stack.enter_context(self.log.lock(deadline.remaining))
                self._locked = True
            try:
                yield
            finally:
                self._locked = False

    def start_over(self) -> None:
        """The session's folder has been made anew."""
        self._unclosed.clear()
        self._seen_rows = 0

    def catch_up(self, running: Collection[int], reason: str) -> list[Event]:
        """Write what had to wait, close anchors that nobody will answer, and return the new events."""
        with self._tolerant():
            if not self._locked:
                return []
            summary = self.log.timeline.summary()
            unanswered = [number for number in summary.open if number not in running]
            if unanswered or self._unrecorded:
                self._write_postponed(unanswered, reason)
                summary = self.log.timeline.summary()
            self._unclosed.clear()
            events = self.log.timeline.events(after_seq=self._seen_rows) if summary.rows != self._seen_rows else []
            self._seen_rows = summary.rows
            return events
        return []

    def open(self, intent: Intent, pre: Pre) -> Anchor | None:
        with self._tolerant():
            if self._locked:
                anchor = self.log.open_anchor(intent, pre)
                self.failure = ""
                return anchor
        return None

    def close(self, anchor: Anchor, post: Post, verdict: Verdict) -> bool:
        with self._tolerant():
            if self._locked:
                self.log.close_anchor(anchor, post, verdict)
                return True
        delay = Finding(FindingKind.GAP, f"this verdict could not be recorded at the time ({self.failure})")
        post = msgspec.structs.replace(post, findings=(*post.findings, delay))
        self._unclosed[anchor.number] = anchor, post, verdict if verdict is Verdict.DIVERGED else Verdict.UNCHECKED
        return False

    def record(self, kind: EventKind, text: str = "", **fields: Any) -> None:
        with self._tolerant():
            if self._locked and not self._unrecorded:
                self.log.record(kind, text, **fields)
                return
        if len(self._unrecorded) < _MOST_POSTPONED:
            self._unrecorded.append((kind, text, fields))

    def free_step(self, action: str, repeats: int, agent: str | None, told: Sequence[Event]) -> None:
        with contextlib.suppress(*_STORE_FAILURES):
            if self._locked:
                self.log.note_free_step(action, repeats, agent, told)

    def _write_postponed(self, unanswered: list[int], reason: str) -> None:
        for number in unanswered:
            if number in self._unclosed:
                self.log.close_anchor(*self._unclosed[number])
            elif anchor := self.log.timeline.anchor(number):
                close_from_disk(self.log, anchor, reason)
        while self._unrecorded:
            kind, text, fields = self._unrecorded[0]
            self.log.record(kind, text, **fields)
            del self._unrecorded[0]

    @contextlib.contextmanager
    def _tolerant(self) -> Iterator[None]:
        try:
            yield
        except _STORE_FAILURES as error:
            self.failure = error.strerror or str(error) if isinstance(error, OSError) else str(error)
