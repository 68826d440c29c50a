"""opencode 2."""
