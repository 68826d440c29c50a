"""The tokens and the cost in Claude Code's transcripts, its subagents' included."""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from anchorwatch.model.conversation import Words
from anchorwatch.model.usage import Usage
from anchorwatch_plugin.hosts.claude_code.words import words_in
from anchorwatch_plugin.hosts.command_hooks.followed_log import FollowedLog, milliseconds

_LOOK_BACK = 8 << 20
_TERMS = ("speed", "inference_geo")
_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError)


class UsageReader:
    def __init__(self, transcript: str, session: str) -> None:
        self._path, self.counter = Path(transcript), UsageCounter(session)
        self._logs: dict[str | None, FollowedLog] = {None: FollowedLog(transcript, _LOOK_BACK)}
        self.words: list[Words] = []
        """From the same lines, until someone takes them."""

    def follow(self, transcript: str) -> None:
        """The host has moved it here, with its subagents' logs."""
        old, self._path = str(self._path).removesuffix(".jsonl"), Path(transcript)
        for log in self._logs.values():
            log.path = transcript.removesuffix(".jsonl") + log.path.removeprefix(old)

    def read_on(self) -> list[Usage]:
        for path in self._path.parent.glob(f"{self._path.stem}/subagents/**/agent-*.jsonl"):
            if (name := path.stem.removeprefix("agent-")) not in self._logs:
                self._logs[name] = FollowedLog(str(path), _LOOK_BACK)
        found = []
        for agent, log in self._logs.items():
            for line in log.new_lines():
                if b'"usage"' in line or b'"cost-state"' in line or b'"parentUuid":null' in line:
                    with contextlib.suppress(*_UNREADABLE):
                        entry = json.loads(line)
                        found += self.counter.take(entry, agent)
                        self.words += words_in(entry, agent)
        return found


class UsageCounter:
    def __init__(self, session: str) -> None:
        self._session = session
        self._latest: dict[str | None, tuple[str, int]] = {}
        """By agent, its latest message and the output counted for it. Each block of a message repeats its usage."""
        self.total_cost: float | None = None

    def take(self, entry: Any, agent: str | None) -> list[Usage]:
        match entry:
            case {"type": "cost-state", "sessionId": self._session, "hasUnknownModelCost": False}:
                self.total_cost = float(entry["totalCostUSD"])
            case {"type": "assistant", "message": {"id": str(name), "model": str(model), "usage": dict(counts)}}:
                earlier, counted = self._latest.get(agent, ("", 0))
                output = int(counts["output_tokens"])
                self._latest[agent] = name, output
                if name == earlier:
                    counts, output = {key: counts.get(key) for key in _TERMS}, max(0, output - counted)
                cached = int(counts.get("cache_read_input_tokens") or 0)
                written = int(counts.get("cache_creation_input_tokens") or 0)
                usage = Usage(
                    at=milliseconds(entry["timestamp"]),
                    model=model,
                    input=int(counts.get("input_tokens") or 0) + cached + written,
                    cached=cached,
                    cache_written=written,
                    cache_written_1h=int((counts.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0),
                    searches=int((counts.get("server_tool_use") or {}).get("web_search_requests") or 0),
                    is_fast=counts.get("speed") == "fast",
                    is_regional=counts.get("inference_geo") == "us",
                    output=output,
                    agent=agent,
                )
                return [usage] if usage.input or usage.output else []
        return []


def of_whole_run(result: Mapping[str, Any]) -> list[Usage]:
    """From the JSON that `--print` ends with."""
    with contextlib.suppress(*_UNREADABLE):
        return [
            Usage(
                model=model,
                input=each["inputTokens"] + each["cacheReadInputTokens"] + each["cacheCreationInputTokens"],
                cached=each["cacheReadInputTokens"],
                cache_written=each["cacheCreationInputTokens"],
                output=each["outputTokens"],
                cost=each["costUSD"],
            )
            for model, each in result["modelUsage"].items()
        ]
    return []
