"""Carrying out a restore: safety copies, then `restoring.json`, then each file, then the record."""

import contextlib
import math
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from anchorwatch.history import refs
from anchorwatch.history.outages.assessing import assess, is_live, require_workspace
from anchorwatch.history.outages.settling import record_outage
from anchorwatch.history.refs import RefStep
from anchorwatch.history.restore import files, history
from anchorwatch.history.restore.history import Restore
from anchorwatch.history.restore.steps import RestorePlan, Skipped, Step, has_copy, may_copy
from anchorwatch.model.errors import BadRequest, StoreError
from anchorwatch.model.event_data import RestoreData
from anchorwatch.model.platform import sync_everything
from anchorwatch.model.records import Change
from anchorwatch.model.text import one_line, plural
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.copier import Copier

_NAMES_TOLD = 8
_MOST_SYNCED_SINGLY = 500


class Restored(Struct, frozen=True):
    number: int | None
    """For `plan_undo`. None if no file was changed."""
    changes: tuple[Change, ...]
    skipped: tuple[Skipped, ...]
    """The plan's, and any file that could not be written."""
    refs: tuple[RefStep, ...] = ()


def apply(log: SessionLog, plan: RestorePlan, *, force: bool = False) -> Restored:
    """Do what the preview showed. If any of its files has changed since, nothing is done, even by force."""
    if "" not in plan.folders:
        require_workspace(log)
    if plan.conflicts and not force:
        listed = "; ".join(f"{one_line(step.path)}: {step.conflict}" for step in plan.conflicts[:_NAMES_TOLD])
        raise BadRequest(f"Refused, so nothing was changed. {listed}. To go ahead, with a safety copy, add --force.")
    if not plan.steps and not plan.interrupted:
        return _put_refs(log, plan, Restored(None, (), (*plan.skipped, *_put_folders(log, plan))))
    with _holding_agents(log) as others:
        limits = replace(log.settings().store, quota_mb=math.inf, max_file_mb=math.inf, min_free_mb=0)
        copier = Copier(log.store, log.workspace, lambda: limits)
        planned = [_safety_copy(log, copier, step) for step in plan.steps]
        log.contents.secure(state.hash for each in planned for state in (each.before, each.after))
        if (summary := log.summary()).open and not is_live(summary):
            record_outage(log, assess(log))
        restore = _restore_for(log, plan, others)
        if plan.taken_out:
            _record_unseen_edits(log, planned)
        history.begin(log, replace(restore, changes=(*restore.changes, *planned)))
        _put_folders(log, plan, while_writing=True)
        failed = _write(log, planned)
        unmade = _put_folders(log, plan)
        done = [change for change in planned if change.path not in failed]
        restore = replace(restore, changes=(*restore.changes, *done), undoes=None if failed else plan.undoes)
        _record(log, restore, others)
    skipped = (*plan.skipped, *(Skipped(path, reason) for path, reason in failed.items()), *(() if failed else unmade))
    return _put_refs(log, plan, Restored(restore.number if restore.changes else None, restore.changes, skipped))


def _put_folders(log: SessionLog, plan: RestorePlan, *, while_writing: bool = False) -> list[Skipped]:
    """`while_writing`: a private folder is private from the start, and a read-only one can still be written."""
    failed = []
    for path, mode in sorted(plan.folders.items(), reverse=not while_writing):
        try:
            files.put_folder(log.workspace, path or ".", mode | 0o700 if while_writing else mode)
        except OSError as error:
            failed.append(Skipped(f"{path}/", f"it could not be made: {error.strerror}"))
    return failed


def _put_refs(log: SessionLog, plan: RestorePlan, done: Restored) -> Restored:
    """This only ever adds to a repository, so there is nothing to undo."""
    put = tuple(step for step in plan.refs if refs.put(step, log.contents))
    if put:
        names = " and the ".join(map(str, put[:_NAMES_TOLD]))
        log.record(
            EventKind.RESTORED,
            f"Restored the {names}",
            tell=f"The operator restored the {names}.",
            data=RestoreData(refs=tuple(step.ref.commit for step in put)),
        )
    refused = (Skipped(str(step), "git refused it") for step in plan.refs if step not in put)
    return replace(done, refs=put, skipped=(*done.skipped, *refused))


@contextlib.contextmanager
def _holding_agents(log: SessionLog) -> Iterator[list[SessionLog]]:
    """Lock this session and the workspace's running ones, so that each sees the restore whole. Yields those others."""
    logs = [each for each in log.store.sessions_in(log.workspace) if each is not log and _is_running(each)]
    with contextlib.ExitStack() as stack:
        # Newest first, as when a new session continues an old one.
        for each in sorted([log, *logs], key=lambda each: (each.info.created, each.id), reverse=True):
            stack.enter_context(each.lock())
        yield logs


def _is_running(log: SessionLog) -> bool:
    return is_live(log.store.published(log.dir.name) or log.summary())


def _safety_copy(log: SessionLog, copier: Copier, step: Step) -> Change:
    """Store the file as it is now, whatever the store's limits, and return the change that the step will make."""
    now = step.now
    if not files.state_like(log.workspace, step.path, now).same_as(now):
        raise BadRequest(f"{one_line(step.path)} changed after the preview. Nothing was changed; look again.")
    if now.exists and may_copy(log, now):
        if not has_copy(log, now):
            log.contents.discard(now.hash)
        now = copier.capture(step.path)
    if step.merged is not None:
        copier.kept(step.wanted, step.merged)
    needed = (now, step.wanted) if step.merged is not None else (now,)
    if not all(has_copy(log, state) for state in needed if may_copy(log, state)):
        problem = f"No safety copy of {one_line(step.path)} could be made."
        raise StoreError(f"{problem} Nothing was changed. Make room in {log.store.home} first.")
    record = log.timeline.file(step.path)
    return Change(step.path, now, step.wanted, authored=bool(record and record.authored), outside=True)


def _record_unseen_edits(log: SessionLog, planned: Sequence[Change]) -> None:
    """A merge keeps edits that were never recorded. Without a record of their own they would pass for the session's."""
    unseen = [
        replace(change, before=record.state, after=change.before)
        for change in planned
        if (record := log.timeline.file(change.path)) and not record.state.same_as(change.before)
    ]
    if unseen:
        log.record(EventKind.OUTSIDE, f"{plural(len(unseen), 'file')} changed outside the session", changes=unseen)


def _restore_for(log: SessionLog, plan: RestorePlan, others: Sequence[SessionLog]) -> Restore:
    """The restore that this plan belongs to: one that was cut off, if this is its rerun, or else a new one."""
    if unfinished := history.pending(log):
        for change in unfinished.changes:
            files.clear_leftover(log.workspace, change.path)
    if earlier := history.interrupted(log):
        if earlier.goal == plan.goal:
            return earlier
        _record(log, replace(earlier, undoes=None), others)
    number = 1 + max((each.number for each in history.recorded(log)), default=0)
    return Restore(number, plan.goal, (), undoes=plan.undoes, taken_out=plan.taken_out, actions=plan.actions)


def _write(log: SessionLog, changes: Sequence[Change]) -> dict[str, str]:
    """Make the changes. Returns the files that could not be written, and why."""
    failed, is_many = {}, len(changes) > _MOST_SYNCED_SINGLY and sync_everything()
    # Deletions first: they clear the way for a file where a folder is now, and for a folder where a file is.
    for change in sorted(changes, key=lambda each: each.after.exists):
        path, mode_only = change.path, change.before.same_content(change.after)
        if not files.state_like(log.workspace, path, change.before).same_as(change.before):
            failed[path] = "it changed while the restore was running"
            continue
        try:
            content = None if mode_only else log.contents.pieces(change.after.hash)
            files.put(log.workspace, path, change.after, content, sync=not is_many)
        except OSError as error:
            if not files.state_like(log.workspace, path, change.after).same_as(change.after):
                failed[path] = f"it could not be written: {error.strerror}"
    if is_many:
        sync_everything()
    return failed


def _record(log: SessionLog, restore: Restore, others: Sequence[SessionLog]) -> None:
    if changes := restore.changes:
        names = ", ".join(one_line(change.path, 60) for change in changes[:_NAMES_TOLD])
        names += f" and {len(changes) - _NAMES_TOLD} more" * (len(changes) > _NAMES_TOLD)
        text = f"Restored {plural(len(changes), 'file')} as {restore.goal}"
        tell = f"The operator restored {names} to an earlier state. Changes made since then are gone."
        if restore.taken_out:
            text = f"Took {restore.taken_out} out of {plural(len(changes), 'file')}"
            tell = f"The operator took the changes of {restore.taken_out} out of {names}, and kept later edits."
            tell += " Read the files again before you edit them, and do not put those changes back."
        keeps_edits = bool(restore.taken_out)
        data = RestoreData(restore.number, restore.goal, restore.undoes, (), keeps_edits, restore.actions)
        log.record(EventKind.RESTORED, f"{text}: {names}", changes=changes, tell=tell, data=data)
        unauthored = [replace(change, authored=False) for change in changes]
        seen = RestoreData(keeps_edits=keeps_edits)
        for other in others:
            other.record(EventKind.RESTORED, f"{text} of {log.id}: {names}", changes=unauthored, tell=tell, data=seen)
    history.end(log)
