"""Waiting for an action that has ended, and that is still being judged in the background."""

import time

from anchorwatch.model.clock import Deadline
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.processes import is_alive

_LONGEST_WAIT_SECONDS = 300


def wait_for_verdicts(log: SessionLog) -> None:
    """Until then, the record does not say what the action changed."""
    patience = Deadline(_LONGEST_WAIT_SECONDS)
    while any(map(is_alive, log.summary().judging.values())) and not patience.passed:
        time.sleep(0.1)
