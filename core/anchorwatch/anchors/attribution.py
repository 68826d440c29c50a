"""Which running call made each change."""

from collections.abc import Collection

from anchorwatch.anchors.baseline import Baseline
from anchorwatch.anchors.calls import Call
from anchorwatch.anchors.observations import Observations
from anchorwatch.anchors.unexplained_changes import UnexplainedChanges
from anchorwatch.model.actions import ActionKind
from anchorwatch.model.clock import CLOCK_TICK_NS
from anchorwatch.model.records import Change
from anchorwatch.workspace.git_blobs import is_only_in_git
from anchorwatch.workspace.pending_changes import Noticed, merge

_NO_COPY = "committed files changed before they were copied, so they can be restored only while git has them"


def attribute_changes(
    baseline: Baseline, running: Collection[Call], observations: Observations, closing: Call | None = None
) -> UnexplainedChanges:
    """Hand each new change to the call that made it. What no call made becomes a finding.

    `running` includes the calls that have ended, and whose changes were too many to look at in time.
    """
    observer, unexplained = baseline.observer, UnexplainedChanges(baseline, observations)
    found = observer.take(baseline.pending)
    for folder in found.unreadable_folders:
        observations.gap(f"the folder {folder} cannot be read", folder)
    free_ranging = [call for call in running if call.is_free_ranging]
    for path, noticed in found.changes.items():
        declaring = [call for call in running if call.declares(path)]
        is_ours = bool(declaring) or path in baseline.authored
        worktree = observer.coverage.worktree_of(path)
        # Others are at work in a work tree that this session has only looked into, if that.
        is_visited = worktree is not None and worktree not in baseline.worked_in and not is_ours
        timely = _timely(free_ranging, noticed)
        able = [call for call in timely if not is_visited or worktree in call.worktrees or call.is_meant_for(path)]
        candidates = declaring or _likeliest(able, path)
        is_ignored = not is_ours and observer.coverage.ignores(path)
        if is_ignored and not observer.coverage.sweeps(path):
            continue  # Followed for another session's sake.
        owner = closing if closing in candidates else candidates[-1] if candidates else None
        if is_only_in_git(noticed.before):
            (owner.observations if owner and owner.sampled else observations).gap(_NO_COPY)
        if owner:
            merge(owner.charged.ignored if is_ignored else owner.charged.files, path, noticed)
            for call in candidates if len(candidates) > 1 or (declaring and free_ranging) else ():
                call.charged.contested.add(path)
        elif is_visited and (writers := [call for call in timely if not call.is_read_only]):
            merge(writers[-1].charged.nearby, path, noticed)
        elif is_ignored or is_visited:
            baseline.others_work_in.update([worktree] if worktree else [])
            unexplained.note_owner(Change(path, noticed.before, noticed.after), noticed.changed_ns)
        else:
            in_file_tool = closing is not None and closing.action.kind is ActionKind.FILES and not noticed.late
            unexplained.classify(path, noticed, closing.action.tool if closing and in_file_tool else "")
    for call in free_ranging:
        call.charged.folders = found.folders | call.charged.folders
    head = baseline.observer.repository.head()
    if head != baseline.head and not free_ranging:
        unexplained.head_changed(baseline.head, head)
    baseline.head = head
    return unexplained


def _timely(calls: list[Call], noticed: Noticed) -> list[Call]:
    """Those that ran when the change was made. A deletion has no time of its own."""
    at = noticed.changed_ns
    ended = [call for call in calls if call.ended_ns and at <= call.ended_ns]
    running = [call for call in calls if not call.ended_ns]
    if not at:
        return ended if noticed.late else [*running, *ended]
    return [call for call in ended or running if not noticed.late or at > call.started_ns - CLOCK_TICK_NS]


def _likeliest(calls: list[Call], path: str) -> list[Call]:
    if len(calls) < 2:
        return calls
    destroying = [call for call in calls if call.destroys(path)]
    writing = [call for call in calls if not call.is_read_only] or calls
    return destroying or [call for call in writing if call.named.names(path)] or writing
