"""A call between its end and its verdict. What cannot be done by the deadline is finished in the background."""

import threading
from dataclasses import dataclass, field

from anchorwatch.anchors.calls import Call
from anchorwatch.anchors.losses.judging import Judging
from anchorwatch.model.actions import Outcome
from anchorwatch.model.records import Change, Finding, Process, Verdict

MANY_CHANGES = 100


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict | None = None
    """None if the call had no anchor."""
    findings: tuple[Finding, ...] = ()
    changed: tuple[Change, ...] = ()
    panic: bool = False
    feedback: str | None = None
    """To be passed to the agent."""
    stop: str | None = None
    """Why the turn is to end now."""


@dataclass(eq=False)
class Closing:
    call: Call
    outcome: Outcome
    left: list[Process] = field(default_factory=list)
    awaits_look: bool = False
    """Some of its changes have not been looked at yet."""
    awaits_copies: bool = False
    """Some of what was held for it has not been copied yet."""
    all_seen: bool = True
    judging: Judging | None = None
    judgement: Judgement | None = None
    is_late: bool = False
    """Its host has had its answer without the verdict."""
    done: threading.Event = field(default_factory=threading.Event)

    @property
    def is_quick(self) -> bool:
        """Whether nothing is left but to write a short record."""
        is_waiting = self.awaits_look or self.awaits_copies
        return not is_waiting and self.judging is None and len(self.call.observations.changes) < MANY_CHANGES
