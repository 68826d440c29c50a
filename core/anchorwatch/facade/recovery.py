"""Adopting a session, restoring files and stopping processes."""

from anchorwatch.recovery import adoption, restore
from anchorwatch.recovery.adoption import (
    AdoptionReport,
    LeftProcess,
    left_processes,
    session_state,
    stop_processes,
    what_happened,
)
from anchorwatch.recovery.restore import Restored, RestorePlan, Skipped
from anchorwatch.workspace.fingerprint import HASH_LIMIT, read_file
from anchorwatch.workspace.processes import is_alive
