"""Ending one epoch and beginning the next."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, get_args

from msgspec.structs import replace

from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.event_data import EpochData
from anchorwatch.model.secrets import mask
from anchorwatch.model.session_info import EpochSettings
from anchorwatch.model.text import one_line, plural
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session.epochs.facts import fit, size
from anchorwatch.session.epochs.files import EpochFiles
from anchorwatch.session.epochs.handoff import TailRecord, handoff_sections, opening
from anchorwatch.session.epochs.records import Epoch, Mode
from anchorwatch.store.sessions import SessionLog

_CANNOT_REANCHOR = (
    '[epoch] mode is "reanchor", but this host does not let its history be replaced. '
    "The handoff is added to what the host keeps instead."
)


class Begun(NamedTuple):
    epoch: int
    handoff: str | None
    """None in `observe` mode."""


def epoch_settings(log: SessionLog) -> EpochSettings:
    return log.info.epoch or log.settings().epoch


def has_epochs(log: SessionLog) -> bool:
    return bool(EpochFiles(log).numbers())


def open_first_epoch(log: SessionLog, mode: str, *, agent: str | None = None) -> None:
    """Note how an agent's first epoch is run. Only a host that can re-anchor needs to."""
    files = EpochFiles(log, agent)
    with log.lock():
        if not files.numbers():
            files.write(Epoch(1, now_ms(), agent, mode, "start"))


def begin_epoch(
    log: SessionLog,
    summary: str | None = None,
    *,
    agent: str | None = None,
    budget: int | None = None,
    trigger: str = "",
    compaction: str = "",
    task: str | None = None,
    tokens_before: int | None = None,
    model: str = "",
    host_settings: Mapping[str, str] | None = None,
    tail: Sequence[TailRecord] | None = None,
    cwd: str | None = None,
) -> Begun:
    """Record that the host compacted this agent's conversation, and compose a handoff of at most `budget` bytes.

    Pass no `summary` if the host keeps it anyway. A host that will replace its whole history passes the `tail` that
    it retained. Asking again for the same `compaction` opens no further epoch and gives the same text.
    """
    if budget is not None and not 0 <= budget <= 2**47:
        raise BadRequest(f"The budget is a number of bytes, 0 or more, not {budget}. No epoch was begun.")
    settings, files = epoch_settings(log), EpochFiles(log, agent)
    falls_short = settings.mode == "reanchor" and tail is None
    mode = settings.mode if settings.mode in get_args(Mode) and not falls_short else "handoff"
    shown = [
        each for each in tail or () if mode == "reanchor" and (each.kind != "reasoning" or settings.tail_reasoning)
    ]
    with log.lock():
        log.summary()
        number = files.current()
        previous = files.read(number)
        if previous and number > 1:
            _announce(log, previous)  # A crash may have come between the record and its event.
        if previous and compaction and previous.compaction == compaction:
            # A longer tail means that the first answer never reached the host, which has gone on since.
            if previous.tail_records == len(shown) and ((sent := files.handoff(number)) or mode == "observe"):
                return Begun(number, sent)
        else:
            number += 1
        if tokens_before is None:
            tokens_before = [None, *(reply.input_tokens for reply in files.replies(number - 1))][-1]
        task = mask(task) if task else previous.task if previous else None
        epoch = Epoch(
            epoch=number,
            at=now_ms(),
            agent=agent,
            mode=mode,
            trigger=trigger,
            compaction=compaction,
            model=model,
            host_settings=dict(host_settings or {}),
            tokens_before=tokens_before,
            task=task,
            budget=budget,
        )
        handoff = whole = None
        if mode != "observe":
            summary = summary or ""
            if earlier := files.handoff(number - 1):
                summary = summary.replace(earlier, "[an earlier handoff]")
            sections = handoff_sections(
                log, is_child=agent is not None, task=task, summary=summary, facts=settings.facts, tail=shown
            )
            first_lines = opening(number, cwd or log.workspace, alone=mode == "reanchor")
            handoff, left_out = fit(sections, budget, opening=first_lines, whole=str(files.path(number, "whole.txt")))
            whole = fit(sections, opening=first_lines).text if left_out else None
            epoch = replace(epoch, handoff_bytes=size(handoff), left_out=left_out, tail_records=len(shown))
        files.write(epoch, handoff, whole)
        _announce(log, epoch)
        if falls_short and all(event.text != _CANNOT_REANCHOR for event in log.timeline.events(EventKind.NOTICE)):
            log.record(EventKind.NOTICE, _CANNOT_REANCHOR)
        return Begun(number, handoff)


def _announce(log: SessionLog, epoch: Epoch) -> None:
    events = log.timeline.events(EventKind.EPOCH)
    if any(event.agent == epoch.agent and EpochData.of(event).epoch == epoch.epoch for event in events):
        return
    given = {"observe": "no handoff", "reanchor": "re-anchored on {}"}.get(epoch.mode, "handoff of {}")
    text = f"Epoch {epoch.epoch} begins"
    text += f" ({one_line(epoch.trigger, 40)}): " if epoch.trigger else ": "
    text += given.format(plural(epoch.handoff_bytes, "byte")) + (", cut to fit" if epoch.left_out else "")
    log.record(EventKind.EPOCH, text, agent=epoch.agent, data=EpochData(epoch.epoch))
