"""What a command may have destroyed if it never got its answer, and so never its list of changes."""

import os
from collections.abc import Sequence

from anchorwatch.model.records import Anchor, Change, FileState
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace import fingerprint_cache
from anchorwatch.workspace.fingerprint import read_file
from anchorwatch.workspace.tree import signature_of


def is_undeclared(anchor: Anchor) -> bool:
    """Whether it could have changed any file."""
    return anchor.intent is not None and anchor.intent.kind not in ("files", "read")


def unrecorded_changes(log: SessionLog, unanswered: Sequence[Anchor]) -> list[Change]:
    """The followed files that are no longer as last seen. A person may have done it too, so this is only a lead.

    Unchanged files have no record, so they come from the first look. That is a cache: without it fewer are found.
    """
    if not any(map(is_undeclared, unanswered)):
        return []
    first_look = fingerprint_cache.entries(log.store.workspace_dir(log.workspace) / "fingerprints") or {}
    known: dict[str, FileState] = {
        path: seen.state for path, seen in first_look.items() if _signature(log.workspace, path) != seen.signature
    }
    records = {record.path: record for record in log.timeline.files()}
    known |= {path: record.state for path, record in records.items()}
    for anchor in unanswered:
        newer = (
            each for each in anchor.changes if each.path not in records or records[each.path].anchor < anchor.number
        )
        known |= {change.path: change.after for change in newer}
    found = (Change(path, state, read_file(log.workspace, path)[0]) for path, state in sorted(known.items()))
    return [change for change in found if not change.before.same_as(change.after)]


def _signature(workspace: str, path: str) -> int | None:
    try:
        return signature_of(os.lstat(os.path.join(workspace, path)))
    except OSError:
        return None
