"""A project's past, across its sessions: searching it, and one file's changes."""
