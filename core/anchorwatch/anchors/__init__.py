"""Anchoring actions and judging them against the disk."""
