"""Deleting, at the operator's word, a whole session or every stored copy of one file."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from anchorwatch.housekeeping.collecting import housekeeping_lock
from anchorwatch.housekeeping.references import (
    WorkspaceContents,
    all_workspaces,
    referenced,
    references_in,
    unindexed_references,
)
from anchorwatch.ledger import Ledger
from anchorwatch.model.errors import BadRequest, NewerFormat, StoreError
from anchorwatch.model.text import plural
from anchorwatch.recovery.adoption.assessing import is_live
from anchorwatch.store import durable, summary_file
from anchorwatch.store.contents import Copy
from anchorwatch.store.locks import Lock
from anchorwatch.store.names import folder_name
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.store.space import Meter
from anchorwatch.workspace.fingerprint import read_file
from anchorwatch.workspace.paths import record_path

_PURGED_PREFIX = ".purged-"


@dataclass(frozen=True)
class Purge:
    """What would be deleted. `purge` works it out again, since sessions may have run while the operator read this."""

    session: str | None
    path: str | None
    copies: tuple[Copy, ...]
    notes: tuple[str, ...]

    @property
    def size(self) -> int:
        return sum(copy.size for copy in self.copies)


def plan_session_purge(store: Store, name: str) -> Purge:
    """The session's records, and the contents that no other session uses."""
    try:
        log = store.session(name)
    except NewerFormat:
        raise
    except StoreError:
        return Purge(name, None, (), ("Its session.json cannot be read, so its contents are left to `gc`.",))
    if is_live(summary := log.summary()):
        raise BadRequest(f"Session {log.id} is live. Nothing was deleted. Close its host first.")
    stored = WorkspaceContents(store, store.workspace_dir(log.workspace))
    others = [each for each in stored.logs if each is not log]
    copies = _without_owner(stored, referenced(others))
    notes = [f"It has {plural(summary.anchors, 'anchor')}, in {log.workspace}."]
    if verified := sum(entry.progress and entry.session == log.id for entry in Ledger(log).rounds()):
        notes.append(f"Its {plural(verified, 'verified round')} will no longer count, for the plan or later sessions.")
    return Purge(log.id, None, tuple(copies), tuple(notes))


def plan_path_purge(store: Store, path: str | os.PathLike[str]) -> Purge:
    """Every stored version of this file, in any workspace. Its hashes and the verdicts stay."""
    folder, name = os.path.split(os.path.abspath(path))
    absolute = os.path.join(os.path.realpath(folder), name)
    if os.path.isdir(absolute) and not os.path.islink(absolute):
        raise BadRequest(f"{absolute} is a folder. Nothing was deleted. Name one file.")
    copies = [copy for stored in all_workspaces(store) for copy in _copies_of(store, stored, absolute)]
    notes = ["A file with the very same content loses its copy too. Text in commands and their output stays."]
    if os.path.lexists(absolute):
        notes.append("The file still exists, and will be copied again unless you remove it or git ignores it.")
    return Purge(None, absolute, tuple(copies), tuple(notes))


def purge(store: Store, plan: Purge) -> Purge:
    """Delete for good. Returns what was deleted."""
    with housekeeping_lock(store):
        if plan.session is None:
            return _delete_copies(store, plan_path_purge(store, plan.path or ""))
        folder = store.sessions_dir / folder_name(plan.session)
        with _session_lock(store, plan.session, folder):
            # Contents first: after a crash the session is still there to be purged again.
            plan = _delete_copies(store, plan_session_purge(store, plan.session))
            _retire(store, folder)
        for retired in store.sessions_dir.glob(f"{_PURGED_PREFIX}*"):
            shutil.rmtree(retired)
        return plan


def _copies_of(store: Store, stored: WorkspaceContents, absolute: str) -> list[Copy]:
    above = (str(folder) for folder in Path(absolute).parents)
    workspace = next((each for each in above if store.workspace_dir(each) == stored.folder), None)
    path = record_path(workspace, absolute) if workspace else absolute.replace(os.sep, "/")
    hashes = {digest for log in stored.logs for digest in _versions(log, path)}
    if not workspace and not hashes:
        return []
    hashes |= {read_file("", absolute)[0].hash, (stored.first_look() or {}).get(path, "")}
    # A version that no session saw change has no record to name it, so whatever is nobody's goes as well.
    return _without_owner(stored, referenced(stored.logs), hashes)


def _versions(log: SessionLog, path: str) -> set[str]:
    references = [*unindexed_references(log), *references_in(each.change for each in log.timeline.history(path))]
    return {digest for each, digest in references if each == path}


def _without_owner(stored: WorkspaceContents, recorded: set[str], doomed: Collection[str] = ()) -> list[Copy]:
    watched = stored.watched()
    return [
        copy
        for copy in stored.contents.copies()
        if copy.digest in doomed or not (watched is None or copy.digest in watched or copy.digest in recorded)
    ]


def _delete_copies(store: Store, plan: Purge) -> Purge:
    for copy in plan.copies:
        Path(copy.path).unlink(missing_ok=True)
    Meter(store.home).add(-plan.size)
    return plan


def _session_lock(store: Store, session: str, folder: Path) -> contextlib.AbstractContextManager[None]:
    try:
        return store.session(session).lock()
    except StoreError:
        return Lock(folder / "lock").held()


def _retire(store: Store, folder: Path) -> None:
    """Take the session out of sight in one step, so that nobody meets half of it."""
    summary_file.remove(store.summary_dir, folder.name)
    os.replace(folder, Path(tempfile.mkdtemp(prefix=_PURGED_PREFIX, dir=folder.parent), "session"))
    durable.sync_path(folder.parent)
    for stored in all_workspaces(store):
        (stored.folder / "sessions" / folder.name).unlink(missing_ok=True)
