"""Keeping what a call puts at stake, and having `losses` judge it once it has ended."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from anchorwatch.anchors.baseline import Baseline
from anchorwatch.anchors.calls import Call
from anchorwatch.anchors.deed import Deed
from anchorwatch.anchors.losses import wording
from anchorwatch.anchors.losses.judging import Judging
from anchorwatch.anchors.losses.reach import Reach
from anchorwatch.anchors.losses.ref_tracker import Listings
from anchorwatch.anchors.losses.scene import RefChange, RemovedRepository
from anchorwatch.anchors.scenes import Scenes
from anchorwatch.model.actions import Outcome
from anchorwatch.model.clock import Deadline
from anchorwatch.model.records import Change, Finding, FindingKind, Verdict
from anchorwatch.shell.programs.effects import Verb
from anchorwatch.shell.programs.table import Kind
from anchorwatch.workspace.git_folder import GitSnapshot
from anchorwatch.workspace.paths import record_path
from anchorwatch.workspace.tool_output import is_likely_output

_LEAST_COPYING_SECONDS = 0.25
_LONGEST_OUTPUT_SHOWN = 50_000
_CRASH = re.compile(r"^(?:Traceback \(most recent|\w+Error\b)", re.MULTILINE)


@dataclass
class _Watched:
    """What was learnt around one call."""

    deed: Deed
    reach: Reach
    listings: Listings = field(default_factory=dict)
    snapshots: list[GitSnapshot] = field(default_factory=list)
    own_repositories: set[str] = field(default_factory=set)
    refs: list[RefChange] = field(default_factory=list)
    outside: list[Change] = field(default_factory=list)


class LossWatch:
    def __init__(self, baseline: Baseline) -> None:
        self._baseline, self._observer, self._root = baseline, baseline.observer, baseline.observer.root
        self.scenes = Scenes(baseline)
        self._memory = self.scenes.memory
        self._calls: WeakKeyDictionary[Call, _Watched] = WeakKeyDictionary()

    def person_spoke(self, prompt: str) -> None:
        self._memory.refs.person_spoke()
        attached = [word[1:].rstrip(".,:;?!") for word in prompt.split() if word.startswith("@")]
        for path in attached[:100]:  # Hosts show the model the files that a prompt mentions as @path.
            self._baseline.reading.saw(path)

    def await_first_look(self, call: Call) -> None:
        """What a command changes can be told only of files that were listed before it ran.

        Where listing takes long, only a command whose words put something at stake waits for it.
        """
        if call.is_free_ranging:
            deed = self.scenes.deed_of(call, Deadline(self._observer.last_settings.deadline / 2))
            is_risky = Kind.GIT in deed.kinds or deed.of(Verb.DELETE, Verb.OVERWRITE, Verb.COMPOSE)
            if is_risky or not (deed.is_read_only or self._observer.start_up.lists_slowly):
                self._observer.start_up.wait_for_first_look()

    def before(self, call: Call, deadline: Deadline) -> None:
        """Follow the work trees that the call enters, and keep what else it may destroy."""
        deed = self.scenes.deed_of(call, deadline)
        watched = self._calls[call] = _Watched(deed, self.scenes.enter(call, deed, deadline))
        if deed.is_file_tool:
            return
        watched.reach.keep(deadline)
        for path, why in watched.reach.gaps.items():
            call.observations.gap(f"{path} could not all be kept before the command ran: {why}", path)
        deadline = Deadline(max(deadline.remaining, _LEAST_COPYING_SECONDS))
        overwritten = [effect.path for effect in deed.of(Verb.OVERWRITE, Verb.COMPOSE, Verb.EDIT)]
        deleted = [effect.path for effect in deed.of(Verb.DELETE)]
        patience = self._observer.last_settings.deadline if deed.kinds else None
        snapshots = self._observer.kept.before_command(overwritten, deleted, patience, deadline)
        watched.snapshots = [*snapshots, *watched.reach.repositories]
        folders = [each.folder for each in watched.snapshots]
        watched.own_repositories = set(filter(self.scenes.is_own_repository, folders))
        watched.listings = self._memory.refs.before(deed, map(os.path.dirname, folders))
        for effect in () if call.was_denied else deed.of(Verb.SHOW)[:200]:
            path = record_path(self._root, effect.path)
            self._baseline.reading.saw(path, effect.lines or slice(0), most_bytes=_LONGEST_OUTPUT_SHOWN)

    def ended(self, call: Call, outcome: Outcome) -> bool:
        """Look at what the next action could change. Returns whether `copy_held` has anything to do."""
        if (watched := self._calls.get(call)) is None:
            return False
        watched.refs = self._memory.refs.after(watched.deed, watched.listings, watched.snapshots, _has_failed(outcome))
        call.charged.folders |= watched.reach.folders()
        return watched.reach.close()

    def copy_held(self, call: Call) -> None:
        """It needs no lock."""
        watched = self._calls[call]
        watched.outside = watched.reach.changes()

    def after(self, call: Call, outcome: Outcome, changes: list[Change]) -> Judging | None:
        """Take note of the call's own changes. None if they can have removed nothing."""
        if (watched := self._calls.pop(call, None)) is None:
            return None
        noticed = call.charged.ignored | call.charged.nearby
        quiet = [Change(path, each.before, each.after, ignored=True) for path, each in noticed.items()]
        known = {*(change.path for change in changes), *noticed}
        outside = [change for change in watched.outside if change.path not in known]
        for change in outside:
            self._baseline.ownership.meet(change.path, change.before, change.path in watched.reach.own)
        call.observations.changes += outside
        if waiting := _goes_on(call, outcome) and watched.reach.doomed - known - {each.path for each in outside}:
            path = min(waiting)
            call.observations.gap(f"the command goes on, and what it does to {path} from now on is not seen", path)
        gone = [each for each in watched.snapshots if each.is_gone]
        removed = [RemovedRepository(each.folder, each.folder in watched.own_repositories, each) for each in gone]
        scene = self.scenes.make(call, watched.deed, [*changes, *quiet, *outside], watched.refs, removed)
        scene.has_failed = _has_failed(outcome)
        self.scenes.take_note(call, scene)
        return None if scene.is_empty else Judging(scene, self._memory)

    def report(self, call: Call, judging: Judging, findings: Sequence[Finding]) -> None:
        """Put the findings on the call's record, with the changes that it takes to restore them."""
        observations, has_said_way_back = call.observations, False
        for finding in findings:
            observations.find(finding)
            is_restorable = finding.loss and finding.loss.restorable and finding.kind.verdict is Verdict.DIVERGED
            if is_restorable and call.anchor and not has_said_way_back:
                has_said_way_back = True
                observations.told.append(wording.way_back(self._baseline.log.id, call.anchor.number))
        listed = {change.path for change in observations.changes if not change.outside}
        observations.changes += [each for each in self._worth_listing(call, judging) if each.path not in listed]
        for snapshot in (each.snapshot for each in judging.scene.repositories if each.snapshot):
            call.charged.folders |= {record_path(self._root, path): mode for path, mode in snapshot.folders().items()}

    def _worth_listing(self, call: Call, judging: Judging) -> Iterator[Change]:
        """Of the changes that are not the agent's work: what took something away, and where that may have gone."""
        gone_worktrees = (top for top in self._observer.coverage.worktrees if not os.path.isdir(top))
        in_those = tuple(record_path(self._root, f"{top}/") for top in gone_worktrees)
        new = (each for each in judging.scene.survival.changes if each.ignored and not each.before.exists)
        arrived = [each for each in new if each.after.size and each.path not in call.charged.nearby]
        arriving = {each.after.hash for each in arrived}
        moved: set[str] = set()  # Moving someone's file is work, whatever git says.
        for change, _, _, database in judging.scene.suspects:
            path = change.path
            is_someones = path not in call.charged.nearby and not is_likely_output(path, ignored=change.ignored)
            if path in judging.removed or is_someones or path.startswith(in_those):
                is_moved = is_someones and not change.after.exists and change.before.hash in arriving
                moved.update([change.before.hash] if is_moved else [])
                files = database.files if database and self._memory.rows.is_database(change.before) else [change]
                present = (each for each in files if each.before.exists or each.after.exists)
                yield from (replace(each, ignored=not is_moved) for each in present)
        yield from (replace(each, ignored=False) for each in arrived if each.after.hash in moved)
        yield from judging.git_files


def _goes_on(call: Call, outcome: Outcome) -> bool:
    return outcome.running or any(each.kind is FindingKind.PROCESS_LEFT for each in call.observations.findings)


def _has_failed(outcome: Outcome) -> bool:
    """A pipe into `tail` hides the exit code, but not the traceback."""
    is_crash = _CRASH.search(outcome.output[-4000:]) is not None
    return outcome.status in ("error", "interrupted") or bool(outcome.exit_code) or is_crash
