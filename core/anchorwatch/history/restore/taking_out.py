"""Taking some actions out of the files as they are now, and keeping every other edit. Nothing here writes."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from anchorwatch.history.late_verdicts import wait_for_verdicts
from anchorwatch.history.outages.assessing import require_seen, require_workspace
from anchorwatch.history.restore import files
from anchorwatch.history.restore.others import OthersChanges
from anchorwatch.history.restore.steps import (
    KnownStates,
    RestorePlan,
    Skipped,
    Step,
    copy_of,
    has_copy,
    may_copy,
    obstacle,
    with_folders,
    with_refs,
)
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.records import ABSENT, Change, FileState
from anchorwatch.store.contents import content_hash
from anchorwatch.store.diffs import LARGEST_SHOWN, why_no_copy
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.sessions import SessionLog
from anchorwatch.store.timeline import RecordedChange
from anchorwatch.workspace.fingerprint import HASH_LIMIT
from anchorwatch.workspace.merging import MergeConflict, carry_over


class Clash(NamedTuple):
    """Why a file stands in the way."""

    path: str
    reason: str
    places: tuple[tuple[int, str], ...] = ()
    """Each overlap between conflict markers, after the number of its first line."""
    later: tuple[int, ...] = ()
    """The later actions that changed the file."""


class Removal(NamedTuple):
    plan: RestorePlan
    """It has no steps if anything clashes: an action is taken out whole or not at all."""
    clashes: tuple[Clash, ...]


def plan_without(log: SessionLog, first: int, last: int) -> Removal:
    """The files without what the actions from `first` to `last` did to them."""
    require_seen(log, first)
    require_workspace(log)
    wait_for_verdicts(log)
    _require_finished(log, first, last)
    which = f"action #{first}" if first == last else f"actions #{first} to #{last}"
    known = KnownStates(log)
    plan = RestorePlan(f"without {which}", (), (), interrupted=known.interrupted is not None, taken_out=which)
    plan = replace(plan, actions=(first, last))
    recorded = log.timeline.changes_after(first - 1)
    later = [each for each in recorded if each.anchor > last]
    steps, clashes = [], []
    by_path = _by_present_path([each for each in recorded if each.anchor <= last], later)
    others = OthersChanges(log, (changes[-1] for changes in by_path.values()), asked_for=(), doubtful=())
    left = others.left({changes[-1].path: changes[0].before for changes in by_path.values()})
    plan = replace(plan, left=tuple(Skipped(path, reason) for path, reason in left.items()))
    for path, changes in by_path.items():
        if changes[-1].path in left:
            continue
        try:
            if reason := known.in_use(path):
                raise MergeConflict(reason)
            if step := _step(log, path, changes, which):
                steps.append(step)
        except MergeConflict as conflict:
            editors = {each.anchor for each in later if each.change.path == path and not each.change.outside}
            clashes.append(Clash(path, str(conflict), conflict.places, tuple(sorted(editors))))
    deleted = {step.path for step in steps if not step.wanted.exists}
    clashes += [Clash(step.path, reason) for step in steps if (reason := obstacle(log.workspace, step, deleted))]
    if clashes:
        return Removal(plan, tuple(clashes))
    rows = log.timeline.rows(RowFilter(kind="anchor", after_anchor=first - 1), limit=last - first + 1)
    commands = (row.anchor for row in rows if row.anchor <= last and (row.findings or row.changed or first == last))
    anchors = list(filter(None, map(log.timeline.anchor, commands)))
    refs = [ref for anchor in anchors for ref in anchor.lost_refs]
    folders = {path: mode for each in reversed(anchors) if each.post for path, mode in each.post.folders.items()}
    gone = {path: mode for path, mode in folders.items() if files.folder_mode(log.workspace, path) is None}
    return Removal(with_refs(log, with_folders(log, replace(plan, steps=tuple(steps)), gone), refs), ())


def plan_reverting(log: SessionLog, changes: Sequence[Change], goal: str, which: str) -> Removal:
    """The files without these changes, which may be those of several sessions. A file that clashes is passed over."""
    by_path: dict[str, list[Change]] = {}
    for change in changes:
        by_path.setdefault(change.path, []).append(change)
    steps: list[Step] = []
    clashes = []
    for path in sorted(by_path):
        try:
            steps += filter(None, [_step(log, path, by_path[path], which)])
        except MergeConflict as conflict:
            clashes.append(Clash(path, str(conflict)))
    deleted = {step.path for step in steps if not step.wanted.exists}
    blocked = {step.path: reason for step in steps if (reason := obstacle(log.workspace, step, deleted))}
    free = tuple(step for step in steps if step.path not in blocked)
    plan = RestorePlan(goal, free, (), interrupted=KnownStates(log).interrupted is not None, taken_out=which)
    return Removal(plan, (*clashes, *(Clash(path, reason) for path, reason in blocked.items())))


def _require_finished(log: SessionLog, first: int, last: int) -> None:
    summary = log.summary()
    if not 0 < first <= last <= summary.last_anchor:
        held = f"Its actions run from 1 to {summary.last_anchor}." if summary.anchors else "It has none."
        asked = first if first == last else f"{first} to {last}"
        raise BadRequest(f"Session {log.id} has no action {asked}. {held} Nothing was changed.")
    if unfinished := [number for number in summary.open if first <= number <= last]:
        advice = "Wait for it, or adopt the session if it has died."
        raise BadRequest(f"Action {unfinished[0]} has no verdict, so what it did is not known. {advice}")
    if damaged := [row for row in log.timeline.damaged() if row.kind == "anchor" and first <= row.anchor <= last]:
        raise BadRequest(f"The record of action {damaged[0].anchor} is damaged. Nothing was changed.")


def _by_present_path(chosen: Sequence[RecordedChange], later: Sequence[RecordedChange]) -> dict[str, list[Change]]:
    """The actions' own changes, oldest first, under the names that their files have now."""
    by_path: dict[str, list[Change]] = {}
    for _, _, change in chosen:
        if change.outside:
            continue
        changes = by_path.setdefault(change.path, [])
        if changes and changes[-1].after.same_as(change.before):
            changes[-1] = replace(changes[-1], after=change.after, mixed=changes[-1].mixed or change.mixed)
        else:
            changes.append(change)
    appeared = {(each.seq, each.change.after.hash): each.change.path for each in later if not each.change.before.exists}
    for seq, _, change in later:
        new_name = None if change.after.exists else appeared.get((seq, change.before.hash))
        if new_name and change.before.size and change.path in by_path and new_name not in by_path:
            by_path[new_name] = by_path.pop(change.path)
    return dict(sorted(by_path.items()))


def _step(log: SessionLog, path: str, changes: Sequence[Change], which: str) -> Step | None:
    changes = [change for change in changes if not change.before.same_as(change.after)]
    if any(change.mixed for change in changes):
        raise MergeConflict("another session changed it at the same time, and the two cannot be told apart")
    if changes and max(changes[0].before.size, changes[-1].after.size) > LARGEST_SHOWN:
        return _step_for_large(log, path, changes[0].before, changes[-1].after)
    now, content = files.look(log.workspace, path, HASH_LIMIT)
    if not changes or now.same_as(changes[0].before):
        return None
    _require_replaceable(log, path, now, content)
    wanted = now
    for change in reversed(changes):
        if not change.before.same_content(change.after):
            if not wanted.same_content(change.after) and (wanted.link or change.before.link or change.after.link):
                raise MergeConflict("it is a link, and has changed since")
            base = content if wanted.same_content(change.after) else _stored(log, change.after)
            content = carry_over(content, base, _stored(log, change.before), ("now", f"before {which}"))
        wanted = _state_after_reverting(change, wanted, content)
    return None if wanted.same_as(now) else Step(path, now, wanted, merged=content)


def _step_for_large(log: SessionLog, path: str, before: FileState, after: FileState) -> Step | None:
    """It is never merged, nor read into memory."""
    if files.state_like(log.workspace, path, before).same_as(before):
        return None
    if not (now := files.state_like(log.workspace, path, after)).same_content(after):
        raise MergeConflict("it is large, and has changed since")
    if not has_copy(log, before) or files.is_off_limits(log.workspace, path):
        raise MergeConflict(f"a version that is needed was not captured: {why_no_copy(before)}")
    return Step(path, now, before)


def _state_after_reverting(change: Change, state: FileState, content: bytes | None) -> FileState:
    if content is None:
        return ABSENT
    keeps_mode = state.exists and change.before.mode == change.after.mode
    return FileState(
        hash=content_hash(content),
        mode=state.mode if keeps_mode else change.before.mode,
        size=len(content),
        link=change.before.link,
        withheld="secret" if "secret" in (state.withheld, change.before.withheld) else "",
    )


def _stored(log: SessionLog, state: FileState) -> bytes | None:
    if (content := copy_of(log, state)) is None:
        raise MergeConflict(f"a version that is needed was not captured: {why_no_copy(state)}")
    return content if state.exists else None


def plan_without_hunk(
    log: SessionLog, path: str, with_it: bytes | None, without: FileState, content: bytes | None
) -> Removal:
    """The file as it is now, without one hunk. `content` is what `with_it` becomes, and `without` has its mode."""
    require_workspace(log)
    wait_for_verdicts(log)
    which, known = "one hunk", KnownStates(log)
    plan = RestorePlan(f"without {which}", (), (), interrupted=known.interrupted is not None, taken_out=which)
    now, present = files.look(log.workspace, path, HASH_LIMIT)
    try:
        if reason := known.in_use(path):
            raise MergeConflict(reason)
        _require_replaceable(log, path, now, present)
        if now.link or without.link:
            raise MergeConflict("it is a link")
        merged = carry_over(present, with_it, content, ("now", f"without {which}"))
    except MergeConflict as conflict:
        return Removal(plan, (Clash(path, str(conflict), conflict.places),))
    wanted = _state_after_reverting(Change(path, without, without), now, merged)
    if wanted.same_as(now):
        return Removal(plan, ())
    step = Step(path, now, wanted, merged=merged)
    if reason := obstacle(log.workspace, step, set()):
        return Removal(plan, (Clash(path, reason),))
    return Removal(replace(plan, steps=(step,)), ())


def _require_replaceable(log: SessionLog, path: str, now: FileState, content: bytes | None) -> None:
    if files.is_off_limits(log.workspace, path):
        raise MergeConflict("nothing is ever written under .git")
    if now.exists and (content is None or not may_copy(log, now)):
        raise MergeConflict(f"no safety copy can be made ({why_no_copy(now)})")
