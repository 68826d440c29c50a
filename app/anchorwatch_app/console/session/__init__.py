"""One session: its header, and the views of it."""
