"""Typed records, events, findings and errors. Nothing here reads or writes."""
