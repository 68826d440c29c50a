"""The ledger of verified progress: claims, the rounds that judge them, and the plan."""

from anchorwatch.ledger.ledger import Ledger, Tally
from anchorwatch.ledger.notice import opening_notice
from anchorwatch.ledger.planning.plan import Plan, PlanItem
from anchorwatch.ledger.rounds.projection import makes_good, read_run
from anchorwatch.ledger.rounds.records import Claim, LedgerState, Round, Running
from anchorwatch.ledger.tools import TOOLS, answer_tool
from anchorwatch.ledger.verifying.review import accept_tests, changes_of, claim_of
from anchorwatch.ledger.verifying.suggested_checks import diagnose_checks
from anchorwatch.ledger.verifying.verifiers import CommandVerifier, Verifier, VerifierFailed

__all__ = [
    "TOOLS",
    "Claim",
    "CommandVerifier",
    "Ledger",
    "LedgerState",
    "Plan",
    "PlanItem",
    "Round",
    "Running",
    "Tally",
    "Verifier",
    "VerifierFailed",
    "accept_tests",
    "answer_tool",
    "changes_of",
    "claim_of",
    "diagnose_checks",
    "makes_good",
    "opening_notice",
    "read_run",
]
