"""Hooks that went unrecorded."""

import contextlib
from typing import Any

import msgspec

from anchorwatch.model.errors import BadRequest
from anchorwatch.model.text import one_line
from anchorwatch.session import events
from anchorwatch.session.spool import Spooled
from anchorwatch_plugin.hosts.command_hooks.adapter import is_typed, workspace_of
from anchorwatch_plugin.hosts.command_hooks.host import hooked_host
from anchorwatch_plugin.hosts.command_hooks.payload import END, FAILURE, POST, PRE, PROMPT, START, STOP, Payload
from anchorwatch_plugin.hosts.registry import BRIDGED_NAMES


def missed_event(spooled: Spooled) -> events.Missed | None:
    """None if it is not a hook's."""
    if spooled.host in BRIDGED_NAMES:
        return None
    payload, adapter = msgspec.convert(spooled.event, Payload), hooked_host(spooled.host).adapter(spooled.owner)
    kinds: dict[str, Any] = {
        PRE: "before-call",
        POST: "after-call",
        FAILURE: "after-call",
        STOP: "turn-end",
        END: "end",
    }
    prompt = payload.prompt if is_typed(adapter, payload) else ""
    was: Any = "prompt" if prompt else kinds.get(payload.name, "other")
    reason = (
        spooled.reason if spooled.retried else spooled.reason and went_unchecked(spooled.host, payload, spooled.reason)
    )
    workspace = ""
    with contextlib.suppress(BadRequest):  # A session that is already on record needs none.
        workspace = workspace_of(adapter, payload, spooled.env)
    return events.Missed(
        session=payload.session_id,
        id=spooled.id,
        agent=payload.agent_id,
        reason=reason,
        host=spooled.host,
        pid=spooled.owner,
        workspace=workspace,
        was="other" if spooled.retried else was,
        call=payload.call,
        prompt=prompt,
    )


def went_unchecked(host: str, payload: Payload, reason: str) -> str:
    tool = f" of {one_line(payload.tool_name, 80)}" if payload.tool_name else ""
    return f"{one_line(payload.name, 80)}{tool} from {host} went unchecked: {reason}"


def failure_answer(payload: Payload, reason: str) -> dict[str, str]:
    """Shown to the person. With no session to hold a gap, nothing else would tell them."""
    return {"systemMessage": f"anchorwatch is not recording: {reason}"} if payload.name in (START, PROMPT) else {}
