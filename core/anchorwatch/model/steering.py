"""What the operator has asked of a running session, and the calls that wait for them. It is folded from events."""

from msgspec.structs import replace

from anchorwatch.model.event_data import AnswerData, EndData, PauseData
from anchorwatch.model.records import Process, Record
from anchorwatch.model.timeline_events import Event, EventKind

HOLD_SECONDS = 540
"""The longest that a call is held. Claude Code and Codex give a hook 600 s, and then run the call."""

_ANSWERS_KEPT = 32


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
        match event.kind:
            case EventKind.PAUSED:
                data = PauseData.of(event)
                return replace(self, pause=Pause(event.ts, data.cause, data.console))
            case EventKind.UNPAUSED:
                return replace(self, pause=None)
            case EventKind.HELD if held := event.read(HeldCall):
                return replace(self, held=(*self.held, held))
            case EventKind.ALLOWED | EventKind.DENIED:
                return self._answered(AnswerData.of(event), event.kind == EventKind.ALLOWED)
            case EventKind.SAID:
                return replace(self, messages=self.messages | {event.id: event.text})
            case EventKind.DELIVERED:
                delivered = AnswerData.of(event).id
                return replace(self, messages={k: text for k, text in self.messages.items() if k != delivered})
            case EventKind.STOPPING:
                return replace(self, stopping=True, pause=None)
            case EventKind.TURN_END if not EndData.of(event).interrupted:
                # After an interruption, other calls of the same reply may still come, and must not run either.
                return replace(self, stopping=False)
            case EventKind.PROMPT:
                return replace(self, stopping=False, repeated_call="")
            case EventKind.STARTED | EventKind.ENDED:
                return replace(self, stopping=False, held=())
        return self

    def _answered(self, answer: AnswerData, is_allowed: bool) -> "Steering":
        answers = [*self.answers.items(), (answer.id, is_allowed)]
        return replace(
            self,
            held=tuple(each for each in self.held if each.id != answer.id),
            answers=dict(answers[-_ANSWERS_KEPT:]) if answer.id else self.answers,
            repeated_call=answer.repeated or self.repeated_call,
        )
