"""What the store holds, and which of it the records and the running sessions use."""

import contextlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from anchorwatch.history.lost_work import lost_and_not_back
from anchorwatch.history.outages.assessing import is_live, targets_of
from anchorwatch.history.outages.outage import past_outages
from anchorwatch.history.restore.history import pending
from anchorwatch.ledger import Ledger
from anchorwatch.model.clock import now_ms
from anchorwatch.model.event_data import RestoreData
from anchorwatch.model.records import Change
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.summary import Summary
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store import codec, holdings
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.store.size import workspace_folders
from anchorwatch.store.timeline import Row
from anchorwatch.workspace import fingerprint_cache
from anchorwatch.workspace.fingerprint import read_file

RECOVERABLE_DAYS = 7
_MOST_DIVERGENCES = 1000
# A running session stores a content a moment before any record refers to it.
GRACE_SECONDS = 300


def all_workspaces(store: Store) -> list["WorkspaceContents"]:
    return [WorkspaceContents(store, folder) for folder in workspace_folders(store)]


def flush_journals(store: Store) -> None:
    """A journal holds copies of its own, and would bring back one that is deleted."""
    for stored in all_workspaces(store):
        for log in stored.logs:
            log.journal.flush()


def watched_in(workspaces: Iterable["WorkspaceContents"]) -> set[str] | None:
    found = [stored.watched() for stored in workspaces]
    return None if None in found else set().union(*filter(None, found))


class WorkspaceContents:
    def __init__(self, store: Store, folder: Path) -> None:
        self.folder, self.contents = folder, store.contents_in(folder)
        self._store = store

    @cached_property
    def logs(self) -> list[SessionLog]:
        """Raises NewerFormat: what a later release's session needs cannot be known."""
        found = []
        for member in sorted((self.folder / "sessions").glob("[!.]*")):
            with contextlib.suppress(FileNotFoundError, codec.Damaged):
                content = (self._store.sessions_dir / member.name / "session.json").read_bytes()
                found.append(self._store.find(codec.decode(content, SessionInfo).id))
        return [log for log in found if log and self._store.workspace_dir(log.workspace) == self.folder]

    @cached_property
    def is_live(self) -> bool:
        return any(is_live(summary_of(log)) for log in self.logs)

    @property
    def has_open_anchors(self) -> bool:
        return any(summary_of(log).open for log in self._current())

    def first_look(self) -> dict[str, str] | None:
        """Each followed file's hash when it was last listed. No record refers to a file until it changes."""
        entries = fingerprint_cache.entries(self.folder / "fingerprints")
        return None if entries is None else {path: seen.state.hash for path, seen in entries.items()}

    def watched(self) -> set[str] | None:
        """The contents that a running session's next change may replace. None if that cannot be told."""
        held = holdings.held_in(self.folder)
        if not self.has_open_anchors and (held is not None or not self.is_live):
            return held or set()
        # Its server may have died, and then the first look says what an unanswered command replaced.
        if (entries := fingerprint_cache.entries(self.folder / "fingerprints")) is None:
            return held
        return {seen.state.hash for seen in entries.values()}.union(held or ())

    def needed(self) -> set[str]:
        """The only copies of anyone's work, however old, and what recovering a running or recent session would take."""
        irreplaceable = {digest for log in self.logs for _, digest in only_copies(log)}
        return irreplaceable.union(*map(_needed_by, self._current()))

    def secret_like(self) -> set[str]:
        entries = (fingerprint_cache.entries(self.folder / "fingerprints") or {}).values()
        found = {seen.state.hash for seen in entries if seen.state.withheld == "secret"}
        for log in self.logs:
            log.summary()
            found |= log.timeline.secret_hashes()
        return found

    def _current(self) -> list[SessionLog]:
        since = now_ms() - RECOVERABLE_DAYS * 86_400_000
        return [log for log in self.logs if is_live(summary := summary_of(log)) or summary.last_at >= since]


def summary_of(log: SessionLog) -> Summary:
    """Without building the index of a packed session again, which is most of what packing saves."""
    return (log.is_wholly_packed() and log.store.published(log.dir.name)) or log.summary()


def referenced(logs: Iterable[SessionLog]) -> set[str]:
    """Every content that these sessions' records refer to."""
    found: set[str] = set()
    for log in logs:
        found.update(digest for _, digest in unindexed_references(log))
        found |= log.timeline.hashes()
    return found


def only_copies(log: SessionLog) -> Iterator[tuple[str, str]]:
    """The paths and hashes of lost work that is not back, and of what restores and unanswered calls replaced."""
    yield from lost_and_not_back(log)
    yield from _loose_ends(log)
    yield from _safety_copies(log)


def unrecovered(log: SessionLog) -> Iterator[tuple[str, str]]:
    """Those that nobody chose to give up: lost work, and what restores replaced that the agent did not write."""
    yield from lost_and_not_back(log)
    for path, digest in _safety_copies(log):
        written = (each.change for each in log.timeline.history(path) if each.change.authored)
        is_the_agents = any(change.after.hash == digest and not change.outside for change in written)
        if not is_the_agents and read_file(log.workspace, path)[0].hash != digest:
            yield path, digest


def _safety_copies(log: SessionLog) -> Iterator[tuple[str, str]]:
    restores = (event for event in log.timeline.events(EventKind.RESTORED) if RestoreData.of(event).restore)
    return ((change.path, change.before.hash) for event in restores for change in event.changes if change.before.size)


def unindexed_references(log: SessionLog) -> Iterator[tuple[str, str]]:
    """Paths and hashes that the index has no change for."""
    yield from _loose_ends(log)
    yield from _of_anchors(log, log.timeline.mismatches())


def references_in(changes: Iterable[Change]) -> Iterator[tuple[str, str]]:
    return ((change.path, state.hash) for change in changes for state in (change.before, change.after))


def _loose_ends(log: SessionLog) -> Iterator[tuple[str, str]]:
    log.summary()
    yield from _of_anchors(log, log.timeline.rows(RowFilter(verdicts=["OPEN"])))
    for outage in past_outages(log):
        yield from references_in((*outage.changed, *outage.casualties))
    if restoring := pending(log):
        yield from references_in(restoring.changes)


def _of_anchors(log: SessionLog, rows: Iterable[Row]) -> Iterator[tuple[str, str]]:
    for anchor in filter(None, (log.timeline.anchor(row.anchor) for row in rows)):
        yield from references_in(anchor.changes)
        for target in targets_of(anchor):
            yield from ((target.path, target.before.hash), (target.path, target.expect or ""))


def _needed_by(log: SessionLog) -> Iterator[str]:
    log.summary()
    yield from (record.state.hash for record in log.timeline.files())
    verified = [entry for entry in Ledger(log).rounds() if entry.progress]
    yield from {path: digest for entry in verified for path, digest in entry.rests_on.items()}.values()
    restored = references_in(change for event in log.timeline.events(EventKind.RESTORED) for change in event.changes)
    diverged = _of_anchors(log, log.timeline.open_divergences(_MOST_DIVERGENCES))
    yield from (digest for _, digest in (*_loose_ends(log), *diverged, *restored))
