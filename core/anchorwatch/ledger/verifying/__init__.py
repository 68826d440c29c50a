"""Judging one claim: checks, the verifier, and weakened tests."""
