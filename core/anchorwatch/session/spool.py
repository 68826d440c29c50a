"""`run/spool`: a file for each event that reached no server, until one puts it on its session's timeline.

The part of a plugin that runs inside the host writes these, since it may be all of ours that still works.
"""

import contextlib
import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import AnchorwatchError, BadRequest, NewerFormat
from anchorwatch.model.records import Record
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.session.events import Missed
from anchorwatch.store import codec
from anchorwatch.store.locks import READER_SECONDS, Patience, waiting_within
from anchorwatch.store.sessions import Store
from anchorwatch.store.spare import spare_folder
from anchorwatch.workspace.processes import identify

_draining = threading.Lock()
_logger = logging.getLogger(__name__)


class Spooled(Record, frozen=True):
    host: str
    reason: str
    id: str = ""
    owner: int = 0
    env: dict[str, str] = {}
    event: dict[str, Any] = {}
    """In the host's own words."""
    retried: bool = False
    """The event did reach a server in the end. Only the gap is to be recorded."""


def waiting(store: Store) -> list[Spooled]:
    """Oldest first."""
    found = []
    for path in _files(store):
        with contextlib.suppress(OSError, codec.Damaged, NewerFormat):
            found.append(codec.decode(path.read_bytes(), Spooled))
    return found


def drain(store: Store, translate: Callable[[Spooled], Missed | None], handle: Callable[[Missed], object]) -> None:
    """`translate` gives None for what is another server's to take. A damaged file costs its own event alone."""
    with _draining:
        for path in _files(store):
            try:
                if (missed := translate(codec.decode(path.read_bytes(), Spooled))) is None:
                    continue
                with waiting_within(Patience(lambda: READER_SECONDS)):  # Some other session's agent may be waiting.
                    handle(missed)
            except (ValueError, BadRequest) as error:
                _logger.error("An event that belongs to no session was lost (%s: %s)", path.name, error)
            except (AnchorwatchError, OSError):
                continue  # Kept until the store is mended, or the session's lock is free.
            with contextlib.suppress(OSError):
                path.unlink()


def record_missed(store: Store, event: Missed) -> None:
    """For a session that no server follows."""
    log = store.find(event.session)
    if log is None and not event.workspace:
        raise BadRequest("the event names no workspace")
    if not store.is_enabled(log.workspace if log else event.workspace):
        return
    log = log or store.create(SessionInfo(event.session, event.host, event.workspace, now_ms(), identify(event.pid)))
    if event.reason:
        log.record(EventKind.GAP, event.reason)
    if kind := {"prompt": EventKind.PROMPT, "turn-end": EventKind.TURN_END, "end": EventKind.ENDED}.get(event.was):
        log.record(kind, event.prompt)


def _files(store: Store) -> list[Path]:
    folders = filter(None, (store.home / "run", spare_folder(store.home)))
    return sorted((path for folder in folders for path in folder.glob("spool/*.json")), key=lambda path: path.name)
