"""The `dsh.epoch.*` methods."""

import os
import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from anchorwatch.epochs import Reply, begin_epoch, epoch_settings, has_epochs, open_first_epoch, record_reply
from anchorwatch.model.errors import SettingsError
from anchorwatch.model.records import EventKind, Natural
from anchorwatch.model.text import one_line
from anchorwatch.store.sessions import SessionLog
from anchorwatch.supervisor import Supervisor
from anchorwatch_plugin.hosts.dsh.epochs import presets, surface
from anchorwatch_plugin.hosts.dsh.epochs.room import Room
from anchorwatch_plugin.hosts.dsh.epochs.tail import image_label, read_tail
from anchorwatch_plugin.hosts.dsh.setup import dsh_home
from anchorwatch_plugin.hosts.methods import Method, Params, SessionParams


class AgentParams(SessionParams, frozen=True, kw_only=True):
    agent: str | None = None


class Open(AgentParams, frozen=True, kw_only=True):
    own: surface.Composition
    parent: surface.Composition | None = None
    preset: str | None = None
    platform: str


class Begin(AgentParams, frozen=True, kw_only=True):
    compaction: str
    trigger: str
    summary: str
    messages: list[dict[str, Any]] | None = None
    """All that the model would see, from an agent that is re-anchored."""
    room: Room
    task: str | None = None
    cwd: str | None = None


class Usage(Struct, frozen=True, rename="camel"):
    input_tokens: Natural
    """Those that the cache had no part in."""
    cache_read_tokens: Natural | None = None
    cache_write_tokens: Natural = 0


class Replied(AgentParams, frozen=True, kw_only=True):
    model: str
    usage: Usage | None = None
    gated: bool
    first_call: str = ""
    reasoning: str


class Failed(AgentParams, frozen=True, kw_only=True):
    task: str
    error: str


def methods(supervisor: Supervisor) -> dict[str, Method]:
    def for_session(params: type[AgentParams], handle: Callable[[SessionLog, Any], Any]) -> Method:
        return Method(params, lambda given, _: handle(log, given) if (log := supervisor.log(given.session)) else None)

    return {
        "dsh.epoch.open": for_session(Open, _open),
        "dsh.epoch.begin": for_session(Begin, _begin),
        "dsh.epoch.reply": for_session(Replied, _reply),
        "dsh.epoch.failed": for_session(Failed, _failed),
        "dsh.epoch.presets": Method(Params, lambda *_: {"presets": presets.picker_entries(dsh_home())}),
    }


def _open(log: SessionLog, params: Open) -> dict[str, Any]:
    if params.agent is None and not has_epochs(log):
        _choose_arm(log, params.preset if params.preset in presets.PRESETS else os.environ.get(presets.CHOICE_VARIABLE))
    settings = epoch_settings(log)
    if settings.mode != "reanchor":
        open_first_epoch(log, settings.mode, agent=params.agent)
        return {}
    if obstacle := surface.obstacle(params.own, is_child=params.agent is not None):
        log.record(EventKind.NOTICE, f"{obstacle} cannot be re-anchored, so it gets handoffs.", agent=params.agent)
        open_first_epoch(log, "handoff", agent=params.agent)
        return {}
    if params.agent and (missing := surface.missing_tools(params.own, params.parent)):
        refusal = (
            f"anchorwatch cannot re-anchor this subagent: its tool limits leave it without {' and '.join(missing)}. "
            'Give its preset the bootstrap tools, or set [epoch] mode = "handoff".'
        )
        log.record(EventKind.NOTICE, refusal, agent=params.agent)
        return {"refusal": refusal}
    open_first_epoch(log, "reanchor", agent=params.agent)
    persona = surface.deferred_persona(params.own, params.parent) if params.agent else ""
    return {"gate": surface.gate_plan(settings, params.platform, persona)}


def _choose_arm(log: SessionLog, name: str | None) -> None:
    try:
        if name:
            log.update_info(epoch=presets.read_preset(dsh_home(), name).applied_to(epoch_settings(log)))
    except SettingsError as error:
        log.record(EventKind.NOTICE, f"{error} This session runs with the [epoch] settings instead.")


def _begin(log: SessionLog, params: Begin) -> dict[str, Any]:
    alone = params.messages is not None
    tail, images = read_tail(params.messages or ())
    _, handoff = begin_epoch(
        log,
        params.summary if alone else None,
        agent=params.agent,
        budget=params.room.budget(params.trigger, alone=alone),
        trigger=params.trigger,
        compaction=params.compaction,
        task=params.task,
        tokens_before=params.room.tokens_before,
        model=params.room.model,
        host_settings=params.room.conditions(),
        tail=tail if alone else None,
        cwd=params.cwd,
    )
    if not handoff:
        return {"content": []}
    labels = set(re.findall(r"^\[\d+\] (.*)$", handoff, re.MULTILINE))
    kept = [image for number, image in enumerate(images, 1) if image_label(number) in labels]
    return {"content": [{"type": "text", "text": handoff}, *kept], "replace": alone}


def _reply(log: SessionLog, params: Replied) -> None:
    usage = params.usage
    reply = Reply(
        model=params.model,
        input_tokens=usage.input_tokens + (usage.cache_read_tokens or 0) + usage.cache_write_tokens if usage else None,
        cache_read_tokens=usage.cache_read_tokens if usage else None,
        gated=params.gated,
        first_call=params.first_call[:200],
    )
    record_reply(log, reply, agent=params.agent, reasoning=params.reasoning)


def _failed(log: SessionLog, params: Failed) -> None:
    text = f"The bridge could not {params.task} ({one_line(params.error)}). DSH's own compaction stands."
    log.record(EventKind.GAP, text, agent=params.agent)
