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
from anchorwatch.ledger.planning.check_settings import set_checks
from anchorwatch.ledger.verifying.checks import propose_checks, run_check
from anchorwatch.ledger.verifying.judging import some
from anchorwatch.workspace.git import Repository
