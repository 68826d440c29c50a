"""What Codex's own log says that its hooks leave out: a call's folder, its exit code, and that it is over.

The format is Codex's private one. Whatever cannot be read is simply not known, and the disk decides without it.
"""

import contextlib
import json
import os
from dataclasses import dataclass
from typing import Any

from anchorwatch_plugin.hosts.command_hooks.payload import text_of

_LOOK_BACK = 1 << 20
_CALLS_KEPT = 512
_OUTPUT_KEPT = 8_000


@dataclass
class Entry:
    workdir: str | None = None
    """Empty for the session's folder. None in code mode, whose calls are not logged before they run."""
    status: str = ""
    """Set once the call has finished."""
    exit_code: int | None = None
    output: str = ""
    is_running: bool = False
    """The model was told that the command goes on."""


class Transcript:
    def __init__(self, path: str) -> None:
        self.answers = 0
        """How many tool results have gone to the model."""
        self._path = path
        self._offset: int | None = None
        self._calls: dict[str, Entry] = {}

    def entry(self, call: str) -> Entry:
        if call not in self._calls and len(self._calls) >= _CALLS_KEPT:
            del self._calls[next(iter(self._calls))]
        return self._calls.setdefault(call, Entry())

    def read_on(self) -> None:
        with contextlib.suppress(OSError, ValueError), open(self._path, "rb") as lines:
            if self._offset is None:
                self._offset = max(0, lines.seek(0, os.SEEK_END) - _LOOK_BACK)
            lines.seek(self._offset)
            for line in lines:
                if not line.endswith(b"\n"):
                    return
                self._offset += len(line)
                with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
                    self._take(json.loads(line)["payload"])

    def _take(self, payload: Any) -> None:
        match payload:
            case {"type": "function_call", "name": "exec_command", "call_id": str(call), "arguments": str(arguments)}:
                self.entry(call).workdir = text_of(json.loads(arguments).get("workdir"))
            case {"type": "function_call_output" | "custom_tool_call_output", "call_id": str(call), "output": output}:
                self.answers += 1
                entry, text = self.entry(call), text_of(output)
                entry.is_running = "\nProcess running with session ID" in text.partition("\nOutput:")[0]
                entry.output = entry.output or text[-_OUTPUT_KEPT:]
            case {"type": "item_completed", "item": {"id": str(call), "status": str(status)} as item}:
                entry = self.entry(call)
                entry.status = status
                entry.exit_code = code if isinstance(code := item.get("exit_code"), int) else None
                entry.output = text_of(item.get("aggregated_output") or item.get("stderr"))[-_OUTPUT_KEPT:]
