"""What happened in each epoch. None is a figure that the host did not report."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from anchorwatch.model.text import one_line
from anchorwatch.session.epochs.boundary import epoch_settings
from anchorwatch.session.epochs.files import EpochFiles, subagents
from anchorwatch.session.epochs.progress import boundaries, reviewed_positions, verified_positions
from anchorwatch.session.epochs.records import Epoch, Reply
from anchorwatch.store.sessions import SessionLog

_END = 2**62


class Traits(Struct, frozen=True, rename="camel"):
    """Sentences of visible reasoning, and how many of them open with "We" or "Let's"."""

    sentences: int = 0
    we: int = 0
    lets: int = 0
    we_rate: float | None = None
    lets_rate: float | None = None

    @classmethod
    def total(cls, parts: Sequence["Traits | Reply"]) -> "Traits":
        sentences = sum(part.sentences for part in parts)
        we, lets = sum(part.we for part in parts), sum(part.lets for part in parts)
        return cls(sentences, we, lets, we / sentences, lets / sentences) if sentences else cls()


class EpochFigures(Struct, frozen=True, rename="camel", kw_only=True):
    agent: str | None
    epoch: int
    began: int
    trigger: str
    mode: str
    tokens_before: int | None
    """The context just before the compaction that began this epoch."""
    tokens_after: int | None
    """The epoch's first request."""
    replies: int
    input_tokens: int | None
    cache_read_tokens: int | None
    first_call: str | None
    catalog_opened: int | None
    """The epoch's first request, counted from 1, that offered the full catalog. None if it was never gated."""
    catalog_opened_at: int | None
    actions: int
    """Anchors. With `divergences`, the main agent's include those of its subagents."""
    divergences: int
    verified: int
    reviewed: int
    """Those among `verified` that had no checks."""
    handoff_bytes: int
    left_out: tuple[str, ...]
    before: Traits
    """Up to and including the reply that made the first tool call, which is what promotes."""
    after: Traits


class SessionEpochs(Struct, frozen=True, rename="camel"):
    session: str
    arm: str
    conditions: dict[str, list[str]]
    """The host, models and settings that it ran with, apart from what makes the arm."""
    epochs: list[EpochFigures]
    warnings: list[str]

    @property
    def main(self) -> list[EpochFigures]:
        return [epoch for epoch in self.epochs if epoch.agent is None]


def measure_epochs(log: SessionLog) -> SessionEpochs:
    """Every epoch of the main agent, then those of its subagents."""
    log.summary()
    settings, warnings, epochs = epoch_settings(log), list[str](), list[EpochFigures]()
    conditions = {"host": {log.info.host}, "facts": {str(settings.facts).lower()}, "model": set()}
    conditions["windows_shell"] = {settings.windows_shell}
    starts, verified = boundaries(log), [position for position, _ in verified_positions(log)]
    extents = log.timeline.agent_extents()  # So that a hundred subagents do not each scan the session.
    for agent in dict.fromkeys([None, *subagents(log), *starts]):
        extent = range(_END) if agent is None else extents.get(one_line(agent), range(0))
        files, begins = EpochFiles(log, agent), {1: 0, **starts.get(agent, {})}
        for number in sorted({*begins, *files.numbers()}):
            record = files.read(number, warnings) or _unrecorded(log, number, agent)
            replies = list(files.replies(number, warnings))
            end = min((position for later, position in begins.items() if later > number), default=_END)
            span = range(max(begins.get(number, end), extent.start), min(end, extent.stop))
            epochs.append(_figures(log, record, replies, span, [] if agent else verified))
            if agent is None:
                conditions["model"].update(filter(None, (record.model, *(reply.model for reply in replies))))
                for name, value in record.host_settings.items():
                    conditions.setdefault(name, set()).add(value)
    arm = "observe" if settings.mode == "observe" else "handoff"
    main = [epoch for epoch in epochs if epoch.agent is None]
    if any(epoch.mode == "reanchor" for epoch in main):
        arm = "reanchor-reasoning" if settings.tail_reasoning else "reanchor"
        if plain := [str(epoch.epoch) for epoch in main if epoch.mode != "reanchor" and epoch.trigger]:
            warnings.append(f"{log.id} is counted as {arm}, but these epochs were not re-anchored: {', '.join(plain)}.")
    return SessionEpochs(log.id, arm, {name: sorted(values) for name, values in conditions.items()}, epochs, warnings)


def cache_share(epochs: Iterable[EpochFigures]) -> float | None:
    """The share of input tokens that were read from the cache, where the host reported it."""
    known = [epoch for epoch in epochs if epoch.cache_read_tokens is not None]
    total = sum(epoch.input_tokens or 0 for epoch in known)
    return sum(epoch.cache_read_tokens or 0 for epoch in known) / total if total else None


def sent_handoff(log: SessionLog, epoch: int, agent: str | None = None) -> str | None:
    """The handoff that began this epoch, exactly as sent. None for a first epoch, and in `observe` mode."""
    return EpochFiles(log, agent).handoff(epoch)


def current_gate(log: SessionLog, agent: str | None = None) -> Literal["pair", "full"] | None:
    """Which tools the agent's next request offers. None if it is not re-anchored."""
    files = EpochFiles(log, agent)
    number = files.current()
    record = files.read(number)
    if record is None or record.mode != "reanchor":
        return None
    return "full" if any(reply.first_call or not reply.gated for reply in files.replies(number)) else "pair"


def _unrecorded(log: SessionLog, number: int, agent: str | None) -> Epoch:
    mode: Literal["observe", "handoff"] = "observe" if epoch_settings(log).mode == "observe" else "handoff"
    return Epoch(number, log.info.created, agent, mode, "start" if number == 1 else "")


def _figures(
    log: SessionLog, record: Epoch, replies: Sequence[Reply], span: range, verified: Sequence[int]
) -> EpochFigures:
    actions, divergences = log.timeline.count_anchors(span, record.agent and one_line(record.agent))
    calling = next((index for index, reply in enumerate(replies) if reply.first_call), len(replies))
    ungated = [index for index, reply in enumerate(replies) if record.mode == "reanchor" and not reply.gated]
    return EpochFigures(
        agent=record.agent,
        epoch=record.epoch,
        began=record.at,
        trigger=record.trigger,
        mode=record.mode,
        tokens_before=record.tokens_before,
        tokens_after=replies[0].input_tokens if replies else None,
        replies=len(replies),
        input_tokens=_sum_of_known([reply.input_tokens for reply in replies]),
        cache_read_tokens=_sum_of_known([reply.cache_read_tokens for reply in replies]),
        first_call=replies[calling].first_call if calling < len(replies) else None,
        catalog_opened=ungated[0] + 1 if ungated else None,
        catalog_opened_at=replies[ungated[0]].at if ungated else None,
        actions=actions,
        divergences=divergences,
        verified=sum(position in span for position in verified),
        reviewed=sum(position in span and position in verified for position in reviewed_positions(log)),
        handoff_bytes=record.handoff_bytes,
        left_out=record.left_out,
        before=Traits.total(replies[: calling + 1]),
        after=Traits.total(replies[calling + 1 :]),
    )


def _sum_of_known(values: Sequence[int | None]) -> int | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None
