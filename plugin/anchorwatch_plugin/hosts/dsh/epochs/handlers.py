"""The `dsh.epoch.*` methods."""

import os
import re
from collections.abc import Callable
from typing import Any

from anchorwatch.model.errors import SettingsError
from anchorwatch.model.text import one_line
from anchorwatch.session import events
from anchorwatch.session.epochs import Reply, epoch_settings, has_epochs
from anchorwatch.session.pipeline import Pipeline
from anchorwatch.store.sessions import SessionLog
from anchorwatch_plugin.hosts.dsh.epochs import presets, surface
from anchorwatch_plugin.hosts.dsh.epochs.room import Room
from anchorwatch_plugin.hosts.dsh.epochs.tail import image_label, read_tail
from anchorwatch_plugin.hosts.dsh.setup import dsh_home
from anchorwatch_plugin.hosts.dsh.token_counts import TokenCounts
from anchorwatch_plugin.hosts.methods import Call, Method, Params, SessionParams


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


class Replied(AgentParams, frozen=True, kw_only=True):
    model: str
    usage: TokenCounts | None = None
    gated: bool
    first_call: str = ""
    reasoning: str


class Failed(AgentParams, frozen=True, kw_only=True):
    task: str
    error: str


def methods(pipeline: Pipeline) -> dict[str, Method]:
    def for_session(params: type[AgentParams], handler: Callable[[Pipeline, SessionLog, Any], Any]) -> Method:
        def handle(given: AgentParams, _call: Call) -> Any:
            return handler(pipeline, log, given) if (log := pipeline.log(given.session)) else None

        return Method(params, handle)

    return {
        "dsh.epoch.open": for_session(Open, _open),
        "dsh.epoch.begin": for_session(Begin, _begin),
        "dsh.epoch.reply": for_session(Replied, _reply),
        "dsh.epoch.failed": for_session(Failed, _failed),
        "dsh.epoch.presets": Method(Params, lambda *_: {"presets": presets.picker_entries(dsh_home())}),
    }


def _open(pipeline: Pipeline, log: SessionLog, params: Open) -> dict[str, Any]:
    def notice(text: str) -> None:
        pipeline.handle(events.Notice(session=log.id, agent=params.agent, text=text))

    def begin(mode: str) -> None:
        pipeline.handle(events.FirstEpoch(session=log.id, agent=params.agent, mode=mode))

    arm = params.preset if params.preset in presets.PRESETS else os.environ.get(presets.CHOICE_VARIABLE)
    if arm and params.agent is None and not has_epochs(log):
        try:
            chosen = presets.read_preset(dsh_home(), arm).applied_to(epoch_settings(log))
            pipeline.handle(events.Configured(session=log.id, epoch=chosen))
        except SettingsError as error:
            notice(f"{error} This session runs with the [epoch] settings instead.")
    settings = epoch_settings(log)
    if settings.mode != "reanchor":
        begin(settings.mode)
        return {}
    if obstacle := surface.obstacle(params.own, is_child=params.agent is not None):
        notice(f"{obstacle} cannot be re-anchored, so it gets handoffs.")
        begin("handoff")
        return {}
    if params.agent and (missing := surface.missing_tools(params.own, params.parent)):
        refusal = (
            f"anchorwatch cannot re-anchor this subagent: its tool limits leave it without {' and '.join(missing)}. "
            'Give its preset the bootstrap tools, or set [epoch] mode = "handoff".'
        )
        notice(refusal)
        return {"refusal": refusal}
    begin("reanchor")
    persona = surface.deferred_persona(params.own, params.parent) if params.agent else ""
    return {"gate": surface.gate_plan(settings, params.platform, persona)}


def _begin(pipeline: Pipeline, log: SessionLog, params: Begin) -> dict[str, Any]:
    alone = params.messages is not None
    tail, images = read_tail(params.messages or ())
    event = events.Compacted(
        session=log.id,
        summary=params.summary if alone else None,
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
    handoff = pipeline.handle(event).result.handoff
    if not handoff:
        return {"content": []}
    labels = set(re.findall(r"^\[\d+\] (.*)$", handoff, re.MULTILINE))
    kept = [image for number, image in enumerate(images, 1) if image_label(number) in labels]
    return {"content": [{"type": "text", "text": handoff}, *kept], "replace": alone}


def _reply(pipeline: Pipeline, log: SessionLog, params: Replied) -> None:
    usage = params.usage
    reply = Reply(
        model=params.model,
        input_tokens=usage.whole_input if usage else None,
        cache_read_tokens=usage.cache_read_tokens if usage else None,
        gated=params.gated,
        first_call=params.first_call[:200],
    )
    pipeline.handle(events.Replied(session=log.id, agent=params.agent, reply=reply, reasoning=params.reasoning))


def _failed(pipeline: Pipeline, log: SessionLog, params: Failed) -> None:
    text = f"The bridge could not {params.task} ({one_line(params.error)}). DSH's own compaction stands."
    pipeline.handle(events.Gap(session=log.id, agent=params.agent, reason=text, lost_events=False))
