"""What a session knows about its workspace, and whose each new change is."""

import itertools
import time
from collections import deque
from collections.abc import Collection, Iterable

from anchorwatch.actions import ActionKind
from anchorwatch.anchors.calls import Call
from anchorwatch.anchors.evidence import Evidence
from anchorwatch.anchors.jobs import Job
from anchorwatch.anchors.naming import Naming
from anchorwatch.anchors.survey import Survey
from anchorwatch.clock import Deadline
from anchorwatch.store.records import Event, FileState, Head
from anchorwatch.store.session_log import SessionLog
from anchorwatch.workspace.journal import merge
from anchorwatch.workspace.observer import Observer

LATEST_AUTHORED = 64
_COMMANDS_REMEMBERED = 64
_READS_REMEMBERED = 10_000


class Baseline:
    def __init__(self, log: SessionLog, observer: Observer, head: Head | None) -> None:
        self.log, self.observer = log, observer
        self.journal = observer.subscribe()
        self.head = head or observer.repository.head()
        self.jobs: list[Job] = []
        self.persons_turn = False
        self.blind = ""
        """Why events may have been missed. Until the next look, a change proves nothing."""
        self.authored: dict[str, None] = {}
        self.read: dict[str, None] = {}
        self.looked_ms = log.info.created
        self.covered = self._swept = True
        self.past_commands: deque[tuple[int, int, Naming, bool]] = deque(maxlen=_COMMANDS_REMEMBERED)
        """Start, end, naming, and whether its changes were all seen."""
        for record in reversed(log.timeline.files(authored_only=True)):
            self.author(record.path)
            observer.rebase(self.journal, record.path, record.state)

    def author(self, path: str) -> None:
        if self.authored.pop(path, False) is False:
            self.observer.pin(path)
        self.authored[path] = None

    def accept(self, event: Event) -> None:
        """Take a recorded change, such as a restore, as the new baseline."""
        self.head = event.head or self.head
        for change in event.changes:
            self.observer.rebase(self.journal, change.path, change.after)
            if change.authored:
                self.author(change.path)

    def accounted_state(self, path: str) -> FileState:
        """The file as of the last accounting, whatever has been noticed since."""
        return self.observer.state_before(self.journal, path)

    def note_reads(self, paths: Iterable[str]) -> None:
        self.read.update(dict.fromkeys(paths))
        while len(self.read) > _READS_REMEMBERED:
            del self.read[next(iter(self.read))]

    def look(self, paths: Iterable[str], sweep: bool, idle: bool, deadline: Deadline) -> str:
        """Look at these files and the latest authored ones, and sweep if that is owed or cheap. Returns any gap."""
        sweep |= self.observer.sweeps_are_cheap
        gap = self.observer.sweep(deadline, new_rules=idle) if sweep else ""
        latest = itertools.islice(reversed(self.authored), LATEST_AUTHORED if sweep and not gap else None)
        # A sweep that used up the deadline must not cost the look at what matters most.
        if not self.observer.look([*paths, *latest], Deadline(max(deadline.remaining, 0.25))):
            gap = "the deadline passed before every authored file was looked at"
        self._swept = sweep and not gap
        return gap

    def account(self, running: Collection[Call], evidence: Evidence, closing: Call | None = None) -> Survey:
        """Hand each new change to the running call that made it. What no call made becomes a finding."""
        survey = Survey(self, evidence)
        changes, unreadable = self.observer.take(self.journal)
        for folder in unreadable:
            evidence.gap(f"the folder {folder} cannot be read", folder)
        free_ranging = [call for call in running if call.is_free_ranging]
        for path, noticed in changes.items():
            declaring = [call for call in running if call.declares(path)]
            if not declaring and path not in self.authored and self.observer.ignores(path):
                continue  # Followed for another session's sake.
            if noticed.late and not declaring and not any(noticed.changed_ns > c.started_ns for c in free_ranging):
                survey.unexplained(path, noticed)
                continue
            naming = [call for call in free_ranging if call.naming.names(path)]
            if candidates := declaring or naming or free_ranging:
                owner = closing if closing in candidates else candidates[-1]
                merge(owner.claimed, path, noticed)
                for call in candidates if len(candidates) > 1 or (declaring and free_ranging) else ():
                    call.contested.add(path)
            else:
                in_file_tool = closing is not None and closing.action.kind is ActionKind.FILES
                survey.unexplained(path, noticed, closing.action.tool if closing and in_file_tool else "")
        head = self.observer.repository.head()
        if head != self.head and not free_ranging:
            survey.head_changed(self.head, head)
        self.head = head
        return survey

    def settle(self) -> None:
        """Everything seen is now accounted for, and becomes the baseline."""
        self.jobs = [job for job in self.jobs if job.mark()]
        self.blind, self.covered, self.looked_ms = "", self._swept, time.time_ns() // 1_000_000
