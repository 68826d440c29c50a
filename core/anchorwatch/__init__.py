"""anchorwatch believes the disk, not the agent."""
