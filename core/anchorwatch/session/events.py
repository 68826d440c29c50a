"""What a host can tell the pipeline, and what it gets back. Each event names the type of its `result`."""

import os
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from anchorwatch.anchors.closing import Judgement
from anchorwatch.ledger import Claim, Round
from anchorwatch.ledger.verifying.verifiers import Verifier
from anchorwatch.model.actions import Action, Outcome
from anchorwatch.model.clock import Deadline
from anchorwatch.model.conversation import Words
from anchorwatch.model.evidence import CheckedClaim
from anchorwatch.model.launch import LaunchRecord
from anchorwatch.model.session_info import EpochSettings
from anchorwatch.model.steering import HOLD_SECONDS
from anchorwatch.model.timeline_events import Failure
from anchorwatch.model.usage import Usage
from anchorwatch.session.adoption import AdoptionReport
from anchorwatch.session.epochs import Begun, Reply, TailRecord
from anchorwatch.workspace.process_scope import ProcessScope

Result = TypeVar("Result")
Decision = Literal["allow", "deny", "ask"]


@dataclass(frozen=True)
class Response(Generic[Result]):
    result: Result
    decision: Decision = "allow"
    """`ask` is given only to a host that says it can ask its user."""
    reason: str = ""
    """Why the call is not allowed."""
    stop: str | None = None
    """The host is to end the turn, and show its user this."""
    context: str | None = None
    """To be shown to the model."""
    send_back: str | None = None
    """The turn is not over: the agent is to go on, with this text."""
    warning: str | None = None
    """To be shown to the person at the host."""


@dataclass(frozen=True)
class Wait:
    """How a transport takes part in slow work."""

    cancel: threading.Event = field(default_factory=threading.Event)
    step_aside: Callable[[], None] = lambda: None
    """Called first, so that the session's later events can go ahead."""
    keep_alive: Callable[[], None] = lambda: None
    """Called every second while a call is held, so that the host does not give up on us."""
    limit: Deadline = field(default_factory=lambda: Deadline(HOLD_SECONDS))
    """Until when a call can be held."""


class Started(NamedTuple):
    session: str
    dir: Path | None = None
    """None: supervision is turned off here, and the session's calls do nothing."""
    adoption: AdoptionReport | None = None
    brief: str | None = None
    """To be passed to the agent."""


@dataclass(frozen=True, kw_only=True)
class HostEvent(Generic[Result]):
    session: str
    id: str = field(default_factory=lambda: os.urandom(16).hex())
    """An event that is delivered again has the same id. It gets the same response, and is recorded once."""
    agent: str | None = None
    """The subagent, if it is not the main one."""
    room: int | None = 0
    """How many bytes of context the host can pass on with this answer. None is any number."""


@dataclass(frozen=True, kw_only=True)
class Start(HostEvent[Started]):
    """Begin a session, or carry on with it. One whose owner has gone is adopted first."""

    workspace: str
    host: str
    pid: int | None = None
    """The owner, by default this process."""
    scope: ProcessScope | None = None
    """Where its commands run, if not under the owner."""
    adopt: str | None = None
    came_from: str = ""
    """The session that was cleared or forked to make this one."""
    launch: LaunchRecord = field(default_factory=LaunchRecord)
    env: Mapping[str, str] | None = None
    """For checks and verifiers. It holds keys, so it is never stored."""
    epoch: EpochSettings | None = None
    budget: int | None = None
    """The most bytes that the brief may take."""
    deliver_later: bool = False
    """The brief is to go with the next answer that has room."""
    only_if_running: bool = False
    """A straggler must not bring an ended session back, nor a host that is closing unused make one."""


@dataclass(frozen=True, kw_only=True)
class Prompt(HostEvent[None]):
    """What a person typed."""

    text: str
    key: str = ""
    """The host's id for it, by which it can be withdrawn."""


@dataclass(frozen=True, kw_only=True)
class Withdrawn(HostEvent[None]):
    """These prompts were rewound, or turn out to be no person's."""

    keys: Collection[str]


@dataclass(frozen=True, kw_only=True)
class Spoke(HostEvent[None]):
    """What agents have written as they went, and the tasks that subagents were given."""

    words: Sequence[Words]


@dataclass(frozen=True, kw_only=True)
class BeforeCall(HostEvent[int | None]):
    """Its result is the anchor's number, if the call gets one."""

    call: str
    action: Action
    cwd: str | None = None
    can_be_denied: bool = True
    """False if the host will not hear of the decision."""
    host_can_ask: bool = False
    """A person is at the host, and it can put a question to them."""


@dataclass(frozen=True, kw_only=True)
class AfterCall(HostEvent[Judgement]):
    call: str
    outcome: Outcome


@dataclass(frozen=True, kw_only=True)
class JobEnded(HostEvent[None]):
    """The command that this call left running in the background is over."""

    call: str


@dataclass(frozen=True, kw_only=True)
class Waiting(HostEvent[None]):
    """The host is waiting for a person."""

    reason: str = ""
    tool: str | None = None
    """The tool whose open call needs permission. Empty if the host does not say which, and None for a question."""
    command: str = ""
    """Where the host says which of that tool's calls it is."""


@dataclass(frozen=True, kw_only=True)
class Answered(HostEvent[None]):
    """The person has answered, and the turn goes on."""


@dataclass(frozen=True, kw_only=True)
class Failed(HostEvent[None]):
    """Why the turn that has just ended was cut short."""

    failure: Failure


@dataclass(frozen=True, kw_only=True)
class TurnEnd(HostEvent[list[CheckedClaim] | None]):
    """Its result is what the message claims, held against the record."""

    message: str | None = None
    interrupted: bool = False
    by_person: bool = False
    """It was interrupted from the keyboard."""
    verifier: Verifier | None = None


@dataclass(frozen=True, kw_only=True)
class WasInterrupted(HostEvent[None]):
    """A person stopped the turn a while ago, and the host shows it only now. What changed since is theirs."""


@dataclass(frozen=True, kw_only=True)
class Verify(HostEvent[Round]):
    claim: Claim
    verifier: Verifier | None = None


@dataclass(frozen=True, kw_only=True)
class LedgerTool(HostEvent[str]):
    """The model calls one of its three ledger tools. The session may be one that another process follows."""

    name: str
    arguments: Mapping[str, Any]
    verifier: Verifier | None = None


@dataclass(frozen=True, kw_only=True)
class Compacted(HostEvent[Begun]):
    """The host has compacted the conversation. `epochs.begin_epoch` explains the fields."""

    summary: str | None = None
    budget: int | None = None
    trigger: str = ""
    compaction: str = ""
    task: str | None = None
    tokens_before: int | None = None
    model: str = ""
    host_settings: Mapping[str, str] | None = None
    tail: Sequence[TailRecord] | None = None
    cwd: str | None = None
    deliver_later: bool = False
    """The handoff is to go with the next answer that has room."""


@dataclass(frozen=True, kw_only=True)
class FirstEpoch(HostEvent[None]):
    """How an agent's first epoch is run. Only a host that can re-anchor needs to say."""

    mode: str


@dataclass(frozen=True, kw_only=True)
class Replied(HostEvent[None]):
    """The model has answered once."""

    reply: Reply
    reasoning: str = ""


@dataclass(frozen=True, kw_only=True)
class Used(HostEvent[None]):
    """Tokens that the session's agents have used."""

    answers: Sequence[Usage]
    total_cost: float | None = None
    """The host's own figure for the whole session so far."""


@dataclass(frozen=True, kw_only=True)
class Configured(HostEvent[None]):
    """The host has shown more of how it runs. What is left out stays as it was."""

    launch: LaunchRecord = field(default_factory=LaunchRecord)
    epoch: EpochSettings | None = None
    pid: int | None = None
    """A new owner."""


@dataclass(frozen=True, kw_only=True)
class Notice(HostEvent[None]):
    text: str


@dataclass(frozen=True, kw_only=True)
class Gap(HostEvent[None]):
    reason: str
    lost_events: bool = True
    """Then what changed since the last look proves nothing against the agent."""


@dataclass(frozen=True, kw_only=True)
class Missed(HostEvent[None]):
    """The outline of an event that reached no server in time. Its session need not have been started."""

    reason: str
    host: str
    pid: int
    workspace: str = ""
    was: Literal["before-call", "after-call", "prompt", "turn-end", "end", "other"] = "other"
    call: str = ""
    prompt: str = ""


@dataclass(frozen=True, kw_only=True)
class Poll(HostEvent[None]):
    """Nothing to record, but the answer has room for what is waiting to be told."""


@dataclass(frozen=True, kw_only=True)
class End(HostEvent[None]):
    """The host has closed the session."""

    reason: str = "The host closed the session"
    by_person: bool = False
