"""Sending sessions to an OpenTelemetry collector. Only `otlp` loads the SDK, and only when there is work for it."""
