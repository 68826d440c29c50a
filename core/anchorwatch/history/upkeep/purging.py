"""Deleting, at the operator's word, a whole session or every stored copy of one file."""

import contextlib
import math
import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from anchorwatch.history.outages.assessing import is_live
from anchorwatch.history.upkeep.locking import housekeeping_lock
from anchorwatch.history.upkeep.references import (
    GRACE_SECONDS,
    WorkspaceContents,
    all_workspaces,
    flush_journals,
    referenced,
    references_in,
    unindexed_references,
    unrecovered,
    watched_in,
)
from anchorwatch.ledger import Ledger
from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import BadRequest, NewerFormat, StoreError
from anchorwatch.model.file_names import as_stored
from anchorwatch.model.text import one_line, plural
from anchorwatch.store import durable, summary_file
from anchorwatch.store.contents import Contents
from anchorwatch.store.copies import Copy, drop
from anchorwatch.store.locks import Lock
from anchorwatch.store.names import folder_name
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.store.size import all_copies, purge_stamp
from anchorwatch.store.space import Meter
from anchorwatch.workspace.fingerprint import read_file
from anchorwatch.workspace.paths import record_path

_NAMES_TOLD = 5
_PURGED_PREFIX = ".purged-"


@dataclass(frozen=True)
class Purge:
    """What would be deleted. `purge` works it out again, since sessions may have run meanwhile."""

    session: str | None
    path: str | None
    copies: tuple[Copy, ...]
    notes: tuple[str, ...]
    only_copies: frozenset[str] = frozenset()
    """The lost work that could never be brought back afterwards."""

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
    copies = _unused(store, {store.workspace_dir(log.workspace)}, without=log)
    notes = [f"It has {plural(summary.anchors, 'action')}, in {log.workspace}."]
    if verified := sum(entry.progress and entry.session == log.id for entry in Ledger(log).rounds()):
        notes.append(f"Its {plural(verified, 'verified round')} will no longer count, for the plan or later sessions.")
    return _warning_of_losses(Purge(log.id, None, tuple(copies), tuple(notes)), [log])


def plan_path_purge(store: Store, path: str | os.PathLike[str]) -> Purge:
    """Every stored version of this file, in any workspace. Its hashes and the verdicts stay."""
    folder, name = os.path.split(os.path.abspath(path))
    absolute = as_stored(os.path.join(os.path.realpath(folder), name))
    if os.path.isdir(absolute) and not os.path.islink(absolute):
        raise BadRequest(f"{absolute} is a folder. Nothing was deleted. Name one file.")
    versions = {stored.folder: _versions_in(store, stored, absolute) for stored in all_workspaces(store)}
    concerned = {folder for folder, hashes in versions.items() if hashes}
    # A version that no session saw change has no record to name it, so whatever is nobody's goes as well.
    copies = _unused(store, concerned, doomed=set().union(*versions.values())) if concerned else []
    notes = ["A file with the very same content loses its copy too. Text in commands and their output stays."]
    if os.path.lexists(absolute):
        notes.append("The file still exists, and will be copied again unless you remove it.")
    logs = [log for stored in all_workspaces(store) for log in stored.logs] if copies else []
    return _warning_of_losses(Purge(None, absolute, tuple(copies), tuple(notes)), logs)


def _warning_of_losses(plan: Purge, logs: Iterable[SessionLog]) -> Purge:
    going = {copy.digest for copy in plan.copies}
    lost = sorted({path for log in logs for path, digest in unrecovered(log) if digest in going or plan.session})
    if not lost:
        return plan
    names = ", ".join(one_line(path, 80) for path in lost[:_NAMES_TOLD])
    more = f" and {len(lost) - _NAMES_TOLD:,} more" if lost[_NAMES_TOLD:] else ""
    what = "lost work that is not back, or of what a restore replaced"
    note = f"This is the only copy of {what}: {names}{more}. Restore it first, or it is gone for good."
    return replace(plan, notes=(note, *plan.notes), only_copies=frozenset(lost))


def purge(store: Store, plan: Purge) -> Purge:
    """Delete for good. Returns what was deleted."""
    with housekeeping_lock(store):
        if plan.session is None:
            return _delete_copies(store, plan_path_purge(store, plan.path or ""), plan)
        return _purge_session(store, plan.session, plan)


def expire_sessions(store: Store, warnings: list[str], *, dry_run: bool) -> int:
    """Delete those that are past their workspace's `retention_days`. The caller holds the housekeeping lock."""
    expired = 0
    for summary in store.summaries():
        days = store.settings(summary.info.workspace).store.retention_days if summary.info else 0
        if summary.info and days and now_ms() - summary.last_at > days * 86_400_000 and not is_live(summary):
            if any(unrecovered(store.session(summary.info.id))):
                why = "it has the only copy of lost or replaced work. Restore that, or purge the session by name"
                warnings.append(f"Session {summary.info.id} stays: {why}.")
                continue
            expired += 1
            if not dry_run:
                _purge_session(store, summary.info.id, Purge(summary.info.id, None, (), ()))
    return expired


def _purge_session(store: Store, session: str, shown: Purge) -> Purge:
    folder = store.sessions_dir / folder_name(session)
    with _session_lock(store, session, folder):
        # Contents first: after a crash the session is still there to be purged again.
        plan = _delete_copies(store, plan_session_purge(store, session), shown)
        _retire(store, folder)
    for retired in store.sessions_dir.glob(f"{_PURGED_PREFIX}*"):
        shutil.rmtree(retired)
    return plan


def _versions_in(store: Store, stored: WorkspaceContents, absolute: str) -> set[str]:
    above = (str(folder) for folder in Path(absolute).parents)
    workspace = next((each for each in above if store.workspace_dir(each) == stored.folder), None)
    path = record_path(workspace, absolute) if workspace else absolute.replace(os.sep, "/")
    hashes = {digest for log in stored.logs for digest in _versions(log, path)}
    if not workspace and not hashes:
        return set()
    return hashes | {read_file("", absolute)[0].hash, (stored.first_look() or {}).get(path, "")}


def _versions(log: SessionLog, path: str) -> set[str]:
    references = [*unindexed_references(log), *references_in(each.change for each in log.timeline.history(path))]
    return {digest for each, digest in references if each == path}


def _unused(
    store: Store, concerned: Collection[Path], *, without: SessionLog | None = None, doomed: Collection[str] = ()
) -> list[Copy]:
    """The `doomed` contents, and those that are nobody's. Other workspaces than the `concerned` keep their files'."""
    workspaces, with_chunks = all_workspaces(store), Contents(store.home).with_chunks
    others = [stored for stored in workspaces if stored.folder not in concerned]
    copies = all_copies(store)  # First, so that `drop` sees whatever a session starts to use from here on.
    watched = watched_in(workspaces)
    kept = referenced(log for stored in workspaces for log in stored.logs if log is not without)
    kept = kept.union(watched or (), *((stored.first_look() or {}).values() for stored in others))
    kept = with_chunks(kept.difference(doomed))
    named = with_chunks([*doomed, *referenced([without] if without else [])])
    # A session elsewhere, or an action under way, may have stored a content that no record names yet.
    is_busy = any(stored.is_live and (stored in others or stored.has_open_anchors) for stored in workspaces)
    recent = time.time_ns() - GRACE_SECONDS * 10**9 if is_busy else math.inf
    return [
        copy
        for copy in copies
        if copy.digest in doomed or copy.digest not in kept
        if (doomed and copy.digest in named)
        or (watched is not None and (copy.digest in named or copy.used_ns < recent))
    ]


def _delete_copies(store: Store, plan: Purge, shown: Purge) -> Purge:
    if not plan.only_copies <= shown.only_copies:
        raise BadRequest(f"Work was lost since the preview. Nothing was deleted. {plan.notes[0]}")
    flush_journals(store)
    is_by_name = plan.path is not None
    gone = Contents(store.home).packs.drop([copy for copy in plan.copies if copy.is_packed], even_if_used=is_by_name)
    for copy in (copy for copy in plan.copies if not copy.is_packed):
        if is_by_name:
            Path(copy.path).unlink(missing_ok=True)
        if is_by_name or drop(copy):
            gone.append(copy)
    if is_by_name:
        durable.make_folder(purge_stamp(store).parent, sync=False)
        durable.write_file(purge_stamp(store), str(time.time_ns()).encode(), sync=False)
    done = replace(plan, copies=tuple(gone))
    Meter(store.home).add(-done.size)
    return done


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
