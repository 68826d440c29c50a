"""The server behind command hooks."""
