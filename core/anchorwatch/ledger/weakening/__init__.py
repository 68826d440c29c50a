"""Noticing that tests or checks were made easier to pass."""
