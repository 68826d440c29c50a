"""Finding the other session that changed a file."""

import contextlib

from anchorwatch.anchors.command_paths import CommandPaths
from anchorwatch.model.errors import StoreError
from anchorwatch.model.records import FileState
from anchorwatch.store.sessions import SessionLog

_LATEST_CHANGES = 4


class OtherSessions:
    """The workspace's other sessions that have done anything since `since`, in this process or another."""

    def __init__(self, log: SessionLog, since: int) -> None:
        self._active = []
        for other in log.store.sessions_in(log.workspace):
            # The published summary needs no lock, and we hold our own.
            summary = log.store.published(other.dir.name)
            if other.id != log.id and summary and (summary.last_at >= since or summary.open):
                self._active.append((other, summary.open))

    def who_made(self, path: str, state: FileState, *, on_purpose: bool = False) -> str | None:
        """The session that gave the file this state. `on_purpose` skips one whose command merely ran meanwhile."""
        for other, open_anchors in self._active:
            with contextlib.suppress(StoreError):
                if _recorded(other, path, state, on_purpose) or any(
                    _under_way(other, number, path, state) for number in open_anchors
                ):
                    return other.id
        return None


def _recorded(other: SessionLog, path: str, state: FileState, on_purpose: bool) -> bool:
    return any(
        not change.outside and change.after.same_content(state) and (change.authored or not on_purpose)
        for _, _, change in other.timeline.history(path, _LATEST_CHANGES)
    )


def _under_way(other: SessionLog, number: int, path: str, state: FileState) -> bool:
    anchor = other.timeline.anchor(number)
    if anchor is None or (intent := anchor.intent) is None:
        return False
    declared = any(target.path == path and target.expect == state.hash for target in intent.targets)
    return declared or CommandPaths.of_text(intent.command, other.workspace, intent.cwd).names_itself(path)
