"""The path from a host's command hooks to the supervisor, shared by Claude Code and Codex."""
