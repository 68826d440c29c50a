"""The ledger of verified progress: claims, the rounds that judge them, and the plan."""

from anchorwatch.ledger.ledger import Ledger, Tally
from anchorwatch.ledger.planning.plan import Plan, PlanItem
from anchorwatch.ledger.rounds.projection import makes_good, read_run
from anchorwatch.ledger.rounds.records import Claim, LedgerState, Round, Running

__all__ = [
    "Claim",
    "Ledger",
    "LedgerState",
    "Plan",
    "PlanItem",
    "Round",
    "Running",
    "Tally",
    "makes_good",
    "read_run",
]
