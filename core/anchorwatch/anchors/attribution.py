"""Which running call made each change."""

from collections.abc import Collection

from anchorwatch.anchors.baseline import Baseline
from anchorwatch.anchors.calls import Call
from anchorwatch.anchors.observations import Observations
from anchorwatch.anchors.unexplained_changes import UnexplainedChanges
from anchorwatch.model.actions import ActionKind
from anchorwatch.workspace.pending_changes import merge


def attribute_changes(
    baseline: Baseline, running: Collection[Call], observations: Observations, closing: Call | None = None
) -> UnexplainedChanges:
    """Hand each new change to the running call that made it. What no call made becomes a finding."""
    unexplained = UnexplainedChanges(baseline, observations)
    changes, unreadable = baseline.observer.take(baseline.pending)
    for folder in unreadable:
        observations.gap(f"the folder {folder} cannot be read", folder)
    free_ranging = [call for call in running if call.is_free_ranging]
    for path, noticed in changes.items():
        declaring = [call for call in running if call.declares(path)]
        if not declaring and path not in baseline.authored and baseline.observer.ignores(path):
            continue  # Followed for another session's sake.
        if noticed.late and not declaring and not any(noticed.changed_ns > c.started_ns for c in free_ranging):
            unexplained.classify(path, noticed)
            continue
        named = [call for call in free_ranging if call.named.names(path)]
        if candidates := declaring or named or free_ranging:
            owner = closing if closing in candidates else candidates[-1]
            merge(owner.claimed, path, noticed)
            for call in candidates if len(candidates) > 1 or (declaring and free_ranging) else ():
                call.contested.add(path)
        else:
            in_file_tool = closing is not None and closing.action.kind is ActionKind.FILES
            unexplained.classify(path, noticed, closing.action.tool if closing and in_file_tool else "")
    head = baseline.observer.repository.head()
    if head != baseline.head and not free_ranging:
        unexplained.head_changed(baseline.head, head)
    baseline.head = head
    return unexplained
