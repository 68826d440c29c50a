"""Proving that a verifier left the workspace as it found it."""
