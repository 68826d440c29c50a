"""Which sessions the hosts' logs hold, and which of them are still to be imported."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import BadRequest, StoreError
from anchorwatch.model.file_names import real_path
from anchorwatch.session.importing.contract import OwnLogs, PastSession
from anchorwatch.store import codec, durable
from anchorwatch.store.names import folder_name
from anchorwatch.store.sessions import Store
from anchorwatch.workspace.tool_output import is_dependency

RECORDED, KNOWN, EMPTY = "recorded", "already imported", "with nothing to add"
TURNED_OFF, TOO_OLD = "in projects turned off", "past retention_days"
_EMPTY_LOGS = "cache/empty-logs.json"


@dataclass
class Found:
    hosts: Mapping[str, OwnLogs]
    sessions: list[PastSession] = field(default_factory=list)
    """Those to import."""
    grown: int = 0
    """How many of them were imported before, and have gone on since."""
    skipped: Counter[str] = field(default_factory=Counter)
    """How many others there are, by the reason."""


def find_sessions(store: Store, hosts: Mapping[str, OwnLogs], path: Path | None = None) -> Found:
    """`path` is a log, a folder of logs, or a project's folder. By default, all that the hosts keep. Writes nothing."""
    found, empty = Found(hosts), _known_to_be_empty(store)
    largest = {each.id: each for each in sorted(_sessions_at(hosts, path), key=lambda each: each.size)}
    for session in largest.values():
        if reason := EMPTY if empty.get(session.id) == session.size else _why_skipped(store, session):
            found.skipped[reason] += 1
        else:
            found.sessions.append(session)
            found.grown += (store.sessions_dir / folder_name(session.id)).exists()
    return found


def remember_as_empty(store: Store, sessions: Iterable[PastSession]) -> None:
    """Hosts leave a log for each session that was only opened and closed. Those are not to be offered again."""
    sizes = _known_to_be_empty(store) | {each.id: each.size for each in sessions}
    with contextlib.suppress(OSError):
        durable.make_folder((store.home / _EMPTY_LOGS).parent, sync=False)
        durable.write_file(store.home / _EMPTY_LOGS, codec.dumps(sizes).encode(), sync=False)


def _known_to_be_empty(store: Store) -> dict[str, int]:
    with contextlib.suppress(OSError, ValueError):
        return codec.loads((store.home / _EMPTY_LOGS).read_bytes(), dict[str, int])
    return {}


def _sessions_at(hosts: Mapping[str, OwnLogs], path: Path | None) -> Iterator[PastSession]:
    if path and not path.exists():
        raise BadRequest(f"There is no {path}. Name a host's log, a folder of them, or a project's folder.")
    named = list(_files_at(path.absolute())) if path else []
    for logs in hosts.values():
        yield from filter(None, map(_placed, logs.sessions(named)))
        for session in filter(
            None, map(_placed, logs.sessions([file for place in logs.places() for file in _files_at(place)]))
        ):
            if path is None or Path(session.workspace).is_relative_to(real_path(path)):
                yield session


def _placed(session: PastSession) -> PastSession | None:
    """A log from another system may name a folder that is no path here."""
    if not session.id or not session.workspace or "\0" in session.workspace:
        return None
    return replace(session, workspace=real_path(session.workspace)) if os.path.isabs(session.workspace) else session


def _files_at(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = [name for name in subfolders if name != ".git" and not is_dependency(f"{name}/file")]
        yield from (Path(folder, name) for name in sorted(names))


def _why_skipped(store: Store, session: PastSession) -> str:
    try:
        summary = store.published(folder_name(session.id))
        log = store.find(session.id)  # A summary outlives a session whose folder was deleted by hand.
        info = log and (summary.info if summary else log.info)
    except StoreError:
        return RECORDED
    if info and not info.is_imported:
        return RECORDED
    if info and info.imported and info.imported.size == session.size:
        return KNOWN
    settings = store.settings(session.workspace)
    if not settings.enabled:
        return TURNED_OFF
    days = settings.store.retention_days
    return TOO_OLD if days and now_ms() - session.changed_at > days * 86_400_000 else ""
