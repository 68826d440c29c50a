"""What a session knows about its workspace, as of its last look."""

import itertools
import math
import time
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from anchorwatch.anchors.command_paths import CommandPaths
from anchorwatch.anchors.jobs import Job
from anchorwatch.anchors.losses.ownership import Ownership
from anchorwatch.anchors.losses.reading import WHOLE, Reading
from anchorwatch.model.clock import Deadline
from anchorwatch.model.records import FileState, Head
from anchorwatch.model.timeline_events import Event, EventKind
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.observer import OUT_OF_TIME, Observer

LATEST_AUTHORED = 64
_COMMANDS_REMEMBERED = 64
_READS_REMEMBERED = 10_000


class Gap(NamedTuple):
    """Why a look was not whole."""

    reason: str
    concerns_file_tools: bool = False
    """Otherwise it matters only to a command, which may have changed any file."""
    can_be_finished: bool = False
    """Only time was lacking."""


class PastCommand(NamedTuple):
    started_ns: int
    ended_ns: int
    named: CommandPaths
    all_seen: bool
    """The look after it was whole."""


class Baseline:
    def __init__(self, log: SessionLog, observer: Observer, head: Head | None) -> None:
        self.log, self.observer = log, observer
        self.pending = observer.subscribe()
        self.head = head or observer.repository.head()
        self.ownership = Ownership(log)
        self.reading = Reading(self.ownership.notes, observer.root)
        self.worked_in: set[str] = set()
        """The other work trees in which the session has changed something."""
        self.others_work_in: set[str] = set()
        """Those in which someone else has."""
        self.jobs: list[Job] = []
        self.persons_turn = False
        self.blind = ""
        """Why events may have been missed. Until the next look, a change proves nothing."""
        self.authored: dict[str, None] = {}
        self.read: dict[str, None] = {}
        self.looked_ms = log.info.created
        self.covered = self._swept = True
        self.awaits_copies = False
        """The last look found changes that are held back until their files are copied."""
        self.past_commands: deque[PastCommand] = deque(maxlen=_COMMANDS_REMEMBERED)
        self._rounds: deque[tuple[int, float]] = deque(maxlen=_COMMANDS_REMEMBERED)
        """When each of the latest rounds began and ended."""
        for record in reversed(log.timeline.files(authored_only=True)):
            self.author(record.path)
            observer.rebase(self.pending, record.path, record.state)

    def author(self, path: str) -> None:
        if self.authored.pop(path, False) is False:
            self.observer.pin(path)
        self.authored[path] = None

    def accept(self, event: Event) -> None:
        """Take a recorded change, such as a restore, as the new baseline."""
        self.head = event.head or self.head
        if event.kind == EventKind.VERIFYING:
            self._rounds.append((event.ts, math.inf))
        elif event.kind == EventKind.ROUND and self._rounds:
            self._rounds[-1] = self._rounds[-1][0], event.ts
        for change in event.changes:
            self.observer.rebase(self.pending, change.path, change.after)
            if change.authored:
                self.author(change.path)

    def was_verifying_at(self, moment_ns: int) -> bool:
        return any(start <= moment_ns // 1_000_000 <= end for start, end in self._rounds)

    def accounted_state(self, path: str) -> FileState:
        """The file as of the last accounting, whatever has been noticed since."""
        return self.observer.state_before(self.pending, path)

    def note_reads(self, paths: list[str], lines: range | None) -> None:
        self.read.update(dict.fromkeys(paths))
        for path in paths:
            self.reading.saw(path, WHOLE if lines is None else slice(max(lines.start - 1, 0), max(lines.stop - 1, 0)))
        while len(self.read) > _READS_REMEMBERED:
            del self.read[next(iter(self.read))]

    def look(self, paths: Iterable[str], sweep: bool, idle: bool, deadline: Deadline) -> Gap | None:
        """Look at these files and the latest authored ones, and sweep if that is owed or cheap."""
        sweep |= self.observer.sweeps_are_cheap
        unfinished = self.observer.sweep(deadline, new_rules=idle) if sweep else ""
        gap = Gap(unfinished, can_be_finished=unfinished == OUT_OF_TIME) if unfinished else None
        latest = itertools.islice(reversed(self.authored), LATEST_AUTHORED if sweep and not gap else None)
        # A sweep that used up the deadline must not cost the look at what matters most.
        if not self.observer.look(dict.fromkeys([*paths, *latest]), Deadline(max(deadline.remaining, 0.25))):
            reason = "the deadline passed before every authored file was looked at"
            gap = Gap(reason, concerns_file_tools=True, can_be_finished=gap is None or gap.can_be_finished)
        self.awaits_copies = not self.observer.kept.release_changes(deadline)
        self._swept = sweep and not gap
        return gap

    def advance(self) -> None:
        """Everything seen is now accounted for, and becomes the baseline."""
        self.jobs = [job for job in self.jobs if job.mark()]
        self.blind = ""
        self.covered = self._swept
        self.looked_ms = time.time_ns() // 1_000_000
