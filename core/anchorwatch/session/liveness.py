"""What no event says: that a silent command is at work, and that a person has approved one."""

import threading
import time

import psutil

from anchorwatch.model.clock import Deadline
from anchorwatch.model.summary import Summary
from anchorwatch.workspace.observer import Observer
from anchorwatch.workspace.pending_changes import PendingChanges
from anchorwatch.workspace.process_scope import Effort, ProcessScope, efforts, has_worked

_LONGEST_PAUSE_SECONDS = 15
_SWEEP_SECONDS = 0.2


class Liveness:
    def __init__(self, scope: ProcessScope, observer: Observer) -> None:
        self._scope, self._observer = scope, observer
        self._efforts: dict[psutil.Process, Effort] = {}
        self._read_at = 0.0
        self._mutex = threading.Lock()
        self._changes: PendingChanges | None = None
        self._before_wait: set[int] = set()
        self._since_wait: set[int] = set()

    def is_due(self, last_event_at: float) -> bool:
        pause = min(self._observer.last_settings.alerts.stall_after / 4, _LONGEST_PAUSE_SECONDS)
        return time.monotonic() - max(last_event_at, self._read_at) >= pause

    def shows_work(self, summary: Summary) -> bool:
        """Whether the session's processes used the CPU, wrote output or changed a file since the last reading."""
        earlier, seconds = self._efforts, time.monotonic() - self._read_at
        self._efforts, self._read_at = efforts(self._scope.members(summary.left)), time.monotonic()
        if has_worked(earlier, self._efforts, min(seconds, _LONGEST_PAUSE_SECONDS)):
            return True
        with self._mutex:
            self._changes = self._changes or self._observer.subscribe()
            self._observer.sweep(Deadline(_SWEEP_SECONDS))
            changes = self._observer.take(self._changes).changes
            self._observer.mark_recorded(self._changes)
            return bool(changes)

    def begin_wait(self) -> None:
        self._before_wait, self._since_wait = set(psutil.pids()), set()

    def has_started_a_command(self) -> bool:
        """Since the wait began. A process counts once it is seen twice, which a hook's seldom is."""
        earlier = self._since_wait
        self._since_wait = {each.pid for each in self._scope.members(recursive=False)} - self._before_wait
        return bool(earlier & self._since_wait)

    def rest(self) -> None:
        """Stop collecting changes, until the next silence."""
        self._read_at = time.monotonic()
        with self._mutex:
            if self._changes:
                self._observer.unsubscribe(self._changes)
            self._changes = None
