"""What a session's timeline holds besides its anchors, as it is stored. Times are in milliseconds."""

from enum import StrEnum
from typing import Literal, TypeVar

import msgspec

from anchorwatch.model.records import Change, Head, Natural, Process, Record

T = TypeVar("T", bound=Record)


class EventKind(StrEnum):
    STARTED = "started"
    """A host began or resumed the session."""
    PROMPT = "prompt"
    WITHDRAWN = "withdrawn"
    """Earlier prompts were rewound, or turned out to be no person's."""
    MESSAGE = "message"
    """What an agent wrote as it went. It may be recorded after the action that followed it: `ts` tells."""
    READ = "read"
    """A read or a search that got no anchor."""
    TODOS = "todos"
    SUBAGENT = "subagent"
    """The task that a subagent was given."""
    WAITING = "waiting"
    """The host is waiting for a person's permission."""
    ANSWERED = "answered"
    """The person has answered, and the turn goes on."""
    FAILED = "failed"
    """With a Failure. A later one for the same turn adds to it."""
    TURN_END = "turn-end"
    CONTRADICTED = "contradicted"
    """The record contradicts one of a turn's claims."""
    ENDED = "ended"
    CRASHED = "crashed"
    GAP = "gap"
    NOTICE = "notice"
    OUTSIDE = "outside"
    """Changes made while the workspace was the person's."""
    JOB_ENDED = "job-ended"
    CLAIM = "claim"
    """A turn ended with changes that no round covers."""
    VERIFYING = "verifying"
    ROUND = "round"
    EPOCH = "epoch"
    NIGHT = "run"
    """With a NightState."""
    ADOPTED = "adopted"
    ACKNOWLEDGED = "acknowledged"
    ACCEPTED = "accepted"
    RESTORED = "restored"
    STOPPED = "stopped"
    HELD = "held"
    """Protection asks about a call. With a HeldCall, unless the host asks its own user."""
    ALLOWED = "allowed"
    DENIED = "denied"
    PAUSED = "paused"
    UNPAUSED = "unpaused"
    SAID = "said"
    """A message from the operator to the agent."""
    DELIVERED = "delivered"
    STOPPING = "stopping"
    """The operator has asked for the turn to end."""


CONVERSATION_EVENTS = frozenset({EventKind.MESSAGE, EventKind.READ, EventKind.TODOS, EventKind.SUBAGENT})
OPERATOR_EVENTS = frozenset({EventKind.ACKNOWLEDGED, EventKind.ACCEPTED, EventKind.RESTORED, EventKind.STOPPED})


class Event(Record, frozen=True):
    """Something on the timeline that is not an action."""

    kind: str
    ts: Natural
    after: Natural = 0
    """The latest anchor at the time. It orders the timeline whatever the clock does."""
    order: Natural = 0
    text: str = ""
    agent: str | None = None
    changes: tuple[Change, ...] = ()
    """With `head`: the session's new baseline."""
    head: Head | None = None
    tell: str = ""
    """Passed to a running agent after its next action."""
    data: dict[str, object] = {}
    """As it is stored, whichever release wrote it. `event_data` has the types to read it as."""

    def read(self, kind: type[T]) -> T | None:
        try:
            return msgspec.convert(self.data, kind)
        except msgspec.ValidationError:
            return None

    @property
    def id(self) -> str:
        """Unique in its session, and the same after any rebuild of the index."""
        return f"{self.ts}-{self.order}"


FailureKind = Literal["limit", "auth", "credit", "outage", "other"]


class Failure(Record, frozen=True):
    """Why the model's service ended a turn."""

    kind: FailureKind
    cause: str = ""
    """In the host's words."""
    resets_at: Natural = 0
    """When it is worth trying again, if the host says."""


class NightState(Record, frozen=True):
    """What `anchorwatch run` is doing with a session."""

    id: str
    """Empty once it has gone on to another session."""
    stage: str
    """`working`, `verifying`, `waiting` or `over`."""
    process: Process | None = None
    until: Natural = 0
    outcome: str = ""
    detail: str = ""
    question: str = ""
    """The first of the run's that waits for an answer."""
    title: str = ""
    continues: str = ""
    """At a start: the session that a new one takes over from."""
    outcome_in_words: str = ""
