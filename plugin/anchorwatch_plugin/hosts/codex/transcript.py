"""What Codex's own log says that its hooks leave out: a call's folder, its exit code, its end, and a failed turn.

The format is Codex's private one. Whatever cannot be read is simply not known, and the disk decides without it.
"""

import contextlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from anchorwatch.model.conversation import Words
from anchorwatch.model.timeline_events import Failure, FailureKind
from anchorwatch.model.usage import Usage
from anchorwatch_plugin.hosts import log_files
from anchorwatch_plugin.hosts.command_hooks.followed_log import FollowedLog, milliseconds
from anchorwatch_plugin.hosts.command_hooks.payload import text_of
from anchorwatch_plugin.hosts.failures import kind_of_status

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
        self.failure: Failure | None = None
        """Of the latest turn, until someone takes it."""
        self.usage: list[Usage] = []
        """The model's answers, until someone takes them."""
        self.words: list[Words] = []
        """What it said in them, likewise."""
        self._resets_at, self.model, self._window = 0, "", 0
        self._log = FollowedLog(path, _LOOK_BACK)
        self._calls: dict[str, Entry] = {}

    def entry(self, call: str) -> Entry:
        if call not in self._calls and len(self._calls) >= _CALLS_KEPT:
            del self._calls[next(iter(self._calls))]
        return self._calls.setdefault(call, Entry())

    def read_on(self) -> None:
        for line in self._log.new_lines():
            with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
                self.take(entry := json.loads(line))
                self.words += words_in(entry)

    def take(self, entry: Any) -> None:
        self._count(entry)
        self._take(entry["payload"])

    def _count(self, entry: Any) -> None:
        match entry:
            case {"type": "turn_context", "payload": {"model": str(model)}}:
                self.model = model
            case {"payload": {"type": "task_started", "model_context_window": int(window)}}:
                self._window = window
            case {"type": "token_usage_record", "payload": {"usage": dict(counts)}}:
                usage = usage_of(counts, self.model)
                self.usage.append(replace(usage, at=milliseconds(entry["timestamp"]), window=self._window))

    def _take(self, payload: Any) -> None:
        match payload:
            case {"type": "task_started"}:
                self.failure, self._resets_at = None, 0
            case {"type": "token_count", "rate_limits": dict(limits)}:
                windows = filter(None, (limits.get("primary"), limits.get("secondary")))
                used_up = [int(each["resets_at"]) * 1000 for each in windows if each["used_percent"] >= 100]
                self._resets_at = max((each for each in used_up if 0 < each < 2**46), default=0)
            case {"type": "task_complete", "error": {"message": str(message)} as error}:
                if (
                    self._log.offset > self._log.first_size or not self._log.path
                ):  # An earlier run's failure is no news.
                    kind = _kind_of(error.get("codex_error_info"), message)
                    self.failure = Failure(kind, message, self._resets_at if kind == "limit" else 0)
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


def words_in(entry: Any) -> list[Words]:
    """As the person is shown them. The model's own items also hold summaries, and a fork's copy of its parent's."""
    match entry:
        case {"type": "event_msg", "payload": {"type": "item_completed", "item": {"type": "AgentMessage"} as item}}:
            return [Words(text_of(item), milliseconds(entry["timestamp"]))]
        case {"type": "event_msg", "payload": {"type": "agent_message", "message": str(text)}}:
            return [Words(text, milliseconds(entry["timestamp"]))]
    return []


def usage_of(counts: dict[str, Any], model: str) -> Usage:
    return Usage(
        model=model,
        input=int(counts["input_tokens"]),
        cached=int(counts.get("cached_input_tokens", 0)),
        cache_written=int(counts.get("cache_write_input_tokens", 0)),
        output=int(counts["output_tokens"]),
    )


def meta_of(path: Path) -> dict[str, Any]:
    """What a log's first line says of its session. Empty for any other file."""
    match next(log_files.opening(log_files.lines_of(path)), None):
        case {"type": "session_meta", "payload": {"id": str(), "cwd": str()} as meta}:
            return {name: value for name, value in meta.items() if "instructions" not in name}
    return {}


def _kind_of(info: Any, message: str) -> FailureKind:
    match info:
        case "usage_limit_exceeded":  # Codex gives an exhausted API quota the same code, and words of its own.
            return "credit" if message.startswith("Quota exceeded") else "limit"
        case "rate_limit_exceeded":
            return "limit"
        case "unauthorized":
            return "auth"
        case "server_overloaded" | "internal_server_error":
            return "outage"
        case dict():
            [details] = info.values()
            return kind_of_status(details.get("http_status_code"))
    return "other"
