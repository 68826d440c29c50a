"""Which session continues which. A session has at most one successor."""

from anchorwatch.model.event_data import AdoptionData
from anchorwatch.model.timeline_events import Event, EventKind
from anchorwatch.store import durable
from anchorwatch.store.sessions import SessionLog

_OFFER = "adopted"


def is_adopted(log: SessionLog) -> bool:
    """Whether it was adopted, and has not run since."""
    event = _latest_start_or_adoption(log)
    return event is not None and event.kind == EventKind.ADOPTED and not AdoptionData.of(event).continues


def successor_of(log: SessionLog) -> SessionLog | None:
    """The session that took over from this one."""
    event = _latest_start_or_adoption(log)
    name = AdoptionData.of(event).successor if event else None
    successor = log.store.find(name) if isinstance(name, str) else None
    # The link is made in two writes, and counts only if a crash did not come between them.
    return successor if successor and log.id in successor.info.earlier else None


def offer(log: SessionLog) -> None:
    """Make this the session that the workspace's next new one continues."""
    path, name = log.store.workspace_dir(log.workspace) / _OFFER, log.dir.name.encode()
    if not path.exists() or path.read_bytes() != name:
        durable.make_folder(path.parent)
        durable.write_file(path, name)


def offered_to(log: SessionLog) -> SessionLog | None:
    """The session last offered in this one's workspace. Whether it still waits is for its lock's holder to see."""
    try:
        name = (log.store.workspace_dir(log.workspace) / _OFFER).read_bytes()
    except FileNotFoundError:
        return None
    others = (each for each in log.store.sessions_in(log.workspace) if each is not log)
    return next((each for each in others if each.dir.name.encode() == name), None)


def _latest_start_or_adoption(log: SessionLog) -> Event | None:
    last_anchor = log.summary().last_anchor
    events = log.timeline.events(EventKind.STARTED, EventKind.ADOPTED, last=1)
    return events[0] if events and events[0].after >= last_anchor else None
