"""The one pipeline through which every host drives a session."""
