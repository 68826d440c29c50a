"""`restoring.json`: what a restore is about to do, kept until its event is on record.

A restore that dies half way has changed files that no event names. This is how the next one finds them.
"""

import contextlib
import math

from msgspec.structs import replace

from anchorwatch.history.restore import files
from anchorwatch.model.errors import StoreError
from anchorwatch.model.event_data import RestoreData
from anchorwatch.model.records import Change, Record
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store import codec, durable
from anchorwatch.store.projects import of_project
from anchorwatch.store.sessions import SessionLog, Store

_UNDER_WAY = "restoring.json"


class Restore(Record, frozen=True):
    number: int
    """From 1, within its session."""
    goal: str
    changes: tuple[Change, ...]
    undoes: int | None = None
    taken_out: str = ""
    actions: tuple[int, int] | None = None


def recorded(log: SessionLog) -> list[Restore]:
    """The restores made through this session, oldest first."""
    log.summary()
    return [
        Restore(data.restore, data.goal, event.changes, data.undoes)
        for event in log.timeline.events(EventKind.RESTORED)
        if (data := RestoreData.of(event)).restore is not None
    ]


def standing(log: SessionLog) -> list[Restore]:
    """Those that are no undo and have not been undone, oldest first. One that was cut off counts."""
    restores = recorded(log)
    undone = {each.undoes for each in restores}
    restores += filter(None, [interrupted(log)])
    return [each for each in restores if each.undoes is None and each.number not in undone]


def last_restored(store: Store, folder: str) -> SessionLog | None:
    """Of this project's sessions, the one with the latest restore that still stands."""
    times: dict[SessionLog, float] = {}
    for summary in of_project(store.summaries(), folder):
        with contextlib.suppress(StoreError):  # `doctor` reports a session that cannot be read.
            log = store.find(summary.info.id) if summary.info and not summary.info.is_imported else None
            if log and (restores := standing(log)):
                events = log.timeline.events(EventKind.RESTORED)
                ends = (event.ts for event in events if RestoreData.of(event).restore == restores[-1].number)
                times[log] = next(ends, math.inf)
    return max(times, key=lambda log: times[log], default=None)


def pending(log: SessionLog) -> Restore | None:
    """The restore that is under way or was cut off, with all that it meant to do."""
    try:
        restore = codec.decode((log.dir / _UNDER_WAY).read_bytes(), Restore)
    except (OSError, codec.Damaged):
        return None
    return None if any(each.number == restore.number for each in recorded(log)) else restore


def interrupted(log: SessionLog) -> Restore | None:
    """The restore that was cut off, with the changes that did land."""
    if (restore := pending(log)) is None:
        return None
    landed = []
    for change in restore.changes:
        if (now := files.state_like(log.workspace, change.path, change.after)).same_as(change.after):
            landed.append(change)
        elif not files.state_like(log.workspace, change.path, change.before).same_as(change.before):
            landed.append(replace(change, after=now))  # Edited since, so what it held may be only in the store.
    return replace(restore, changes=tuple(landed)) if landed else None


def begin(log: SessionLog, restore: Restore) -> None:
    durable.write_file(log.dir / _UNDER_WAY, codec.encode(restore))


def end(log: SessionLog) -> None:
    (log.dir / _UNDER_WAY).unlink(missing_ok=True)
