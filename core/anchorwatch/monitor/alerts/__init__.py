"""Telling the operator while the console is closed. None of it runs on the agent's path."""
