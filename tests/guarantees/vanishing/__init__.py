"""Seeded harm and harmless work, judged by snapshots of the disk and git. None of the product's rules is imported."""
