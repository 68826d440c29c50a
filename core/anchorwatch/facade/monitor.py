"""Who needs the operator, and alerts."""

from anchorwatch.anchors.verdicts import OKS_TO_END_PANIC
from anchorwatch.ledger import Ledger
from anchorwatch.monitor.alerts.channels import Alert, deliver
from anchorwatch.monitor.alerts.diagnosing import diagnose_alerts, send_test_alert
from anchorwatch.monitor.alerts.incidents import Incident, activity_incident, recorded_incidents
from anchorwatch.monitor.alerts.launching import ensure_monitor
from anchorwatch.monitor.alerts.space import space_problem
from anchorwatch.monitor.attention import Activity, Attention, Entry, Marks, News, assess, span, survey
from anchorwatch.monitor.attention.surveying import Plans, plan_progress, recording_problem
