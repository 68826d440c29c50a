"""The ledger: what is verified, what was rejected and why, and what is left."""
