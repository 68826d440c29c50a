"""Looking back over a session: its net change, who wrote each line, and the action that broke a check."""
