"""Making the scene of a call's changes, real or foreseen, from what the session remembers; and adding to that."""

import contextlib
import itertools
import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence

from anchorwatch.anchors.baseline import Baseline
from anchorwatch.anchors.calls import Call
from anchorwatch.anchors.deed import Deed
from anchorwatch.anchors.losses import databases
from anchorwatch.anchors.losses.databases import RowCounts
from anchorwatch.anchors.losses.history import History
from anchorwatch.anchors.losses.judging import Memory
from anchorwatch.anchors.losses.notes import Topic
from anchorwatch.anchors.losses.ownership import A_PROGRAM, THE_OPERATOR, Author, Contribution
from anchorwatch.anchors.losses.reach import Reach
from anchorwatch.anchors.losses.ref_tracker import RefTracker
from anchorwatch.anchors.losses.scene import RefChange, RemovedRepository, Scene, Suspect
from anchorwatch.anchors.losses.survival import Survival
from anchorwatch.model import prompts
from anchorwatch.model.clock import Deadline
from anchorwatch.model.errors import StoreError
from anchorwatch.model.records import Change, Owner
from anchorwatch.model.timeline_events import Event
from anchorwatch.shell.programs.effects import Effect, Verb
from anchorwatch.shell.programs.table import Kind
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.paths import is_scratch, record_path

_PROMPTS_READ = 50
_WRITES_REMEMBERED, _FILES_REMEMBERED = 500, 30
_UNFORESEEABLE = (Kind.UNKNOWN, Kind.BUILDER, Kind.FORMATTER, Kind.ELSEWHERE)


class Scenes:
    def __init__(self, baseline: Baseline) -> None:
        self._baseline, self._observer, self._ownership = baseline, baseline.observer, baseline.ownership
        self._root = baseline.observer.root
        self._first_commit = baseline.head.commit if baseline.head else ""
        self._written: deque[Effect] = deque(maxlen=_WRITES_REMEMBERED)
        self._made: deque[str] = deque(maxlen=_FILES_REMEMBERED)
        self._worktrees_met: set[str] = set()
        refs, rows = RefTracker(self._ownership.notes), RowCounts(self._observer)
        self.memory = Memory(baseline.log, self._ownership, baseline.reading, refs, rows, self._read_prompts)

    def deed_of(self, call: Call, deadline: Deadline) -> Deed:
        """What the call says that it does. A file tool's targets must have been predicted."""
        if not call.is_free_ranging:
            call.deed = Deed.of_file_tool(self._root, call.agent, call.declared.effects)
        elif call.deed is None:
            call.deed = Deed.of_commands(self._root, call.agent, call.commands, call.named, deadline)
            call.deed.folders[Kind.PLAIN].add(os.path.realpath(os.path.join(self._root, call.cwd)))
        return call.deed

    def enter(self, call: Call, deed: Deed, deadline: Deadline) -> Reach:
        """Before the action runs: follow the work trees that it enters, and note what is the session's own."""
        for folder in deed.runs_in(*Kind):
            if top := self._observer.start_up.enter(folder, deadline):
                call.worktrees.add(top)
                self._meet_worktree(top)
        unforeseeable = deed.runs_in(*_UNFORESEEABLE)
        for folder in unforeseeable | deed.runs_in(Kind.GIT):
            # Git elsewhere is understood: what it could discard is held, and its refs are compared.
            is_watched = self._observer.coverage.watches(folder)
            is_seen = is_watched or is_scratch(self._root, folder) or not os.path.isdir(folder)
            if not is_seen and (folder in unforeseeable or call.worktrees) and not self._observer.too_broad:
                call.observations.gap(f"the command ran in {folder}, which is not watched, and may have written there")
        for target in call.declared.targets:
            self._ownership.meet(target.path, target.before, self._made_out_of_sight(target.path))
        for source in {effect.source for effect in deed.of(Verb.OVERWRITE) if effect.source}:
            is_new = not os.path.lexists(source) or deed.does(source, Verb.COMPOSE) or is_scratch(self._root, source)
            if is_new or self._ownership.was_made_here(record_path(self._root, source)):
                deed.own_sources.add(source)
        return Reach(self._observer, deed, self._is_ours, frozenset(each.path for each in self._written if each.source))

    def is_own_repository(self, folder: str) -> bool:
        """Whether one of the session's commands made it, going by a file that git writes only then."""
        return self._changed_in_our_time(f"{folder}/description")

    def make(
        self,
        call: Call,
        deed: Deed,
        changes: list[Change],
        refs: Sequence[RefChange],
        repositories: Sequence[RemovedRepository],
    ) -> Scene:
        merging = (commit for each in refs for commit in each.before.merging)
        commits = {self._first_commit, call.launch.head.commit if call.launch.head else "", *merging} - {""}
        recent = [*itertools.islice(reversed(self._baseline.authored), _FILES_REMEMBERED), *self._made]
        survival = Survival(self._observer, changes, sorted(commits), [*self._written, *_writes_of(deed)], recent)
        suspects = list(self._suspects(call, deed, changes))
        unsure = {each.change.path: doubt for each in suspects if (doubt := self._doubt(call, each.change.path))}
        actor = call.action.tool if deed.is_file_tool else "the command"
        return Scene(actor, deed, survival, suspects, refs, repositories, unsure=unsure)

    def take_note(self, call: Call, scene: Scene) -> None:
        """Of whose each file is, now that the call has really run."""
        deed, ownership, changes = scene.deed, self._ownership, scene.survival.changes
        brought_in, head = self._popped_for(scene), self._baseline.head.commit if self._baseline.head else ""
        self._written += _writes_of(deed)
        for change, holders, _, _ in scene.suspects:
            if not change.after.exists and change.before.size:
                ownership.displace(change.before, holders)
        for change in sorted(changes, key=lambda each: not each.after.exists):  # A move's source must still be known.
            path = change.path
            if brought_in or path in call.charged.nearby or (call.is_read_only and not self._baseline.jobs):
                ownership.changed(change, Author(brought_in) if brought_in else THE_OPERATOR)
            else:
                author = Author(Owner.OWN, True, call.agent, head) if deed.writes_by_hand(path) else A_PROGRAM
                ownership.changed(change, author, deed.source_of(path))
        if not call.is_read_only:
            own = [each for each in changes if each.path not in call.charged.nearby and each.after.withheld != "output"]
            worktrees = (self._observer.coverage.worktree_of(each.path) for each in own)
            self._baseline.worked_in.update(filter(None, worktrees))
            made = [each for each in own if not each.before.exists]
            ownership.notes.put(Topic.MADE, {each.path: "made" for each in made if each.ignored})
            self._made += [each.path for each in made[:10]]
        if deed.kinds or any(each.source for each in deed.effects):
            ownership.ran(call.started_ns)

    def _suspects(self, call: Call, deed: Deed, changes: Sequence[Change]) -> Iterator[Suspect]:
        # What a file tool did beyond its declaration is a mismatch, and reported as that.
        as_declared = {
            target.path for target in call.declared.targets if call.declared.results[target.path].hash == target.expect
        }
        by_path = {change.path: change for change in changes if not deed.is_file_tool or change.path in as_declared}
        for path in dict.fromkeys(self._database_of(path, by_path) for path in by_path):
            change, database = by_path.get(path), None
            if change is None or (databases.may_be_database(change.before) and not deed.is_file_tool):
                database = databases.gather(path, by_path, self._observer.state_of)
                change = database.files[0]
            before, after = change.before, change.after
            is_a_pointer = path.endswith("/.git")  # Of a work tree or a submodule, to where its commits are.
            if not before.exists or before.withheld == "output" or after.hash == "unreadable" or is_a_pointer:
                continue
            holders = self._ownership.holders(path, before, deed.agent)
            if deed.is_file_tool and after.size >= before.size and _is_plain_edit(call, deed, path, holders):
                continue  # The commonest action of all, so it ends first.
            if not change.ignored and after.size and database is None and self._is_programs_own(deed, path, holders):
                continue  # No finding can come of it, so git need not be asked.
            yield Suspect(change, holders, self._ownership.has_replaced(path, after), database)

    def _is_programs_own(self, deed: Deed, path: str, holders: Sequence[Contribution]) -> bool:
        """Whether a program wrote again a file that holds only what the session's programs made."""
        is_carrier = os.path.join(self._root, path) in self._ownership.cargo
        return Kind.GIT not in deed.kinds and not is_carrier and all(work.author == A_PROGRAM for work in holders)

    def _doubt(self, call: Call, path: str) -> str:
        if path in call.charged.contested:
            return "another action was running too, and may be the cause"
        if path in call.charged.nearby and self._is_in_use(self._observer.coverage.worktree_of(path) or ""):
            return "someone else is at work in that work tree, and may be the cause"
        if call.is_read_only and not call.named.names_itself(path):
            return "the command is known only to read, so someone else may be the cause"
        return ""

    def _is_in_use(self, worktree: str) -> bool:
        """The main checkout is where a person works. Another is in use once it has changed between two actions."""
        has_sessions = self._baseline.log.store.workspace_dir(worktree).exists()
        return has_sessions or worktree in self._baseline.others_work_in or os.path.isdir(f"{worktree}/.git")

    def _database_of(self, path: str, changes: Mapping[str, Change]) -> str:
        if (base := databases.database_of(path)) == path:
            return path
        state = changes[base].before if base in changes else self._observer.state_of(base)
        return base if self.memory.rows.is_database(state) else path

    def _popped_for(self, scene: Scene) -> Owner | None:
        """If it took someone else's entry off the stash, its changes are their work."""
        for change in scene.refs:
            history = History(scene, change, self._ownership, self.memory.refs.stashed_mid_turn)
            for commit in change.before.stashes.keys() - change.after.stashes.keys():
                if (whose := history.stash_owner(commit, change.before.stashes[commit])) is not Owner.OWN:
                    return whose
        return None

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
        if not os.path.isabs(self._observer.coverage.within_project(path)):
            return False
        return is_scratch(self._root, path) or self._changed_in_our_time(path)

    def _read_prompts(self) -> Sequence[Event]:
        with contextlib.suppress(StoreError, OSError):
            return prompts.persons_words(self._baseline.log.timeline.events(*prompts.KINDS, last=_PROMPTS_READ))
        return []


def _writes_of(deed: Deed) -> list[Effect]:
    return [] if deed.is_file_tool else deed.of(Verb.OVERWRITE, Verb.COMPOSE, Verb.ARCHIVE)


def _is_plain_edit(call: Call, deed: Deed, path: str, holders: Sequence[Contribution]) -> bool:
    """Of a file tool: it quotes what it replaces, or replaces only the agent's own text, and garbles nothing."""
    is_informed = deed.does(path, Verb.EDIT) or all(work.whose is Owner.OWN for work in holders)
    return is_informed and "\ufffd".encode() not in call.declared.contents.get(path, b"")
