"""Verifying a claim for the operator, from a command or the console."""

import dataclasses
import threading

from anchorwatch.ledger import Claim, Round
from anchorwatch.session.rounds import run_round
from anchorwatch.store.sessions import SessionLog
from anchorwatch_plugin.hosts.registry import standalone_verifier


def verify_by_hand(log: SessionLog, claim: Claim, cancel: threading.Event | None = None) -> Round:
    """Verify from outside the session: with `[verifier] command`, or else the host's own. Prints and asks nothing."""
    verifier = standalone_verifier(log.info)
    return run_round(log, dataclasses.replace(claim, source="operator"), verifier=verifier, cancel=cancel)
