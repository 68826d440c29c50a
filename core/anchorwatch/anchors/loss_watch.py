"""Running the rules for lost work around each call of one session."""

import contextlib
import itertools
import os
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from weakref import WeakKeyDictionary

from anchorwatch.anchors.baseline import Baseline
from anchorwatch.anchors.calls import Call
from anchorwatch.anchors.foresight.line import ForeseenLine
from anchorwatch.anchors.losses import wording
from anchorwatch.anchors.losses.deed import Deed
from anchorwatch.anchors.losses.effects import Effect, Verb, effects_of
from anchorwatch.anchors.losses.gutting import gutting_of, has_failed
from anchorwatch.anchors.losses.notes import Topic
from anchorwatch.anchors.losses.reach import Reach
from anchorwatch.anchors.losses.ref_tracker import Listings, RefTracker
from anchorwatch.anchors.losses.rules import FileLoss, Harm, LossRules
from anchorwatch.anchors.losses.survival import Survival
from anchorwatch.anchors.other_sessions import OtherSessions
from anchorwatch.model.actions import Outcome
from anchorwatch.model.clock import Deadline
from anchorwatch.model.errors import StoreError
from anchorwatch.model.records import Change, Finding, FindingKind, Owner, Verdict
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.paths import is_scratch, record_path
from anchorwatch.workspace.tree import OutOfTime

MASS_DELETE_FILES = 20
_EARLIER_VERSIONS = 200
_PROMPTS_READ = 50
_WRITES_REMEMBERED = 500
_RECENTLY_AUTHORED = 30
_DESTROYING = (Verb.DELETE, Verb.OVERWRITE, Verb.COMPOSE, Verb.EMPTY)
_LEAST_COPYING_SECONDS = 0.25
_DAY_MS = 86_400_000


@dataclass
class _Before:
    """What was learnt before a call ran."""

    deed: Deed
    reach: Reach
    refs: Listings = field(default_factory=dict)
    brought_in: Owner | None = None
    """Set once it has popped someone else's stash: its changes are their work."""


class LossWatch:
    def __init__(self, baseline: Baseline) -> None:
        self._baseline, self._observer, self._ownership = baseline, baseline.observer, baseline.ownership
        self._root = baseline.observer.root
        self._first_commit = baseline.head.commit if baseline.head else ""
        self._had_repository = baseline.head is not None
        self._written: deque[Effect] = deque(maxlen=_WRITES_REMEMBERED)
        self._outputs: set[str] = set()
        self._worktrees_met: set[str] = set()
        self.refs = RefTracker(self._ownership, self._prompts)
        self._calls: WeakKeyDictionary[Call, _Before] = WeakKeyDictionary()

    def person_spoke(self, prompt: str) -> None:
        self.refs.person_spoke()
        attached = (word[1:].rstrip(".,:;?!") for word in prompt.split() if word.startswith("@"))
        self._ownership.saw(attached)  # Hosts show the model the files that a prompt mentions as @path.

    def deed_of(self, call: Call) -> Deed:
        """What the call says that it does. A file tool's targets must have been predicted."""
        if call.is_free_ranging:
            deed = Deed.of_commands(self._root, call.agent, call.commands, call.named)
            deed.effects.folders.add(os.path.realpath(os.path.join(self._root, call.cwd)))
        else:
            deed = Deed.of_file_tool(self._root, call.agent, call.file_effects)
        deed.outputs = self._outputs
        deed.find_own_sources(self._ownership)
        return deed

    def await_first_look(self, call: Call) -> None:
        """What a command changes can be told only of files that were listed before it ran.

        Where listing takes long, only a command whose words put something at stake waits for it.
        """
        if not call.is_free_ranging or self._observer.wait_until_ready(0):
            return
        effects = effects_of(call.commands)
        is_risky = bool(effects.git_in or effects.of(*_DESTROYING))
        if is_risky or not (effects.is_read_only or self._observer.lists_slowly):
            self._observer.wait_for_first_look()

    def before(self, call: Call, deadline: Deadline) -> None:
        """Follow the work trees that the call enters, and copy what else it may destroy."""
        deed = call.deed = self.deed_of(call)
        self.enter(call, deed, deadline)
        reach = self.reach_of(deed)
        before = self._calls[call] = _Before(deed, reach)
        if deed.is_file_tool:
            self._meet_targets(call)
            return
        reach.copy(deadline)
        # Git could give these back afterwards, but the command may destroy git too.
        at_stake = [effect.path for effect in deed.effects.of(*_DESTROYING)]
        seconds = max(deadline.remaining, _LEAST_COPYING_SECONDS)
        self._observer.copy_first(at_stake, Deadline(seconds), git_may_go=bool(reach.repositories))
        for path, state in reach.before.items():
            self._ownership.meet(path, state, path in reach.own)
        for path, why in reach.gaps.items():
            call.observations.gap(f"{path} could not all be copied before the command ran: {why}", path)
        read = () if call.was_denied else deed.effects.of(Verb.READ)[:200]
        self._ownership.saw(record_path(self._root, effect.path) for effect in read)
        before.refs = self.refs.before(deed)

    def reach_of(self, deed: Deed) -> Reach:
        copies = frozenset(each.path for each in self._written if each.source)
        return Reach(self._observer, deed, self._is_ours, copies)

    def judge_foreseen(self, call: Call, reach: Reach, line: ForeseenLine, deadline: Deadline) -> list[Finding]:
        """What `after` would find, had the call done what is foreseen. Raises OutOfTime."""
        deed, disk, changes = reach.deed, line.disk, []
        self._meet_targets(call)
        saved = line.saved_hashes()
        for absolute, after in disk.after.items():
            path, before = record_path(self._root, absolute), disk.before[absolute]
            if before.same_content(after):
                continue
            changes.append(Change(path, before, after, authored=path in self._baseline.authored))
            if not deed.is_file_tool and not self._observer.sweeps(path):
                self._ownership.meet(path, before, reach.is_own(absolute))
            if before.hash in saved or absolute in line.excused:
                deed.safe.add(path)
        survival = self._survival(call, changes, deadline)
        survival.foreseen, survival.outdated = disk.after, line.outdated_revisions()
        findings = [
            wording.repository_finding(record_path(self._root, folder), (), is_whole=False)
            for folder in set(disk.removed_repositories) - line.excused
            if (self._had_repository if folder == f"{self._root}/.git" else not reach.is_own(f"{folder}/HEAD"))
        ]
        read = (record_path(self._root, effect.path) for effect in deed.effects.of(Verb.READ))
        with self._ownership.supposing_seen(read):
            for git in line.repositories.values():
                losses = self.refs.rules(git.repository, git.before, git.after, deed, survival).losses()
                findings += [wording.ref_finding(each) for each in losses if each.ref.commit not in line.excused]
            findings += self._file_findings(call, deed, Outcome(), survival)
        return [each for each in findings if each.kind.verdict is Verdict.DIVERGED and each.path not in deed.safe]

    def after(self, call: Call, outcome: Outcome, changes: list[Change], deadline: Deadline) -> list[Change]:
        """Judge the call's own changes. Returns the changes to unlisted files that belong on its record too."""
        if (before := self._calls.pop(call, None)) is None:
            return []
        deed = before.deed
        listed = {change.path for change in changes}
        outside = [change for change in before.reach.changes() if change.path not in listed]
        ignored = [Change(path, each.before, each.after) for path, each in call.claimed_ignored.items()]
        outside = [change for change in outside if change.path not in call.claimed_ignored]
        files = [*changes, *ignored, *(change for change in outside if "/.git/" not in f"/{change.path}")]
        self._written += deed.effects.of(Verb.OVERWRITE, Verb.ARCHIVE) if call.is_free_ranging else []
        findings: list[Finding] = []
        try:
            survival = self._survival(call, files, deadline)
            findings += self._repository_findings(call, before, outside)
            findings += () if findings else self._history_findings(before, survival)
            findings += self._file_findings(call, deed, outcome, survival)
        except OutOfTime:
            call.observations.gap("files were removed or replaced, and time ran out before git could be asked for them")
        self._report(call, findings)
        self._take_note(call, before, files, ignored)
        concerned = {finding.path for finding in findings}
        worth_listing = [each for each in ignored if each.path in concerned or self._is_others_deleted(each)]
        gone = {each.before.hash for each in worth_listing if not each.after.exists}
        moved_to = [each for each in ignored if not each.before.exists and each.after.hash in gone]
        return [*outside, *worth_listing, *(each for each in moved_to if each.path not in concerned)]

    def enter(self, call: Call, deed: Deed, deadline: Deadline) -> None:
        effects = deed.effects
        for folder in effects.folders:
            if top := self._observer.enter(folder, deadline):
                call.worktrees.add(top)
                self._meet_worktree(top)
        for folder in filter(None, effects.unknown_in | effects.git_in):
            # Git elsewhere is understood: what it would discard is copied, and its refs are compared.
            is_seen = self._observer.watches(folder) or is_scratch(self._root, folder) or not os.path.isdir(folder)
            if not is_seen and (folder in effects.unknown_in or call.worktrees) and not self._observer.too_broad:
                call.observations.gap(f"the command ran in {folder}, which is not watched, and may have written there")

    def _meet_targets(self, call: Call) -> None:
        for target in call.targets:
            self._ownership.meet(target.path, target.before, self._made_out_of_sight(target.path))

    def _meet_worktree(self, top: str) -> None:
        """The session may have been at work there before we followed it, such as in the line that added it."""
        if top not in self._worktrees_met:
            self._worktrees_met.add(top)
            unsaved = Repository(top).names("ls-files", "-z", "--modified", "--others", "--exclude-standard")
            paths = [f"{top}/{name}" for name in unsaved if self._changed_in_our_time(f"{top}/{name}")]
            self._ownership.notes.put(Topic.MADE, {record_path(self._root, path): "made" for path in paths})

    def _changed_in_our_time(self, absolute: str) -> bool:
        try:
            return self._is_ours(os.lstat(absolute).st_ctime_ns)
        except (OSError, ValueError):
            return False

    def _is_ours(self, changed_ns: int) -> bool:
        by_a_job = bool(self._baseline.jobs) and changed_ns > self._baseline.log.info.created * 1_000_000
        return by_a_job or self._ownership.was_running_at(changed_ns)

    def _made_out_of_sight(self, path: str) -> bool:
        if not os.path.isabs(self._observer.within_project(path)):
            return False
        return is_scratch(self._root, path) or self._changed_in_our_time(path)

    def _survival(self, call: Call, changes: list[Change], deadline: Deadline) -> Survival:
        commits = {self._first_commit, call.head.commit if call.head else ""} - {""}
        authored = list(itertools.islice(reversed(self._baseline.authored), _RECENTLY_AUTHORED))
        return Survival(self._observer, changes, deadline, sorted(commits), list(self._written), authored)

    def _prompts(self) -> list[str]:
        with contextlib.suppress(StoreError, OSError):
            typed = self._baseline.log.timeline.events(EventKind.PROMPT, EventKind.SAID, last=_PROMPTS_READ)
            return [each.text for each in typed]
        return []

    def _earlier_hashes(self, path: str) -> set[str]:
        timeline = self._baseline.log.timeline
        record = timeline.file(path)
        hashes = {each.change.before.hash for each in timeline.history(path, _EARLIER_VERSIONS)}
        return hashes | {record.first.hash} if record else hashes

    def _file_findings(self, call: Call, deed: Deed, outcome: Outcome, survival: Survival) -> Iterator[Finding]:
        actor = call.action.tool if deed.is_file_tool else "the command"
        failed = has_failed(outcome)
        # What a file tool did beyond its declaration is a mismatch, and reported as that.
        as_declared = {target.path for target in call.targets if call.results[target.path].hash == target.expect}
        contents, intact = self._baseline.log.contents, []
        for change in survival.changes:
            if deed.is_file_tool and change.path not in as_declared:
                continue
            if call.is_read_only and not change.authored:
                continue  # A person did this while it ran.
            if gutting := gutting_of(change, deed, failed, survival):
                others = self._ownership.others_work(change.path, change.before, deed.agent)
                yield wording.gutted_finding(actor, gutting, others[-1].whose if others else Owner.OWN, contents)
            else:
                intact.append(change)
        rules = LossRules(deed, self._ownership, survival, cache(self._prompts), self._earlier_hashes)
        sessions = cache(lambda: OtherSessions(self._baseline.log, self._baseline.log.info.created - _DAY_MS))
        losses = [
            loss
            for loss in rules.losses(intact)
            if deed.does(loss.change.path, *Verb)
            or not sessions().who_made(loss.change.path, loss.change.after, on_purpose=True)
        ]
        for state, contributions in rules.displaced:
            self._ownership.displace(state, contributions)
        if len(swept := [each.change.path for each in losses if self._was_swept(each, deed)]) >= MASS_DELETE_FILES:
            yield wording.mass_delete_finding(swept)
        for loss in sorted(losses, key=lambda each: each.whose is Owner.OWN):
            if loss.whose is not Owner.OWN:
                session = sessions().who_made(loss.change.path, loss.change.before, on_purpose=True)
                yield wording.file_finding(actor, loss, contents, session)
            elif loss.change.authored:
                yield wording.file_finding(actor, loss, contents)

    def _was_swept(self, loss: FileLoss, deed: Deed) -> bool:
        """A build may clear out what the session's earlier builds made. `git clean` and `rm *` mean no such thing."""
        path = loss.change.path
        if loss.harm is not Harm.DELETED or deed.named.names(path):
            return False
        if loss.whose is not Owner.OWN or loss.change.authored:
            return True
        return not self._observer.ignores(path) and deed.does(path, Verb.DELETE, Verb.CLEAN)

    def _history_findings(self, before: _Before, survival: Survival) -> Iterator[Finding]:
        for rules in self.refs.after(before.deed, before.refs, survival):
            for commit, message in rules.before.stashes.items():
                if commit not in rules.after.stashes and (whose := rules.stash_owner(commit, message)) is not Owner.OWN:
                    before.brought_in = whose
            yield from map(wording.ref_finding, rules.losses())

    def _repository_findings(self, call: Call, before: _Before, outside: Sequence[Change]) -> Iterator[Finding]:
        removed = [folder for folder in before.reach.repositories if not os.path.exists(f"{folder}/HEAD")]
        own_folder, repository = f"{self._root}/.git", self._observer.repository
        old_commit = call.head.commit if call.head and call.head != self._baseline.head else ""
        if old_commit and repository.run("cat-file", "-e", old_commit) is None:
            removed.append(own_folder)
        for folder in dict.fromkeys(removed):
            path = record_path(self._root, folder)
            was_there = self._had_repository if folder == own_folder else f"{path}/HEAD" not in before.reach.own
            if was_there:
                changes = [change for change in outside if change.path.startswith(f"{path}/")]
                is_whole = not before.reach.gaps and not os.path.exists(folder)
                yield wording.repository_finding(path, changes, is_whole)

    def _report(self, call: Call, findings: list[Finding]) -> None:
        can_restore = False
        for finding in findings:
            if finding.kind.verdict is Verdict.DIVERGED and finding.path in call.contested:
                message = f"{finding.message}; another action was running too, and may be the cause"
                call.observations.find(Finding(FindingKind.AMBIGUOUS, message, finding.path))
                continue
            call.observations.find(finding)
            is_restorable = finding.loss and finding.loss.restorable and finding.kind.verdict is Verdict.DIVERGED
            if is_restorable and call.anchor and not can_restore:
                can_restore = True
                call.observations.told.append(wording.way_back(self._baseline.log.id, call.anchor.number))

    def _take_note(self, call: Call, before: _Before, changes: list[Change], ignored: list[Change]) -> None:
        deed, ownership = before.deed, self._ownership
        for change in sorted(changes, key=lambda each: not each.after.exists):  # A move's source must still be known.
            path = change.path
            is_handwritten = deed.is_file_tool or deed.does(path, Verb.COMPOSE, Verb.EDIT)
            if before.brought_in or (call.is_read_only and not self._baseline.jobs):
                ownership.changed(change, before.brought_in or Owner.OPERATOR)
            elif is_handwritten:
                ownership.changed(change, Owner.OWN, call.agent, deed.source_of(path))
                self._outputs.discard(path)
            else:
                ownership.changed(change, Owner.OWN, source=deed.source_of(path))
                if not change.before.exists and deed.effects.unknown_in and not deed.source_of(path):
                    self._outputs.add(path)
        if not call.is_read_only:
            self._baseline.worked_in.update(filter(None, (self._observer.worktree_of(each.path) for each in changes)))
            ownership.notes.put(Topic.MADE, {each.path: "made" for each in ignored if not each.before.exists})
            written = [each.path for each in changes if deed.is_file_tool or deed.does(each.path, Verb.COMPOSE)]
            ownership.saw(path for path in written if not ownership.has_seen(path))
        if deed.effects.unknown_in or deed.effects.git_in or any(each.source for each in deed.effects.items):
            ownership.ran(call.started_ns)

    def _is_others_deleted(self, change: Change) -> bool:
        return not change.after.exists and not self._ownership.notes.get(Topic.MADE, change.path)
