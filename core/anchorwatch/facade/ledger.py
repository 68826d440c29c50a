"""Claims, rounds, checks and the plan."""

from anchorwatch.ledger import (
    Claim,
    Ledger,
    LedgerState,
    Plan,
    PlanItem,
    Round,
    Running,
    Tally,
    accept_tests,
    changes_of,
    claim_of,
    diagnose_checks,
    makes_good,
    read_run,
)
from anchorwatch.ledger.claims.contradictions import Contradiction, acknowledge_claims, contradictions, latest_claims
from anchorwatch.ledger.planning.check_settings import set_checks
from anchorwatch.ledger.planning.importing import read_items
from anchorwatch.ledger.rounds.records import FlaggedTest
from anchorwatch.ledger.verifying.checks import run_check
from anchorwatch.ledger.verifying.judging import some
from anchorwatch.ledger.verifying.review import open_flags
from anchorwatch.ledger.verifying.suggested_checks import agents_test_command, propose_checks
from anchorwatch.workspace.git import Repository
