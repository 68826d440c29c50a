"""A session at a glance. It is folded from the records, and is only ever a cache."""

from collections.abc import Callable
from typing import Literal

import msgspec
from msgspec import Struct

from anchorwatch.model.clock import asleep_ms
from anchorwatch.model.event_data import (
    AcknowledgementData,
    ContradictionData,
    EndData,
    EpochData,
    JobData,
    NoticeData,
    ReadData,
    RoundData,
    RoundNumber,
    StartData,
    TodoData,
    WaitData,
)
from anchorwatch.model.evidence import CheckedClaim
from anchorwatch.model.records import Anchor, Head, Process, Verdict
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.steering import Steering
from anchorwatch.model.text import one_line, printable
from anchorwatch.model.timeline_events import Event, EventKind, Failure, NightState
from anchorwatch.model.todos import Todo
from anchorwatch.model.usage import Spent

ACTIVITY_MINUTES = 120
_PROCESSES_KEPT = 20
_SAID_KEPT = 240
Phase = Literal["idle", "working", "waiting", "ended"]


class Summary(Struct):
    info: SessionInfo | None = None
    """None for a foreign anchor tree."""
    spent: Spent = Spent()
    night: NightState | None = None
    steering: Steering = msgspec.field(default_factory=Steering)
    started_at: int = 0
    """When a host last began or resumed it."""
    rows: int = 0
    revision: int = 0
    """Grows with every change to the timeline."""
    anchors: int = 0
    last_anchor: int = 0
    step: int = 0
    ok: int = 0
    diverged: int = 0
    unchecked: int = 0
    unacknowledged: int = 0
    damaged: int = 0
    open: list[int] = []
    jobs: list[int] = []
    """Anchors whose command went on in the background and has not been reported as ended."""
    running: dict[str, str] = {}
    """What each open action and background command is, by its anchor."""
    left: list[Process] = []
    """The latest processes that commands left running. They may have ended since."""
    verifying: list[int] = []
    verified: int = 0
    reviewed: int = 0
    """Those among `verified` that had no checks."""
    rejected: int = 0
    rejected_in_a_row: int = 0
    unverified: bool = False
    """A turn ended with changes that no round covers. With the three above: by the timeline's markers."""
    contradicted: dict[str, CheckedClaim] = {}
    """The claims that the record contradicts and that still need the operator, by their event's id."""
    lost: int = 0
    """How many actions have lost work, whether or not it is back."""
    judging: dict[str, Process] = {}
    """By anchor: the process that is still judging an action which has ended."""
    uncovered: str = ""
    """The files that have no copy, in words."""
    moved_to: str = ""
    """Where the workspace went. Nothing is checked while it is there."""
    adopted: bool = False
    waiting_for: str = ""
    waiting_call: str = ""
    """What waits for permission."""
    said: str = ""
    """The start of the main agent's latest words in this turn, with their line breaks."""
    heard_until: int = 0
    """The time of the latest words that were taken from the host."""
    todos: tuple[Todo, ...] = ()
    """The main agent's own list."""
    question: str = ""
    """The one that the last turn ended on."""
    panic: bool = False
    calm: int = 0
    repeats: int = 0
    repeating_since: int = 0
    epoch: int = 1
    head: Head | None = None
    request: str = ""
    later_prompt: str = ""
    """The person's latest, once there has been more than the request."""
    phase: Phase = "idle"
    phase_since: int = 0
    worked: int = 0
    """Milliseconds spent in turns and rounds, up to `phase_since`."""
    cut_short: bool = False
    """The last turn was interrupted, or the session ended in the middle of one."""
    stopped_by_person: bool = False
    """That was done from the keyboard."""
    failure: Failure | None = None
    """What ended the last turn, if it was an error."""
    fruitless_turns: int = 0
    fruitless_epochs: int = 0
    """Each since the session last changed a file or had a round verified."""
    turns: int = 0
    """Turns that have ended. After one, and until the next prompt, the workspace is the person's."""
    times_held: int = 0
    """Turn ends since the last prompt that sent the agent back, or had a round rejected."""
    last_at: int = 0
    busy_at: int = 0
    """When a running command last showed that it was at work."""
    asleep: int | None = None
    """The milliseconds that the machine had slept by the last sign of life."""
    last_action: str = ""
    changed_paths: str | None = None
    """A Bloom filter, so that a file's history need not open every session. None if it is not known."""
    activity: dict[str, int] = {}
    """Anchors in each of the latest active minutes, by minute since 1970."""

    @property
    def time_working(self) -> int:
        """Milliseconds in turns and rounds, up to the last sign of life."""
        return self.worked + (max(0, self.last_at - self.phase_since) if self.phase == "working" else 0)

    @property
    def branch(self) -> str:
        return self.head.branch if self.head else ""

    @property
    def last_sign(self) -> int:
        return max(self.last_at, self.busy_at)

    def silence(self, now: int) -> int:
        """Milliseconds since the last sign of life, without those that the machine has slept."""
        slept = 0 if self.asleep is None else max(0, asleep_ms() - self.asleep)
        return now - self.last_sign - slept

    @property
    def open_question(self) -> str:
        """Under a run, the run says which questions wait."""
        if self.info and self.info.run:
            return self.night.question if self.night else ""
        return "" if self.stopped_by_person else self.question

    def count_opened(self, anchor: Anchor) -> None:
        self.anchors += 1
        self.last_anchor = max(self.last_anchor, anchor.number)
        self.open.append(anchor.number)
        if anchor.intent:
            self.step = max(self.step, anchor.intent.step)
            self.last_action = one_line(f"{anchor.tool} {anchor.intent.summary}")
            self.running[str(anchor.number)] = one_line(self.last_action, 100)
        if anchor.pre:
            self.head = anchor.pre.head or self.head
            self.count_step(anchor.pre.at, anchor.intent.agent if anchor.intent else None)
            minute = str(anchor.pre.at // 60_000)
            self.activity[minute] = self.activity.get(minute, 0) + 1
            if len(self.activity) > ACTIVITY_MINUTES:
                del self.activity[next(iter(self.activity))]

    def count_step(self, at: int, agent: str | None) -> None:
        self.last_at = at
        # A background subagent may work on after the turn has ended; that starts no new turn.
        if self.phase == "waiting" or (agent is None and self.phase == "idle"):
            self._enter("working", at)

    def count_repeats(self, repeats: int, at: int) -> None:
        if repeats <= 1 or not self.repeats:
            self.repeating_since = at
        self.repeats = repeats

    def count_closed(self, anchor: Anchor) -> None:
        self.open.remove(anchor.number)
        if not (anchor.post and anchor.post.running):
            self.running.pop(str(anchor.number), None)
        if any(change.is_work for change in anchor.changes):
            self.fruitless_turns = self.fruitless_epochs = 0
        self.ok += anchor.verdict is Verdict.OK
        self.unchecked += anchor.verdict is Verdict.UNCHECKED
        self.diverged += anchor.verdict is Verdict.DIVERGED
        self.unacknowledged += anchor.verdict is Verdict.DIVERGED
        self.moved_to = "" if anchor.verdict is Verdict.OK else self.moved_to
        self.lost += any(each.loss and each.kind.verdict is Verdict.DIVERGED for each in anchor.findings)
        self.judging.pop(str(anchor.number), None)
        if post := anchor.post:
            self.panic, self.calm = post.panic, post.calm
            self.count_repeats(post.repeats, post.at)
            self.head = post.head or self.head
            own = [change.path for change in post.changes if not change.outside]
            self._settle(lambda claim: any(map(claim.is_settled_by, post.runs)) or any(map(claim.is_about, own)))
            self.left = [*self.left, *post.processes][-_PROCESSES_KEPT:]
            if post.running:
                self.jobs.append(anchor.number)
            if not post.settled:
                self.last_at = post.at
            if self.phase == "waiting":
                self._enter("working", post.at)

    def count_event(self, event: Event) -> None:
        self.head = event.head or self.head
        self.steering = self.steering.after(event)
        match event.kind:
            case EventKind.UNPAUSED | EventKind.ALLOWED | EventKind.DENIED | EventKind.STOPPING:
                self.busy_at, self.repeats = event.ts, 0  # The wait was no stall, and the operator has seen any loop.
            case EventKind.NIGHT:
                self.night = night if (night := event.read(NightState)) and night.id else None
            case EventKind.STARTED:
                self.night, self.started_at = StartData.of(event).night, event.ts
                self.request = self.request or (self.night.title if self.night else "")  # Its prompts are ours.
                self.jobs, self.verifying, self.running = [], [], {}
                self.cut_short, self.adopted, self.failure = False, False, None
                self.worked, self.phase_since = self.time_working, event.ts  # The time since a crash was no work.
                self._enter("idle", event.ts)
            case EventKind.PROMPT:
                self.later_prompt = one_line(event.text) if self.request and not self.night else ""
                self.request = self.request or one_line(event.text, 300)
                self.cut_short, self.repeats, self.times_held = False, 0, 0
                self.said = ""
                self._enter("working", event.ts)
            case EventKind.MESSAGE | EventKind.SUBAGENT:
                self.heard_until = max(self.heard_until, event.ts)
                if event.agent is None and event.ts >= self.phase_since:
                    self.said = _opening(event.text)
            case EventKind.READ:
                self.last_action = one_line(f"{ReadData.of(event).tool} {event.text}")
                self.count_step(event.ts, event.agent)
            case EventKind.TODOS if event.agent is None:
                self.todos = TodoData.of(event).todos
            case EventKind.ADOPTED:
                self.adopted = True
            case EventKind.NOTICE:
                self._take_notice(NoticeData.of(event))
            case EventKind.CLAIM:
                self.unverified = True
            case EventKind.CONTRADICTED if latest := ContradictionData.of(event).claim:
                self._settle(lambda claim: (claim.subject, claim.path) == (latest.subject, latest.path))
                self.contradicted[event.id] = latest
            case EventKind.ACKNOWLEDGED if seen := AcknowledgementData.of(event).claims:
                self.contradicted = {name: claim for name, claim in self.contradicted.items() if name not in seen}
            case EventKind.ACCEPTED:
                self.rejected_in_a_row = 0
            case EventKind.WAITING:
                self.waiting_for, self.waiting_call = one_line(event.text), one_line(WaitData.of(event).call)
                self._enter("waiting", event.ts)
            case EventKind.ANSWERED if self.phase == "waiting":
                self._enter("working", event.ts)
            case EventKind.FAILED:
                self.failure = event.read(Failure) or Failure("other", event.text)
            case EventKind.TURN_END:
                self.turns += 1
                end = EndData.of(event)
                self.said = _opening(event.text) or self.said
                self.stopped_by_person, self.question = end.by_person, end.question
                self.fruitless_turns += not self.stopped_by_person
                self.times_held += end.held
                self.cut_short, self.repeats = end.interrupted, 0
                self._enter("idle", event.ts)
            case EventKind.ENDED:
                self.cut_short |= self.phase in ("working", "waiting")
                self.stopped_by_person |= EndData.of(event).by_person
                self.jobs, self.verifying, self.running = [], [], {}
                self._enter("ended", event.ts)
                if EndData.of(event).imported:
                    self.contradicted, self.failure, self.cut_short = {}, None, False
                    self.fruitless_turns = self.fruitless_epochs = 0
            case EventKind.JOB_ENDED:
                ended = JobData.of(event).anchor
                self.running.pop(str(ended), None)
                self.jobs = [number for number in self.jobs if number != ended]
            case EventKind.VERIFYING | EventKind.ROUND if (number := RoundNumber.of(event).round) is not None:
                was_running = number in self.verifying
                others = [each for each in self.verifying if each != number]
                self.verifying = [*others, number] if event.kind == EventKind.VERIFYING else others
                if event.kind == EventKind.ROUND and was_running and self.phase != "working":
                    self.worked += max(0, event.ts - self.last_at)
                self.last_at = event.ts
                if event.kind == EventKind.ROUND:
                    marker = RoundData.of(event)
                    self._count_round(marker.progress)
                    self.reviewed += marker.reviewed
                    self._settle(lambda claim: any(map(claim.is_settled_by, marker.runs)))
            case EventKind.EPOCH if event.agent is None and (number := EpochData.of(event).epoch) is not None:
                self.epoch, self.last_at = number, event.ts
                self.fruitless_epochs += 1

    def _take_notice(self, notice: NoticeData) -> None:
        self.adopted &= not notice.resume_failed  # It needs the operator again.
        if notice.moved_to is not None:
            self.moved_to = one_line(notice.moved_to)
        if notice.uncovered is not None:
            self.uncovered = one_line(notice.uncovered, 400)
        if notice.judging in self.open and notice.server:
            self.judging[str(notice.judging)] = notice.server

    def _settle(self, is_settled: Callable[[CheckedClaim], bool]) -> None:
        self.contradicted = {name: claim for name, claim in self.contradicted.items() if not is_settled(claim)}

    def _count_round(self, progress: bool) -> None:
        self.verified += progress
        self.rejected += not progress
        self.rejected_in_a_row = 0 if progress else self.rejected_in_a_row + 1
        self.unverified &= not progress
        if progress:
            self.fruitless_turns = self.fruitless_epochs = 0

    def _enter(self, phase: Phase, at: int) -> None:
        if phase == "working":
            self.failure, self.stopped_by_person, self.question = None, False, ""
        if phase != self.phase or not self.phase_since:
            self.worked += max(0, at - self.phase_since) if self.phase == "working" else 0
            self.phase, self.phase_since = phase, at
        self.last_at = at


def _opening(message: str) -> str:
    return printable(message.strip()[:_SAID_KEPT])
