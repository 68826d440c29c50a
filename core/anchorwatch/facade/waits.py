"""Hearing of waits for a lock."""

from anchorwatch.store.locks import announce_waits
