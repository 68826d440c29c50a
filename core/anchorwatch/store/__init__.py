"""What anchorwatch keeps on disk."""
