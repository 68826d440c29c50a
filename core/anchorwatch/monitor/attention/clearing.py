"""Acknowledging all that a session needs. The console's key and `ack` both come here."""

from typing import NamedTuple

from anchorwatch.ledger.claims.contradictions import acknowledge_claims
from anchorwatch.model.summary import Summary
from anchorwatch.monitor.attention.marks import Marks
from anchorwatch.store.sessions import SessionLog


class Cleared(NamedTuple):
    divergences: list[int]
    claims: int


def clear_needs(log: SessionLog, seen: Summary) -> Cleared:
    """A divergence or a claim that came after `seen` still needs the operator."""
    cleared = Cleared(log.acknowledge(range(seen.last_anchor + 1)), acknowledge_claims(log, list(seen.contradicted)))
    Marks(log.store).mark([seen], cleared=True)
    return cleared
