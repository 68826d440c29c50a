"""A hook's payload. Claude Code and Codex share its shape."""

import json
from typing import Any

import msgspec

from anchorwatch.model.errors import BadRequest
from anchorwatch.model.text import one_line

PRE, POST, FAILURE, BATCH = "PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch"
START, PROMPT, STOP, END = "SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"

PROBE = b'{"hook_event_name": "anchorwatch doctor"}'
"""No host sends this. The server answers with the store that it records in."""

# The tested versions send these too. Nothing in them bears on the record.
_UNUSED_FIELDS = frozenset(
    {
        *("effort", "context_window", "duration_ms", "mcp_server", "permission_suggestions"),
        *("agent_type", "agent_transcript_path", "stop_hook_active", "background_tasks", "session_crons"),
        *("custom_instructions", "compact_summary", "context_tokens", "seconds_since_last_response", "session_title"),
        *("prompt_cache_likely_expired", "estimated_cache_write_usd", "error_details", "scratchpad_dir"),
        *("title", "message"),
    }
)


class Payload(msgspec.Struct, frozen=True):
    session_id: str
    hook_event_name: str
    cwd: str = ""
    workspace_cwd: str = ""
    transcript_path: str = ""
    agent_id: str | None = None
    model: str = ""
    permission_mode: str = ""
    source: str = ""
    trigger: str = ""
    reason: str = ""
    notification_type: str = ""
    prompt: str = ""
    prompt_id: str = ""
    turn_id: str = ""
    last_assistant_message: str = ""
    tool_name: str = ""
    tool_use_id: str = ""
    parent_tool_use_id: str = ""
    tool_target_is_remote: bool = False
    tool_input: Any = None
    tool_response: Any = None
    tool_calls: Any = None
    error: str = ""
    is_interrupt: bool = False
    unknown_fields: tuple[str, ...] = ()
    """Those that are new to us, or hold a new kind of value."""

    @property
    def name(self) -> str:
        return self.hook_event_name

    @property
    def call(self) -> str:
        """A patch that Codex finds inside a shell call is part of that call."""
        return self.parent_tool_use_id or self.tool_use_id

    @property
    def arguments(self) -> dict[str, Any]:
        return self.tool_input if isinstance(self.tool_input, dict) else {}


_TYPES = {field.name: field.type for field in msgspec.structs.fields(Payload) if field.name != "unknown_fields"}


def parse_payload(payload: bytes) -> Payload:
    try:
        fields = json.loads(payload)
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"it is not JSON ({one_line(str(error))})") from error
    if not isinstance(fields, dict):
        raise BadRequest("it is not a JSON object")
    known, unknown = {}, []
    for name, value in fields.items():
        if value is not None and name not in _UNUSED_FIELDS:
            if name in _TYPES and (_TYPES[name] is Any or isinstance(value, _TYPES[name])):
                known[name] = value
            else:
                unknown.append(name)
    if not known.get("session_id") or "hook_event_name" not in known:
        raise BadRequest("it names no session or no event")
    return Payload(**known, unknown_fields=tuple(unknown))


def text_of(response: Any) -> str:
    """What a tool said, from a plain answer or from MCP's list of content blocks."""
    match response:
        case str():
            return response
        case list():
            return "\n".join(map(text_of, response))
        case {"text": str(text)} | {"task": {"output": str(text)}}:
            return text
        case {"content": list(blocks)}:
            return text_of(blocks)
    return ""
