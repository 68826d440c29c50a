"""From the states that files should have, to the steps that can safely get them there."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from anchorwatch.history import refs
from anchorwatch.history.outages.assessing import is_live, open_anchors, targets_of
from anchorwatch.history.refs import RefStep
from anchorwatch.history.restore import files, history
from anchorwatch.history.restore.database_logs import is_spare, stale_logs
from anchorwatch.history.restore.others import OthersChanges
from anchorwatch.model.records import FileState, GitRef
from anchorwatch.model.text import plural
from anchorwatch.store.diffs import LARGEST_SHOWN, diff_bytes, stored_content, why_no_copy
from anchorwatch.store.encryption import key_file
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.fingerprint import HASH_LIMIT, is_stand_in, state_of
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.git_blobs import read_from_git
from anchorwatch.workspace.paths import stored_path


class Step(Struct, frozen=True):
    path: str
    now: FileState
    wanted: FileState
    conflict: str = ""
    """Why this step has to be forced."""
    merged: bytes | None = None
    """The wanted content, where a merge made it or git gave it, and so the store has no copy yet."""

    @property
    def verb(self) -> str:
        if not (self.now.exists and self.wanted.exists):
            return "delete" if self.now.exists else "recreate"
        return "chmod" if self.now.same_content(self.wanted) else "overwrite"


class Skipped(Struct, frozen=True):
    path: str
    reason: str


class RestorePlan(Struct, frozen=True):
    goal: str
    """Completes "Restore the files as they were …"."""
    steps: tuple[Step, ...]
    skipped: tuple[Skipped, ...]
    """Files that differ and cannot be put back, even by force."""
    undoes: int | None = None
    interrupted: bool = False
    """An earlier restore was cut off. Applying this plan puts that on record, even with no steps."""
    refs: tuple[RefStep, ...] = ()
    """What is put back into git."""
    folders: dict[str, int] = {}
    """Those to make again or to give their earlier mode, each with that mode."""
    left: tuple[Skipped, ...] = ()
    """Files that differ, and stay as they are because others changed them."""
    taken_out: str = ""
    """Such as "action #5", if the plan takes that out and keeps later edits."""
    actions: tuple[int, int] | None = None
    """The first and the last, if what it takes out is whole actions."""
    caveats: tuple[str, ...] = ()
    """Why the files may not all be as they were then."""

    @property
    def amount(self) -> str:
        """What it puts back, such as "2 files and 1 branch". Empty if nothing."""
        counts = Counter({("file", "files"): len(self.steps)}) + Counter(step.nouns for step in self.refs)
        if self.folders and not self.steps:
            counts["folder", "folders"] = len(self.folders)
        return " and ".join(plural(count, *nouns) for nouns, count in counts.items())

    @property
    def conflicts(self) -> tuple[Step, ...]:
        return tuple(step for step in self.steps if step.conflict)


def make_plan(
    log: SessionLog,
    goal: str,
    wanted: Mapping[str, FileState],
    *,
    excused: Collection[str] = (),
    others: OthersChanges | None = None,
) -> RestorePlan:
    """`excused`: files whose unrecorded change is the very thing that the operator asks to undo."""
    wanted, from_git = _completed_from_git(log, wanted)
    wanted |= (stale := stale_logs(log, wanted))
    records, steps, skipped = KnownStates(log), [], []
    left, shared = (others.left(wanted), others.conflicts(wanted)) if others else ({}, {})
    differing_left: list[str] = []
    heads = (path for path in wanted if f"/{path}".endswith("/.git/HEAD") and files.is_off_limits(log.workspace, path))
    replaced = tuple(path.removesuffix("HEAD") for path in heads)
    for path, state in sorted(wanted.items()):
        now = files.state_like(log.workspace, path, state)
        if now.same_as(state):
            continue
        if path in left and path not in stale:
            differing_left.append(path)
        elif path.startswith(replaced):
            skipped.append(Skipped(path, "another repository is in its place; move that .git aside, and restore again"))
        elif files.is_off_limits(log.workspace, path):
            skipped.append(Skipped(path, "nothing is ever written into git's own data, or through `..`"))
        elif reason := _missing_copy(log, now, state, path in from_git):
            skipped.append(Skipped(path, reason))
        else:
            conflict = records.conflict(path, now, path in excused) or shared.get(path, "")
            steps.append(Step(path, now, state, "" if is_spare(path, now) else conflict, from_git.get(path)))
    deleted = {step.path for step in steps if not step.wanted.exists}
    blocked = {step.path: reason for step in steps if (reason := obstacle(log.workspace, step, deleted))}
    skipped += [Skipped(path, reason) for path, reason in blocked.items()]
    free = tuple(step for step in steps if step.path not in blocked)
    return RestorePlan(
        goal=goal,
        steps=free,
        skipped=tuple(skipped),
        interrupted=records.interrupted is not None,
        left=tuple(Skipped(path, left[path]) for path in differing_left),
    )


def with_refs(log: SessionLog, plan: RestorePlan, lost: Iterable[GitRef]) -> RestorePlan:
    """The plan, with steps that put these back too. The oldest stash entry goes first, to keep their order."""
    steps = filter(None, refs.steps_for(reversed(list(lost))))
    obstacles = {step: refs.obstacle(step, log.contents) for step in steps}
    skipped = [Skipped(str(step), reason) for step, reason in obstacles.items() if reason]
    possible = tuple(step for step, reason in obstacles.items() if not reason)
    return replace(plan, refs=possible, skipped=(*plan.skipped, *skipped))


def with_folders(log: SessionLog, plan: RestorePlan, modes: Mapping[str, int]) -> RestorePlan:
    allowed = (path for path in modes if not files.is_off_limits(log.workspace, f"{path or '.'}/x"))
    differing = (path for path in allowed if files.folder_mode(log.workspace, path) != modes[path])
    return replace(plan, folders={path: modes[path] for path in differing})


def copy_of(log: SessionLog, state: FileState) -> bytes | None:
    return log.contents.get(state.hash) if state.exists else b""


def has_copy(log: SessionLog, state: FileState) -> bool:
    """A large one is only read when it is put back."""
    return log.contents.has(state.hash) if state.size > LARGEST_SHOWN else copy_of(log, state) is not None


def may_copy(log: SessionLog, state: FileState) -> bool:
    return state.withheld != "secret" or log.settings().store.keep_secrets


def diff_of_step(log: SessionLog, step: Step, max_lines: int = 2000) -> str:
    """From the disk to the restored file: masked and safe to print, or one line in brackets."""
    if step.verb == "chmod":
        return f"(mode {step.now.mode:o} becomes {step.wanted.mode:o})"
    if "secret" in (step.now.withheld, step.wanted.withheld):
        return "(no diff: secret-like)"
    if max(step.now.size, step.wanted.size) > LARGEST_SHOWN:
        return f"(too large to compare: {step.now.size:,} bytes become {step.wanted.size:,})"
    state, now = files.look(log.workspace, step.path, HASH_LIMIT)
    wanted = stored_content(log.contents, step.wanted) if step.merged is None else step.merged
    if wanted is None or state.withheld or not state.same_as(step.now):
        return "(no diff: the file or its copy has changed since this preview was made)"
    if step.now.link or step.wanted.link:
        now, wanted = _as_shown(step.now, now or b""), _as_shown(step.wanted, wanted)
    return diff_bytes(now or b"", wanted, max_lines) if now or wanted else "(empty file)"


class KnownStates:
    """What the session last knew of each file."""

    def __init__(self, log: SessionLog) -> None:
        summary = log.summary()
        self.interrupted = history.interrupted(log)
        self._log, self._is_live = log, is_live(summary)
        anchors = open_anchors(log, summary)
        self._declared = {target.path: (each.number, target) for each in anchors for target in targets_of(each)}
        unindexed = [*(each.changes for each in anchors), self.interrupted.changes if self.interrupted else ()]
        self._seen = {change.path: change.after for changes in unindexed for change in changes}

    def in_use(self, path: str) -> str:
        number, target = self._declared.get(path, (0, None))
        return f"action #{number} is changing it right now" if target and self._is_live else ""

    def conflict(self, path: str, now: FileState, excused: bool) -> str:
        if reason := self.in_use(path):
            return reason
        _, target = self._declared.get(path, (0, None))
        if (excused and not self._is_live) or (target and now.hash == target.expect):
            return ""
        record = self._log.timeline.file(path)
        known = (record and record.state, target and target.before, self._seen.get(path))
        is_known = any(state and self._is_as(path, now, state) for state in known)
        return "" if is_known else "changed since it was last recorded"

    def _is_as(self, path: str, now: FileState, state: FileState) -> bool:
        is_comparable = is_stand_in(now) == is_stand_in(state)
        return (now if is_comparable else files.state_like(self._log.workspace, path, state)).same_as(state)


def _completed_from_git(
    log: SessionLog, wanted: Mapping[str, FileState]
) -> tuple[dict[str, FileState], dict[str, bytes]]:
    """The real states of the files that changed before they were copied, and those contents that may be stored."""
    states, contents = dict(wanted), {}
    for path, content in read_from_git(Repository(log.workspace), wanted):
        states[path] = state_of(path, content, wanted[path].mode)
        if may_copy(log, states[path]):
            contents[path] = content
    return states, contents


def _missing_copy(log: SessionLog, now: FileState, wanted: FileState, is_at_hand: bool) -> str:
    if now.same_content(wanted):
        return ""
    if not is_at_hand and not has_copy(log, wanted):
        if log.contents.is_encrypted(wanted.hash):
            return (
                f"its copy is encrypted, and cannot be opened with the key {key_file()}; put that back, and try again"
            )
        return f"its earlier content was not captured: {why_no_copy(wanted)}"
    if not may_copy(log, now) or now.hash in ("unreadable", "special"):
        return f"no safety copy can be made ({why_no_copy(now)}); move it away yourself"
    return ""


def obstacle(workspace: str, step: Step, deleted: Collection[str]) -> str:
    """What keeps the step from being taken once these files are deleted. Empty if nothing does."""
    if blocker := files.blocking_parent(workspace, step.path):
        return "" if blocker in deleted else f"{blocker} is a link or a file now, and nothing is written through it"
    if (other := files.namesake(workspace, step.path)) and other not in deleted:
        return f"{other} is in its place, and this disk takes the two names for one; move that aside, and try again"
    place = stored_path(workspace, step.path)
    if any(path not in deleted for path in files.files_below(workspace, place)):
        return "a folder with other files stands in its place"
    return ""


def _as_shown(state: FileState, content: bytes) -> bytes:
    return b"link to " + content if state.link else content
