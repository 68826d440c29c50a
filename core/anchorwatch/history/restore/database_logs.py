"""A SQLite database is put back whole: it would play a later log onto the restored file, and corrupt it."""

import contextlib
import os
from collections.abc import Mapping

from anchorwatch.anchors.losses.databases import HEADER, LOGS, SHARED_MEMORY, may_be_database
from anchorwatch.history.restore import files
from anchorwatch.model.records import ABSENT, FileState
from anchorwatch.store.sessions import SessionLog

ENDINGS = (*LOGS, SHARED_MEMORY)


def stale_logs(log: SessionLog, wanted: Mapping[str, FileState]) -> dict[str, FileState]:
    """The files beside each database that must go, if it is to be as it was."""
    stale: dict[str, FileState] = {}
    for path, state in wanted.items():
        beside = [path + end for end in ENDINGS if may_be_database(state) and path + end not in wanted]
        present = [each for each in beside if os.path.lexists(os.path.join(log.workspace, each))]
        with contextlib.suppress(OSError):
            if present and next(log.contents.pieces(state.hash)).startswith(HEADER):
                is_changed = not files.state_like(log.workspace, path, state).same_content(state)
                stale |= dict.fromkeys(present if is_changed or len(beside) < len(ENDINGS) else (), ABSENT)
    return stale


def is_spare(path: str, now: FileState) -> bool:
    """Whether it holds no rows, and may have changed merely because the database was opened."""
    return path.endswith(SHARED_MEMORY) or (path.endswith(LOGS) and not now.size)
