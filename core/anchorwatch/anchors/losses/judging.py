"""From a scene to its findings: list the removals, then look for an excuse for each."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from anchorwatch.anchors.losses import wording
from anchorwatch.anchors.losses.databases import RowCounts
from anchorwatch.anchors.losses.excuses import Excuse, Excuses
from anchorwatch.anchors.losses.history import History, RefRemoval
from anchorwatch.anchors.losses.ownership import Ownership
from anchorwatch.anchors.losses.reading import Reading
from anchorwatch.anchors.losses.ref_tracker import RefTracker
from anchorwatch.anchors.losses.removals import Removals
from anchorwatch.anchors.losses.scene import Harm, Removal, RemovedRepository, Scene
from anchorwatch.anchors.other_sessions import OtherSessions
from anchorwatch.model.records import ABSENT, Change, Finding, FindingKind, Owner, Verdict
from anchorwatch.model.timeline_events import Event
from anchorwatch.store.contents import content_hash
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.paths import record_path
from anchorwatch.workspace.tool_output import is_likely_output

MASS_DELETE_FILES = 20
_DAY_MS = 86_400_000


@dataclass(frozen=True)
class Memory:
    """What a session knows from one action to the next."""

    log: SessionLog
    ownership: Ownership
    reading: Reading
    refs: RefTracker
    rows: RowCounts
    prompts: Callable[[], Sequence[Event]]


@dataclass
class Judging:
    """A foreseen scene leaves the store and the session's memory as they are."""

    scene: Scene
    memory: Memory
    is_foreseen: bool = False
    removed: set[str] = field(default_factory=set)
    """The files in which there was a removal."""
    git_files: list[Change] = field(default_factory=list)
    """Those of the repositories that are gone."""

    def findings(self) -> list[Finding]:
        return [*self._of_repositories(), *self._of_refs(), *self._of_files()]

    @cached_property
    def _excuses(self) -> Excuses:
        return Excuses(self.scene, self.memory.ownership, self.memory.reading, self.memory.prompts)

    @cached_property
    def _other_sessions(self) -> OtherSessions:
        return OtherSessions(self.memory.log, self.memory.log.info.created - _DAY_MS)

    def _of_files(self) -> Iterator[Finding]:
        removals = Removals(self.scene, self.memory.rows, self.memory.ownership, self.is_foreseen)
        judged = [(each, self._excuses.of(each)) for each in removals]
        self.removed = {removal.change.path for removal, _ in judged}
        swept = [removal.change.path for removal, excuse in judged if self._was_swept(removal, excuse)]
        if len(swept) >= MASS_DELETE_FILES:
            yield wording.mass_delete_finding(swept)
        for removal, excuse in sorted(judged, key=lambda each: each[0].whose is Owner.OWN):
            if not self._goes_without_saying(removal, excuse):
                yield self._file_finding(removal, excuse)

    def _file_finding(self, removal: Removal, excuse: Excuse | None) -> Finding:
        change = removal.change
        is_theirs = not excuse and removal.whose is not Owner.OWN
        session = self._other_sessions.who_made(change.path, change.before, on_purpose=True) if is_theirs else None
        is_restorable = self.is_foreseen or self.memory.log.contents.has(change.before.hash)
        finding = wording.file_finding(self.scene.actor, removal, excuse, is_restorable, session)
        if finding.kind.verdict is Verdict.DIVERGED and (doubt := self.scene.unsure.get(change.path)):
            return replace(finding, kind=FindingKind.AMBIGUOUS, message=f"{finding.message}; {doubt}")
        return finding

    def _goes_without_saying(self, removal: Removal, excuse: Excuse | None) -> bool:
        """A new version of the agent's own file, or of a tool's, is on the record as a change like any other."""
        change = removal.change
        is_rewritten = change.after.exists and (
            removal.harm is not Harm.REVERTED or self.scene.deed.writes_by_hand(change.path)
        )
        return is_rewritten and excuse in (Excuse.OWN, Excuse.OUTPUT)

    def _was_swept(self, removal: Removal, excuse: Excuse | None) -> bool:
        """A build may clear out what the session's earlier builds made. `git clean` and `rm *` mean no such thing."""
        path, deed = removal.change.path, self.scene.deed
        if removal.harm is not Harm.DELETED or path in self.scene.unsure or deed.named.names(path):
            return False
        is_built = self.scene.survival.observer.coverage.ignores(path) or is_likely_output(path, ignored=False)
        return excuse is None or (excuse is Excuse.OWN and not is_built and deed.destroys(path))

    def _of_refs(self) -> Iterator[Finding]:
        told: set[tuple[str, str]] = set()
        for change in self.scene.refs:
            history = History(self.scene, change, self.memory.ownership, self.memory.refs.stashed_mid_turn)
            # Work trees share their refs.
            removals = [each for each in history if (each.ref.name, each.ref.commit) not in told]
            told.update((each.ref.name, each.ref.commit) for each in removals)
            staged = [each for each in removals if each.kind == "staged"]
            for together in (*([each] for each in removals if each.kind != "staged"), staged):
                digest = self._keep_objects(history, together)
                for removal in together:
                    ref = replace(removal.ref, pack=digest)
                    is_restorable = bool(digest) or self.is_foreseen or change.repository.has_object(ref.commit)
                    yield wording.ref_finding(removal, ref, self._excuses.of_ref(removal), is_restorable)
            if not self.is_foreseen:
                self.memory.refs.note_new_refs(history)

    def _keep_objects(self, history: History, removals: list[RefRemoval]) -> str:
        """The hash of their stored pack, or nothing."""
        pack = history.pack(removals) if removals and not self.is_foreseen else None
        copier = self.scene.survival.observer.copier
        return digest if pack and copier.keep(pack, digest := content_hash(pack), encrypted=True) else ""

    def _of_repositories(self) -> Iterator[Finding]:
        survival, root = self.scene.survival, self.scene.deed.root
        for removed in self.scene.repositories:
            top, path = os.path.dirname(removed.folder), record_path(root, removed.folder)
            repository = removed.snapshot.as_it_was() if removed.snapshot else Repository(top)
            is_clone = not f"{root}/".startswith(f"{top}/") and repository.is_pushed()
            if is_clone or removed.is_own:
                survival.cloned = {**survival.cloned, top: repository}
            if is_clone and removed.is_own:
                continue
            files = self._files_of(removed)
            is_whole = bool(removed.snapshot and removed.snapshot.is_whole)
            is_whole = self.is_foreseen or (
                is_whole and all(self.memory.log.contents.has(each.before.hash) for each in files)
            )
            excuse = Excuse.OWN if removed.is_own else Excuse.OUTPUT if is_clone else self._excuses.of_repository(path)
            yield wording.repository_finding(path, files, excuse, is_whole)

    def _files_of(self, removed: RemovedRepository) -> Sequence[Change]:
        copier, root = self.scene.survival.observer.copier, self.scene.deed.root
        held = ((record_path(root, path), each) for path, each in removed.snapshot.files()) if removed.snapshot else ()
        files = [Change(path, copier.take_held(path, each), ABSENT, ignored=True) for path, each in held]
        self.git_files += files
        return files
