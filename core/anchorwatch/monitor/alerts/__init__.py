"""Telling the operator while the console is closed. None of it runs on the agent's path."""

from anchorwatch.monitor.alerts.channels import Alert
from anchorwatch.monitor.alerts.diagnosing import diagnose_alerts, send_test_alert
from anchorwatch.monitor.alerts.launching import ensure_monitor

__all__ = ["Alert", "diagnose_alerts", "ensure_monitor", "send_test_alert"]
