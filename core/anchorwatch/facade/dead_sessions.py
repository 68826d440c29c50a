"""What a dead session has left. It stands apart from `recovery`, so that looking does not load `restore`."""

from anchorwatch.recovery.adoption import LeftProcess, left_processes, session_state
