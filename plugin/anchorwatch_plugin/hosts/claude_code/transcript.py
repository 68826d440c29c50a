"""What Claude Code's own log says that its hooks leave out: a subagent's task, and that a person pressed Escape.

The format is Claude Code's private one. Whatever cannot be read is simply not known.
"""

import contextlib
import json
import os

from anchorwatch_plugin.hosts.command_hooks.payload import Payload, text_of

_INTERRUPTED = "[Request interrupted by user"
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError)


class Transcript:
    """The log of an event's agent, followed from that event on."""

    def __init__(self, event: Payload) -> None:
        self._path, self._prompt, self._offset = event.transcript_path, event.prompt_id, 0
        if event.agent_id:
            self._path = os.path.join(self._path.removesuffix(".jsonl"), "subagents", f"agent-{event.agent_id}.jsonl")
        with contextlib.suppress(*_UNREADABLE):
            self._offset = os.path.getsize(self._path)

    def first_message(self) -> str | None:
        with contextlib.suppress(*_UNREADABLE), open(self._path, "rb") as lines:
            return text_of(json.loads(lines.readline())["message"]["content"]) or None
        return None

    def shows_an_interrupt(self) -> bool:
        with contextlib.suppress(*_UNREADABLE), open(self._path, "rb") as lines:
            lines.seek(self._offset)
            for line in lines:
                if not line.endswith(b"\n"):
                    break
                self._offset += len(line)
                if _INTERRUPTED.encode() in line and self._is_interrupt(line):
                    return True
        return False

    def _is_interrupt(self, line: bytes) -> bool:
        match json.loads(line):
            # The log lags, so an earlier prompt's interrupt can be written after this one began.
            case {"type": "user", "promptId": self._prompt, "message": {"content": [{"text": str(text)}]}}:
                return text.startswith(_INTERRUPTED)
        return False
