"""Picking up after a crash, and putting files back."""
