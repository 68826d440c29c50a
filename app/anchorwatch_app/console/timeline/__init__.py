"""The timeline: a session's actions and events as one stream."""
