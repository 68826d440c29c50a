"""Connects agent hosts to the supervisor. Nothing in this package is public API."""
