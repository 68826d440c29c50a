"""Sending a session to an OpenTelemetry collector. Importing this loads the SDK."""

from anchorwatch.export.whole import export_session

__all__ = ["export_session"]
