"""Pure functions on text: shell commands, formatting, test files and secrets."""
