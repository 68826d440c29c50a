"""Starting a round by hand. It stands apart from `ledger`, so that reading does not load the verifier."""

from anchorwatch.session.rounds import run_round

__all__ = ["run_round"]
