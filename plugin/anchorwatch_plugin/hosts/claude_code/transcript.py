"""What Claude Code's own log says that its hooks leave out: a subagent's task, Escape, and errors of the service.

The format is Claude Code's private one. Whatever cannot be read is simply not known.
"""

import contextlib
import json
import os
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from anchorwatch.model.inputs import LARGEST_RECORD, open_input
from anchorwatch_plugin.hosts.command_hooks.followed_log import FollowedLog
from anchorwatch_plugin.hosts.command_hooks.payload import Payload, text_of

INTERRUPTED = "[Request interrupted by user"
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError)


class ServiceError(NamedTuple):
    code: str
    message: str
    resets_at: int
    """In milliseconds; 0 if it is not given."""


class Transcript:
    """The log of an event's agent, followed from that event on."""

    def __init__(self, event: Payload) -> None:
        self._path, self._prompt = event.transcript_path, event.prompt_id
        self._error: ServiceError | None = None
        if event.agent_id:
            self._path = os.path.join(self._path.removesuffix(".jsonl"), "subagents", f"agent-{event.agent_id}.jsonl")
        self._log = FollowedLog(self._path, look_back=0)

    def first_message(self) -> str | None:
        with contextlib.suppress(*_UNREADABLE), open_input(self._path) as lines:
            return text_of(json.loads(lines.readline(LARGEST_RECORD))["message"]["content"]) or None
        return None

    def shows_an_interrupt(self) -> bool:
        with contextlib.suppress(*_UNREADABLE):
            return any(INTERRUPTED.encode() in line and self._is_interrupt(line) for line in self._new_lines())
        return False

    def last_error(self) -> ServiceError | None:
        """The error that stands in place of the model's latest answer, if the log has it yet."""
        with contextlib.suppress(*_UNREADABLE):
            deque(self._new_lines(), maxlen=0)
        return self._error

    def _new_lines(self) -> Iterator[bytes]:
        for line in self._log.new_lines():
            if b'"isApiErrorMessage"' in line or self._error:
                entry = json.loads(line)
                if entry["type"] == "assistant":
                    self._error = _error_in(entry)
            yield line

    def _is_interrupt(self, line: bytes) -> bool:
        match json.loads(line):
            # The log lags, so an earlier prompt's interrupt can be written after this one began.
            case {"type": "user", "promptId": self._prompt, "message": {"content": [{"text": str(text)}]}}:
                return text.startswith(INTERRUPTED)
        return False


def _error_in(answer: dict[str, Any]) -> ServiceError | None:
    if not answer.get("isApiErrorMessage"):
        return None
    match answer.get("quotaLimits"):
        case {"resetsAt": int(seconds)} if 0 < seconds < 2**36:
            resets_at = seconds * 1000
        case _:
            resets_at = 0
    return ServiceError(str(answer.get("error")), text_of(answer.get("message", {}).get("content")), resets_at)
