"""The review of a session: its net change by file, and the action behind each line."""
