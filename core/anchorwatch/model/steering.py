"""What the operator has asked of a running session, and the calls that wait for them. It is folded from events."""

from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from anchorwatch.model.records import Process, Record
from anchorwatch.model.timeline_events import Event, EventKind

HOLD_SECONDS = 540
"""The longest that a call is held. Claude Code and Codex give a hook 600 s, and then run the call."""

_ANSWERS_KEPT = 32
T = TypeVar("T")


class Pause(Record, frozen=True):
    since: int
    cause: str = ""
    """The entry of `pause_on` that set it off. Empty if the operator did."""
    console: Process | None = None
    """The pause ends with this process."""


class HeldCall(Record, frozen=True, omit_defaults=False):
    id: str
    call: str
    harms: tuple[str, ...]
    """What it would do, a line each."""
    since: int
    until: int
    """When it is denied, if no answer has come."""
    server: Process | None = None


class Steering(Record, frozen=True):
    pause: Pause | None = None
    held: tuple[HeldCall, ...] = ()
    answers: dict[str, bool] = {}
    """Whether each of the latest held calls was allowed."""
    messages: dict[str, str] = {}
    """Those that have not reached the agent yet, by their event's id."""
    stopping: bool = False
    repeated_call: str = ""
    """The call that was denied so often that its turn was cut short."""

    def after(self, event: Event) -> "Steering":
        data = event.data
        match event.kind:
            case EventKind.PAUSED:
                return replace(self, pause=_read({"since": event.ts, **data}, Pause))
            case EventKind.UNPAUSED:
                return replace(self, pause=None)
            case EventKind.HELD if held := _read(data, HeldCall):
                return replace(self, held=(*self.held, held))
            case EventKind.ALLOWED | EventKind.DENIED:
                return self._answered(str(data.get("id", "")), event)
            case EventKind.SAID:
                return replace(self, messages=self.messages | {event.id: event.text})
            case EventKind.DELIVERED:
                return replace(self, messages={k: text for k, text in self.messages.items() if k != data.get("id")})
            case EventKind.STOPPING:
                return replace(self, stopping=True, pause=None)
            case EventKind.TURN_END if not data.get("interrupted"):
                # After an interruption, other calls of the same reply may still come, and must not run either.
                return replace(self, stopping=False)
            case EventKind.PROMPT:
                return replace(self, stopping=False, repeated_call="")
            case EventKind.STARTED | EventKind.ENDED:
                return replace(self, stopping=False, held=())
        return self

    def _answered(self, held_id: str, event: Event) -> "Steering":
        answers = [*self.answers.items(), (held_id, event.kind == EventKind.ALLOWED)]
        return replace(
            self,
            held=tuple(each for each in self.held if each.id != held_id),
            answers=dict(answers[-_ANSWERS_KEPT:]) if held_id else self.answers,
            repeated_call=str(event.data.get("repeated", self.repeated_call)),
        )


def _read(data: Any, kind: type[T]) -> T | None:
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError:
        return None
