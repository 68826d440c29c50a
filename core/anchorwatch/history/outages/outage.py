"""What adopting found since the agent last acted: `adoptions/<last anchor>-<turns>.json`.

Adopting closes anchors and moves the baseline, which erases its own evidence. It is written here first, so that a
rerun after a crash, or a resume on the next day, still tells the agent all of it.
"""

from pathlib import Path

from anchorwatch.history.outages.report import AdoptionReport, HeadMove, OpenAnchor
from anchorwatch.model.records import Change, Process, Record
from anchorwatch.model.timeline_events import Event, EventKind
from anchorwatch.store import codec, durable
from anchorwatch.store.sessions import SessionLog


class Outage(Record, frozen=True):
    open: tuple[OpenAnchor, ...] = ()
    changed: tuple[Change, ...] = ()
    head: HeadMove | None = None
    processes: tuple[tuple[int, Process], ...] = ()
    """Commands that outlived the host, each after its anchor. No other record knows them."""
    casualties: tuple[Change, ...] = ()
    """What an unanswered command may have changed."""


def outage_of(log: SessionLog, report: AdoptionReport) -> Outage:
    """What earlier adoptions stored, with this report added."""
    stored = stored_outage(log)
    settled = {each.anchor: each for each in (*stored.open, *report.open)}
    changed = {change.path: change for change in stored.changed}
    for change in report.changed:
        before = changed.get(change.path, change).before
        changed[change.path] = Change(change.path, before, change.after, authored=True, outside=True)
    head = (
        HeadMove(stored.head.before, report.head.after) if stored.head and report.head else report.head or stored.head
    )
    running = [(each.anchor, each.identity) for each in report.processes if each.anchor in settled]
    return Outage(
        open=tuple(settled.values()),
        changed=tuple(change for change in changed.values() if not change.before.same_as(change.after)),
        head=head if head and head.before != head.after else None,
        processes=tuple(dict.fromkeys([*stored.processes, *running])),
        casualties=stored.casualties,
    )


def stored_outage(log: SessionLog) -> Outage:
    """What adoptions found since the agent last acted. It is empty once the agent acts again."""
    return _read(outage_path(log, ".json"))


def past_outages(log: SessionLog) -> list[Outage]:
    return [_read(path) for path in (log.dir / "adoptions").glob("*.json")]


def store_outage(log: SessionLog, outage: Outage) -> None:
    path = outage_path(log, ".json")
    durable.make_folder(path.parent)
    durable.write_file(path, codec.encode(outage))


def outage_path(log: SessionLog, suffix: str) -> Path:
    summary = log.summary()
    return log.dir / "adoptions" / f"{summary.last_anchor:05}-{summary.turns}{suffix}"


def operator_actions(log: SessionLog, since: int) -> list[Event]:
    """The restores and stops after this anchor."""
    return [event for event in log.timeline.events(EventKind.RESTORED, EventKind.STOPPED) if event.after >= since]


def _read(path: Path) -> Outage:
    try:
        return codec.decode(path.read_bytes(), Outage)
    except (OSError, codec.Damaged):
        return Outage()
