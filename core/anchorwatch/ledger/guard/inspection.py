"""Comparing the workspace before and after an audit."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from anchorwatch.ledger.guard.allowed_changes import AllowedChanges
from anchorwatch.ledger.guard.citations import Citations
from anchorwatch.ledger.guard.other_agents import OtherAgents
from anchorwatch.ledger.guard.snapshot import Snapshot, compare, folder_of, git_references, take_snapshot
from anchorwatch.ledger.guard.watcher import AuditWatcher
from anchorwatch.model.launch import working_folder
from anchorwatch.model.settings.schema import Settings
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.paths import record_path


@dataclass(frozen=True)
class GuardResult:
    changed: list[str]
    """Unexcused, and explained by nobody else's action."""
    busy: list[str]
    """Changed by another agent's recorded action."""
    excused: dict[str, str]
    gaps: list[str]
    doubts: list[str]
    """The gaps that put the report in doubt."""
    scratch: list[str]
    """Patterns that would excuse the build output in `changed`."""
    cited: list[str]
    """Those in `changed` that would have been excused, had the report not rested on them."""
    watcher_problem: str


class Guard:
    """Constructing it takes the first fingerprint, and `inspect` the second."""

    def __init__(self, log: SessionLog, settings: Settings, authored: Collection[str] = ()) -> None:
        self._workspace = workspace = working_folder(log.info)
        ours = (log.store.home, log.store.sessions_dir)
        self._skip = {record_path(workspace, os.path.realpath(folder)) for folder in ours}
        self._other_agents = OtherAgents(log)
        self._references = git_references(workspace)
        self.before = take_snapshot(workspace, self._skip)
        self._allowed = AllowedChanges(workspace, self.before, settings.verifier.scratch, authored)
        self._watcher = AuditWatcher(workspace, self.before.folders) if settings.watcher else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._watcher:
            self._watcher.close()

    def inspect(self, citations: Citations) -> GuardResult:
        before, after = self.before, take_snapshot(self._workspace, self._skip, self.before)
        references = git_references(self._workspace)
        difference = compare(before, after)
        events = self._events(after)
        passing = {path for path in events if not before.status(path) and not after.status(path)}
        paths = {_named(path, before, after) for path in difference.changed | events}
        paths |= {name for name, _ in self._references.items() ^ references.items()}
        unnamed = difference.stirred - {folder_of(path.rstrip("/")) for path in paths}

        excusable = self._allowed.for_paths(paths | unnamed)
        cited = {path for path in paths & excusable.keys() if self._is_cited(path, excusable[path], citations)}
        excused = {path: why for path, why in excusable.items() if path not in cited}
        unexcused = _without_implied_folders(paths, before, after) - excused.keys()
        busy = self._other_agents.explain(unexcused, passing, self._allowed.ignored) if unexcused else set()
        changed = unexcused - busy

        unseen = {
            path: f"{path} could not be read: {why}" for path, why in (before.unreadable | after.unreadable).items()
        }
        unseen |= {path: f"{path} may have changed through another hard link" for path in difference.relinked - events}
        stirred = [
            f"something in {folder or './'} came and went, and could not be named"
            for folder in sorted(unnamed - excused.keys())
        ]
        cited_gaps = [
            gap for path, gap in unseen.items() if path == "." or citations.names(path) or citations.enters(path)
        ]
        return GuardResult(
            changed=sorted(changed),
            busy=sorted(busy),
            excused=excused,
            gaps=[*stirred, *sorted(unseen.values())],
            doubts=[*stirred, *cited_gaps],
            scratch=self._allowed.scratch_for(changed - cited),
            cited=sorted(cited & changed),
            watcher_problem=self._watcher.problem if self._watcher else "",
        )

    def _events(self, after: Snapshot) -> set[str]:
        """A folder's own events are left out: some systems send one whenever an entry of it changes."""
        return {
            path
            for path in (self._watcher.paths() if self._watcher else ())
            if not (self.before.is_folder(path) and after.is_folder(path))
            and ".git" not in path.split("/")
            and not any(f"{path}/".startswith(f"{folder}/") for folder in self._skip)
        }

    def _is_cited(self, path: str, excuse: str, citations: Citations) -> bool:
        if citations.names(path):
            return True
        # "bundle.js" means dist/bundle.js, unless the project has a file of that name elsewhere.
        name = path.rpartition("/")[2]
        elsewhere = (folder for folder, entries in self.before.folders.items() if name in entries)
        return excuse != "cache" and citations.names_file(name) and set(elsewhere) <= {folder_of(path)}


def _named(path: str, before: Snapshot, after: Snapshot) -> str:
    return f"{path}/" if before.is_folder(path) or after.is_folder(path) else path


def _without_implied_folders(paths: set[str], before: Snapshot, after: Snapshot) -> set[str]:
    """A folder that came or went with its contents is judged by those contents."""
    parents = {folder_of(path.rstrip("/")) for path in paths}
    return paths - {folder for folder in parents if (folder in before.folders) != (folder in after.folders)}
