"""A session's records in the words of OpenTelemetry's GenAI conventions.

Text that came from a person, the agent or a file goes only into `content`, which is sent when the operator asks.
"""

import json
import os
from dataclasses import dataclass, field

from anchorwatch.ledger import Round
from anchorwatch.model.event_data import RoundData
from anchorwatch.model.launch import record_of
from anchorwatch.model.records import Anchor, Verdict, total_loss
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.summary import Summary
from anchorwatch.model.timeline_events import Event, EventKind
from anchorwatch.store.sessions import SessionLog
from anchorwatch.store.usage_file import UsageLine

Attributes = dict[str, str | int | float | bool | list[str] | None]
SESSION = "session"
_PROVIDERS = {"claude-code": "anthropic", "codex": "openai", "dsh": "deepseek"}
_PATHS_NAMED = 50


@dataclass(frozen=True, kw_only=True)
class Step:
    """One span."""

    key: str
    """Unique in its session, and the same at every export. The span's id is made from it."""
    name: str
    start: int
    end: int
    attributes: Attributes
    content: Attributes = field(default_factory=dict)
    error: str = ""
    event: str = ""
    """If it is also an event, that event's name."""
    is_request: bool = False


def session_step(log: SessionLog, summary: Summary) -> Step:
    info, spent = log.info, summary.spent
    has_crashed = bool(log.timeline.events(EventKind.CRASHED, last=1)) and summary.phase != "ended"
    return Step(
        key=SESSION,
        name=f"invoke_agent {info.host}",
        start=info.created,
        end=summary.last_at,
        attributes={
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": info.host,
            "gen_ai.provider.name": _provider_of(info),
            "gen_ai.usage.input_tokens": spent.input if spent.tokens else None,
            "gen_ai.usage.output_tokens": spent.output if spent.tokens else None,
            "gen_ai.usage.cache_read.input_tokens": spent.cached if spent.tokens else None,
            "anchorwatch.cost": spent.cost,
            "anchorwatch.project": os.path.basename(info.workspace),
            "anchorwatch.continues": info.earlier[-1] if info.earlier else None,
            "anchorwatch.anchors": summary.anchors,
            "anchorwatch.diverged": summary.diverged,
            "anchorwatch.unchecked": summary.unchecked,
            "anchorwatch.rounds.verified": summary.verified,
            "anchorwatch.rounds.rejected": summary.rejected,
            "anchorwatch.run.outcome": (summary.night and summary.night.outcome) or None,
        },
        content={"gen_ai.input.messages": _as_messages(summary.request)},
        error="crashed" if has_crashed else summary.failure.kind if summary.failure else "",
    )


def action_step(anchor: Anchor, otherwise_at: int) -> Step:
    """`otherwise_at`: the time to give an anchor whose own record is damaged."""
    intent, post = anchor.intent, anchor.post
    alarms = [each for each in anchor.findings if each.kind.verdict is Verdict.DIVERGED]
    loss = total_loss([each.loss for each in alarms if each.loss])
    start = anchor.pre.at if anchor.pre else otherwise_at
    return Step(
        key=f"anchor {anchor.number}",
        name=f"execute_tool {anchor.tool}",
        start=start,
        end=post.at if post else start,
        attributes={
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": anchor.tool,
            "gen_ai.tool.call.id": (intent and intent.call) or None,
            "gen_ai.agent.id": intent.agent if intent else None,
            "anchorwatch.anchor": anchor.number,
            "anchorwatch.verdict": (anchor.verdict or Verdict.UNCHECKED).value,
            "anchorwatch.findings": list(dict.fromkeys(each.kind.value for each in anchor.findings)) or None,
            "anchorwatch.files_changed": len({each.path for each in anchor.changes if not each.outside}),
            "anchorwatch.lost_lines": loss.lines if loss else None,
            "process.exit.code": post.exit_code if post else None,
        },
        content={
            "gen_ai.tool.call.arguments": (intent.command or intent.summary) if intent else None,
            "anchorwatch.paths": [each.path for each in anchor.changes[:_PATHS_NAMED]] or None,
            "anchorwatch.messages": [each.message for each in alarms] or None,
        },
        error=alarms[0].kind.value if alarms else "",
    )


def round_step(entry: Round, event: Event) -> Step:
    counts = entry.counts
    return Step(
        key=f"event {event.id}",
        name="verify",
        start=entry.started or event.ts,
        end=event.ts,
        event="gen_ai.evaluation.result",
        attributes={
            "gen_ai.evaluation.name": "verification",
            "gen_ai.evaluation.score.label": "pass" if RoundData.of(event).progress else "fail",
            "gen_ai.evaluation.score.value": float(RoundData.of(event).progress),
            "anchorwatch.round": entry.round,
            "anchorwatch.round.status": entry.verdict,
            "anchorwatch.round.integrity": entry.integrity,
            "anchorwatch.tests.failed": counts.failed if counts else None,
            "anchorwatch.tests.flagged": len(entry.flagged_tests),
        },
        content={"gen_ai.evaluation.explanation": "; ".join((entry.claim, *entry.reasons))},
    )


def event_step(event: Event) -> Step:
    is_trouble = event.kind in (EventKind.CRASHED, EventKind.FAILED, EventKind.CONTRADICTED)
    return Step(
        key=f"event {event.id}",
        name=str(event.kind),
        start=event.ts,
        end=event.ts,
        event=f"anchorwatch.{event.kind}",
        attributes={"anchorwatch.anchor": event.after},
        content={"anchorwatch.text": event.text},
        error=str(event.kind) if is_trouble else "",
    )


def usage_step(line: UsageLine, place: int, info: SessionInfo) -> Step:
    usage = line.usage
    return Step(
        key=f"usage {place}",
        name=f"chat {usage.model}".strip(),
        is_request=True,
        start=usage.at or line.spent.at,
        end=usage.at or line.spent.at,
        attributes={
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": _provider_of(info),
            "gen_ai.request.model": usage.model or None,
            "gen_ai.agent.id": usage.agent,
            "gen_ai.usage.input_tokens": usage.input,
            "gen_ai.usage.output_tokens": usage.output,
            "gen_ai.usage.cache_read.input_tokens": usage.cached,
            "gen_ai.usage.cache_creation.input_tokens": usage.cache_written,
            "anchorwatch.cost": usage.cost,
            "anchorwatch.by_verifier": usage.by_verifier,
        },
    )


def _provider_of(info: SessionInfo) -> str:
    return _PROVIDERS.get(info.host) or record_of(info).provider or info.host


def _as_messages(prompt: str) -> str | None:
    return json.dumps([{"role": "user", "parts": [{"type": "text", "content": prompt}]}]) if prompt else None
